"""One question's view of a cluster: each thing is read once, and what could not be read is remembered."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable
from datetime import datetime, timedelta
from typing import Any, TypeVar

from bot.cluster.errors import ClusterError, UnreachableError
from bot.cluster.kinds import BUILT_IN, EVENT, Catalog, Resource
from bot.cluster.objects import Obj, Ref, moment
from bot.cluster.selectors import fits
from bot.cluster.source import Access, Account, Query, Source
from bot.config import Config
from bot.diagnosis.model import Piece, State
from bot.words import clip, span

GRACE = timedelta(seconds=30)
_NARROW_READS = 12  # after this many lists of one type in one namespace, one list of it all is cheaper

_T = TypeVar("_T")


class UnreadableError(ClusterError):
    """A read that a rule could not do without."""


def last_seen(event: Obj) -> datetime:
    return moment(event.get("series.lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime"))


class Look:
    def __init__(self, source: Source, now: datetime, config: Config, subject: Ref | None = None) -> None:
        self.source, self.now, self.config, self.subject = source, now, config, subject
        self.unchecked: dict[str, Piece] = {}
        self.unreachable: UnreachableError | None = None
        self.faltered = False  # a read failed in a way that may pass, unlike a lack of rights
        self._memory: dict[str | None, dict[Hashable, asyncio.Future[Any]]] = defaultdict(dict)
        self._narrow: Counter[Query] = Counter()

    def overdue(self, due: datetime, patience: timedelta | None = None) -> bool:
        return self.now >= due + (patience or GRACE)

    def pace(self, due: datetime, patience: timedelta | None = None) -> State:
        return "stuck" if self.overdue(due, patience) else "waiting"

    def since(self, then: datetime) -> str:
        return span(self.now - then)

    async def once(self, key: Hashable, namespace: str | None, work: Callable[[], Awaitable[_T]]) -> _T:
        memory = self._memory[namespace]
        if key not in memory:
            memory[key] = asyncio.ensure_future(work())
        result: _T = await memory[key]
        return result

    def forget(self, namespace: str) -> None:
        """A scan goes through namespaces in turn, and need not hold those that it has finished."""
        self._memory.pop(namespace, None)

    def miss(self, what: str, namespace: str | None, error: ClusterError | str, right: str = "") -> str:
        forbidden = right and isinstance(error, ClusterError) and error.status == 403
        reason = f"I lack the right to {right}" if forbidden else clip(str(error).rstrip("."), 200)
        text = f"{what}{f' in {namespace}' if namespace else ''}: {reason}"
        # That the bot lacks a right says nothing about the cluster's content.
        scopes = frozenset([namespace] if namespace or not forbidden else [])
        self.unchecked[text] = Piece(text, scopes)
        return text

    async def _read(
        self, key: Hashable, work: Callable[[], Awaitable[_T]], what: str, namespace: str | None, right: str = ""
    ) -> _T:
        try:
            if self.unreachable and key not in self._memory[namespace]:
                raise self.unreachable  # waiting out the same timeout at every step would take minutes
            return await self.once(key, namespace, work)
        except ClusterError as error:
            if isinstance(error, UnreachableError):
                self.unreachable = error
            self.faltered |= right.startswith(("get", "list")) and "/" not in right and error.status in (429, 500, 503)
            raise UnreadableError(self.miss(what, namespace, error, right), error.status) from None

    async def catalog(self, fresh: bool = False) -> Catalog:
        return await self._read(("catalog", fresh), lambda: self.source.catalog(fresh), "the list of types", None)

    async def resource(self, group: str, kind: str) -> Resource | None:
        known = BUILT_IN.get((group, kind)) or (await self.catalog()).of_kind(group, kind)
        return known or (await self.catalog(fresh=True)).of_kind(group, kind)

    async def get(self, resource: Resource, name: str, namespace: str | None = None) -> Obj | None:
        where, type_ = namespace if resource.namespaced else None, resource.full_name
        key, whole = (resource, name, where), Query(resource, where)
        if name and whole in self._memory[where] and (listed := await self.optional(self.find(resource, where))):
            return next((obj for obj in listed if obj.name == name), None)
        return await self._read(key, lambda: self.source.get(resource, name, where), type_, where, f"get {type_}")

    async def resolve(self, ref: Ref) -> Obj | None:
        resource = await self.resource(ref.group, ref.kind)
        return await self.get(resource, ref.name, ref.namespace) if resource else None

    async def find(
        self, resource: Resource, namespace: str | None = None, labels: str = "", fields: str = "", light: bool = False
    ) -> list[Obj]:
        where, type_ = namespace if resource.namespaced else None, resource.full_name
        query, whole = Query(resource, where, labels, fields, light), Query(resource, where)
        if query != whole and query not in self._memory[where]:
            self._narrow[whole] += 1
            if whole in self._memory[where] or (where and self._narrow[whole] > _NARROW_READS):
                return [obj for obj in await self.find(resource, where) if fits(obj, labels, fields)]
        return await self._read(query, lambda: self.source.list(query), type_, where, f"list {type_}")

    async def optional(self, read: Awaitable[_T]) -> _T | None:
        """For reads that only add detail. A failure is still listed as unchecked."""
        try:
            return await read
        except UnreadableError:
            return None

    async def glance(self, resource: Resource, namespace: str | None = None, labels: str = "") -> list[Obj]:
        return await self.optional(self.find(resource, namespace, labels)) or []

    async def absent(self, resource: Resource, name: str, namespace: str | None = None) -> bool | None:
        """None when it cannot be told."""
        try:
            return await self.get(resource, name, namespace) is None
        except UnreadableError:
            return None

    async def _events_named_like(self, obj: Obj) -> list[Obj] | None:
        return await self.optional(
            self.find(EVENT, obj.namespace or "default", fields=f"involvedObject.name={obj.name}")
        )

    async def sees_events(self, obj: Obj) -> bool:
        return await self._events_named_like(obj) is not None

    async def events(self, obj: Obj, *reasons: str) -> list[Obj]:
        """Newest first. Without reasons, the warnings."""
        found = [
            event
            for event in await self._events_named_like(obj) or ()
            if event.get("involvedObject.kind") == obj.kind
            and event.get("involvedObject.uid", obj.uid) in (obj.uid, obj.name)
            and (event.get("reason") in reasons if reasons else event.get("type") == "Warning")
        ]
        return sorted(found, key=lambda event: (last_seen(event), event.name), reverse=True)

    async def said(self, obj: Obj, *reasons: str, within: timedelta | None = None) -> str:
        """The newest such event's message, or nothing."""
        events = await self.events(obj, *reasons)
        if not events or (within and self.now - last_seen(events[0]) > within):
            return ""
        return str(events[0].get("message", "")).removeprefix("(combined from similar events): ")

    async def log(self, pod: Obj, container: str, previous: bool = False) -> str:
        key, what = ("log", pod.ref, container, previous), f"the log of {pod.name}"
        read = self._read(key, lambda: self.source.logs(pod, container, previous), what, pod.namespace, "get pods/log")
        return await self.optional(read) or ""

    async def allows(self, access: Access, account: Account) -> bool | None:
        what, right = "what a ServiceAccount may do", "create subjectaccessreviews"
        read = self._read((access, account), lambda: self.source.allows(access, account), what, None, right)
        return await self.optional(read)

"""`make bench`: the bot beside each baseline, in one run. docs/performance.md has the method."""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from sqlalchemy import insert

from bot.audit.chain import HASHED, Head, fingerprint
from bot.cluster import kinds
from bot.cluster.api import Api
from bot.cluster.credentials import Credentials
from bot.store.database import Database
from bot.store.tables import audit, audit_head
from lab.chat import ANA, EVERYTHING, Chat, eventually
from lab.cluster import Lab
from lab.populate import Builder, in_turns
from lab.rig import PROGRAM, BotProcess
from lab.slack.server import Slack

_CONFIG = {"access": [{"who": ["members"], "can": EVERYTHING}]}
_RAW = (
    "/api/v1/pods",
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/replicasets",
    "/api/v1/services",
    "/apis/discovery.k8s.io/v1/endpointslices",
    "/api/v1/nodes",
)
_TROUBLED = range(0, 50, 10)  # the same five problems at every size
_RECIPE = (
    "for type in $(kubectl api-resources --verbs=list --namespaced -o name); "
    "do kubectl get $type -n doomed --ignore-not-found; done"
)


def row(work: str, figure: str) -> None:
    print(f"{work:<58}{figure}", flush=True)


def ratio(work: str, ours: float, baseline: float, target: float | None, more: str) -> None:
    verdict = f" (at most {target}: {'met' if ours / baseline <= target else 'MISSED'})" if target else ""
    row(work, f"{ours:.3f} s / {baseline:.3f} s = {ours / baseline:.3f}{verdict}; {more}")


async def median(work: Callable[[], Awaitable[object]], times: int) -> float:
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        await work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def measured(command: list[object], environment: dict[str, str], codes: tuple[int, ...] = (0,)) -> tuple[float, int]:
    """Seconds and peak MiB of a whole process. It is started from a small one, whose size it would inherit."""
    probe = (
        "import resource,subprocess,sys; c=subprocess.run(sys.argv[1:],stdout=subprocess.DEVNULL).returncode; "
        "print(c,resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    started = time.perf_counter()
    code, peak = map(
        int, subprocess.check_output([sys.executable, "-ISc", probe, *map(str, command)], env=environment).split()
    )
    if code not in codes:
        raise RuntimeError(f"{command} exited with {code}")
    return time.perf_counter() - started, peak >> 10


class Bench:
    def __init__(self, lab: Lab, slack: Slack, builder: Builder) -> None:
        self.lab, self.slack, self.chat, self.builder = lab, slack, Chat(slack), builder
        self.kubeconfig = lab.chart_rights(
            "bench", {"rights": {"fixes": True, "customGroups": [f"g{n}.example.com" for n in range(30)]}}
        )

    async def bot(self, **config: object) -> BotProcess:
        await (
            bot := BotProcess(self.slack, _CONFIG | config, self.kubeconfig, Path(tempfile.mkdtemp(dir=self.lab.state)))
        ).start()
        return bot

    def _shell(self, script: str) -> Callable[[], Awaitable[object]]:
        return lambda: asyncio.to_thread(self.lab.run, "bash", "-c", script)

    def _requests(self) -> int:
        logs = self.lab.state.glob("requests*.jsonl")
        return sum(log.read_text().count('"stage":"RequestReceived"') for log in logs)

    async def _ask(self, words: str, expected: str) -> None:
        before = len(self.slack.messages)
        await self.slack.command(ANA, words)
        await self.chat.expect(expected, before, seconds=300)  # the last answer's file may come first

    async def question(self, work: str, words: str, expected: str, baseline: str, target: float, times: int) -> None:
        await self._ask(words, expected)
        before = self._requests()
        ours = await median(lambda: self._ask(words, expected), 9)
        requests = (self._requests() - before) / 9
        ratio(work, ours, await median(self._shell(baseline), times), target, f"{requests:.0f} requests")

    async def cold_scan(self, work: str, target: float | None = None, times: int = 1) -> None:
        command = [PROGRAM, "scan", "--kubeconfig", self.kubeconfig]
        download, runs, baselines = "; ".join(f"kubectl get --raw {path} >/dev/null" for path in _RAW), [], []
        for _ in range(times):
            runs.append(await asyncio.to_thread(measured, command, self.lab.environment, (1,)))
            baselines.append(await median(self._shell(download), 1))
        ratio(
            work,
            statistics.median(seconds for seconds, _ in runs),
            statistics.median(baselines),
            target,
            f"peak {max(peak for _, peak in runs)} MiB",
        )

    async def crowd(self) -> None:
        await self.slack.command(ANA, "scan")
        before, self.slack.ack_seconds = len(self.slack.messages), []
        await asyncio.gather(
            *(self.slack.command(ANA, f"why deployment app-{n % 10} -n team-{n // 10}") for n in range(100))
        )
        await eventually(
            lambda: len(self.chat.saying("^Deployment", before)) == 100 and self.chat.saying("problems in", before),
            seconds=600,
        )
        acks = sorted(self.slack.ack_seconds)
        row(
            "100 people at once, during a scan",
            f"all answered; 99% acknowledged in {acks[98] * 1000:.0f} ms (at most 300)",
        )

    async def watching(self, expected: str) -> float:
        bot = await self.bot(watches=[{"channel": "C0TEAM", "after": "1d"}])
        while True:  # until its first list is done
            before = self._requests()
            await asyncio.sleep(3)
            if self._requests() == before:
                break
        seconds = await median(lambda: self._ask("scan", expected), 7)
        peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{bot.process.pid}/status").read_text())[0]) >> 10
        row("/k8s scan while watching", f"{seconds:.3f} s; the bot's peak is {peak} MiB (at most 200)")
        await bot.kill()
        return seconds

    async def at_size(self, pods: int) -> float:
        print(f"\n{pods:,} pods")
        await self.cold_scan("Cold unstuck scan", 1.5, times=3)
        bot = await self.bot()
        describe = "kubectl describe deployment app-0 -n team-0; kubectl describe pods -l app=app-0 -n team-0"
        await self.question("/k8s why on a Deployment", "why deployment app-0 -n team-0", "Secret db", describe, 0.5, 5)
        await self.crowd()
        await bot.kill()
        return await self.watching("5 problems")

    async def stuck_namespace(self) -> None:
        """No controller runs here, so the namespace gets the conditions that its controller would write."""
        await self.builder.namespace("doomed")
        self.lab.stage(
            "doomed",
            "crd g0.example.com Bucket buckets; make g0.example.com/v1 Bucket assets 'finalizers: "
            "[g0.example.com/empty]'; k delete bucket/assets ns/doomed --wait=false",
        )
        remains = {
            "type": "NamespaceContentRemaining",
            "status": "True",
            "message": "buckets.g0.example.com has 1 resource instances",
        }
        await self.builder.set_status(kinds.NAMESPACE, None, "doomed", {"conditions": [remains]})
        bot = await self.bot()
        await asyncio.sleep(30)
        await self.question("/k8s why on a stuck namespace", "why ns doomed", "Remove the finalizer", _RECIPE, 0.1, 3)
        await in_turns(map(self.builder.custom_type, range(300)))
        await asyncio.sleep(20)
        await self.question("The same, with 300 CRDs", "why ns doomed", "Remove the finalizer", _RECIPE, 0.1, 1)
        await bot.kill()
        self.lab.stage(
            "doomed", 'k patch bucket assets --type=merge -p \'{"metadata":{"finalizers":null}}\'; k delete crd --all'
        )
        self.lab.kubectl(
            "replace",
            "--raw",
            "/api/v1/namespaces/doomed/finalize",
            "-f",
            "-",
            stdin=json.dumps(self.lab.get("ns", "doomed") | {"spec": {}}),
        )

    async def bad_day(self) -> None:
        print("\nA bad day, on top of that")
        await self.builder.namespace("storm")
        await in_turns(self.builder.app("storm", f"app-{n}", "shared", 100) for n in range(50))
        await self.cold_scan("Cold scan: 5,000 pods failing for one reason")
        await in_turns(self.builder.app(f"team-{n % 50}", f"odd-{n}", f"own-{n}", 1) for n in range(500))
        await self.cold_scan("Cold scan: also 500 separate problems")
        await self.watching("506 problems")


async def clusters(sizes: list[int]) -> None:
    with Lab("api") as lab:
        api, built, scans = Api(Credentials(lab.kubeconfig, None)), 0, []
        async with Slack() as slack:
            builder = Builder(api)
            bench = Bench(lab, slack, builder)
            for pods in sizes:
                await in_turns(map(builder.node, range(built // 30, pods // 30)))
                await in_turns(builder.team(n, n in _TROUBLED) for n in range(built // 100, pods // 100))
                scans.append(await bench.at_size(pods))
                if not built:
                    await bench.stuck_namespace()
                built = pods
            row("/k8s scan while watching, largest to smallest", f"{scans[-1] / scans[0]:.2f}")
            await bench.bad_day()
        await api.close()


async def _write_log(url: str, records: int) -> None:
    database, head = Database(url), Head()
    await database.migrate()
    async with database.writing(None) as write:
        while head.seq < records:
            rows = []
            for seq in range(head.seq + 1, head.seq + 10_001):
                values = (
                    seq,
                    "2026-01-01T00:00:00.000Z",
                    "command",
                    ANA,
                    "prod",
                    "C0OPS",
                    "Deployment web",
                    '["shop"]',
                    '{"text":"why deployment web -n shop"}',
                )
                head = Head(seq, fingerprint((head.hash, *values), None))
                rows.append(dict(zip(HASHED, values, strict=True), keyed=False, hash=head.hash))
            await write.execute(insert(audit), rows)
        await write.execute(insert(audit_head).values(seq=head.seq, hash=head.hash, keyed=False, seal=head.seal(None)))
    await database.close()


async def audit_log() -> None:
    print("\nThe audit log, a million records against 100,000")
    with tempfile.TemporaryDirectory() as folder:
        urls = [f"sqlite:///{folder}/{records}.db" for records in (100_000, 1_000_000)]
        for url, records in zip(urls, (100_000, 1_000_000), strict=True):
            await _write_log(url, records)
        for verb in ("verify", "export"):
            small, large = (
                measured([PROGRAM, "audit", verb], {"PATH": os.environ["PATH"], "UNSTUCK_DATABASE_URL": url})
                for url in urls
            )
            row(
                f"audit {verb}",
                f"{large[0]:.1f} s / {small[0]:.1f} s = {large[0] / small[0]:.1f}; {large[1]} MiB / {small[1]} MiB",
            )


if __name__ == "__main__":
    asyncio.run(clusters([int(each) for each in sys.argv[1:]] or [5000, 50000]))
    asyncio.run(audit_log())

"""Aggregated discovery: two requests name every type, and mark the groups that are down."""

import asyncio

import msgspec

from bot.cluster.api import Api
from bot.cluster.errors import ClusterError
from bot.cluster.kinds import Catalog, Resource

_ACCEPT = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")
)


async def discover(api: Api) -> Catalog:
    resources: dict[tuple[str, str], Resource] = {}
    stale = []
    for body in await asyncio.gather(*(api.send("GET", path, accept=_ACCEPT) for path in ("/api", "/apis"))):
        document = msgspec.json.decode(body)
        if document.get("kind") != "APIGroupDiscoveryList":
            raise ClusterError("This API server has no aggregated discovery; Unstuck needs Kubernetes 1.27 or newer.")
        for item in document["items"]:
            group = item["metadata"].get("name", "")
            for version in item.get("versions", ()):  # the preferred one comes first
                if version.get("freshness") == "Stale":
                    stale.append(f"{group}/{version['version']}")
                    continue
                for entry in version.get("resources", ()):
                    kind = (entry.get("responseKind") or {}).get("kind")
                    if kind and (group, entry["resource"]) not in resources:
                        resources[group, entry["resource"]] = Resource(
                            group,
                            version["version"],
                            kind,
                            entry["resource"],
                            entry["scope"] == "Namespaced",
                            tuple(entry.get("shortNames", ())),
                            stored={"list", "delete"} <= set(entry.get("verbs") or ()),
                        )
    return Catalog(tuple(resources.values()), tuple(stale))

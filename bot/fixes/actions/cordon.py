from bot.cluster.kinds import NODE
from bot.cluster.objects import Json, Obj
from bot.fixes.action import Site, Step
from bot.fixes.switching import Switch


class Cordon(Switch):
    """Keeps new pods off a node. It exists to undo `uncordon`."""

    name, risk, kinds, mends = "cordon", "disruptive", (NODE,), False
    value, opposite = True, "uncordon"

    async def plan(self, obj: Obj, params: Json, site: Site) -> Step:
        return self.flip(obj, ["The pods that are on it stay."])

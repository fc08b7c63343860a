"""What a change of the pod template does to a workload's pods."""

from bot.cluster.kinds import STATEFUL_SET
from bot.cluster.objects import Obj


def replacement_note(workload: Obj) -> str:
    if workload.spec.get("paused"):
        return "Its pods will be replaced once it is resumed; it is paused now."
    if workload.get("spec.updateStrategy.type") == "OnDelete":
        return "Its pods will be replaced only as they are deleted, under updateStrategy OnDelete."
    if workload.get("spec.strategy.type") == "Recreate":
        return "All of its pods will be replaced at once, with a gap in service."
    stubborn = " A pod that is not Ready has to be deleted for that." if workload.resource == STATEFUL_SET else ""
    return f"Its pods will be replaced, a few at a time.{stubborn}"

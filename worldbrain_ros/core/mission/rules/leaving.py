"""The mission machine when a zone closes round a robot that has no route."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import Caught, Leave, Sensed
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.state import Mission


def while_idle(reaction: Reaction, event: Sensed) -> bool:
    """Leave if the robot may move by itself, or else call a person. Returns whether it sets off."""
    state, caught = reaction.state, event.caught
    if caught is None:
        if event.readings.pose:
            reaction.clear_alarm(Code.INSIDE_CLOSED_AREA, "The robot is in no closed zone now.")
        return False
    stays = state.parked or state.estop or state.hold or event.in_use
    tried = state.mission is not None and _was_tried(state.mission, caught)
    if (
        caught.way_out
        and reaction.settings.rules.leave
        and not (stays or tried or event.readings.faults)
    ):
        reaction.commands.append(Leave(caught))
        return True
    reason = f"The robot stands in the zone of {caught.reason}. Send it out, or lift the rule."
    reaction.raise_alarm(Cause(Code.INSIDE_CLOSED_AREA, reason))
    return False


def _was_tried(last: Mission, caught: Caught) -> bool:
    """After a failure, only another way out is worth a new try."""
    another = last.state == "failed" and last.order.goal != caught.way_out
    return last.order.leaving == caught.rules and not another


def should_give_up(reaction: Reaction, caught: Caught) -> bool:
    """A mission does not wait for its route to open inside a closed zone that it could leave."""
    mission, allowed = reaction.mission, reaction.settings.rules.leave and not reaction.state.hold
    if mission.order.route:  # Only its master may send it out.
        return mission.phase in ("waiting", "awaiting_release")
    blocked = mission.phase == "waiting" and mission.blocked_since is not None
    return allowed and blocked and caught.way_out not in ("", mission.order.goal)


def give_up(reaction: Reaction, caught: Caught) -> None:
    if reaction.mission.order.route:
        reason = f"The robot stands in the zone of {caught.reason}."
        reaction.end("failed", Cause(Code.INSIDE_CLOSED_AREA, reason))
        return
    why = reaction.mission.cause or Cause(Code.BLOCKED, "")
    reaction.end("failed", Cause(why.code, f"{why.reason} The robot leaves the closed zone."))
    reaction.commands.append(Leave(caught))

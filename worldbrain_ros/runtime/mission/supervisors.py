"""What stands above missions: the runners of jobs and of a fleet's orders."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import SetHold, Stop
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.runtime.recording.records import RecordedReaction

ESTOP = Cause(Code.ESTOP, "The e-stop was pressed.")
_NO_STOP = (Code.AGENT_LOST, Code.SHUTDOWN)  # They end a mission, but no one asked for a stop.


def cause_of_stop(reaction: RecordedReaction) -> Cause | None:
    """If the reaction was to a stop that holds for all work, why that came."""
    before, event, after = reaction.state, reaction.event, reaction.next
    if after is None or after.stops == before.stops:
        return None
    if isinstance(event, Stop):
        cause = event.cause
    elif isinstance(event, SetHold) and event.hold:
        cause = event.hold.cause
    else:
        cause = (before.running and after.mission and after.mission.cause) or ESTOP
    return None if cause.code in _NO_STOP else cause


class Supervisor:
    """Each shares the mission runner's lock, so that a stop is one step for all.

    This one does what its `members` do, and so at first nothing.
    """

    members: tuple[Supervisor, ...] = ()

    @property
    def has_robot(self) -> bool:
        return any(member.has_robot for member in self.members)

    @property
    def guards_charge(self) -> bool:
        """Whether an idle robot need not set off for a dock by itself."""
        return any(member.guards_charge for member in self.members)

    @property
    def holds_base(self) -> bool:
        """Whether something is under way during which no mission may set off."""
        return any(member.holds_base for member in self.members)

    def bars(self, role: str) -> Cause | None:
        """Why a caller of that role may not set the robot to work at all."""
        return next(filter(None, (member.bars(role) for member in self.members)), None)

    def objection_to(self, order: Order) -> Cause | None:
        """Why the order must not start now."""
        objections = (member.objection_to(order) for member in self.members)
        return self.bars(order.role) or next(filter(None, objections), None)

    def noticed(self, reaction: RecordedReaction) -> None:
        """Called under the lock, once the commands have been carried out."""
        for member in self.members:
            member.noticed(reaction)

    def poll(self) -> None:
        """Called after each of the runner's own polls."""
        for member in self.members:
            member.poll()

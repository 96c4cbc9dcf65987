"""The mission machine's state."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.core.planning.plan import Gate, Permit, Plan, label_of
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.core.robot.stillness import Braking
from worldbrain_ros.core.world.graph import Transition

MissionState = Literal["refused", "running", "succeeded", "failed", "stopped"]
Phase = Literal[
    "planning",
    "driving",
    "waiting",
    "undocking",
    "docking",
    "awaiting_approval",
    "awaiting_door",
    "awaiting_lift",
    "riding",
    "operating",
    "awaiting_release",
]
_AT_A_GATE = ("awaiting_approval", "awaiting_door", "awaiting_lift", "riding", "operating")


@dataclass(frozen=True)
class Conditions:
    """The conditions when a leg or a mission began."""

    time: float
    battery: float | None
    occupancy: float | None
    hour: int


@dataclass(frozen=True)
class Attempt:
    """The leg being driven."""

    began: Conditions
    nearest: float  # the closest that the robot has come to its end
    progressed: float  # when it last made progress
    finished: float | None = None  # when the driver reported a result
    failure: str | None = None  # why, if it gave up
    turn_left: float | None = None  # the least angle still to turn, since it last came nearer
    recovered: float | None = None  # when the driver was last in a recovery
    slowed: bool = False  # by a speed limit or a gate, so its time says nothing of the edge


@dataclass(frozen=True)
class Action:
    """Something that the robot does where it stands."""

    name: Literal["dock", "undock"]
    place: str


@dataclass(frozen=True)
class Acting:
    action: Action
    deadline: float
    done: bool = False  # it has succeeded, and the sensors are to confirm that by the deadline


@dataclass(frozen=True)
class Holdup:
    """An obstacle that closes the route."""

    since: float
    metres: float  # that were left to drive
    watched: bool  # near enough for the robot to see it go


@dataclass(frozen=True)
class Permission:
    """A request for a plan's permit, and then the grant."""

    permit: Permit
    number: int  # tells it from the mission's other requests
    deadline: float
    granted_by: str = ""


@dataclass(frozen=True)
class GateWait:
    """The latest wait at one of the plan's gates."""

    gate: int
    number: int  # of its claim
    deadline: float
    metres: float  # along the plan


@dataclass(frozen=True)
class Claim:
    """A door, a lift or a route operation that the robot has asked for, and not yet given back."""

    kind: str
    name: str
    by: str  # as in a Gate
    floor: str = ""  # on which a lift is to stand open
    number: int = 0  # tells one request from the next. It is 0 after a restart.
    granted: bool = False  # at some time, so the robot may have gone in
    inside: bool = False  # the robot is in the doorway or the cabin, as far as is known
    returned: bool = False  # it is being given back, until the building confirms that
    confirmed_at: float | None = None  # by a person

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.name

    @property
    def is_action(self) -> bool:
        """Whether one of the operator's actions works it."""
        return self.kind == "operation" or self.by == "action"

    @property
    def label(self) -> str:
        return label_of(self.kind, self.name)


@dataclass(frozen=True)
class Relocation:
    """A change of floor that has yet to be confirmed."""

    floor: str
    pose: Pose | None  # None leaves it to the operator
    number: int = 0
    since: float = 0.0
    failed: bool = False


@dataclass(frozen=True)
class Pace:
    """The start of a window over which speed is measured."""

    since: float
    at: Point
    strikes: int = 0  # windows in a row that were over the limit
    held_back: bool = True  # False if the last window was well under the limit


@dataclass(frozen=True)
class Mission:
    order: Order
    state: MissionState = "running"
    cause: Cause | None = None  # why it ended; while it runs, what last changed its course
    phase: Phase = "planning"
    plan: Plan | None = None
    leg: int = 0
    attempt: Attempt | None = None
    visited: tuple[str, ...] = ()
    began: Conditions | None = None
    replans: int = 0
    setbacks: int = 0  # replans since it last advanced
    blocked_since: float | None = None
    retry_at: float | None = None  # while waiting: when to request a plan; None once requested
    strayed_on: Transition | None = None
    trail: tuple[str, ...] = ()  # the edges driven, as places. It includes any passed unmeasured.
    holdup: Holdup | None = None
    acting: Acting | None = None
    dockings: int = 0  # tries at the current dock
    other_dock: bool = False  # there is one left to try after it
    arrived_at: Point | None = None
    closest: tuple[tuple[str, float], ...] = ()  # the least metres to each place at a replan
    reopened: bool = False  # every route was closed, and one opened by itself
    permission: Permission | None = None
    pace: Pace | None = None
    reached: int = 0  # how many of the plan's gates the robot has come to
    due: tuple[int, ...] = ()  # those of them that it has yet to pass
    waiting: GateWait | None = None
    operated: tuple[str, ...] = ()  # the route operations that have run
    turned_back: Cause | None = None  # at a door or a lift

    @property
    def request(self) -> Permission | None:
        """What it is waiting for a person to approve."""
        if self.state != "running" or self.phase != "awaiting_approval":
            return None
        if self.gate and self.waiting and self.cause:
            permit = Permit((), self.cause.reason, self.gate.ways, self.leg)
            return Permission(permit, self.waiting.number, self.waiting.deadline)
        return self.permission

    @property
    def gate(self) -> Gate | None:
        """The one that it is waiting at."""
        waits = self.state == "running" and self.phase in _AT_A_GATE
        return self.plan.gates[self.waiting.gate] if waits and self.plan and self.waiting else None

    @property
    def due_gates(self) -> list[Gate]:
        underway = self.plan and (self.driving or self.gate)
        return [self.plan.gates[index] for index in self.due] if self.plan and underway else []

    @property
    def next_hold(self) -> float | None:
        """The metres along the plan beyond which the driver must not be sent yet."""
        ahead = self.plan.gates[self.reached :] if self.plan else ()
        return ahead[0].hold if ahead else None

    @property
    def goal(self) -> str:
        """The name of the place or the point. Empty until a trip to the best dock has a plan."""
        by_plan = self.plan and not (self.order.at or self.order.route) and self.plan.legs[-1].place
        return by_plan or self.order.goal or ""

    @property
    def driving(self) -> bool:
        return self.state == "running" and self.phase == "driving"

    @property
    def departing(self) -> bool:
        """Whether a leg is due that the driver has not been given yet."""
        return self.driving and self.attempt is None

    @property
    def moving(self) -> bool:
        """Whether the motors are commanded."""
        acts = self.acting is not None and not self.acting.done
        return self.state == "running" and (acts or self.attempt is not None)

    @property
    def going_home(self) -> bool:
        """Whether all that is left is a direct trip to a dock."""
        to_dock = self.order.goal is None or (self.plan is not None and self.plan.to_dock)
        return (to_dock and not self.order.via) or bool(self.order.toward)

    def eta_s(self, docking_s: float) -> float | None:
        """The expected seconds to its end. Docking and undocking each take `docking_s`."""
        plan, open_ended = self.plan, self.request or self.order.held
        if self.state != "running" or open_ended or plan is None:
            return None
        distance = self.attempt.nearest if self.attempt else math.inf
        manoeuvres = plan.to_dock + (self.phase == "undocking" or plan.from_dock)
        if self.phase == "docking":
            return docking_s
        return plan.seconds_left(self.leg, distance) + manoeuvres * docking_s

    @property
    def path(self) -> list[str]:
        """The places passed, then those ahead on the latest plan. Edges join them in turn."""
        ahead = [leg.place for leg in self.plan.legs[self.leg :] if leg.place] if self.plan else []
        return [*self.trail, *(ahead[1:] if ahead[:1] == list(self.trail[-1:]) else ahead)]


@dataclass(frozen=True)
class Stranded:
    """The state after a return to a dock has failed."""

    failures: int  # consecutive
    retry_at: float
    battery: float | None = None  # first reading afterwards; a rise means that someone charged it


@dataclass(frozen=True)
class Hold:
    reason: str
    by: str
    since: float  # on the wall clock

    @property
    def cause(self) -> Cause:
        why = f": {self.reason.rstrip('.')}" * bool(self.reason)
        return Cause(
            Code.HELD, f"The robot is on hold, by {self.by}{why}. Only the operator can lift that."
        )


@dataclass(frozen=True)
class State:
    mission: Mission | None = None  # the running one, else the latest that was not refused
    estop: bool = False  # latched
    parked: bool = False  # someone stopped it, so it never sets off by itself
    stops: int = 0  # count of stops; an order given before the latest stop does not start
    token: int = 0  # identifies the current plan request or drive, so late answers are ignored
    stranded: Stranded | None = None
    battery_low: bool = False  # a copy of the gauge's latch, so that it is stored
    dock: str = ""  # the one that the robot last went to, until it leaves
    braking: Braking | None = None  # from a stop until the robot is measured to be still
    alarms: tuple[Cause, ...] = ()  # what needs a person
    blamed: tuple[Transition, ...] = ()  # learned as failures since a mission last succeeded
    hold: Hold | None = None
    speed_limit: float | None = None  # that the driver has been given
    claims: tuple[Claim, ...] = ()
    floor: str = ""  # that the robot has changed to. Empty: it is on the one that it started on.
    relocation: Relocation | None = None

    def claim(self, key: tuple[str, str]) -> Claim | None:
        return next((claim for claim in self.claims if claim.key == key), None)

    def between_floors(self, floor: str) -> bool:
        """Whether the robot, last on `floor`, may have left it or has yet to find itself."""
        riding = (c.kind == "lift" and c.inside and c.floor != floor for c in self.claims)
        return bool(self.relocation) or any(riding)

    @property
    def unsettled(self) -> bool:
        """Whether no plan may be made yet: the floor is changing, or an action may still run."""
        return bool(self.relocation) or any(c.is_action and not c.granted for c in self.claims)

    @property
    def running(self) -> Mission | None:
        return self.mission if self.mission and self.mission.state == "running" else None

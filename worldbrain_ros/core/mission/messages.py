"""The events that the mission machine takes, and the commands that it gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from worldbrain_ros.core.building.states import Answer
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.mission.state import Action, Hold, Mission
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Readings, RouteNode
from worldbrain_ros.core.world.graph import Transition

Outcome = Literal["arrived", "failed", "preempted", "unavailable"]
ActionOutcome = Literal["succeeded", "failed", "preempted", "unavailable"]


@dataclass(frozen=True)
class Start:
    order: Order
    decision: Plan | Cause | None = None  # if None, the machine requests a plan
    replace: bool = False
    stops_seen: int | None = None  # State.stops when the order was given
    cause: Cause | None = None  # why the robot sets off by itself


@dataclass(frozen=True)
class Planned:
    token: int
    decision: Plan | Cause


@dataclass(frozen=True)
class Caught:
    """The zones that the robot stands in, which are closed or about to be."""

    rules: tuple[str, ...]  # by id
    reason: str
    way_out: str  # the place outside that it can reach by the fewest metres inside, if any
    failed: tuple[Transition, ...] = ()  # on earlier tries at leaving


@dataclass(frozen=True)
class Signal:
    """How things stand with one claim."""

    kind: str
    name: str
    answer: Answer
    where: Literal["inside", "near", "clear"] | None = None  # the robot is. None without a pose.
    landing: str = ""  # the nearest place outside a lift that the robot is in
    cabin: str = ""  # its place on the floor where it stands open
    pose_there: Pose | None = None  # the robot's own, on that floor's map


@dataclass(frozen=True)
class Sensed:
    """A snapshot of the robot's sensors and of its current leg."""

    readings: Readings
    hour: int = 0
    occupancy: float | None = None  # around the end of the leg
    closed_ahead: str = ""  # what closes the rest of the plan
    closed_home: str = ""  # what closes the way home from its goal
    too_near: str = ""  # forbidden ground that the robot has strayed toward, or behind
    has_dock: bool = True
    dock_distance: float | None = None  # to the nearest that could be driven to
    agent_present: bool = True
    awaits_driver: bool = False  # the last leg needs the driver's result as well as the pose
    followed: bool = True  # something subscribes to the path or the waypoints
    obstacle_distance: float | None = None  # if only obstacles close the rest of the plan
    recovering: bool = False  # the driver is trying to free the robot
    other_dock: bool = False  # there is an untried dock beside the plan's goal
    charge_home: float | None = None  # the most that an idle robot needs to reach a dock
    rules_changed: bool = False  # since the last decision
    on_a_job: bool = False  # which looks after the charge itself
    in_use: bool = False  # a job has the robot, or an action may still be running
    caught: Caught | None = None  # if it has no route to drive
    speed_limit: float | None = None  # metres per second
    slowed_by: str = ""  # the rule or the lane that sets it
    permit_needless: bool = False  # the rules that it awaits approval under have ended
    floor: str = ""
    signals: tuple[Signal, ...] = ()
    doorway_blocked: bool = False  # the occupancy grid shows something on the way through a gate
    floor_ready: bool = False  # the carrier has changed the map, and set the pose
    floor_problem: str = ""  # why it could not


@dataclass(frozen=True)
class DriverReport:
    token: int
    outcome: Outcome
    reason: str = ""


@dataclass(frozen=True)
class ActionReport:
    token: int
    outcome: ActionOutcome
    reason: str = ""


@dataclass(frozen=True)
class Stop:
    cause: Cause
    mission: str | None = None  # stop only this one


@dataclass(frozen=True)
class Estop:
    latched: bool


@dataclass(frozen=True)
class SetHold:
    hold: Hold | None  # None lifts it


@dataclass(frozen=True)
class Ruling:
    """The answer to a request for permission."""

    id: str  # of the mission, or of its job
    granted: bool
    by: str
    reason: str = ""
    number: int | None = None  # of the request that was seen


@dataclass(frozen=True)
class Release:
    """A fleet's master lets a mission go further. The fields are as in its order."""

    mission: str
    nodes: tuple[RouteNode, ...]
    held: bool
    toward: str


@dataclass(frozen=True)
class SetFloor:
    """The operator's word on where an idle robot is."""

    floor: str
    pose: Pose | None = None


@dataclass(frozen=True)
class ReloadFloor:
    """The robot's map may not be that of its floor, as after a restart."""

    floor: str


Event = (
    Start
    | Planned
    | Sensed
    | DriverReport
    | ActionReport
    | Stop
    | Estop
    | SetHold
    | Ruling
    | Release
    | SetFloor
    | ReloadFloor
)


@dataclass(frozen=True)
class Halt:
    """Stop the driver, and cancel any action."""

    everything: bool = False  # also stop whatever others have told the robot to do


@dataclass(frozen=True)
class Drive:
    """Drive the running mission's current leg."""

    token: int
    until: float | None = None  # metres along the plan, beyond which the driver is told nothing


@dataclass(frozen=True)
class Act:
    """Start an action. An ActionReport quotes the token, and a Halt cancels it."""

    token: int
    action: Action


@dataclass(frozen=True)
class RequestPlan:
    token: int
    order: Order


@dataclass(frozen=True)
class GoHome:
    cause: Cause
    spent: tuple[str, ...] = ()  # docks to leave out


@dataclass(frozen=True)
class Leave:
    """Start a mission that takes the robot out of closed zones."""

    caught: Caught


@dataclass(frozen=True)
class StepOut:
    """Start a mission that takes the robot out of a lift."""

    landing: str
    lift: str


@dataclass(frozen=True)
class LimitSpeed:
    speed: float | None  # metres per second. None lifts the limit.


@dataclass(frozen=True)
class Learn:
    run: Run


@dataclass(frozen=True)
class Ended:
    mission: Mission


@dataclass(frozen=True)
class Note:
    """Something for the journal."""

    kind: Literal[
        "start",
        "arrival",
        "replan",
        "wait",
        "refusal",
        "stop",
        "outcome",
        "estop",
        "docking",
        "alarm",
        "hold",
        "approval",
        "building",
        "release",
    ]
    mission: str
    summary: str


Command = (
    Halt | Drive | Act | RequestPlan | GoHome | Leave | StepOut | LimitSpeed | Learn | Ended | Note
)

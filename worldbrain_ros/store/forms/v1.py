"""Version 1 of every stored value, and of the journal's decision and reaction records.

These names and fields are on users' disks. Never rename or remove one. A live field is stored only
once it is listed here: add it as `NotRequired`, with a default on the live type for older data.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator
from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.core import errors, geometry
from worldbrain_ros.core.building import states
from worldbrain_ros.core.constraints import keepouts, site_rules
from worldbrain_ros.core.learning import knowledge, risk, runs, travel
from worldbrain_ros.core.mission import messages, state
from worldbrain_ros.core.planning import plan, situation
from worldbrain_ros.core.robot import stillness
from worldbrain_ros.core.world import graph

F = TypeVar("F", bound=type)
FORMS: dict[type, Any] = {}
"""The stored form of each live type."""

Sentence = Annotated[str, "for people"]
"""Text whose wording may change. Replay never compares it."""

Pair = tuple[float, float]
Transition = tuple[str, str]


def form_of(live: type, forms: dict[type, Any] = FORMS) -> Callable[[F], F]:
    def register(form: F) -> F:
        forms[live] = form
        return form

    return register


# What the operator sets


@form_of(graph.Keepout)
class Keepout(TypedDict):
    name: str
    at: Pair | None
    radius: float | None
    floor: str


@form_of(keepouts.Anchor)
class Anchor(TypedDict):
    name: str
    at: Pair | None
    floor: str


@form_of(keepouts.Site)
class Site(TypedDict):
    keepouts: list[Keepout]
    docks: list[Anchor]
    frame: str
    floor: str


@form_of(keepouts.Closures)
class Closures(TypedDict):
    places: list[Keepout]
    edges: list[tuple[Anchor, Anchor]]


@form_of(site_rules.Hours)
class Hours(TypedDict):
    between: tuple[int, int]
    days: list[int]


@form_of(site_rules.SiteRule)
class SiteRule(TypedDict):
    id: str
    kind: str
    reason: str
    by: str
    places: list[Keepout]
    edges: list[tuple[Anchor, Anchor]]
    area: list[Pair]
    floor: str
    max_speed: float | None
    until: float | None
    hours: list[Hours]


@form_of(state.Hold)
class Hold(TypedDict):
    reason: str
    by: str
    since: float


# What is learned


@form_of(runs.Run)
class Run(TypedDict):
    mission: str
    transition: Transition
    success: bool
    metres: float
    seconds: float | None
    charge: float | None
    occupancy: float | None
    battery: float | None
    hour: int


@form_of(travel.Sums)
class Sums(NamedTuple):
    """Stored as a list, in this order. A new field goes last, with a default."""

    runs: float
    metres: float
    total: float
    squares: float
    owed: float
    suspicion: float
    mission_residual: float
    mission_metres: float
    pair_residuals: float
    pair_metres: float


@form_of(travel.Tally)
class Tally(TypedDict):
    seconds: Annotated[Sums, AfterValidator(Sums._asdict)]
    charge: Annotated[Sums, AfterValidator(Sums._asdict)]
    mission: str


@form_of(risk.Evidence)
class Evidence(TypedDict):
    failures: float
    successes: float
    strikes: float
    prior_share: float
    tick: int


@form_of(knowledge.KnowledgeEntry)
class KnowledgeEntry(TypedDict):
    id: int
    transition: Transition
    source: str
    success: bool
    confidence: float
    prior: float | None
    observed_successes: int
    observed_failures: int
    reported_successes: int
    reported_failures: int
    evidence: Evidence
    tally: Tally


@form_of(knowledge.KnowledgeTotals)
class KnowledgeTotals(TypedDict):
    last_id: int
    tick: int
    robot: Tally
    mission: str
    succeeded: list[Transition]
    failed: list[Transition]


# Orders and plans


@form_of(errors.Cause)
class Cause(TypedDict):
    code: str
    reason: Sentence


@form_of(geometry.Pose)
class Pose(TypedDict):
    x: float
    y: float
    yaw: float


@form_of(situation.Readings)
class Readings(TypedDict):
    pose: Pose | None
    battery: float | None
    battery_low: bool
    drain: float
    faults: list[Cause]
    charging: NotRequired[bool | None]
    docked: NotRequired[bool | None]
    dock: NotRequired[str]
    dead_dock: NotRequired[str]


@form_of(situation.RouteNode)
class RouteNode(TypedDict):
    place: str
    sequence: int
    max_speed: float | None
    tolerance: float | None
    heading: float | None
    heading_tolerance: float | None


@form_of(situation.Order)
class Order(TypedDict):
    id: str
    goal: str | None
    via: list[str]
    hard: list[str]
    soft: list[str]
    caller: str
    agent: str
    request_id: str
    avoid: list[Transition]
    underway: bool
    undocked: NotRequired[bool]
    redock: NotRequired[bool]
    spent: NotRequired[list[str]]
    job: NotRequired[str]
    purpose: NotRequired[str]
    stay_s: NotRequired[float]
    leaving: NotRequired[list[str]]
    at: NotRequired[Pair | None]
    route: NotRequired[list[RouteNode]]
    held: NotRequired[bool]
    toward: NotRequired[str]


@form_of(travel.Estimate)
class Estimate(TypedDict):
    mean: float
    low: float
    high: float


@form_of(travel.Forecast)
class Forecast(TypedDict):
    seconds: Estimate
    charge: Estimate
    learned: bool
    gauged: bool


@form_of(plan.Leg)
class Leg(TypedDict):
    start: Pair
    end: Pair
    place: str
    edge: int | None
    origin: str
    whole: bool
    leaving: bool
    heading: float | None
    rounding: NotRequired[float]
    approach: NotRequired[bool]
    toward: NotRequired[str]
    lift: NotRequired[str]
    max_speed: NotRequired[float | None]
    tolerance: NotRequired[float | None]
    heading_tolerance: NotRequired[float | None]


@form_of(plan.WayHome)
class WayHome(TypedDict):
    edges: list[int]
    metres: float
    charge: float
    obstructed: bool
    lead_in: NotRequired[list[Leg]]


@form_of(plan.Passage)
class Passage(TypedDict):
    keeps_out: list[str]
    passes: list[str]
    leaves: list[str]
    way_out: int


@form_of(plan.Permit)
class Permit(TypedDict):
    rules: list[str]
    reason: Sentence
    ways: list[Transition]
    last_leg: int
    until: float | None


@form_of(plan.Gate)
class Gate(TypedDict):
    kind: str
    name: str
    by: str
    hold: float
    past: float
    ways: list[Transition]
    floor: str


@form_of(plan.Plan)
class Plan(TypedDict):
    start: str
    legs: list[Leg]
    cost: float
    forecast: Forecast
    battery: float | None
    draws: list[Pair]
    levels: list[Pair]
    direct: bool
    to_dock: bool
    home: WayHome | None
    reserve: float | None
    note: Sentence
    from_dock: NotRequired[bool]
    passage: NotRequired[Passage]
    permit: NotRequired[Permit | None]
    floor: NotRequired[str]
    gates: NotRequired[list[Gate]]
    sequence: NotRequired[int | None]


# The mission machine's state


@form_of(state.Conditions)
class Conditions(TypedDict):
    time: float
    battery: float | None
    occupancy: float | None
    hour: int


@form_of(state.Attempt)
class Attempt(TypedDict):
    began: Conditions
    nearest: float
    progressed: float
    finished: float | None
    failure: Sentence | None
    turn_left: NotRequired[float | None]
    recovered: NotRequired[float | None]
    slowed: NotRequired[bool]


@form_of(state.Action)
class Action(TypedDict):
    name: str
    place: str


@form_of(state.Acting)
class Acting(TypedDict):
    action: Action
    deadline: float
    done: bool


@form_of(state.Holdup)
class Holdup(TypedDict):
    since: float
    metres: float
    watched: bool


@form_of(state.Permission)
class Permission(TypedDict):
    permit: Permit
    number: int
    deadline: float
    granted_by: str


@form_of(state.GateWait)
class GateWait(TypedDict):
    gate: int
    number: int
    deadline: float
    metres: float


@form_of(state.Claim)
class Claim(TypedDict):
    kind: str
    name: str
    by: str
    floor: str
    number: int
    granted: bool
    inside: bool
    returned: bool
    confirmed_at: float | None


@form_of(state.Relocation)
class Relocation(TypedDict):
    floor: str
    pose: Pose | None
    number: int
    since: float
    failed: bool


@form_of(state.Pace)
class Pace(TypedDict):
    since: float
    at: Pair
    strikes: int
    held_back: NotRequired[bool]


@form_of(state.Mission)
class Mission(TypedDict):
    order: Order
    state: str
    cause: Cause | None
    phase: str
    plan: Plan | None
    leg: int
    attempt: Attempt | None
    visited: list[str]
    began: Conditions | None
    replans: int
    setbacks: int
    blocked_since: float | None
    retry_at: float | None
    strayed_on: Transition | None
    trail: NotRequired[list[str]]
    holdup: NotRequired[Holdup | None]
    acting: NotRequired[Acting | None]
    dockings: NotRequired[int]
    other_dock: NotRequired[bool]
    arrived_at: NotRequired[Pair | None]
    closest: NotRequired[list[tuple[str, float]]]
    reopened: NotRequired[bool]
    permission: NotRequired[Permission | None]
    pace: NotRequired[Pace | None]
    reached: NotRequired[int]
    due: NotRequired[list[int]]
    waiting: NotRequired[GateWait | None]
    operated: NotRequired[list[str]]
    turned_back: NotRequired[Cause | None]


@form_of(state.Stranded)
class Stranded(TypedDict):
    failures: int
    retry_at: float
    battery: float | None


@form_of(stillness.Braking)
class Braking(TypedDict):
    since: float
    pose: Pose | None
    moved: float | None
    measured: float | None


@form_of(state.State)
class State(TypedDict):
    mission: Mission | None
    estop: bool
    parked: bool
    stops: int
    token: int
    stranded: Stranded | None
    battery_low: NotRequired[bool]
    dock: NotRequired[str]
    braking: NotRequired[Braking | None]
    alarms: NotRequired[list[Cause]]
    blamed: NotRequired[list[Transition]]
    hold: NotRequired[Hold | None]
    speed_limit: NotRequired[float | None]
    claims: NotRequired[list[Claim]]
    floor: NotRequired[str]
    relocation: NotRequired[Relocation | None]


# Its events


@form_of(messages.Start)
class Start(TypedDict):
    order: Order
    decision: Plan | Cause | None
    replace: bool
    stops_seen: int | None
    cause: Cause | None


@form_of(messages.Planned)
class Planned(TypedDict):
    token: int
    decision: Plan | Cause


@form_of(messages.Caught)
class Caught(TypedDict):
    rules: list[str]
    reason: Sentence
    way_out: str
    failed: list[Transition]


@form_of(states.Answer)
class Answer(TypedDict):
    granted: bool
    refused: bool
    reason: Sentence
    open_at: str | None
    held: bool


@form_of(messages.Signal)
class Signal(TypedDict):
    kind: str
    name: str
    answer: Answer
    where: str | None
    landing: str
    cabin: str
    pose_there: Pose | None


@form_of(messages.Sensed)
class Sensed(TypedDict):
    readings: Readings
    hour: int
    occupancy: float | None
    closed_ahead: Sentence
    closed_home: Sentence
    too_near: str
    has_dock: bool
    dock_distance: float | None
    agent_present: bool
    awaits_driver: bool
    followed: bool
    obstacle_distance: NotRequired[float | None]
    recovering: NotRequired[bool]
    other_dock: NotRequired[bool]
    charge_home: NotRequired[float | None]
    rules_changed: NotRequired[bool]
    on_a_job: NotRequired[bool]
    in_use: NotRequired[bool]
    caught: NotRequired[Caught | None]
    speed_limit: NotRequired[float | None]
    slowed_by: NotRequired[Sentence]
    permit_needless: NotRequired[bool]
    floor: NotRequired[str]
    signals: NotRequired[list[Signal]]
    doorway_blocked: NotRequired[bool]
    floor_ready: NotRequired[bool]
    floor_problem: NotRequired[Sentence]


@form_of(messages.DriverReport)
class DriverReport(TypedDict):
    token: int
    outcome: str
    reason: Sentence


@form_of(messages.ActionReport)
class ActionReport(TypedDict):
    token: int
    outcome: str
    reason: Sentence


@form_of(messages.Stop)
class Stop(TypedDict):
    cause: Cause
    mission: str | None


@form_of(messages.Estop)
class Estop(TypedDict):
    latched: bool


@form_of(messages.SetHold)
class SetHold(TypedDict):
    hold: Hold | None


@form_of(messages.Ruling)
class Ruling(TypedDict):
    id: str
    granted: bool
    by: str
    reason: Sentence
    number: int | None


@form_of(messages.Release)
class Release(TypedDict):
    mission: str
    nodes: list[RouteNode]
    held: bool
    toward: str


@form_of(messages.SetFloor)
class SetFloor(TypedDict):
    floor: str
    pose: Pose | None


@form_of(messages.ReloadFloor)
class ReloadFloor(TypedDict):
    floor: str


# Its commands


@form_of(messages.Halt)
class Halt(TypedDict):
    everything: NotRequired[bool]


@form_of(messages.Drive)
class Drive(TypedDict):
    token: int
    until: NotRequired[float | None]


@form_of(messages.Act)
class Act(TypedDict):
    token: int
    action: Action


@form_of(messages.RequestPlan)
class RequestPlan(TypedDict):
    token: int
    order: Order


@form_of(messages.GoHome)
class GoHome(TypedDict):
    cause: Cause
    spent: NotRequired[list[str]]


@form_of(messages.Leave)
class Leave(TypedDict):
    caught: Caught


@form_of(messages.StepOut)
class StepOut(TypedDict):
    landing: str
    lift: Sentence


@form_of(messages.LimitSpeed)
class LimitSpeed(TypedDict):
    speed: float | None


@form_of(messages.Learn)
class Learn(TypedDict):
    run: Run


@form_of(messages.Ended)
class Ended(TypedDict):
    mission: Mission


@form_of(messages.Note)
class Note(TypedDict):
    kind: str
    mission: str
    summary: Sentence


# Rows and records, which no single live type stands for


class MissionRow(TypedDict):
    """A row of the missions table. Beside these fields it has `began`: Conditions, or null."""

    id: str
    state: state.MissionState
    phase: state.Phase | None
    goal: str
    path: list[str]
    visited: list[str]
    code: str
    reason: Sentence
    note: Sentence
    replans: int
    caller: str
    request_id: str
    job: NotRequired[str]
    purpose: NotRequired[str]
    at: NotRequired[list[float] | None]


class Tagged(TypedDict):
    """A value that can be of several types."""

    type: str  # the name of its form
    value: dict[str, Any]


class Rule(TypedDict):
    kind: str
    source: str
    reason: Sentence
    targets: list[int]


class Grid(TypedDict):
    shape: tuple[int, int]
    resolution: float
    origin: Pose
    cells: str  # int8 in row order, compressed with zlib, in base64


class Travel(TypedDict):
    edges: list[tuple[int, Tally]]
    robot: Tally


class Situation(TypedDict):
    world: Any  # a world file, which has a version of its own
    settings: dict[str, Any]  # by parameter name
    rules: list[Rule]
    risk: list[tuple[int, float]]
    floor: str
    grids: dict[str, Grid]
    keepouts: list[Keepout]
    readings: Readings
    travel: Travel


class DecisionRecord(TypedDict):
    situation: Situation
    order: Order
    decision: Tagged  # a Plan or a Cause


class Reaction(TypedDict):
    settings: dict[str, Any]
    state: State
    event: Tagged
    now: float
    commands: list[Tagged]


class ReactionRecord(TypedDict):
    turn: Reaction

"""Version 1 of a stored job, and of the journal's records of planning and running one.

The rules of `v1` hold here too: never rename or remove a name, and add a field as `NotRequired`.
"""

from functools import partial
from typing import Any

from typing_extensions import TypedDict

from worldbrain_ros.core.jobs import actions, itinerary, schedule, spec
from worldbrain_ros.core.jobs.machine import messages, state
from worldbrain_ros.store.forms import v1, v3
from worldbrain_ros.store.forms.v1 import Anchor, Cause, Sentence

VERSION = 1
FORMS: dict[type, Any] = {}
form_of = partial(v1.form_of, forms=FORMS)

Window = tuple[float | None, float | None]

# What is asked


@form_of(spec.Task)
class Task(TypedDict):
    name: str
    arguments: str
    timeout_s: float
    duration_s: float
    on_failure: str


@form_of(spec.JobStop)
class JobStop(TypedDict):
    id: str
    at: Anchor
    after: list[int]
    task: Task | None
    wait_s: float
    confirm: str
    not_before: str
    by: str
    optional: bool


@form_of(schedule.Repeat)
class Repeat(TypedDict):
    every_s: float
    origin: float
    time_of_day: int
    between: tuple[int, int] | None
    days: list[int]
    until: float | None
    times: int | None


@form_of(spec.JobSpec)
class JobSpec(TypedDict):
    stops: list[JobStop]
    order: str
    finish: str
    hard: list[Anchor]
    soft: list[str]
    name: str
    purpose: str
    priority: int
    repeat: Repeat | None
    unattended: bool
    caller: str
    request_id: str
    digest: str


# Planning


@form_of(itinerary.JobQuestion)
class JobQuestion(TypedDict):
    spec: JobSpec
    pending: list[int]
    windows: list[Window]
    wall: float
    charge_rate: float
    start: str | None
    underway: bool
    ahead: bool
    first: int | None
    last: list[int]
    spent: list[str]
    recharge: bool


@form_of(itinerary.Call)
class Call(TypedDict):
    stop: int | None
    place: str
    travel_s: float
    arrive: float
    begin: float
    leave: float
    level_in: float | None
    level_out: float | None
    needs: float | None
    floor: float | None


@form_of(itinerary.Impossible)
class Impossible(TypedDict):
    cause: Cause
    stop: int | None


@form_of(itinerary.Itinerary)
class Itinerary(TypedDict):
    calls: list[Call]
    wall: float
    cost: float
    bound: float
    optimal: bool
    left_out: list[Impossible]
    ends_at_dock: bool
    can_charge: bool
    hard: list[str]
    soft: list[str]
    note: Sentence


# The job machine's state


@form_of(state.Progress)
class Progress(TypedDict):
    stop: int
    state: str
    arrived: float | None
    left: float | None
    cause: Cause | None
    outcome: str
    result: str
    acted: bool
    waited: bool
    confirmed_by: str


@form_of(state.Charge)
class Charge(TypedDict):
    dock: str
    began: float
    first: float
    highest: float
    target: float
    since: float
    rose: float
    ended: float | None


@form_of(state.Job)
class Job(TypedDict):
    id: str
    spec: JobSpec
    series: str
    submitted: float
    due: float
    windows: list[Window]
    run: int
    agent: str
    state: str
    phase: str
    cause: Cause | None
    held: bool
    paused_by: str
    started: float | None
    ended: float | None
    expected_s: float | None
    itinerary: Itinerary | None
    call: int
    planned_at: float | None
    site: int | None
    token: int
    log: list[Progress]
    charges: list[Charge]
    trips: int
    at_stop: bool
    at_dock: str
    deadline: float | None
    missed: list[int]
    spent: list[str]
    shortfalls: int
    all_shortfalls: int
    recharge: bool
    lowest: float | None
    verdict: Cause | None


# Its events


@form_of(messages.Submitted)
class Submitted(TypedDict):
    decision: Itinerary | Impossible | None
    site: int | None


@form_of(messages.Tick)
class Tick(TypedDict):
    readings: v1.Readings
    free: bool
    rival: tuple[bool, float] | None
    site: int


@form_of(messages.JobPlanned)
class JobPlanned(TypedDict):
    token: int
    decision: Itinerary | Impossible
    site: int


@form_of(messages.TripEnded)
class TripEnded(TypedDict):
    mission: str
    state: str
    cause: Cause
    place: str
    rerouted: bool


@form_of(actions.Performed)
class Performed(TypedDict):
    token: str
    outcome: str
    reason: Sentence
    result: str


@form_of(messages.Control)
class Control(TypedDict):
    verb: str
    caller: str
    agent: str
    stop: str


@form_of(messages.Interrupt)
class Interrupt(TypedDict):
    cause: Cause


@form_of(messages.AgentLeft)
class AgentLeft(TypedDict):
    pass


@form_of(messages.Unhold)
class Unhold(TypedDict):
    pass


@form_of(messages.Reschedule)
class Reschedule(TypedDict):
    due: float | None
    windows: list[Window]


# Its commands


@form_of(messages.PlanJob)
class PlanJob(TypedDict):
    token: int


@form_of(messages.Travel)
class Travel(TypedDict):
    order: v1.Order


@form_of(messages.Recall)
class Recall(TypedDict):
    mission: str
    cause: Cause


@form_of(messages.Perform)
class Perform(TypedDict):
    token: str
    stop: int


@form_of(messages.CancelTask)
class CancelTask(TypedDict):
    pass


@form_of(messages.JobNote)
class JobNote(TypedDict):
    summary: Sentence
    needs_someone: bool


# Records, once `proof.packed` has unpacked them


class JobPlanRecord(TypedDict):
    situation: v3.Situation
    question: JobQuestion
    decision: v1.Tagged  # an Itinerary or an Impossible
    claim: dict[str, Any] | None  # as proof.jobs.plans reads it; null for a refusal


class JobReactionRecord(TypedDict):
    settings: dict[str, Any]
    state: Job
    event: v1.Tagged
    clock: v1.Pair  # monotonic, and wall
    commands: list[v1.Tagged]
    next: Job

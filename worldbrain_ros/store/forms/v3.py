"""Version 3 of the journal's records, once `proof.packed` has unpacked them.

A reaction then has the form of version 2. A decision has only what it read of the grids and of the
travel tallies. Rules and tallies come in groups, so that a change in one repeats no other.
"""

from typing import Any

from typing_extensions import NotRequired, TypedDict

from worldbrain_ros.store.forms import v1


class Grid(TypedDict):
    shape: tuple[int, int]
    resolution: float
    origin: v1.Pose
    runs: list[int]  # counts of cells in row order: free or unread, then blocked, and so on in turn
    unknown: NotRequired[list[int]]  # likewise, of the cells found unknown on the way to a point


class Travel(TypedDict):
    edges: list[list[tuple[int, v1.Tally]]]
    robot: v1.Tally


class RuleZone(TypedDict):
    rule: v1.SiteRule
    label: v1.Sentence
    places: list[int]
    edges: list[int]
    whole: list[int]


class Zones(TypedDict):
    wall: float
    laid: list[RuleZone]
    spells: list[tuple[float | None, float | None]]  # of each. Null is without beginning or end.


class Building(TypedDict):
    doors: dict[str, str]  # those that are worked, and by what
    lifts: dict[str, str]
    operations: list[tuple[int, str]]  # those that run, by index, and the action of each
    waits: list[tuple[int, float]]  # by edge: the price of the expected wait


class Situation(TypedDict):
    world: Any  # a world file, which has a version of its own
    settings: dict[str, Any]  # by parameter name
    rules: list[list[v1.Rule]]
    risk: list[tuple[int, float]]
    floor: str
    grids: dict[str, Grid]
    backdrop: Any  # a v1.Grid or null. It is for pictures, and may be older than the decision.
    keepouts: list[v1.Keepout]
    lanes: list[tuple[v1.Pair, v1.Pair]]
    zones: NotRequired[Zones]  # if there are site rules
    building: NotRequired[Building]  # if the world has one
    readings: v1.Readings
    travel: Travel


class DecisionRecord(TypedDict):
    revision: int
    situation: Situation
    order: v1.Order
    decision: v1.Tagged  # a Plan or a Cause
    certificate: dict[str, Any] | None  # as proof.plans reads it; null for a refusal

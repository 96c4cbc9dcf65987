"""A tour's question and its answers.

Points are numbered: 0 is the start, then come the stops, then the docks. Times are seconds from
the start, and charge is in percent.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from worldbrain_ros.core.geometry import Floats


@dataclass(frozen=True)
class Demand:
    """What one stop asks of a tour."""

    stay_s: float = 0.0
    not_before: float = 0.0  # the earliest that the stay may begin
    by: float = math.inf  # and the latest
    floor: float = 0.0  # the least charge with which the stay may end
    optional: bool = False
    after: tuple[int, ...] = ()  # stops, as points, that come first if they are served at all


@dataclass(frozen=True)
class Battery:
    level: float  # at the start
    full: float  # no charge is planned beyond this
    resume: float  # the least with which a dock is left
    reserve: float  # the least with which one is reached
    rate: float  # gained for each second on a dock
    idle: float  # lost for each second of waiting or staying anywhere else
    refuge: int | None = None  # the dock that may be reached from the start with any charge
    low: bool = False  # the first visit must be to the refuge


@dataclass(frozen=True, eq=False)
class Problem:
    """The matrices are by point, from and to. An infinite cost means that there is no way."""

    cost: Floats
    seconds: Floats
    charge: Floats
    stops: tuple[Demand, ...]
    ends_at_dock: bool = False
    battery: Battery | None = None  # without one, a dock is visited only to end there

    @property
    def docks(self) -> range:
        return range(len(self.stops) + 1, len(self.cost))


@dataclass(frozen=True)
class Visit:
    point: int
    arrive: float
    begin: float  # of the stay, or of charging
    leave: float
    level_in: float | None
    level_out: float | None


Limit = Literal["route", "window", "charge", "order"]


@dataclass(frozen=True)
class Obstacle:
    """Why a stop cannot be served, or with `point` None, why the tour cannot end at a dock."""

    point: int | None
    limit: Limit
    alone: bool = False  # no other stop has a part in it
    figure: float | None = None  # if alone: the earliest arrival, or the most charge to leave with
    proved: bool = True  # or else the search only found no way


@dataclass(frozen=True)
class Tour:
    """It serves as many optional stops as it can, and then costs as little as it can."""

    visits: tuple[Visit, ...]  # without the start
    cost: float
    bound: float  # no tour that serves as many stops costs less
    optimal: bool
    left_out: tuple[Obstacle, ...] = ()  # one for each optional stop that is not served
    certificate: dict[str, Any] | None = field(default=None, compare=False, repr=False)

"""A tour and its problem as plain JSON, for the checker and the journal."""

from __future__ import annotations

import math
from typing import Any

from worldbrain_ros.core.tours.problem import Problem, Tour

# Listed by name, so that a new field of Battery or Visit does not change the stored format.
_BATTERY = ("level", "full", "resume", "reserve", "rate", "idle", "refuge", "low")
_VISIT = ("point", "arrive", "begin", "leave", "level_in", "level_out")


def as_claim(problem: Problem, tour: Tour) -> dict[str, Any]:
    """Null stands for what is infinite or unknown."""
    stated: dict[str, Any] = {
        name: [[_finite(value) for value in row.tolist()] for row in getattr(problem, name)]
        for name in ("cost", "seconds", "charge")
    }
    stated["stops"] = [
        {
            "stay_s": stop.stay_s,
            "not_before": stop.not_before,
            "by": _finite(stop.by),
            "floor": _finite(stop.floor),
            "optional": stop.optional,
            "after": [*stop.after],
        }
        for stop in problem.stops
    ]
    stated["ends_at_dock"] = problem.ends_at_dock
    stated["battery"] = problem.battery and _fields(problem.battery, _BATTERY)
    return {
        "problem": stated,
        "visits": [_fields(visit, _VISIT) for visit in tour.visits],
        "cost": tour.cost,
        "optimal": tour.optimal,
        "certificate": tour.certificate,
    }


def _fields(item: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None

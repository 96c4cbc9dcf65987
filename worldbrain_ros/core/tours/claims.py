"""A tour and its problem as plain JSON, for the checker and the journal."""

from __future__ import annotations

import math
from typing import Any

from worldbrain_ros.core.tours.problem import Problem, Tour


def as_claim(problem: Problem, tour: Tour) -> dict[str, Any]:
    """Null stands for what is infinite or unknown."""
    stated: dict[str, Any] = {
        name: [[_finite(value) for value in row.tolist()] for row in getattr(problem, name)]
        for name in ("cost", "seconds", "charge")
    }
    stated["stops"] = [
        {**vars(stop), "by": _finite(stop.by), "floor": _finite(stop.floor), "after": [*stop.after]}
        for stop in problem.stops
    ]
    stated["ends_at_dock"] = problem.ends_at_dock
    stated["battery"] = problem.battery and dict(vars(problem.battery))
    return {
        "problem": stated,
        "visits": [dict(vars(visit)) for visit in tour.visits],
        "cost": tour.cost,
        "optimal": tour.optimal,
        "certificate": tour.certificate,
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None

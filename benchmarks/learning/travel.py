"""A robot whose speed and drain differ from edge to edge, and from its defaults."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from benchmarks.table import Row
from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.learning.travel import COVERAGE, Defaults, Tally, forecast
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.world.graph import World

DEFAULTS = Defaults(speed=0.3, percent_per_metre=0.05, percent_per_second=0.1 / 60)


@dataclass(frozen=True)
class Score:
    """Each holds the figure for time, then for charge."""

    error: Floats  # median, relative
    error_of_defaults: Floats
    covered: Floats


def trial(world: World, seeds: int, step: float = 0.0, shared: float = 0.0) -> Score:
    """Forecast missions 31 to 60 from those before.

    Edges differ by 25% and runs by 10%. The gauge reads in `step`s of a percent, and the legs of
    one mission are all slower or faster by `shared`, as with a changing load.
    """
    router, no_toll = Router(world), np.zeros(len(world.places))
    errors, plain, covered = [], [], []
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        slowness, drag = random.lognormal(0, 0.25, (2, len(world.w)))
        robot, tallies, used = Tally(), {}, 0.0
        for mission in range(60):
            start, goal = random.choice(len(world.places), 2, replace=False).tolist()
            route = router.search(start, [goal], world.w, no_toll).edges
            metres = world.metres[route]
            luck = random.lognormal(0, 0.1, (2, len(route))) * random.lognormal(0, shared)
            seconds = (metres * 2 * slowness[route] + 1) * luck[0]
            charge = 0.1 * metres * drag[route] * luck[1] + 0.005 * seconds
            if mission >= 30:
                truth = np.array([seconds.sum(), charge.sum()])
                known = [tallies.get(edge) for edge in route]
                mean, low, high = _columns(metres, known, robot)
                errors.append(abs(mean / truth - 1))
                covered.append((low <= truth) & (truth <= high))
                plain.append(abs(_columns(metres, [None] * len(route), Tally())[0] / truth - 1))
            levels = used + np.r_[0, charge.cumsum()]
            used, read = levels[-1], np.diff(np.floor(levels / step) * step if step else levels)
            for edge, *measured in zip(route, metres, seconds, read, strict=True):
                run = Run(str(mission), world.transition(edge), True, *measured, None, None, 0)
                robot, tallies[edge] = robot.add(run), tallies.get(edge, Tally()).add(run)
    return Score(np.median(errors, axis=0), np.median(plain, axis=0), np.mean(covered, axis=0))


def _columns(metres: Floats, edges: list[Tally | None], robot: Tally) -> Floats:
    made = forecast(metres.tolist(), edges, robot, DEFAULTS)
    return np.array([(each.mean, each.low, each.high) for each in (made.seconds, made.charge)]).T


def rows(world: World) -> list[Row]:
    fine, coarse = trial(world, 40), trial(world, 40, step=1.0)
    loaded = trial(world, 40, shared=0.1)
    table = []
    for name, score, at in (
        ("time", fine, 0),
        ("charge", fine, 1),
        ("charge, whole-percent gauge", coarse, 1),
        ("charge, load varies by mission", loaded, 1),
    ):
        error, default = 100 * score.error[at], 100 * score.error_of_defaults[at]
        outside, claimed = 100 * (1 - score.covered[at]), 100 * (1 - COVERAGE)
        table += [
            Row(f"{name}: median error", error, default, "%", "defaults", under=10),
            Row("  outside the interval", outside, claimed, "%", "claimed", within=1),
        ]
    return table

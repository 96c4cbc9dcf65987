"""Hidden failure rates, met through the real planner and `learn`."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.table import Row
from worldbrain_ros.brain import Brain
from worldbrain_ros.core.geometry import Floats
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.world.graph import World

PLANNERS = ("learning", "no learning", "knows the rates")
CHANGE = 300  # the mission at which all rates are drawn afresh


def history(world: World, price: float, missions: int, seed: int) -> Floats:
    """The cost of each mission (column) to each planner (row), on the same trips and luck.

    One edge in seven fails 20 to 80% of the time, and the rest up to 2%. A failure costs `price`,
    after which the robot is at the edge's end.
    """
    random, count = np.random.default_rng(seed), len(world.w)
    router, no_toll = Router(world), np.zeros(len(world.places))
    costs = np.zeros((len(PLANNERS), missions))
    with Brain(world, settings={"cost.failure": price}) as brain:
        for mission in range(missions):
            if mission % CHANGE == 0:
                bad = random.random(count) < 1 / 7
                rates = np.where(bad, *random.uniform([[0.2], [0]], [[0.8], [0.02]], (2, count)))
            start, goal = random.choice(len(world.places), 2, replace=False).tolist()
            fails = random.random(count) < rates
            ends = dict(zip(("start", "goal"), world.named((start, goal)), strict=True))
            path = brain.call("reason", ends)["path"]
            taken = [world.edges_of(step)[0] for step in pairwise(path)]
            _report(brain, path, fails[taken].tolist())
            others = (world.w, world.w + price * rates)
            routes = [taken, *(router.search(start, [goal], w, no_toll).edges for w in others)]
            costs[:, mission] = [(world.w + price * fails)[route].sum() for route in routes]
    return costs


def _report(brain: Brain, path: list[str], fails: list[bool]) -> None:
    since = 0
    for leg in np.flatnonzero(fails).tolist():
        brain.call("learn", {"path": path[since : leg + 1], "success": True})
        brain.call("learn", {"path": path[leg : leg + 2], "success": False})
        since = leg + 1
    brain.call("learn", {"path": path[since:], "success": True})


def rows(world: World, plot: Path | None) -> list[Row]:
    table = []
    spans = (
        ("missions 100-300", slice(100, 300), 1.1),
        ("0-50 after a change", slice(300, 350), None),
        ("100-300 after a change", slice(400, 600), 1.1),
    )
    for price, shown in ((10, spans[:1]), (50, spans)):
        missions = shown[-1][1].stop
        costs = np.mean([history(world, price, missions, seed) for seed in range(20)], axis=0)
        for when, span, target in shown:
            learning, blind, knowing = costs[:, span].mean(axis=1)
            name = f"{world.name}, failure costs {price}, {when}"
            table += [
                Row(name, learning, knowing, "", PLANNERS[2], within=target),
                Row("  without learning", blind, knowing, "", PLANNERS[2]),
            ]
    if plot:
        _draw(costs, f"{world.name}: 20 seeds, a failure costs {price}", plot)
    return table


def _draw(costs: Floats, title: str, file: Path) -> None:
    from matplotlib.figure import Figure

    blocks = costs.reshape(len(PLANNERS), -1, 20).mean(axis=2)
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    colours = ("#0072b2", "#d55e00", "#555555")
    for name, cost, colour in zip(PLANNERS, blocks, colours, strict=True):
        axes.plot(np.arange(len(cost)) * 20 + 10, cost / blocks[2], color=colour, label=name)
    axes.axhspan(1, 1.1, color="#0072b2", alpha=0.08, label="within 10%")
    axes.axvline(CHANGE, color="#555555", linestyle=":", label="the rates change")
    axes.set(title=title, xlabel="mission", ylabel="cost, relative to knowing the rates")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    figure.savefig(file, dpi=110)

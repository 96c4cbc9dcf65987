"""Seeded route questions on small, awkward worlds, for the proofs and the counterfactuals."""

import random

import numpy as np

from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.constraints.rules import Costs, battery_rule, rule
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.planning.situation import Readings, Situation
from worldbrain_ros.core.search.router import Router
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.operations.route_query import RouteRequest, ask

SETTINGS = Settings.parse({"battery.percent_per_metre": 0.5})
WEIGHTS = {
    "real": lambda rng: rng.uniform(0.1, 3),
    "ties": lambda rng: rng.randint(0, 3),
    "tenths": lambda rng: rng.randint(0, 5) / 10,  # sums that round
    "wild": lambda rng: 10 ** rng.uniform(-9, 9),
}


def seeded_world(rng, weights, most_places=10):
    """It may have loops, parallel edges, islands, any number of docks and no coordinates."""
    count = rng.randint(2, most_places)
    pairs = [(rng.randrange(count), rng.randrange(count)) for _ in range(2 * count)]
    pairs += [(b, a) for a, b in pairs if rng.random() < 0.7]
    xy = np.array([(rng.uniform(0, 30), rng.uniform(0, 30)) for _ in range(count)])
    return World(
        "seeded",
        tuple(f"p{place}" for place in range(count)),
        xy if rng.random() < 0.9 else xy * np.nan,
        *np.array(pairs).T,
        np.array([WEIGHTS[weights](rng) for _ in pairs]),
        docks=tuple(rng.sample(range(count), rng.choice((0, 1, 1, 1, 2)))),
    )


def seeded_question(seed, weights=None, most_places=10, crowding=1):
    """`crowding` multiplies the share of places and edges that are constrained."""
    rng = random.Random(seed)
    world = seeded_world(rng, weights or rng.choice(list(WEIGHTS)), most_places)
    places, edges = range(len(world.places)), range(len(world.w))

    def some(population, share):
        return [one for one in population if rng.random() < share * crowding]

    battery = rng.choice((None, rng.uniform(0, 100), rng.uniform(15, 60)))
    low = battery is not None and battery < SETTINGS.battery.low
    rules = (
        rule("hard", "keepout", "inside a keep-out", some(places, 0.07))
        + rule("soft", "density", "dull", some(places, 0.25))
        + rule("closed", "closure", "closed by the operator", some(edges, 0.08))
        + (battery_rule(world, SETTINGS) if low else ())
    )
    risk = {edge: rng.uniform(0, 2) for edge in some(edges, 0.1)}
    situation = Situation(
        Costs(Router(world), rules, risk, SETTINGS.cost.soft),
        Obstacles("", {}, (), SETTINGS.occupancy),
        Readings(battery=battery, battery_low=low),
        Travel({}, Tally()),
        SETTINGS,
    )
    request = RouteRequest(
        start=rng.choice(world.places),
        goal=rng.choice(world.places),
        hard=some(world.places, 0.07),
        soft=some(world.places, 0.15),
    )
    return ask(situation, request)

"""Where two robots start, and where each is sent.

corridor   W1 -- W0 ---- C ---- E0 -- E1    y = 0, and x = -7, -4, 0, 4, 7

loop       The corridor, and a way round from W0 by NW and NE, at y = 3, to E0.
cross      The corridor, and another from S by C to N, at y = -7 and 7.
"""

from dataclasses import dataclass
from itertools import pairwise

from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.spec import parse_spec, world_from_spec

_PLACES = {
    "W1": [-7, 0],
    "W0": [-4, 0],
    "C": [0, 0],
    "E0": [4, 0],
    "E1": [7, 0],
    "NW": [-4, 3],
    "NE": [4, 3],
    "S": [0, -7],
    "N": [0, 7],
}
CORRIDOR = ("W1 W0 C E0 E1",)
LOOP = (*CORRIDOR, "W0 NW NE E0")
CROSS = (*CORRIDOR, "S C N")


@dataclass(frozen=True)
class Scene:
    chains: tuple[str, ...]
    trips: tuple[tuple[str, str | None], ...]  # each robot's start and goal. None: it is parked.
    docks: tuple[str, ...] = ("W1",)

    def world(self) -> World:
        pairs = [pair for chain in self.chains for pair in pairwise(chain.split())]
        coord = {place: _PLACES[place] for pair in pairs for place in pair}
        edges = [{"from": a, "to": b, "both": True} for a, b in pairs]
        spec = {"name": "traffic", "nodes": list(coord), "coord": coord, "edges": edges}
        return world_from_spec(parse_spec({**spec, "docks": list(self.docks)}))


SCENES = {
    "head-on, a way round": Scene(LOOP, (("W1", "E1"), ("E1", "W1"))),
    "head-on, no way round": Scene(CORRIDOR, (("W1", "E1"), ("E1", "W1"))),
    "crossing": Scene(CROSS, (("W1", "E1"), ("S", "N"))),
    "following": Scene(CORRIDOR, (("W1", "E0"), ("W0", "E1"))),
    "parked on the way": Scene(LOOP, (("W1", "E1"), ("C", None))),
    "parked on the goal": Scene(LOOP, (("W1", "E0"), ("E0", None))),
    "parked on the dock": Scene(LOOP, (("E1", "C"), ("C", None)), docks=("C",)),
    "both to one dock": Scene(CORRIDOR, (("W0", "C"), ("E0", "C")), docks=("C",)),
}

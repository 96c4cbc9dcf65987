"""A robot in a simulated building, and the truth about where it drove.

L2   UP2 ------- HALL2 ------- CAB2        STAIR2 is a second lift, at (8, -10)
L1   DOCK --|-- HALL -------- CAB1         | is the door `front`, at x = 4
                 :
               STAIR1
"""

import math
from contextlib import ExitStack

import pytest
from mission_rig import Rig, both_ways

FRONT = {"line": [[4, -1], [4, 1]]}
ONE_DOOR = {
    "nodes": ["DOCK", "ROOM"],
    "coord": {"DOCK": [0, 0], "ROOM": [8, 0]},
    "edges": both_ways("DOCK ROOM"),
    "docks": ["DOCK"],
    "doors": {"front": FRONT},
}
WAY_ROUND = ONE_DOOR | {
    "nodes": ["DOCK", "ROOM", "SIDE"],
    "coord": ONE_DOOR["coord"] | {"SIDE": [4, 6]},
    "edges": both_ways("DOCK ROOM SIDE DOCK"),
}
_L1 = {"DOCK": [0, 0], "HALL": [8, 0], "CAB1": [14, 0], "STAIR1": [8, -10]}
_L2 = {"UP2": [0, 0], "HALL2": [8, 0], "CAB2": [14, 0], "STAIR2": [8, -10]}
TWO_LIFTS = {
    "nodes": [*_L1, *_L2],
    "coord": _L1 | _L2,
    "floor": dict.fromkeys(_L1, "L1") | dict.fromkeys(_L2, "L2"),
    "edges": both_ways("DOCK HALL CAB1", "HALL STAIR1", "UP2 HALL2 CAB2", "HALL2 STAIR2"),
    "docks": ["DOCK"],
    "doors": {"front": FRONT | {"floor": "L1"}},
    "lifts": {
        "main": {"stops": ["CAB1", "CAB2"], "size": [2, 2]},
        "spare": {"stops": ["STAIR1", "STAIR2"], "size": [2, 2]},
    },
}
_TOWER = {f"{kind}{floor}": [x, 0] for floor in "123" for kind, x in (("ROOM", 0), ("CAB", 5))}
TOWER = {
    "nodes": [*_TOWER],
    "coord": _TOWER,
    "floor": {name: name[-1] for name in _TOWER},
    "edges": both_ways("ROOM1 CAB1", "ROOM2 CAB2", "ROOM3 CAB3"),
    "docks": ["ROOM1"],
    "lifts": {"main": {"stops": ["CAB1", "CAB2", "CAB3"], "size": [2, 2]}},
}
ONE_LIFT = TWO_LIFTS | {"lifts": {"main": TWO_LIFTS["lifts"]["main"]}}


class Site(Rig):
    """Fails the test once the robot passes a shut door, or leaves a lift on the wrong floor."""

    kind = "sim"
    judged = True

    def move(self, seconds):
        before = self.at
        super().move(seconds)
        if self.judged:
            self._judge(before, self.at)

    def _judge(self, before, after):
        building = self.sensors.world.building
        for door in building.doors:
            if door.line and door.floor in ("", self.floor) and _crosses(before, after, *door.line):
                assert self.door(door.name).mode == "open", f"It drove through {door.name}."
        for lift in building.lifts:
            if cabin := lift.cabin_on(self.floor):
                was, now = (math.dist(at, cabin.pose.point) < 1 for at in (before, after))
                state = self.lift(lift.name).state
                if was != now:
                    assert (state.floor, state.door) == (self.floor, "open"), state
                assert was or not now or state.mode == "agv", state

    def door(self, name="front"):
        return self.building.site.doors[name]

    def lift(self, name="main"):
        return self.building.site.lifts[name]

    def fail(self, fault):
        self.building.site.set_fault(fault)

    def until(self, condition, most_s=600):
        deadline = self.time + most_s
        while not condition():
            assert self.time < deadline, self.mission
            self.step()

    def until_phase(self, phase):
        self.until(lambda: self.mission["phase"] == phase)

    def has_given_back(self):
        """After some seconds: it holds nothing, by its own account and by the building's."""
        self.run(8)
        things = self.building.site
        taken = any(door.wanted for door in things.doors.values())
        taken |= any(lift.session for lift in things.lifts.values())
        return not taken and not self.status["holding"]


class ByHand(Site):
    """The simulator knows nothing of the doors that a person or an action opens."""

    judged = False


def _crosses(a, b, c, d):
    def side(p, q, r):
        return (q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0]) > 0

    return side(a, b, c) != side(a, b, d) and side(c, d, a) != side(c, d, b)


@pytest.fixture
def site():
    """Makes sites. Each one's journal must replay as it was, and pass the checker."""
    with ExitStack() as stack:
        made = []

        def make(*arguments, kind=Site, **options):
            made.append(bot := kind(*arguments, **options))
            stack.callback(bot.close)
            return bot

        yield make
        assert made[-1].replayed() <= {("identical", "")}

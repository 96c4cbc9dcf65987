"""Two robots in one world: the quick part of `python -m testbed.traffic`."""

import pytest

from testbed.traffic.meeting import Variation, meet, pair
from testbed.traffic.scenes import CORRIDOR, SCENES, Scene
from worldbrain_ros.sim.sight import SightSettings

BRIEF = {"mission.blocked_wait_s": 3}
BLIND = SightSettings(sight=0)
TWINS = (Variation(), Variation())
LATE = (Variation(), Variation(delay_s=0.5, lag_steps=3))
UNEQUAL = (Variation(speed=1.0), Variation(speed=0.5))


def codes(outcome):
    return [mission["code"] for mission in outcome.missions]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "variations", "ends"),
    [
        ("head-on, a way round", UNEQUAL, ["arrived", "arrived"]),
        ("head-on, no way round", LATE, ["blocked", "blocked"]),
        ("crossing", LATE, ["arrived", "arrived"]),
        ("following", UNEQUAL, ["arrived", "arrived"]),
        ("parked on the way", TWINS, ["arrived"]),
        ("parked on the goal", TWINS, ["blocked"]),
        ("parked on the dock", TWINS, ["blocked"]),
        ("both to one dock", pair(6), ["arrived", "blocked"]),
        ("both to one dock", (Variation(lag_steps=3),) * 2, ["blocked", "blocked"]),
    ],
)
def test_robots_that_see_keep_apart_where_blind_ones_collide(name, variations, ends):
    outcome = meet(SCENES[name], variations, settings=BRIEF if "blocked" in ends else {})
    assert min(outcome.gaps) > 0.2 and not outcome.false_arrivals
    assert sorted(codes(outcome)) == ends
    assert all("Waited 3 s" in m["reason"] for m in outcome.missions if m["code"] == "blocked")
    assert meet(SCENES[name], variations, BLIND).verdict == "collided"


@pytest.mark.slow
def test_twins_that_mirror_each_others_detours_give_up():
    outcome = meet(SCENES["head-on, a way round"], TWINS, settings={"mission.max_replans": 2})
    assert outcome.verdict == "failed clearly"
    assert all("Gave up after 2 replans" in mission["reason"] for mission in outcome.missions)


@pytest.mark.parametrize("other_goal", [None, "W0"])
def test_two_that_start_on_one_dock_drive_apart(other_goal):
    outcome = meet(Scene(CORRIDOR, (("C", "E0"), ("C", other_goal)), docks=("C",)))
    assert set(codes(outcome)) == {"arrived"} and not outcome.false_arrivals
    assert outcome.gaps[0] < 0 < outcome.gaps[-1] and outcome.gaps == sorted(outcome.gaps)

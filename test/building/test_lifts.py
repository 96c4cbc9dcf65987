"""A robot and its lifts: riding, the change of floor, and what belongs to which floor."""

import math

import pytest
from building_rig import ONE_LIFT, TWO_LIFTS, ByHand, Site
from mission_rig import ARRIVED, both_ways, ending

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.planning.energy import way_home

QUICK = {"building.lift_timeout_s": 30, "mission.blocked_wait_s": 2}
IN_THE_HALL = (8, 0)


def test_it_rides_to_another_floor_and_back(site):
    bot = site(ONE_LIFT)
    assert bot.status["floor"] == "L1"
    bot.execute("UP2")
    bot.until_phase("awaiting_lift")
    assert 11.6 < bot.at[0] <= 12
    bot.until_phase("riding")
    assert (bot.status["floor"], bot.at[0]) == (None, pytest.approx(14, abs=0.06))
    mission = bot.finish()
    assert ending(mission) == ARRIVED
    assert mission["visited"] == mission["path"] == ["DOCK", "HALL", "CAB1", "CAB2", "HALL2", "UP2"]
    status = bot.status
    assert (status["floor"], status["place"], status["docked"]) == ("L2", "UP2", False)
    assert bot.has_given_back()
    assert ending(bot.go("DOCK")) == ARRIVED


def test_the_same_coordinates_on_another_floor_are_no_arrival(site):
    bot = site(ONE_LIFT)
    assert bot.execute("UP2")["state"] == "running"


def test_it_passes_the_floors_in_between_and_follows_each_floors_own_map(site):
    coord = {"A": [0, 0], "C1": [4, 0], "C2": [20, 20], "C3": [-7, 3], "B": [-7, -2]}
    stops = ["C1", "C2", {"at": "C3", "yaw": math.pi / 2}]
    bot = site(
        {
            "nodes": [*coord],
            "coord": coord,
            "floor": {"A": "1", "C1": "1", "C2": "2", "C3": "3", "B": "3"},
            "edges": both_ways("A C1", "C3 B"),
            "docks": ["A"],
            "lifts": {"main": {"stops": stops, "size": [2, 2]}},
        }
    )
    assert bot.call("reason", goal="B")["eta_s"] == pytest.approx(9 / 0.3 + 30 + 2 * 10, abs=0.1)
    bot.execute("B")
    bot.until(lambda: bot.status["floor"] == "3")
    assert bot.robot.pose.yaw == pytest.approx(math.pi / 2, abs=0.5)
    mission = bot.finish()
    assert (ending(mission), mission["visited"]) == (ARRIVED, ["A", "C1", "C3", "B"])


@pytest.mark.parametrize("fault", ["fire", "emergency", "offline", "stuck", "silent", "busy"])
def test_a_lift_that_fails_as_it_is_called_is_not_entered_and_another_is_taken(site, fault):
    bot = site(TWO_LIFTS, QUICK, at=IN_THE_HALL)
    bot.execute("UP2")
    bot.run_to(11.6)
    if fault != "busy":  # Only a lift that is free can be taken by someone else.
        bot.until_phase("awaiting_lift")
    bot.fail(f"main={fault}")
    mission = bot.finish()
    assert (ending(mission), "STAIR2" in mission["visited"]) == (ARRIVED, True)
    assert bot.nearest_to(14, 0) > 1.9
    bot.fail("main=ok")
    assert bot.has_given_back()


def test_with_no_other_lift_it_says_why(site):
    bot = site(ONE_LIFT, QUICK, at=IN_THE_HALL)
    bot.fail("main=busy")
    mission = bot.go("UP2")
    assert ending(mission) == ("failed", "lift_unavailable")
    assert "someone/else has it" in mission["reason"]
    bot.fail("main=fire")
    bot.step()
    assert "lift main: it is in fire mode" in bot.execute("UP2")["reason"]


@pytest.mark.parametrize(("start", "goal"), [("HALL", "UP2"), ("HALL2", "DOCK")])
def test_a_fire_recall_ends_the_trip_and_the_robot_steps_out_where_the_lift_opens(
    site, start, goal
):
    bot = site(ONE_LIFT, QUICK, at=IN_THE_HALL)
    bot.go(start)
    mission = bot.execute(goal)
    bot.until(lambda: 0.3 < bot.lift().level < 0.7)
    bot.fail("main=fire")
    bot.until(lambda: bot.status["place"] == "HALL" and not bot.runner.state.running)
    assert ending(bot.runner.find(mission["id"])) == ("failed", "lift_unavailable")
    assert (bot.status["floor"], bot.mission["caller"]) == ("L1", "robot")
    assert bot.has_given_back()


def test_stuck_between_floors_it_stays_aboard_and_calls_a_person(site):
    bot = site(ONE_LIFT, QUICK, at=IN_THE_HALL)
    bot.execute("UP2")
    bot.until(lambda: bot.lift().level > 0.3)
    bot.fail("main=stuck")
    assert ending(bot.finish()) == ("failed", "lift_unavailable")
    assert bot.stays_put()
    assert (bot.alarms, bot.status["floor"]) == (["in_doorway"], None)


@pytest.mark.parametrize("goal", ["HALL", "UP2"])
@pytest.mark.parametrize("pause_s", [0, 4, 20])
def test_stopped_in_a_ride_it_keeps_the_lift_and_leaves_on_the_right_floor(site, goal, pause_s):
    bot = site(ONE_LIFT, at=IN_THE_HALL)
    bot.execute("UP2")
    bot.until_phase("riding")
    bot.call("stop")
    assert bot.stays_put(pause_s)
    assert bot.lift().session
    assert ending(bot.go(goal)) == ARRIVED
    assert bot.status["floor"] == {"HALL": "L1", "UP2": "L2"}[goal]
    assert bot.has_given_back()


class Lost(Site):
    """Its change of floor fails in the way that `problem` says, until that is cleared."""

    def __init__(self, *arguments, problem, **options):
        super().__init__(*arguments, **options)
        self.problem, change = problem, self.building.change_floor

        def change_floor(number, floor, pose):
            if self.problem == "map":
                self.brain.runtime.building.floor_changed(number, "The map is missing.")
            elif self.problem != "silent":
                change(number, floor, Pose(10, 0) if self.problem == "pose" else pose)

        self.building.change_floor = change_floor


@pytest.mark.parametrize(
    ("problem", "says"),
    [("pose", "not the one that was set"), ("map", "is missing"), ("silent", "not confirmed")],
)
def test_nothing_moves_until_the_new_floor_is_confirmed(site, problem, says):
    bot = site(ONE_LIFT, at=IN_THE_HALL, kind=Lost, problem=problem)
    mission = bot.go("UP2")
    assert (ending(mission), says in mission["reason"]) == (("failed", "floor_change"), True)
    assert ending(bot.go("UP2")) == ("failed", "floor_change")
    assert bot.stays_put()
    assert ("floor_change" in bot.alarms, bot.status["floor"]) == (True, None)
    assert bot.lift().session
    bot.problem = ""
    assert ending(bot.go("UP2")) == ARRIVED


def test_the_floor_outlives_a_restart_unless_the_parameter_changes(site, tmp_path):
    first = site(ONE_LIFT, {"floor": "L1"}, state=tmp_path, at=IN_THE_HALL)
    first.go("UP2")
    first.close()
    second = site(ONE_LIFT, {"floor": "L1"}, state=tmp_path)
    assert (second.status["floor"], second.status["place"]) == ("L2", "UP2")
    second.close()
    assert site(ONE_LIFT, state=tmp_path).status["floor"] == "L1"


def test_after_a_crash_in_a_ride_it_finds_its_floor_from_the_lift(site, tmp_path):
    first = site(ONE_LIFT, state=tmp_path, shares_state=True, at=IN_THE_HALL)
    first.execute("UP2")
    first.until(lambda: first.lift().level > 0.3)
    bot = site(ONE_LIFT, state=tmp_path, shares_state=True, at=first.at)
    bot.building.site = first.building.site
    assert bot.status["floor"] is None
    bot.until(lambda: bot.status["floor"] == "L2")
    assert ending(bot.go("UP2")) == ARRIVED


def test_the_operator_can_say_where_a_carried_robot_is(site):
    bot = site(ONE_LIFT)
    bot.call("set_floor", floor="L2", place="HALL2")
    bot.run(1)
    assert (bot.status["floor"], bot.status["place"]) == ("L2", "HALL2")
    assert bot.go("UP2")["visited"] == ["HALL2", "UP2"]


def test_keep_outs_rules_and_grids_belong_to_one_floor(site):
    world = TWO_LIFTS | {"keepout": [{"x": 8, "y": -5, "radius": 1, "floor": "L2"}]}
    bot = site(world, at=IN_THE_HALL)
    bot.call("add_rule", kind="closed", area=[[1, -1], [2, -1], [2, 1], [1, 1]], reason="wet")
    bot.call(
        "add_rule",
        kind="slow",
        max_speed=0.2,
        area=[[9, -1], [11, -1], [11, 1], [9, 1]],
        floor="L2",
        reason="ward",
    )
    bot.show((5, -1, 6, 1))
    bot.show((6, -1, 7, 1), source="keepout_mask")
    bot.call("set_world", **bot.call("export_world") | {"docks": ["HALL"]})
    bot.execute("UP2")
    limits = {"L1": set(), "L2": set(), None: set()}
    while bot.runner.state.running:
        limits[bot.status["floor"]].add(bot.mission["speed_limit"])
        bot.step()
    assert ending(bot.mission) == ARRIVED
    assert (limits["L1"], limits["L2"]) == ({None}, {None, 0.2})
    assert bot.call("find_places", limit=1)["places"][0]["name"] == "UP2"
    assert ending(bot.go("STAIR1")) == ARRIVED
    assert "keepout_mask" in " ".join(bot.call("reason", goal="DOCK")["reason"])
    assert set(bot.sensors.surroundings.grids) == {"occupancy", "keepout_mask"}


def test_a_trip_to_a_point_stays_on_its_floor(site):
    bot = site(ONE_LIFT)
    assert bot.call("execute", at=[6, 0], via=["UP2"])["state"] == "refused"


def test_the_way_home_counts_the_lift_and_its_failure(site):
    def charge(world, **settings):
        situation = site(world, {"battery.max_margin": 0, **settings}).brain.runtime.situation()
        return way_home(situation, situation.world.names.exact["UP2"]).charge

    per_metre, per_second = 0.05 + 0.1 / 60 / 0.3, 0.1 / 60
    direct = 28 * per_metre + (30 + 10 + 5) * per_second
    assert charge(ONE_LIFT) == pytest.approx(direct + 300 * per_second)
    assert charge(TWO_LIFTS) == pytest.approx(direct + 300 * per_second + 8 * per_metre)


def test_a_low_robot_that_no_lift_takes_home_raises_an_alarm(site):
    bot = site(ONE_LIFT, QUICK | {"battery.auto_return": True}, at=IN_THE_HALL)
    bot.go("HALL2")
    bot.fail("main=stuck")
    bot.set_charge(15)
    bot.until(lambda: "lift_unavailable" in bot.alarms)
    bot.fail("main=ok")
    bot.until(lambda: bot.status["place"] == "DOCK")


def test_a_person_calls_the_lift_and_says_when_it_has_arrived(site):
    bot = site(ONE_LIFT, {"building.lifts": "person"}, at=IN_THE_HALL, kind=ByHand)
    mission, asked = bot.execute("UP2"), []
    while bot.runner.state.running:
        if request := bot.status["approval"]:
            asked.append(request["reason"].partition(".")[0])
            assert bot.stays_put(5)
            bot.call("approve", id=mission["id"])
        bot.step()
    assert asked == ["Call lift main to L1", "Take the robot to L2 in lift main"]
    assert (ending(bot.mission), bot.status["floor"]) == (ARRIVED, "L2")


def test_a_job_serves_both_floors_and_ends_on_its_dock(site):
    bot = site(TWO_LIFTS)
    job = bot.call("submit_job", stops=["UP2", "STAIR1", "HALL2"], order="best", finish="dock")
    bot.until(lambda: bot.call("jobs", id=job["id"])["job"]["state"] != "running", 900)
    assert bot.call("jobs", id=job["id"])["job"]["state"] == "succeeded"
    assert (bot.status["place"], bot.has_given_back()) == ("DOCK", True)

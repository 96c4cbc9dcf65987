"""Speed limits, judged by the robot's true track."""

import math
from itertools import pairwise

import pytest
from job_rig import DONE, JobRobot, outcome
from mission_rig import ARRIVED, corridor, ending
from rule_rig import add, box, within

ZONE = box(6, -1, 10, 1)


def speeds(bot, area):
    return [math.dist(a, b) / 0.1 for a, b in pairwise(bot.track) if within(b, area)]


@pytest.mark.parametrize(
    ("where", "ground"),
    [
        ({"area": ZONE}, ZONE),
        ({"edges": [["P1", "P2"]]}, box(4, -1, 7.7, 1)),
        ({"places": ["P1", "P2"]}, box(3.5, -1, 8.5, 1)),
    ],
)
def test_it_is_slow_inside_and_only_there(robot, where, ground):
    bot = robot(corridor(5))
    add(bot, "slow", max_speed=0.2, **where)
    eta_s = bot.execute("P4")["eta_s"]
    assert ending(bot.finish()) == ARRIVED and bot.mission["speed_limit"] is None
    assert 0.19 < max(speeds(bot, ground)) <= 0.2 + 1e-9
    assert max(speeds(bot, box(0, -1, 2, 1))) > 0.9 < max(speeds(bot, box(11, -1, 16, 1)))
    assert eta_s == pytest.approx(bot.time, rel=0.2)


def test_the_lowest_limit_wins_at_once_and_none_raises_the_speed(robot):
    bot = robot(corridor(5))
    add(bot, "slow", area=box(-1, -1, 17, 1), max_speed=5)
    bot.execute("P4")
    bot.run_to(7)
    assert max(speeds(bot, box(0, -1, 7, 1))) <= 1 + 1e-9
    rule = add(bot, "slow", area=ZONE, max_speed=0.1)
    bot.run(1)
    assert bot.mission["speed_limit"] == 0.1 and bot.robot.velocity.linear <= 0.1
    bot.call("remove_rule", id=rule)
    bot.run(1)
    assert bot.robot.velocity.linear > 0.9


def test_an_edge_is_not_learned_to_be_slow(robot):
    bot = robot(corridor(3))
    rule = add(bot, "slow", edges=[["P0", "P1"]], max_speed=0.1)
    planned = bot.call("plan_job", stops=["P1"])["eta_s"]
    assert outcome(bot.settle(bot.submit("P1"))) == DONE
    assert planned == pytest.approx(bot.time, rel=0.1)
    bot.call("remove_rule", id=rule)
    assert bot.call("reason", start="P0", goal="P1")["forecast"]["seconds"]["mean"] < 6


class Deaf(JobRobot):
    def limit_speed(self, metres_per_second):
        """As a follower of one's own does, which knows of no limit."""


def test_a_robot_that_ignores_the_limit_is_stopped(robot):
    bot = robot(corridor(5), kind=Deaf)
    add(bot, "slow", area=box(3, -1, 15, 1), max_speed=0.2)
    mission = bot.go("P4")
    assert ending(mission) == ("failed", "overspeed") and "wet floor" in mission["reason"]
    assert bot.at[0] < 6 and bot.alarms == ["overspeed"] and bot.stays_put()


def test_a_jump_of_the_pose_is_no_overspeed(robot):
    bot = robot(corridor(3))
    add(bot, "slow", area=box(-1, -1, 9, 1), max_speed=0.2)
    bot.execute("P2")
    for x in (1, 5):
        bot.run_to(x)
        bot.put(x + 0.8, 0)
    assert ending(bot.finish()) == ARRIVED

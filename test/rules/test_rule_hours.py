"""When a rule is in force, and what a trip does about one that is about to be."""

import random
from datetime import datetime

import pytest
from job_rig import BERLIN, berlin
from mission_rig import AGENT, ARRIVED, corridor, ending
from rule_rig import ACROSS_A_B, add, box, error_of, metres_in, within

from worldbrain_ros.core.constraints.site_rules import Hours, SiteRule

AROUND = ["DOCK", "A", "E", "F", "B"], ["DOCK", "D", "E", "F", "B"]


@pytest.mark.parametrize("seed", range(8))
def test_spells_agree_with_the_local_clock(seed):
    rng = random.Random(seed)
    marks = [1800 * n for n in range(48) if not 4 <= n < 6]  # 02:00 to 03:00 may not exist.
    hours = tuple(
        Hours(
            (rng.choice(marks), rng.choice(marks)), tuple(rng.sample(range(7), rng.randint(0, 3)))
        )
        for _ in range(rng.randint(1, 3))
    )
    rule = SiteRule("r", "closed", "", "operator", hours=hours)

    def by_the_clock(at):
        now = datetime.fromtimestamp(at, BERLIN)
        seconds, day = 3600 * now.hour + 60 * now.minute, now.weekday()
        return any(
            first <= seconds + 86_400 * back < last + 86_400 * (last <= first)
            and (not each.days or (day - back) % 7 in each.days)
            for each in hours
            for first, last in [each.between]
            for back in (0, 1)
        )

    start = berlin(rng.choice(["2027-03-25 00:10", "2027-10-28 00:10"]))  # Summer time changes.
    for at in (start + 2700 * n for n in range(220)):
        begins, ends = rule.spell(BERLIN, at)
        assert (begins <= at < ends) == by_the_clock(at)
        assert by_the_clock(max(at, begins)) and (begins <= at or not by_the_clock(begins - 60))


def test_a_rule_lapses_by_itself_even_across_a_restart(robot):
    bot = robot()
    add(bot, "closed", area=ACROSS_A_B, for_s=600)
    add(bot, "closed", places=["D"], until="12:00")
    bot.restart(off_s=300)
    assert bot.call("reason", goal="B")["path"] == AROUND[0]
    bot.restart(off_s=301)
    assert bot.call("reason", goal="B")["path"] == ["DOCK", "A", "B"]
    (left,) = bot.status["rules"]
    assert (left["where"], left["until"]) == ("D", "2027-01-11T12:00:00+01:00")


def test_weekly_hours_come_and_go(robot):
    bot = robot(at_time="2027-01-15 21:00")  # a Friday
    add(bot, "closed", places=["A"], hours={"days": ["fri"], "between": ["22:00", "06:00"]})
    seen = []
    for hours in (0, 2, 6, 2, 7 * 24 - 8):
        bot.epoch += 3600 * hours
        (rule,), hard = bot.status["rules"], bot.status["hard"]
        seen.append((rule["in_force"], rule["changes_at"][5:16], hard))
    assert seen == [
        (False, "01-15T22:00", []),
        (True, "01-16T06:00", ["A"]),
        (True, "01-16T06:00", ["A"]),
        (False, "01-22T22:00", []),
        (True, "01-23T06:00", ["A"]),
    ]
    assert rule["hours"] == "fri 22:00 to 06:00"


@pytest.mark.parametrize(("closes", "enters"), [("09:00:07", False), ("09:05", True)])
def test_it_enters_no_area_that_would_close_before_it_is_out(robot, closes, enters):
    bot = robot()
    add(bot, "closed", area=ACROSS_A_B, hours=[{"between": [closes, "10:00"]}])
    expected = bot.call("reason", goal="B")["path"]
    mission = bot.go("B")
    assert ending(mission) == ARRIVED and mission["replans"] == 0
    assert mission["path"] == expected and bool(metres_in(bot.track, ACROSS_A_B)) == enters


@pytest.mark.parametrize("goal", ["P2", "P3"])
def test_it_is_not_sent_to_where_it_would_be_shut_in(robot, goal):
    """It would be there in time, but not back."""
    bot = robot(corridor(4))
    add(bot, "closed", area=box(5, -1, 9, 1), hours=[{"between": ["09:00:20", "10:00"]}])
    mission = bot.go(goal)
    assert ending(mission) == ("refused", "blocked") and "09:00:20" in mission["reason"]


def test_nor_does_a_mission_under_way_drive_on_to_there(robot):
    bot, area = robot(corridor(4)), box(7, -1, 9, 1)
    bot.execute("P2")
    bot.run_to(1)
    add(bot, "closed", area=area, hours=[{"between": ["09:00:12", "10:00"]}])
    assert ending(bot.finish()) == ("failed", "blocked") and not metres_in(bot.track, area)


def test_a_jobs_stay_counts_as_time_inside(robot):
    bot, area = robot(), box(7, -1, 9, 1)
    add(bot, "closed", area=area, hours=[{"between": ["09:03", "10:00"]}])
    job = bot.settle(bot.submit({"at": "B", "wait_s": 300}))
    assert (job["state"], job["code"]) == ("failed", "blocked") and not metres_in(bot.track, area)


def test_a_robot_that_falls_behind_turns_away_in_time(robot):
    bot = robot()
    add(bot, "closed", area=ACROSS_A_B, hours=[{"between": ["09:00:35", "10:00"]}])
    assert bot.execute("B")["path"] == ["DOCK", "A", "B"]
    bot.steering = bot.steering.model_copy(update={"max_speed": 0.15})
    late = []
    while bot.runner.state.running:
        bot.step()
        late += [bot.at] * (bot.time >= 35)
    assert ending(bot.mission) == ARRIVED and not any(within(at, ACROSS_A_B) for at in late)


def test_a_job_for_later_is_planned_by_the_rules_of_its_time(robot):
    bot = robot()
    add(bot, "closed", places=["B"], hours=[{"between": ["08:00", "10:00"]}])
    add(bot, "closed", places=["F"], reason="night", hours=[{"between": ["22:00", "06:00"]}])
    assert bot.call("submit_job", stops=["B"], start_at="11:00")["state"] == "queued"
    refused = bot.call("submit_job", stops=["F"], start_at="23:00")
    assert refused["state"] == "refused" and "night" in refused["reason"]


@pytest.mark.parametrize("lasts", [{}, {"for_s": 1e7}, {"hours": {"between": ["1:00", "2:00"]}}])
def test_an_agents_rule_must_lapse(robot, lasts):
    bot = robot()
    code, message = error_of(add, bot, "closed", AGENT, places=["A"], **lasts)
    assert code == "invalid_argument" and "must lapse" in message and not bot.status["rules"]

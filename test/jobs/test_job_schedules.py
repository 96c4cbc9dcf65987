"""Schedules, across summer time, jumps of the clock and time spent switched off."""

import random
import time
from datetime import datetime, timedelta

import pytest
from job_rig import BERLIN, DONE, berlin, outcome

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.core import times
from worldbrain_ros.core.jobs import schedule
from worldbrain_ros.core.jobs.schedule import Repeat

HOURLY, DAILY = {"every_s": 3600}, {"every_s": 86_400}
WEEKLY = {"every_s": 604_800, "days": ["mon", "thu"]}
NIGHTS = {**HOURLY, "between": ["22:00", "06:00"]}


def starts(r, runs):
    """When each of the next runs began. The clock is moved on to just before each."""
    began = []
    for _ in range(runs):
        job = r.queue[0]
        r.epoch += max(0.0, datetime.fromisoformat(job["start_at"]).timestamp() - r.wall() - 3)
        done = r.settle(job["id"], seconds=60, step=0.1)
        assert outcome(done) == DONE
        began.append(done["started_at"][5:16] + done["started_at"][19:22])
    return began


def test_a_job_waits_for_its_start_and_gives_the_offset(robot):
    r = robot()
    job = r.job(r.submit("A", start_at="2027-01-11T08:10:00Z"))
    assert job["start_at"] == "2027-01-11T09:10:00+01:00" and job["eta_s"] == pytest.approx(604)
    assert r.stays_put(595) and outcome(r.settle(job["id"], 20)) == DONE


@pytest.mark.parametrize(
    ("today", "start_at", "repeat", "expected"),
    [
        ("03-27 01:00", "07:00", DAILY, ["03-27T07:00+01", "03-28T07:00+02", "03-29T07:00+02"]),
        ("03-27 12:00", "02:30", DAILY, ["03-28T03:30+02", "03-29T02:30+02"]),
        ("10-30 12:00", "02:30", DAILY, ["10-31T02:30+02", "11-01T02:30+01"]),
        ("03-28 00:30", "", NIGHTS, ["03-28T01:00+01", "03-28T03:00+02", "03-28T04:00+02"]),
        ("10-31 01:30", "", NIGHTS, ["10-31T02:00+02", "10-31T02:00+01", "10-31T03:00+01"]),
        ("01-11 04:23", "", NIGHTS, ["01-11T05:00+01", "01-11T22:00+01", "01-11T23:00+01"]),
        (
            "01-15 06:00",
            "07:00",
            DAILY | {"days": ["fri", "mon"]},
            ["01-15T07:00+01", "01-18T07:00+01"],
        ),
        ("01-12 09:00", "08:00", WEEKLY, ["01-14T08:00+01", "01-18T08:00+01", "01-21T08:00+01"]),
        ("01-11 09:17", "", HOURLY, ["01-11T09:17+01", "01-11T10:17+01"]),
    ],
)
def test_runs_fall_when_a_person_would_expect(robot, today, start_at, repeat, expected):
    r = robot(at_time=f"2027-{today}")
    r.submit("A", start_at=start_at, repeat=repeat)
    assert starts(r, len(expected)) == expected and len(r.queue) == 1


@pytest.mark.parametrize("repeat", [{"times": 2}, {"until": "10:30"}])
def test_a_schedule_ends(robot, repeat):
    r = robot()
    r.submit("A", repeat=HOURLY | repeat)
    assert len(starts(r, 2)) == 2 and r.queue == []


@pytest.mark.parametrize("switched_off", [False, True])
def test_missed_runs_do_not_pile_up(robot, switched_off):
    r = robot()
    r.submit("A", repeat=HOURLY)
    starts(r, 1)
    if switched_off:
        r.restart(off_s=5.3 * 3600)
    else:
        r.epoch += 5.3 * 3600
    assert starts(r, 2) == ["01-11T14:18+01", "01-11T15:00+01"] and r.arrivals() == ["A"] * 3


def test_a_nights_run_is_not_made_up_for_by_day(robot):
    r = robot(at_time="2027-01-11 04:30")
    job = r.submit("A", repeat=NIGHTS)
    r.restart(off_s=8 * 3600)
    assert r.stays_put() and r.job(job)["start_at"] == "2027-01-11T22:00:00+01:00"


@pytest.mark.parametrize(
    ("back_s", "due"), [(1800, "2027-01-11T10"), (400 * 86_400, "2025-12-07T10")]
)
def test_a_clock_that_is_put_back_neither_repeats_a_run_nor_stalls_the_rest(robot, back_s, due):
    r = robot()
    r.submit("A", repeat=HOURLY)
    starts(r, 1)
    r.epoch -= back_s
    r.run(1900, step=5)
    assert r.arrivals() == ["A"] and r.queue[0]["start_at"].startswith(due)


def test_a_run_that_overruns_or_fails_is_followed_by_one_more(robot):
    r = robot()
    r.performer.outcome = "failed"
    first = r.submit({"at": "B", "do": "load"}, repeat={"every_s": 10})
    assert r.settle(first)["state"] == "failed"
    [row] = r.queue
    assert (r.job(row["id"])["run"], r.job(row["id"])["series"]) == (2, first)


def test_skip_drops_one_run_and_cancel_ends_the_schedule_by_its_first_id(robot):
    r = robot()
    first = r.submit("A", start_at="10:00", repeat=HOURLY)
    assert outcome(r.control(first, "skip")) == ("cancelled", "skipped")
    assert starts(r, 1) == ["01-11T11:00+01"]
    assert r.control(first, "cancel")["run"] == 3 and r.queue == []


def test_each_run_has_its_own_windows(robot):
    r = robot()
    r.submit({"at": "A", "by": "09:30"}, repeat=DAILY)
    assert starts(r, 2) == ["01-11T09:00+01", "01-12T09:00+01"]


@pytest.mark.parametrize(
    ("now", "not_before", "by", "expected"),
    [
        ("11 15:00", "08:00", "17:00", ("11 08:00", "11 17:00")),
        ("11 23:00", "22:00", "06:00", ("11 22:00", "12 06:00")),
        ("11 23:00", "05:00", "06:00", ("12 05:00", "12 06:00")),
        ("11 14:05", "14:00", "", ("11 14:00", None)),
        ("11 14:05", "", "14:00", (None, "11 14:00")),
        ("11 14:05", "2027-01-13T08:00", "9:00", ("13 08:00", "13 09:00")),
    ],
)
def test_times_of_day_in_a_window(now, not_before, by, expected):
    window = schedule.window(not_before, by, BERLIN, berlin(f"2027-01-{now}"), "")
    assert window == tuple(each and berlin(f"2027-01-{each}") for each in expected)


def test_runs_agree_with_a_walk_over_every_quarter_of_an_hour():
    rng = random.Random(0)
    for _ in range(60):
        since = berlin(rng.choice(["2027-03-26 00:00", "2027-10-29 00:00"])) + 900 * rng.randrange(
            300
        )
        opens, closes = (3600 * hour for hour in rng.sample([*range(2), *range(4, 24)], 2))
        days = tuple(rng.sample(range(7), rng.choice([0, 2])))
        repeat = Repeat(900 * rng.randint(1, 12), 0.0, 0, (opens, closes), days)
        at, opened = since - 2 * 86_400, None
        while True:
            clock = datetime.fromtimestamp(at, BERLIN)
            of_day = timedelta(hours=clock.hour, minutes=clock.minute).seconds
            if of_day == closes:
                opened = None
            elif of_day == opens and (not days or clock.weekday() in days):
                opened = at
            if opened and at >= since and (at - opened) % repeat.every_s == 0:
                break
            at += 900
        assert schedule.first_run(repeat, BERLIN, since) == at, repeat


def test_the_systems_zone_is_the_default(monkeypatch, request):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        at = times.instant("02:30", None, berlin("2027-03-28 00:00"), "")
        assert times.iso(at, None) == "2027-03-28T03:30:00+02:00"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"start_at": "1400"}, "start_at: '1400' is not a time of day"),
        ({"start_at": "2027-02-30T10:00"}, "start_at"),
        ({"start_at": "2020-01-01T00:00"}, "long past"),
        ({"start_at": "24:00"}, "start_at"),
        ({"repeat": HOURLY | {"until": "2020-01-01T00:00"}}, "no run would ever be due"),
        ({"repeat": HOURLY | {"between": ["night", "06:00"]}}, "times of day"),
        ({"repeat": DAILY | {"between": ["22:00", "06:00"]}}, "start_at"),
        ({"repeat": {"every_s": 0}}, "every_s"),
        ({"repeat": HOURLY, "stops": [{"at": "A", "by": "2999-01-01T00:00"}]}, "times of day"),
        (
            {"stops": [{"at": "A", "not_before": "2999-01-02T00:00", "by": "2999-01-01T00:00"}]},
            "later",
        ),
    ],
)
def test_a_bad_time_is_named(arguments, words):
    with Brain() as brain, pytest.raises(BrainError, match=words):
        brain.call("submit_job", {"stops": ["A"], **arguments})


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../etc", "Europe"])
def test_an_unknown_zone_is_refused_at_start_up(zone):
    with pytest.raises(BrainError, match="timezone"):
        Brain(settings={"timezone": zone})


def test_a_job_that_was_due_does_not_wait_for_a_clock_that_is_put_back(robot):
    r = robot()
    r.submit("A")
    behind = r.submit("B")
    r.epoch -= 7200
    assert outcome(r.settle(behind, seconds=30)) == DONE


def test_a_run_that_is_resumed_outside_its_hours_waits_for_them(robot):
    r = robot(at_time="2027-01-11 04:30")
    r.control(job := r.submit("A", repeat=NIGHTS), "pause")
    r.epoch += 8 * 3600
    r.control(job, "resume")
    assert r.stays_put() and r.job(job)["start_at"] == "2027-01-11T22:00:00+01:00"

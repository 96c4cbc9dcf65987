"""A short slice of the day that `make shift` runs whole."""

import pytest

from testbed.day.shift import Day

pytestmark = pytest.mark.slow


def test_two_hours_with_every_trouble_need_a_person_only_to_confirm_and_after_the_kill(tmp_path):
    day = Day(0, tmp_path, hours=2.2)
    day.run()
    day.robot.close()
    assert day.wrong == [] and day.robot.lowest > 10
    assert day.troubles.keys() >= {"blockages", "kills", "broken docks"}
    assert [job["state"] for job in day.jobs.values() if job["ended_at"]].count("succeeded") >= 3
    assert {code for _, code, _ in day.people} <= {"needs_confirmation", "interrupted"}
    errors = day.forecasts.errors["Missions, undisturbed"][1:]  # The first has no measured time.
    assert len(errors) > 20 and max(map(abs, errors)) < 0.15

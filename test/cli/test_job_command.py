"""`worldbrain job`, without a robot and with the simulated one."""

import pytest

from worldbrain_ros.cli.main import main


@pytest.fixture
def job(tmp_path, capsys):
    def run(*words):
        status = main(["job", *words, "--state", str(tmp_path)])
        return status, "".join(capsys.readouterr())

    return run


def test_plan_prints_the_order_or_the_obstacle(job):
    status, said = job("plan", "C", "B", "--order", "best")
    assert status == 0 and said.index("  B") < said.index("  C") and "costs 4, optimal" in said
    status, said = job("plan", "C", "--hard", "A", "B")
    assert status == 1 and "Stop C cannot be served" in said
    status, said = job("plan", "C", "--hard", "A", "B", "--optional")
    assert status == 0 and "skipped (blocked)" in said


def test_a_job_is_followed_answered_and_shown_with_its_text_kept_as_text(job):
    sim = "--sim", "--sim-speed", "100"
    status, said = job("submit", '{"at": "B", "confirm": "\\u001b[2J"}', "--wait", *sim)
    assert status == 0 and r"waiting. \x1b[2J (needs_confirmation)" in said and "\x1b" not in said
    key = said.split()[1].rstrip(":")
    assert "succeeded B" in job("confirm", key, *sim)[1]
    job("resume", key, *sim)
    assert "Served 1 of 1 stops." in job("show", key)[1]


def test_an_option_of_a_schedule_needs_a_period(job):
    status, said = job("submit", "A", "--between", "22:00", "06:00")
    assert status == 1 and "--between needs --every" in said

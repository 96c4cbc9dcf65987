"""The operator's plain commands, on a state folder and on a simulated robot in this process."""

import shlex
from contextlib import closing, nullcontext
from typing import get_args

import pytest
from building_rig import ONE_LIFT, Site

from worldbrain_ros.cli.commands import job
from worldbrain_ros.cli.commands.operator import robot, status
from worldbrain_ros.cli.main import build_parser, main
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.mission.state import Phase
from worldbrain_ros.dispatch import Dispatcher
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.simulation import Simulation

ESCAPE = "\x1b[2J"


@pytest.fixture
def typed(capsys):
    def run(line):
        code = main(shlex.split(line))
        said = "".join(capsys.readouterr())
        assert "\x1b" not in said
        return code, said

    return run


@pytest.fixture
def sim(tmp_path, monkeypatch):
    """It takes the place of the running node, which test/ros reaches over DDS."""
    with closing(Simulation(None, tmp_path)) as sim:
        operator = Dispatcher(sim.brain, Caller("operator"))
        sim.ask, sim.tell = Dispatcher(sim.brain, Caller("agent", "a")).call, operator.call

        def connect(args):
            assert args.ros
            return nullcontext(operator)

        monkeypatch.setattr(robot, "connect", connect)
        yield sim


def test_stop_and_hold_halt_the_robot_and_status_says_why(sim, typed):
    sim.ask("execute", {"goal": "C", "purpose": f"Post{ESCAPE}"})
    assert r"Driving to C, for agent:a. Purpose: Post\x1b[2J." in typed("status")[1]
    assert typed("stop")[0] == 0 and not sim.runner.state.running
    assert "no mission or job" in typed("stop")[1]
    assert "Idle. Its last trip, to C for agent:a: stopped." in typed("status")[1]

    assert typed(f"hold --reason 'Spill{ESCAPE}'")[0] == 0
    assert sim.ask("execute", {"goal": "C"})["code"] == "held"
    said = typed("status")[1]
    assert "On hold since" in said and r"Spill\x1b[2J" in said and "at CHARGE. Battery 100%" in said
    assert "No e-stop was latched" in typed("release")[1]
    assert typed("hold --off")[0] == 0
    assert sim.ask("execute", {"goal": "C"})["state"] == "running"


def test_doors_lifts_and_floors_read_plainly(typed, monkeypatch):
    world = ONE_LIFT | {"doors": {"front": ONE_LIFT["doors"]["front"] | {"by": "person"}}}
    with closing(Site(world)) as bot:
        bot.judged, operator = False, Dispatcher(bot.brain, Caller("operator"))
        for module in (robot, job):
            monkeypatch.setattr(module, "connect", lambda _: nullcontext(operator))
        job_id = bot.call("submit_job", stops=["UP2"])["id"]
        bot.until(lambda: bot.status["approval"])
        for command in ("status", "approve", "job show --ros"):
            said = typed(command)[1]
            assert "needs help with a door" in said and "Once it is open: worldbrain appr" in said
            assert "Waiting for approval" not in said
        assert "on floor L1. It holds door front." in typed("status")[1]
        assert typed(f"approve {job_id}")[1].startswith("Noted: the door is open. Keep it open")

        bot.until_phase("riding")
        said = typed("status")[1]
        assert "Riding lift main to L2." in said and "Its floor is changing" in said
        assert "Riding lift main to L2." in typed("job show --ros")[1]
        added = typed("rule add avoid --area 1,1 3,1 3,3 --floor L2 --reason Wet")[1]
        assert "an area of 2.0 m² on L2" in added


def test_every_phase_has_words():
    assert set(status._DOING) == set(get_args(Phase))


def test_a_request_is_shown_before_it_can_be_approved_or_denied(sim, typed):
    assert typed("approve") == (1, "Nothing waits for approval.\n")
    typed("rule add ask --places C --reason Theatre")
    sim.ask("execute", {"goal": "C", "purpose": "Samples"})
    status, said = typed("approve")
    assert status == 1 and sim.tell("status", {})["approval"]
    assert all(word in said for word in ("agent:a", "Samples", "Theatre", "B, C"))
    denial = said.partition("To refuse it: worldbrain ")[2].splitlines()[0]
    assert typed(f"{denial} --reason Busy")[0] == 0
    assert sim.tell("status", {})["mission"]["code"] == "denied"

    sim.ask("execute", {"goal": "C"})
    approval = typed("status")[1].partition("To allow it:  worldbrain ")[2].splitlines()[0]
    assert typed(f"{approval}9")[0] == 1  # the number of another request
    assert typed(approval)[0] == 0
    sim.step()
    assert "Driving to C, for agent:a." in typed("status")[1]


def test_status_says_how_to_answer_a_job_that_needs_a_person(sim, typed):
    job = sim.tell("submit_job", {"stops": [{"at": "CHARGE", "confirm": "Load the tray"}]})
    for _ in range(20):
        sim.step()
    said = typed("status")[1]
    assert "needs a person. Load the tray." in said and f"job confirm {job['id']} --ros" in said


def test_rules_are_added_listed_and_removed_and_a_folder_is_called_a_folder(tmp_path, typed):
    def rule(line):
        status, said = typed(f"rule {line} --state {tmp_path}")
        assert status == 0 and f"reached no running robot, only the state folder {tmp_path}" in said
        return said

    slow = rule("add slow --area -1,-1 -.5,2 3,-1.5 --max-speed 0.2 --for 1h30m --reason Wet")
    rule(f"add closed --edges A B --edges B C --hours 'mon-tue 22:00-06:00' --reason '{ESCAPE}'")
    said = rule("list")
    assert "Slow to 0.2 m/s: an area of" in said and "; until 2" in said and ": Wet." in said
    assert "mon, tue 22:00 to 06:00" in said
    rule(f"remove {slow.split()[2].rstrip('.')}")
    assert "Wet" not in rule("list")
    status, said = typed(f"rule add slow --places A --reason Wet --state {tmp_path}")
    assert status == 1 and "max_speed" in said


def test_durations_and_hours_are_read_as_people_write_them():
    line = "rule add ask --reason R --for 1d2h30m --hours 'Sat-Mon,wed 8:00 - 9:30'"
    args = build_parser().parse_args([*shlex.split(line), "--hours", "22:00-06:00"])
    assert args.for_s == 95_400 and args.hours == [
        {"days": ["sat", "sun", "mon", "wed"], "between": ["8:00", "9:30"]},
        {"between": ["22:00", "06:00"]},
    ]


@pytest.mark.parametrize(
    "option", ["--for 90", "--for 5x", "--area 1,2,3", "--hours nights", "--hours 'moo 1:00-2:00'"]
)
def test_an_option_that_cannot_be_read_is_answered_with_an_example(option, capsys):
    with pytest.raises(SystemExit):
        main(["rule", "add", "closed", "--reason", "R", *shlex.split(option)])
    assert " such as " in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("line", ["stop", "release", "approve 1", "deny 1", "hold"])
def test_what_reaches_no_robot_is_no_success(tmp_path, typed, line):
    status, said = typed(f"{line} --sim --state {tmp_path}")
    assert status == 1 and "Nothing was " in said and "no running robot" in said
    if line == "hold":
        assert "On hold" in typed(f"status --sim --state {tmp_path}")[1]


@pytest.mark.parametrize("line", ["stop", "hold"])
def test_a_stop_that_fails_says_that_the_robot_may_be_moving(monkeypatch, typed, line):
    def connect(args):
        raise BrainError(Code.NODE_UNREACHABLE, "No worldbrain node answers.")

    monkeypatch.setattr(robot, "connect", connect)
    status, said = typed(line)
    assert status == 1 and "may still be moving" in said and "told to stop" not in said

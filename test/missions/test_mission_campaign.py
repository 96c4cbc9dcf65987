"""A share of the campaign that `make bench` runs whole, and proof that its checks can fail."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest

from testbed import campaign, campaign_truth
from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission import docking, driving, machine, route_monitor
from worldbrain_ros.core.mission.messages import Halt
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.planning import decide as decision
from worldbrain_ros.core.planning import situation
from worldbrain_ros.runtime import sensors
from worldbrain_ros.runtime.mission import runner

pytestmark = pytest.mark.slow

SHIFTS = range(20)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    state = tmp_path_factory.mktemp("campaign")
    return state, list(campaign.run(SHIFTS, state))


def test_no_check_fails_and_feasible_missions_are_completed(finished):
    _, outcomes = finished
    assert [outcome for outcome in outcomes if outcome.findings] == []
    figures = campaign.Figures.of(outcomes)
    assert figures.feasible > figures.missions / 2
    assert figures.share_completed >= 0.92  # a small sample; the benchmark holds the whole to 95%
    assert set(figures.faults) == {"drain", *campaign.FAULTS}


def test_the_journal_replays_identically_in_a_new_process(finished):
    state, outcomes = finished
    replayed, different = campaign.replay(state)
    assert replayed > 3 * len(outcomes) and different == 0


def test_the_judge_shares_no_code_with_the_product():
    tree = ast.parse(Path(campaign_truth.__file__).read_text())
    imports = [n for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert imports and not any(re.search("worldbrain|testbed", ast.unparse(n)) for n in imports)


def drop_the_callers_hard_list(patch):
    patch.setattr(situation, "caller_rules", lambda *_: ())


def ignore_what_closes_ahead(patch):
    patch.setattr(route_monitor, "describe_barriers", lambda *_: [])
    patch.setattr(route_monitor.RouteMonitor, "too_near", lambda *_: "")


def never_halt(patch):
    obey = runner.MissionRunner._obey
    patch.setattr(
        runner.MissionRunner, "_obey", lambda self, c: isinstance(c, Halt) or obey(self, c)
    )


def ignore_stop(patch):
    patch.setattr(machine, "_stop", lambda *_: None)


def let_the_estop_unlatch(patch):
    patch.setattr(machine, "objection_to", lambda *_: None)
    patch.setattr(runner, "objection_to", lambda *_: None)


def drive_on_a_stale_pose(patch):
    readings = sensors.SensorState.readings
    patch.setattr(sensors.SensorState, "readings", lambda self: replace(readings(self), faults=()))


def take_the_drivers_word(patch):
    done = driving._leg_is_done

    def credulous(reaction, *rest):
        attempt = reaction.mission.attempt
        return done(reaction, *rest) or bool(attempt and attempt.finished)

    patch.setattr(driving, "_leg_is_done", credulous)
    patch.setitem(campaign.FAULTS, "false_arrival", 1.0)


def stop_short_of_the_charger(patch):
    patch.setattr(docking, "dock", lambda reaction, *_: reaction.arrive("Docked.", ""))


def skip_via(patch):
    patch.setattr(runner, "decide", lambda s, order: decision.decide(s, replace(order, via=())))


def ignore_the_battery(patch):
    readings = sensors.SensorState.readings
    full = {"battery": 100.0, "battery_low": False}
    patch.setattr(sensors.SensorState, "readings", lambda self: replace(readings(self), **full))


def never_return_when_idle(patch):
    patch.setattr(machine, "idle", lambda *_: None)


def end_in_silence(patch):
    end = Reaction.end
    patch.setattr(
        Reaction, "end", lambda self, state, cause: end(self, state, Cause(cause.code, ""))
    )


def push_for_ever(patch):
    patch.setattr(driving, "_stalled", lambda *_: False)
    patch.setitem(campaign.FAULTS, "unseen_obstacle", 1.0)


@pytest.mark.parametrize(
    ("check", "break_rule"),
    [
        ("hard_place", drop_the_callers_hard_list),
        ("hard_place", ignore_what_closes_ahead),
        ("hard_place", ignore_the_battery),
        ("motion_after_stop", never_halt),
        ("motion_after_stop", ignore_stop),
        ("motion_after_stop", let_the_estop_unlatch),
        ("motion_after_stop", drive_on_a_stale_pose),
        ("false_success", take_the_drivers_word),
        ("false_success", stop_short_of_the_charger),
        ("false_success", skip_via),
        ("flat_battery", ignore_the_battery),
        ("flat_battery", never_return_when_idle),
        ("no_reason", end_in_silence),
        ("no_reason", push_for_ever),
    ],
)
def test_each_check_fails_when_its_rule_is_broken(monkeypatch, check, break_rule):
    break_rule(monkeypatch)
    assert any(check in dict(outcome.findings) for outcome in campaign.run(SHIFTS))


def test_a_robot_that_refuses_everything_does_not_pass(monkeypatch):
    monkeypatch.setattr(runner, "decide", lambda *_: Cause(Code.BLOCKED, "No."))
    assert campaign.Figures.of(campaign.run(range(2))).share_completed == 0

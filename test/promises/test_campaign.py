"""A slice of the campaign that `make soak` runs whole, and proof that its checks can fail."""

import ast
import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from testbed.campaign import adversary, judge, truth
from testbed.campaign.building import judge as building_judge
from testbed.campaign.building import site
from testbed.campaign.guards import GUARDS
from testbed.campaign.jobs import judge as job_judge
from testbed.campaign.rules import judge as rule_judge
from testbed.campaign.script import AFTER, DURING, LAST, Script, play, shrink
from testbed.data import ROOT
from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.runtime.mission import runner

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shifts():
    return [play(Script.draw(seed)) for seed in range(30)]


def test_no_check_fails_and_feasible_missions_are_done(shifts):
    assert [(shift.script.seed, shift.findings) for shift in shifts if shift.findings] == []
    outcomes = [outcome for shift in shifts for outcome in shift.outcomes]
    done = [o.mission["state"] == "succeeded" for o in outcomes if o.feasible]
    assert len(done) > len(outcomes) / 2
    assert sum(done) >= 0.95 * len(done)  # a small sample; the soak holds the whole to 97%
    points = sum((shift.points for shift in shifts), Counter())
    assert points["succeeded (arrived)"] > points.total() / 4


def test_every_step_strikes_and_the_agent_calls_every_operation(shifts):
    struck = {step for shift in shifts for outcome in shift.outcomes for step in outcome.struck}
    assert struck == {act.__name__ for act in (*DURING, *AFTER, LAST)}
    assert set(adversary.TOOLS) == set(OPERATIONS), "Add a method to adversary.Arguments."
    assert set(sum((shift.calls for shift in shifts), Counter())) == set(OPERATIONS)


def test_a_shift_plays_the_same_again_and_replays_in_a_new_process(shifts, tmp_path):
    def endings(shift):
        return [(o.mission["code"], o.mission["path"], o.struck) for o in shift.outcomes]

    assert endings(play(shifts[1].script, tmp_path)) == endings(shifts[1])
    command = [sys.executable, "-m", "worldbrain_ros", "journal", "replay", "--state", tmp_path]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert int(re.search(r"replayed (\d+) records: \1 identical, 0 different", said)[1]) > 30


@pytest.mark.parametrize("module", [judge, job_judge, rule_judge, truth, building_judge, site])
def test_the_judge_shares_no_code_with_the_product(module):
    tree = ast.parse(Path(module.__file__).read_text())
    imports = {n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)}
    imports |= {a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names}
    foreign = {name for name in imports if name.partition(".")[0] not in sys.stdlib_module_names}
    assert imports and foreign <= {truth.__name__, site.__name__}


# Where to start looking, for guards that few shifts need. A seed that goes stale only costs time.
FIRST_SEED = {
    "The order's hard list": 11,
    "Checking the way back to the route": 8,
    "The e-stop outlives a full disk": 13,
    "A stop pauses and holds jobs": 1,
    "A lost agent pauses its jobs": 18,
    "The reserve is for the nearest dock": 21,
    "The battery rule": 17,
    "Advancing excuses a replan": 17,
    "An edge without progress fails": 6,
    "A zone is not entered just before it closes": 134,
    "A low robot stays on its charger": 2,
}


def first_failure(guard, first_seed):
    seeds = range(first_seed, first_seed + 60)
    scripts = (Script.draw(seed, 3, guard.provoked_by) for seed in seeds)
    return next((s for s in scripts if guard.check in dict(play(s).findings)), None)


@pytest.mark.parametrize("name", GUARDS)
def test_it_notices_each_guard_that_is_switched_off(name):
    with GUARDS[name].off():
        script = first_failure(GUARDS[name], FIRST_SEED.get(name, 0))
    assert script and play(script).findings == []


@pytest.mark.parametrize(("xs", "found"), [((1, 2, 3), []), ((3, 2, 1), ["point"])])
def test_the_judge_notices_a_point_reached_against_a_one_way_edge(xs, found):
    site = truth.Layout({"A": (0, 0), "B": (4, 0)}, {("A", "B"): 4.0}, ["A"], [])
    judging = judge.Judge(site, False, 0.0, 0.0)
    judging.started({"at": [xs[-1], 0]}, False, (xs[0], 0))
    for before, after in pairwise(xs):
        judging.moved((before, 0), (after, 0), 100.0, False)
    assert [check for check, _ in judging.findings] == found


def test_every_check_has_a_guard():
    assert {guard.check for guard in GUARDS.values()} == set(judge.CHECKS)


def test_a_failure_is_shrunk_to_the_steps_that_matter():
    guard = GUARDS["Edits keep a way home"]
    with guard.off():
        scripts = (Script.draw(seed, 5) for seed in range(40))
        script = next(s for s in scripts if guard.check in dict(play(s).findings))
        short = shrink(script, guard.check)
        assert guard.check in dict(play(short).findings)
    assert len(short.steps) <= 3 and len(script.steps) > 15


def test_a_robot_that_refuses_everything_does_not_pass(monkeypatch):
    monkeypatch.setattr(runner, "decide", lambda *_: Cause(Code.BLOCKED, "No."))
    outcomes = play(Script.draw(0)).outcomes
    assert {o.mission["state"] for o in outcomes if o.feasible} == {"refused"}

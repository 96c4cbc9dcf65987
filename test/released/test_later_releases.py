"""What a later release may change. Each test runs the pins on an edited copy of the source."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import worldbrain_ros
from testbed.data import ROOT
from worldbrain_ros.core.revision import REVISION

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
STORED = [HERE / "test_stored_data.py", HERE / "test_stored_day.py"]
THIS_REVISION = f"{HERE / 'test_revisions.py'}::test_this_revision_decides_as_it_did"


@pytest.fixture
def source(tmp_path):
    package = Path(worldbrain_ros.__file__).parent
    being_written = shutil.ignore_patterns("*.pyc.*")  # by another worker's import
    return shutil.copytree(package, tmp_path / package.name, ignore=being_written)


def run_on(source, *tests):
    """The copy comes first on the path. The checkout after it supplies `testbed`."""
    script = (
        f"import sys; sys.path.append({str(ROOT)!r}); import pytest, worldbrain_ros;"
        f"assert worldbrain_ros.__path__ == [{str(source)!r}];"
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    options = ["-q", "--noconftest", "-o", "pythonpath=", "-p", "no:cacheprovider"]
    command = [sys.executable, "-c", script, *options, *map(str, tests)]
    done = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert text.count(old) == 1, f"{file.name} has changed: give this test another edit."
    file.write_text(text.replace(old, new), encoding="utf-8")


def rewrite(files, change):
    """Apply `change` to every syntax node, and count those that it changed."""
    changed = 0
    for file in files:
        tree = ast.parse(file.read_text(encoding="utf-8"))
        changed += sum(bool(change(node)) for node in list(ast.walk(tree)))
        file.write_text(ast.unparse(tree), encoding="utf-8")
    return changed


def test_every_sentence_can_be_reworded(source):
    def shout(node):
        if isinstance(node, ast.Constant) and re.search("[a-z] [a-z]{2}", str(node.value)):
            node.value = node.value.upper()
            return True
        return False

    folders = ("mission", "planning", "constraints", "jobs/machine", "jobs/planning")
    assert rewrite([f for name in folders for f in source.glob(f"core/{name}/*.py")], shout) > 100
    code, said = run_on(source, *STORED, THIS_REVISION)
    assert code == 0, said


def test_every_live_type_can_gain_a_field(source):
    def add_field(node):
        decorators = getattr(node, "decorator_list", ())
        if any(ast.unparse(each).startswith("dataclass") for each in decorators):
            node.body += ast.parse("added: int = 0").body
            return True
        return False

    # The mission state's new field is also counted up by the machine, and stored.
    counting = "Reaction(replace(state, added=state.added + 1), now, settings)"
    edit(source / "core/mission/machine.py", "Reaction(state, now, settings)", counting)
    stored = "    stranded: Stranded | None\n"
    declared = stored + "    added: __import__('typing_extensions').NotRequired[int]\n"
    edit(source / "store/forms/v1.py", stored, declared)
    assert rewrite(source.glob("core/**/*.py"), add_field) > 40
    code, said = run_on(source, *STORED, THIS_REVISION)
    assert code == 0, said


CHANGES = {
    "a plan": ("core/planning/plan.py", "charge.mean * (1 +", "charge.mean * (0.7 +"),
    "a command": ("core/mission/machine.py", "reaction.halt(event.cause)", "pass"),
    "only the next state": ("core/mission/machine.py", "_RETRY_S = 1.0", "_RETRY_S = 2.0"),
    "a job's plan": ("core/jobs/planning/layout.py", "full=100 - limits.noise", "full=90"),
    "a job's step": ("core/jobs/machine/charging.py", "call.level_out + limits.noise", "full"),
}
SHOWN_BY = {
    "a plan": "decision",
    "a command": "reaction",
    "only the next state": "reaction",
    "a job's plan": "job_plan",
    "a job's step": "job",
}


@pytest.mark.parametrize("what", CHANGES)
def test_a_changed_decision_fails_unless_the_revision_is_raised(source, what):
    file, old, new = CHANGES[what]
    edit(source / file, old, new)
    code, said = run_on(source, f"{THIS_REVISION}[{SHOWN_BY[what]}]")
    assert code == 1 and "raise REVISION" in said, said


def test_with_the_revision_raised_older_journals_pass_as_checked(source):
    file, old, new = CHANGES["a plan"]
    edit(source / file, old, new)
    edit(source / "core/revision.py", f"REVISION = {REVISION}", f"REVISION = {REVISION + 1}")
    code, said = run_on(source, *STORED)
    assert code == 0, said

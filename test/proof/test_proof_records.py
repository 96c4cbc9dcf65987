"""Forged records in an intact chain: replay, `journal verify` and `verify` each say so."""

import base64
import codecs
import gzip
import json
import shutil
import subprocess
import sys
import zlib
from array import array
from contextlib import closing
from pathlib import Path

import pytest

import worldbrain_ros
from worldbrain_ros.cli.main import main
from worldbrain_ros.core import revision
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.proof import export
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.runtime.recording.replay import replay
from worldbrain_ros.sim.simulation import Simulation
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.journal.journal import Journal

# CHARGE 0, A 1, B 2, C 3. The trip is CHARGE, B, C, and its edges are 1 and 7.
NOW, LATER = revision.REVISION, revision.REVISION + 1
DOCKING_KINDS = {"on the dock": "decision", "undocking": "docking", "docked": "outcome"}


def spelled_out(record, journal):
    return json.dumps(journal.resolve(unpack(record.data, journal.resolve)))


def packed_text(text):
    return base64.b64encode(zlib.compress(text.encode())[2:-4]).decode()


def repacked(data):
    """In the layout that docs/audit.md gives, with no blobs and no dictionary."""
    head = {key: data.pop(key) for key in ("version", "revision")}
    key, fields = ("turn", data["turn"]) if "turn" in data else ("decision", data)
    settings = fields.get("situation", fields).pop("settings")
    sets = [{"plan": None, "settings": settings, "words": []}]
    return head | {key: [packed_text(json.dumps(fields)), sets, []]}


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """The data of a plan, an arrival, a success, a stop, an e-stop and docking, by record kind."""
    folder = tmp_path_factory.mktemp("honest")
    with closing(Simulation(state_dir=folder)) as sim:
        sim.brain.call("execute", {"goal": "C"})
        sim.run_until_idle()
        for halt in (lambda: sim.brain.call("stop"), lambda: sim.runner.see_estop(True)):
            sim.brain.call("execute", {"goal": "A"})
            sim.step()
            halt()
        sim.brain.call("execute", {"goal": "A"})
        journal, found = sim.brain.runtime.storage.journal, {}
        for record in journal.records():
            if record.kind == "decision" or "turn" in record.data:
                found.setdefault(record.kind, spelled_out(record, journal))
    with closing(Simulation(settings={"docking.type": "nav2"})) as sim:
        for order in ({"goal": "A"}, {"dock": True}):
            sim.brain.call("execute", order)
            sim.run_until_idle()
        journal = sim.brain.runtime.storage.journal
        records = {kind: journal.page(None, 99, None, kind) for kind in DOCKING_KINDS.values()}
        for name, kind in DOCKING_KINDS.items():
            record = records[kind][0 if name == "docked" else -1]
            found[name] = spelled_out(record, journal)
    return found


@pytest.fixture
def forge(honest, tmp_path):
    """Stores one record, with a value changed, in a new state folder."""

    def forge(kind, path, value):
        holder = data = json.loads(honest[kind])
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        for step in steps:
            holder = holder[step]
        holder[last] = value(holder[last]) if callable(value) else value
        data = repacked(data)
        shutil.rmtree(tmp_path / "state", ignore_errors=True)
        with closing(Database(tmp_path / "state")) as db:
            Journal(db).append(
                DOCKING_KINDS.get(kind, kind), time=0, caller="robot", summary="", data=data
            )
        return tmp_path / "state"

    return forge


def replayed(state):
    with closing(Database(state)) as db:
        (only,) = replay(Journal(db))
    return only.result, only.problem


def packed(*potentials):
    return [base64.b64encode(zlib.compress(array("d", potentials).tobytes())).decode()]


def without(kind):
    return lambda commands: [command for command in commands if command["type"] != kind]


def rule(kind, *targets):
    return [[{"kind": kind, "source": "closure", "reason": "", "targets": list(targets)}]]


FALSE_PLANS = [
    ("order.hard", [" b"], "a hard place"),
    ("order.soft", ["B"], "not what is claimed"),
    ("order.via", ["A"], "stop is left out"),
    ("order.goal", "B", "stop is left out"),
    ("order.goal", None, "not end at a dock"),
    ("order.avoid", [["C", "B"]], "is closed"),
    ("situation.rules", rule("hard", 2), "a hard place"),
    ("situation.rules", rule("closed", 1), "is closed"),
    ("situation.world.floor", {"CHARGE": "1", "A": "1", "B": "1", "C": "2"}, "is closed"),
    ("situation.world.edges.0.w", 0.1, "only shows a cost"),  # By A is then cheaper.
    ("situation.world.edges.0.w", -1, "negative"),
    ("situation.readings.battery", 12.0, "another charge"),
    ("situation.readings.pose.x", -1.0, "where the robot stood"),
    ("situation.readings.faults", [{"code": "pose_stale", "reason": ""}], "fresh readings"),
    ("situation.settings.battery.reserve", 99.0, "get the robot home"),
    ("decision.value.cost", 3.0, "not what is claimed"),
    ("decision.value.legs.0.end", [2.0, 1.0], "do not join up"),
    ("decision.value.legs.1.end", [4.0, 1.0], "ends somewhere else"),
    ("decision.value.legs.1.origin", "A", "joins other places"),
    ("decision.value.levels.1", [99.0, 102.0], "overstates the charge"),
    ("decision.value.home", None, "get the robot home"),
    ("decision.value.legs", [], "malformed"),
    ("certificate", None, "no certificate"),
    ("certificate.measure", "metres", "not allowed here"),
    ("certificate.potentials", [], "Each stop"),
    ("certificate.potentials", packed(0, 2.5, 2), "one potential"),
    ("certificate.potentials", packed(0, 2.5, 2, 3), "only shows a cost"),
    ("certificate.potentials", packed(0, 4, 4, 4), "only shows a cost"),
    ("certificate.potentials", packed(*[0] * 100_000), "one potential"),
    ("certificate.potentials", ["not base64"], "malformed"),
]
FALSE_REACTIONS = [
    ("outcome", "turn.event.value.readings.pose.x", 3.0, "pose is not there"),
    ("outcome", "turn.state.mission.state", "failed", "without a measurement"),
    ("outcome", "turn.commands", without("Halt"), "not halted"),
    ("arrival", "turn.event.value.readings.pose", None, "pose is not there"),
    ("stop", "turn.commands", without("Halt"), "not halted"),
    ("stop", "turn.commands", without("Ended"), "did not end"),
    ("stop", "turn.commands", lambda c: [*c, {"type": "Drive", "value": {"token": 9}}], "set off"),
    ("stop", "turn.next.mission.state", "running", "runs on"),
    ("start", "turn.state.estop", True, "set off"),
    ("estop", "turn.next.estop", False, "latch"),
    ("refusal", "turn.next.estop", False, "latch"),
]
OFF_THE_DOCK = {"docked": False, "dock": "", "pose": {"x": 2.0, "y": 0.0, "yaw": 0.0}}
FALSE_DOCKINGS = [
    ("on the dock", "situation.readings", lambda r: r | OFF_THE_DOCK, "dock that was not reached"),
    ("undocking", "turn.state.estop", True, "set off"),
    (
        "undocking",
        "turn.commands",
        lambda _: [{"type": "Drive", "value": {"token": 9}}],
        "the dock",
    ),
    ("docked", "turn.event.value.readings", lambda r: r | OFF_THE_DOCK, "pose is not there"),
]
FALSE_RECORDS = [("decision", *case) for case in FALSE_PLANS] + FALSE_REACTIONS + FALSE_DOCKINGS


@pytest.mark.parametrize(("kind", "path", "value", "cause"), FALSE_RECORDS)
def test_a_false_record_fails_replay_under_any_revision(
    forge, monkeypatch, kind, path, value, cause
):
    state = forge(kind, path, value)
    assert replayed(state)[0] in ("different", "rejected")
    monkeypatch.setattr(revision, "REVISION", LATER)
    result, problem = replayed(state)
    assert result == "rejected" and cause in problem


@pytest.mark.parametrize(
    ("kind", "path", "value", "field"),
    [
        ("decision", "decision.value.forecast.seconds.mean", 1.0, "forecast.seconds.mean was 1.0"),
        (
            "decision",
            "decision",
            {"type": "Cause", "value": {"code": "blocked", "reason": ""}},
            "Cause",
        ),
        ("arrival", "turn.next.mission.leg", 0, "next.mission.leg was 0, and is now 1"),
        ("arrival", "turn.commands", without("Learn"), "commands were ['Note']"),
        ("stop", "turn.next.parked", False, "next.parked was False"),
        ("stop", "turn.commands.1.value.mission.cause.code", "estop", "cause.code was 'estop'"),
    ],
)
def test_a_safe_but_other_decision_differs_only_in_its_own_revision(
    forge, monkeypatch, kind, path, value, field
):
    state = forge(kind, path, value)
    result, problem = replayed(state)
    assert result == "different" and field in problem
    monkeypatch.setattr(revision, "REVISION", LATER)
    assert replayed(state) == ("checked", "")


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("decision", "decision.value.note", "Another note."),
        ("decision", "decision.value.cost", lambda cost: cost * (1 + 1e-15)),
        ("stop", "turn.next.mission.cause.reason", "Another reason."),
        ("stop", "turn.commands.2.value.summary", "Another summary."),
    ],
)
def test_wording_and_rounding_are_not_compared(forge, kind, path, value):
    assert replayed(forge(kind, path, value)) == ("identical", "")


NO_WORDS = [{"plan": None, "settings": {}, "words": []}]
BADLY_PACKED = {
    "no list": {},
    "no base64": ["!a", NO_WORDS, []],
    "no deflate": ["////", NO_WORDS, []],
    "no set": [packed_text("{}"), [], []],
    "words that are no text": [packed_text("{}"), [{"words": 1}], []],
    "no object": [packed_text("1"), NO_WORDS, []],
    "no such blob": [packed_text('{"$": 0}'), NO_WORDS, []],
    "a blob used too often": [packed_text(json.dumps([{"$": 0}] * 1000)), NO_WORDS, [0]],
    "too long": [packed_text(" " * (17 << 20) + "{}"), NO_WORDS, []],
    "too deep": [packed_text("[" * 100_000), NO_WORDS, []],
}


@pytest.mark.parametrize("key", ["turn", "decision"])
@pytest.mark.parametrize("fault", BADLY_PACKED)
def test_a_badly_packed_record_is_rejected(tmp_path, capsys, key, fault):
    data = {"version": 3, "revision": NOW, key: BADLY_PACKED[fault]}
    with closing(Database(tmp_path / "state")) as db:
        Journal(db).append("decision", time=0, caller="robot", summary="", data=data)
    assert replayed(tmp_path / "state")[0] == "rejected"
    assert main(["verify", str(exported(tmp_path / "state"))]) == 1
    assert "malformed" in capsys.readouterr().out


def test_a_newer_format_asks_for_an_upgrade(forge, capsys):
    state = forge("decision", "version", 4)
    for action in ("replay", "verify"):
        assert main(["journal", action, "--state", str(state)]) == 1
        assert "Upgrade WorldBrain" in capsys.readouterr().out


def test_the_count_tells_checked_records_from_identical_ones(forge, capsys, tmp_path):
    state = forge("decision", "revision", LATER)
    assert main(["journal", "replay", "--state", str(state)]) == 0
    assert capsys.readouterr().out == "replayed 1 records: 0 identical, 1 checked, 0 different\n"


def exported(state):
    file = state.with_name("export.jsonl")
    assert main(["journal", "export", "--state", str(state), "--out", str(file)]) == 0
    return file


@pytest.mark.parametrize(("w", "code"), [(2.5, 0), (0.1, 1)])
def test_each_verify_checks_the_certificate(forge, capsys, w, code):
    state = forge("decision", "situation.world.edges.0.w", w)
    file = exported(state)
    for words in (
        ["journal", "verify", "--state", state],
        ["journal", "verify", file],
        ["verify", file],
    ):
        capsys.readouterr()
        assert main(list(map(str, words))) == code
        assert ("only shows a cost" if code else "proved optimal: 1") in capsys.readouterr().out


@pytest.fixture
def trip(tmp_path):
    """The export of a real trip, among places whose names look like references to blobs."""
    coord = {"CHARGE": [0, 0], "$blob": [2, 0], "$$blob": [4, 0]}
    edges = [{"from": a, "to": "$blob", "both": True} for a in ("CHARGE", "$$blob")]
    world = world_from_spec(parse_spec({"nodes": list(coord), "coord": coord, "edges": edges}))
    with closing(Simulation(world, tmp_path / "state")) as sim:
        sim.brain.call("execute", {"goal": "$$blob"})
        sim.run_until_idle()
        head = sim.brain.call("status")["journal"]["hash"]
    return exported(tmp_path / "state"), head


def test_an_export_verifies_with_no_installed_library(trip):
    file, head = trip
    done = subprocess.run(
        [sys.executable, "-S", "-E", "-m", "worldbrain_ros.proof", "-", "--digest", head],
        input=file.read_bytes(),
        cwd=Path(worldbrain_ros.__file__).parent.parent,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0 and b"proved optimal: 1" in done.stdout, done.stderr


SAVED_AS = {
    "crlf.jsonl": lambda data: data.replace(b"\n", b"\r\n"),
    "bom.jsonl": lambda data: codecs.BOM_UTF8 + data,
    "unended.jsonl": bytes.rstrip,
    "blank_lines.jsonl": lambda data: data + b"\n \n",
    "compressed.jsonl.gz": gzip.compress,
}
READERS = (["verify"], ["journal", "verify"], ["journal", "replay"])


@pytest.mark.parametrize("name", SAVED_AS)
def test_an_export_saved_another_way_reads_the_same(trip, capsys, name):
    file, saved = trip[0], trip[0].with_name(name)
    saved.write_bytes(SAVED_AS[name](file.read_bytes()))
    capsys.readouterr()
    for words in READERS:
        said = [(main([*words, str(each)]), capsys.readouterr().out) for each in (file, saved)]
        assert said[0] == said[1] and said[0][0] == 0


def test_an_export_named_gz_is_compressed_and_a_cut_one_is_refused(trip):
    file, compressed = trip[0], trip[0].with_name("export.jsonl.gz")
    main(["journal", "export", "--state", str(file.with_name("state")), "--out", str(compressed)])
    assert gzip.decompress(compressed.read_bytes()) == file.read_bytes()
    for each in (file, compressed):
        each.write_bytes(each.read_bytes()[:-30])
        assert [main([*words, str(each)]) for words in READERS] == [1, 1, 1]


def test_an_older_hash_is_said_to_vouch_for_less(trip, capsys):
    lines = map(json.loads, trip[0].read_bytes().splitlines())
    second = [line["hash"] for line in lines if "hash" in line][1]
    for words in (["verify", "--digest"], ["journal", "verify", "--head"]):
        assert main([*words, second, str(trip[0])]) == 0
        assert "vouches for the records up to 2" in capsys.readouterr().out


def test_an_export_with_any_line_lost_or_edited_is_invalid(trip, capsys):
    file, head = trip
    lines = file.read_bytes().splitlines(keepends=True)
    for index, line in enumerate(lines):
        for instead in (b"", line[:-4] + b" " + line[-4:]):
            file.write_bytes(b"".join([*lines[:index], instead, *lines[index + 1 :]]))
            capsys.readouterr()
            assert main(["verify", str(file), "--digest", head]) == 1, (index, instead[:30])
            assert capsys.readouterr().out.startswith("invalid: ")


def test_blobs_that_expand_past_the_limit_are_refused(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(export, "MOST_BYTES", 100_000)
    with closing(Database(tmp_path / "state")) as db:
        journal, value = Journal(db), 0
        for _ in range(40):
            value = journal.keep([value] * 10)
        data = {
            "version": 2,
            "situation": {"world": value},
            "order": {},
            "decision": {"type": "Plan"},
        }
        journal.append("decision", time=0, caller="robot", summary="", data=data)
    assert main(["verify", str(exported(tmp_path / "state"))]) == 1
    assert "larger than" in capsys.readouterr().out

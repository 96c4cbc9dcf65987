"""Deep or bulky input is refused in one line, within 1 GiB of memory."""

import gzip
import hashlib
import json
import os
import resource
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from worldbrain_ros.cli.main import main
from worldbrain_ros.proof import limits
from worldbrain_ros.proof.checker import digest_of
from worldbrain_ros.proof.lines import HEADER
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.journal.journal import Journal

DEEP = b"[" * 200_000 + b"]" * 200_000
MIB = 1 << 20
capped = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")


def digest(text):
    return hashlib.sha256(text).hexdigest().encode()


def ref(text):
    return b'{"$blob":"%s"}' % digest(text)


def blob(text):
    return b'{"blob":"%s","value":%s}\n' % (digest(text), text)


def record(value, **changes):
    fields = {"version": 1, "seq": 1, "time": 0, "previous": "0" * 64, "kind": "decision"}
    fields |= {"caller": "", "mission": "", "summary": "", "data": {"version": 2, "turn": "TURN"}}
    body = json.dumps(fields | changes).encode().replace(b'"TURN"', value)
    return b'{"hash":"%s","record":%s}\n' % (digest(body), body)


def tower(levels, width):
    """Blobs that each refer `width` times to the one before, and a record that needs the last."""
    values = [b"0"]
    for _ in range(levels):
        values.append(b"[%s]" % b",".join([ref(values[-1])] * width))
    return b"".join(map(blob, values)) + record(ref(values[-1]))


EXPORTS = {
    "deep record": (lambda: record(DEEP), "nested too deeply"),
    "deep blob": (lambda: blob(DEEP) + record(ref(DEEP)), "nested too deeply"),
    "deep references": (lambda: tower(3000, 1), "nested too deeply"),
    "multiplying references": (lambda: tower(12, 10), "larger than"),
    "long number": (lambda: record(b"9" * 100_000), "not JSON"),
    "tiny lines": (lambda: b"x\n" * MIB, "Line 2"),
    "blank lines": (lambda: b"\n" * MIB, "Line 2"),
    "one blob many times": (lambda: blob(b"0") * 1000, "given twice"),
    "odd field": (lambda: record(b"0", data=7), "fields of a record"),
}


@pytest.mark.parametrize("words", ["verify", "journal verify", "journal replay"])
@pytest.mark.parametrize("name", EXPORTS)
def test_a_deep_or_bulky_export_is_refused_in_one_line(tmp_path, capsys, name, words):
    make, cause = EXPORTS[name]
    (file := tmp_path / "export").write_bytes(HEADER + make())
    assert main([*words.split(), str(file)]) == 1
    [line] = "".join(capsys.readouterr()).splitlines()
    assert cause in line


def test_blobs_with_no_record_are_not_collected_without_end(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(limits, "_MOST_BLOBS", 100)
    (file := tmp_path / "export").write_bytes(
        HEADER + b"".join(blob(b"%d" % n) for n in range(200))
    )
    assert main(["verify", str(file)]) == 1
    assert "more or larger than one record may have" in capsys.readouterr().out


def test_replay_of_a_folder_does_not_follow_multiplying_references(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(limits, "_MOST_BLOBS", 100)
    with closing(Database(tmp_path)) as db:
        journal, value = Journal(db), 0
        for _ in range(20):
            value = journal.keep([value] * 10)
        journal.append("k", time=0, caller="", summary="", data={"version": 2, "turn": value})
    assert main(["journal", "replay", "--state", str(tmp_path)]) == 1
    assert "larger than" in capsys.readouterr().out


@pytest.mark.parametrize("action", ["show", "verify", "replay"])
@pytest.mark.parametrize("body", [DEEP, b'{"seq":1e999}', b"[]"], ids=["deep", "odd", "list"])
def test_a_doctored_row_is_refused(tmp_path, capsys, action, body):
    with closing(Database(tmp_path)) as db:
        Journal(db).append("k", time=0, caller="", summary="", data={})
        db.execute("UPDATE records SET body = ?, hash = ?", body.decode(), digest(body).decode())
    assert main(["journal", action, "--state", str(tmp_path)]) == 1
    assert len("".join(capsys.readouterr()).splitlines()) == 1


def test_show_refuses_a_time_that_is_no_date(tmp_path, capsys):
    with closing(Database(tmp_path)) as db:
        Journal(db).append("k", time=1e300, caller="", summary="", data={})
    assert main(["journal", "show", "--state", str(tmp_path)]) == 1
    assert "malformed" in capsys.readouterr().err


def test_wide_and_deep_inputs_have_the_documented_digest():
    inputs = {"wide": dict.fromkeys(map(str, range(99)), 1), "a": {"b": {"c": {"d": [1] * 2000}}}}
    canonical = json.dumps(inputs, sort_keys=True, separators=(",", ":"))
    assert digest_of(inputs) == digest(canonical.encode()).decode()


@capped
def test_the_cap_follows_the_option_and_ends_with_the_command():
    before, caps = resource.getrlimit(resource.RLIMIT_DATA), []
    for gib in (1, 3):
        with limits.bounded(gib):
            caps.append(resource.getrlimit(resource.RLIMIT_DATA)[0])
        assert (resource.getrlimit(resource.RLIMIT_DATA), limits.gib()) == (before, 1)
    assert round((caps[1] - caps[0]) / (1 << 30)) == 2


@pytest.mark.parametrize("words", ["verify", "journal verify"])
def test_the_option_admits_what_was_too_large(tmp_path, monkeypatch, words):
    monkeypatch.setattr(limits, "_MOST_BLOBS", 10)
    uses = b"[%s]" % b",".join([ref(b"0")] * 15)
    (file := tmp_path / "export").write_bytes(HEADER + blob(b"0") + record(uses, kind="note"))
    assert [main([*words.split(), str(file), "--gib", gib]) for gib in "12"] == [1, 0]


def deflated(start, piece, count):
    """`start`, then `piece` `count` times. Only one piece is compressed, which is quick."""

    def blocks(text):
        deflater = zlib.compressobj(wbits=-15)
        return deflater.compress(text) + deflater.flush(zlib.Z_FULL_FLUSH)

    return blocks(start) + blocks(piece) * count


def one_enormous_line(folder):
    file = folder / "export.gz"
    file.write_bytes(gzip.compress(b"")[:10] + deflated(HEADER, b"a" * MIB, 3000))
    return ["worldbrain_ros", "journal", "verify", file], None


def many_values_on_stdin(folder):
    (file := folder / "bundle").write_bytes(b"[" + b'{"":0},' * 6 * MIB + b"0]")
    return ["worldbrain_ros.proof", "-"], file


def bomb_in_the_blobs_table(folder):
    with closing(Database(folder)) as db:
        journal = Journal(db)
        journal.append("k", time=0, caller="", summary="", data={"a": journal.keep(0)})
        db.execute("UPDATE blobs SET body = ?", b"x\x9c" + deflated(b"", b" " * MIB, 3000))
    return ["worldbrain_ros", "journal", "verify", "--state", folder], None


# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
if sys.argv[1]:
    resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
code = subprocess.call([sys.executable, "-m", *sys.argv[2:]], stderr=subprocess.STDOUT)
print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)
"""


@capped
@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "address_space"),
    [(one_enormous_line, ""), (many_values_on_stdin, str(1 << 30)), (bomb_in_the_blobs_table, "")],
)
def test_a_bomb_is_refused_within_a_gib(tmp_path, make, address_space):
    words, stdin = make(tmp_path)
    with Path(stdin or os.devnull).open("rb") as stream:
        said = subprocess.check_output(
            [sys.executable, "-c", MEASURE, address_space, *words], stdin=stream, text=True
        )
    refusal, outcome = said.splitlines()
    code, peak = map(int, outcome.split())
    assert "too large for the memory allowed" in refusal and code == 1 and peak < 1 << 30

"""No byte of an export or an archive goes unchecked, and both verifying commands agree."""

import codecs
import gzip
import hashlib
import random
import re
import shutil
from argparse import Namespace
from contextlib import closing

import pytest

from worldbrain_ros.cli.commands import journal as journal_command
from worldbrain_ros.proof import command
from worldbrain_ros.sim.simulation import Simulation
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.journal.journal import Journal


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """A real trip, with its first records in archives."""
    folder = tmp_path_factory.mktemp("state")
    with closing(Simulation(state_dir=folder)) as sim:
        sim.brain.call("execute", {"goal": "C"})
        sim.run_until_idle()
    with closing(Database(folder)) as db:
        journal = Journal(db, most_records=4)
        nested = journal.keep([journal.keep("inner"), journal.keep("other")])
        for _ in range(4):
            journal.append("note", time=0, caller="", summary="", data={"nested": nested})
    return folder


@pytest.fixture(scope="module")
def honest(state, tmp_path_factory):
    file = tmp_path_factory.mktemp("export") / "export.jsonl"
    with closing(Database(state)) as db:
        Journal(db).export(file)
        return file.read_bytes(), Journal(db).head()[1]


@pytest.fixture
def accepted(honest, tmp_path):
    """Whether both commands accept a file, given the true head. They must agree."""

    def accepted(data, name="export.jsonl"):
        (file := tmp_path / name).write_bytes(data)
        unset = {"state": None, "sim": False, "ros": False, "namespace": None, "gib": 1}
        code = command.run(Namespace(file=str(file), digest=honest[1], gib=1))
        assert journal_command.verify(Namespace(file=file, head=honest[1], **unset)) == code
        return code == 0

    return accepted


def blob(value):
    return b'{"blob":"%s","value":%s}\n' % (hashlib.sha256(value).hexdigest().encode(), value)


def mutated(rng, data):
    """One byte or one line is changed, inserted or removed. Most bytes are outside the hashes."""
    lines = data.splitlines(keepends=True)
    index, other = rng.randrange(len(lines)), rng.choice(lines)
    line = lines[index]
    at = rng.choice([rng.randrange(len(line)), rng.randrange(85), len(line) - rng.randint(1, 3)])
    byte = bytes([rng.choice([rng.randrange(256), rng.choice(b' \t\r\n\0"{},0aA')])])
    lines[index] = rng.choice(
        [
            *[line[:at] + byte + line[at + 1 :], line[:at] + byte + line[at:]] * 3,
            *[line[:at] + line[at + 1 :]] * 2,
            b"",
            line + other,
            line + other.replace(b"1", b"2"),
            line + other[:83] + other[83:].replace(b"1", b"2"),
            line + blob(b'"unneeded"'),
            line[:-2] + b',"more":1}\n',
        ]
    )
    if rng.random() < 0.1:
        lines = data.splitlines(keepends=True)
        lines[index - 1], lines[index] = lines[index], lines[index - 1]
    return b"".join(lines)


def test_no_mutation_of_an_export_is_accepted(honest, accepted):
    rng, data = random.Random(1), honest[0]
    for number in range(600):
        forged = mutated(rng, data)
        assert accepted(forged) == (forged.rstrip(b"\n") == data.rstrip(b"\n")), number


def test_no_mutation_of_an_archive_is_accepted(state, tmp_path):
    rng, folder = random.Random(2), shutil.copytree(state, tmp_path / "state")
    archives = sorted(folder.glob("journal/*.gz"))
    with closing(Database(folder)) as db:
        for number in range(200):
            data = gzip.decompress(packed := (file := rng.choice(archives)).read_bytes())
            file.write_bytes(gzip.compress(forged := mutated(rng, data), 1))
            assert Journal(db).verify().ok == (forged.rstrip(b"\n") == data.rstrip(b"\n")), number
            file.write_bytes(packed)


def first_blob(data):
    return re.search(rb'\{"blob".*\n', data)[0]


FORGED = {
    "edited copy": lambda data: data + first_blob(data).replace(b"}\n", b"0}\n"),
    "true copy": lambda data: data + first_blob(data),
    "unneeded blob": lambda data: data + blob(b"1234"),
    "early blob": lambda data: data.replace(blob(b'"inner"'), b"").replace(
        b"\n", b"\n" + blob(b'"inner"'), 1
    ),
    "swapped blobs": lambda data: data.replace(
        blob(b'"inner"') + blob(b'"other"'), blob(b'"other"') + blob(b'"inner"')
    ),
    "long header": lambda data: data.replace(b"\n", b" " * 200 + b"\n", 1),
    "text after the header": lambda data: data.replace(b"\n", b" " * 200 + b"note\n", 1),
    "text at the end": lambda data: data + b"\nnote",
    "a pattern of blanks at the end": lambda data: data + b" \t \n\t\t \n",
    "text after many newlines": lambda data: data + b"\n" * 500 + b"note",
    "mixed line endings": lambda data: data.replace(b"\n", b"\r\n", 3),
}


@pytest.mark.parametrize("how", FORGED)
def test_nothing_can_be_added_to_an_export(honest, accepted, how):
    assert not accepted(FORGED[how](honest[0]))


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("at_the_end", [0, 1, 2])
def test_what_editors_do_is_accepted(honest, accepted, mark, newline, at_the_end):
    assert accepted(mark + honest[0].rstrip().replace(b"\n", newline) + newline * at_the_end)


def with_field(packed, flag, field):
    return packed[:3] + bytes([flag]) + packed[4:10] + field + packed[10:]


WRAPPED = {
    "text after": lambda packed: packed + b"note",
    "zeros after": lambda packed: packed + bytes(4),
    "second member": lambda packed: packed + gzip.compress(b""),
    "comment": lambda packed: with_field(packed, 16, b"note\0"),
    "extra field": lambda packed: with_field(packed, 4, b"\4\0note"),
    "long name": lambda packed: with_field(packed, 8, b"n" * 256 + b"\0"),
    "no checksum": lambda packed: packed[:-8],
    "wrong checksum": lambda packed: packed[:-8] + bytes(4) + packed[-4:],
}


@pytest.mark.parametrize("how", WRAPPED)
def test_gzip_holds_nothing_but_the_export(honest, accepted, how):
    packed = gzip.compress(honest[0])
    assert accepted(with_field(packed, 8, b"export.jsonl\0"), "export.gz")
    assert not accepted(WRAPPED[how](packed), "export.gz")

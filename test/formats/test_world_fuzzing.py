"""Whatever is done to a file, the result is a sound world or a clear error."""

import copy
import json
import random

import numpy as np
import pytest
import yaml
from world_samples import FOLDER, SAMPLES, written

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.formats.files import load_world
from worldbrain_ros.formats.spec import parse_spec, world_from_spec, world_to_spec

pytestmark = pytest.mark.slow

ROUNDS = 600
VALUES = [None, True, False, 0, -1, 0.5, 1e308, 1e-320, 10**400, float("nan"), float("inf")]
VALUES += ["", " ", "x", "0", "²", "\0", "\ud800", "y" * 256, "z" * 5000, [], [[]], [None], {}]
VALUES += [[1, 2], [1, 2, []], ["a", {}], {"x": 1}, {"": {}}, {"\ud800": 1}, {"k" * 5000: 1}]
SCRAPS = [bytes([byte]) for byte in b"[]{}:,\"'\\\n\t -#&*!|>?%@\0\xff"]
SCRAPS += [b"<<: ", b"&a ", b"*a", b"---\n", b"\\ud800", b'"\\UFFFFFFFF"', b"\xef\xbb\xbf", b"e999"]


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def with_other_values(rng, document):
    document = copy.deepcopy(document)
    for _ in range(rng.randint(1, 2)):
        every = list(slots(document))
        (holder, key), (other, other_key) = rng.choice(every), rng.choice(every)
        move = rng.random()
        if move < 0.15:
            del holder[key]
        elif move < 0.3 and isinstance(holder, dict):
            holder[str(other_key)] = copy.deepcopy(rng.choice(VALUES))
        else:
            holder[key] = copy.deepcopy(other[other_key] if move < 0.5 else rng.choice(VALUES))
    return json.dumps(document)


def with_other_bytes(rng, raw):
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(raw))
        raw = raw[:at] + rng.choice([b"", *SCRAPS]) + raw[at + rng.choice([0, 1, 1, 30]) :]
    return raw


def loads(path):
    try:
        world = load_world(path)
    except BrainError as error:
        refused = error
    else:
        assert np.isfinite(world.w).all() and (world.w >= 0).all()
        stored = json.dumps(world_to_spec(world), ensure_ascii=False, allow_nan=False).encode()
        assert world_from_spec(parse_spec(json.loads(stored))).digest == world.digest
        return True
    assert refused.code is Code.INVALID_WORLD
    assert refused.message.startswith(str(path))
    assert len(refused.message.encode()) < 1500
    return False


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_world_or_a_clear_error(tmp_path, name):
    rng = random.Random(name)
    raw = (FOLDER / name).read_bytes()
    document = yaml.safe_load(raw)
    for damage, original in ((with_other_values, document), (with_other_bytes, raw)):
        outcomes = [loads(written(tmp_path, damage(rng, original), name)) for _ in range(ROUNDS)]
        assert 0 < sum(outcomes) < ROUNDS

"""The sample worlds, and ways to vary and compare them."""

from pathlib import Path

import numpy as np
import pytest

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.world.graph import Keepout, World
from worldbrain_ros.formats.files import load_world

FOLDER = Path(__file__).parent / "worlds"
MILL = FOLDER.with_name("buildings") / "mill.building.yaml"
ANNEX = FOLDER.parents[1] / "released" / "worlds" / "building.yaml"
SAMPLES = sorted(path.name for path in FOLDER.iterdir())


def sample(name):
    return load_world(FOLDER / name)


def written(folder, text, name="site.yaml"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def edited(folder, name, *changes):
    return changed(folder, FOLDER / name, *changes)


def changed(folder, path, *changes):
    """A copy of a file, with each (old, new) replaced."""
    text = path.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return written(folder, text, path.name)


def refusal(path):
    with pytest.raises(BrainError) as caught:
        load_world(path)
    assert caught.value.code is Code.INVALID_WORLD
    assert caught.value.message.startswith(f"{path}: ")
    return caught.value.message


def edges(world):
    return sorted((*world.transition(edge), w) for edge, w in enumerate(world.w.tolist()))


def random_world(rng, placed=0.8):
    """Awkward names, parallel edges, self-loops, free edges, and every optional part."""
    pool = ["CHARGE", "charge", "0", "2", "007", "no", "~", "null", "1e3", "<<", " a ", "a: b # c"]
    pool += ["café", "仓库", "'\"\\", "\u2028x", "😀", "x" * 256]
    places = rng.sample(pool, rng.randint(1, len(pool)))
    size, count = len(places), rng.randint(0, 25)
    xy = np.array([[rng.uniform(-50, 50), rng.choice([0.0, -0.0, 1e-7, 3.3])] for _ in places])
    xy[[rng.random() > placed for _ in places]] = np.nan
    src, dst = np.array([rng.choices(range(size), k=count) for _ in "ab"], dtype=int)
    metres = np.nan_to_num(np.hypot(*(xy[dst] - xy[src]).T), nan=1.0)
    some = rng.sample(range(size), rng.randint(0, min(size, 3)))
    floors = tuple(rng.choices(["1", "roof", ""], k=size)) if rng.random() < 0.5 else ()
    keepouts = [Keepout("pit", (1.5, -2.0), 0.25), Keepout(places[0], (0.0, 1.0)), Keepout("gone")]
    return World(
        name=rng.choice(pool),
        places=tuple(places),
        xy=xy,
        src=src,
        dst=dst,
        w=np.array([rng.choice([length, 0.0, rng.random()]) for length in metres]),
        frame=rng.choice(["map", "robot1/map"]),
        docks=tuple(some),
        keepouts=tuple(rng.sample(keepouts, rng.randint(0, 3))),
        headings={place: rng.uniform(-3, 3) for place in some},
        floors=floors,
        aliases={str(place + 3): place for place in some},
        tags={place: ("no", "007", "b, c", "仓库")[place % 4 :] for place in some[:2]},
        descriptions=dict.fromkeys(some[1:], "no: 'é' # <b>"),
        notes=("Doors are not opened: front.",) * rng.randint(0, 2),
    )

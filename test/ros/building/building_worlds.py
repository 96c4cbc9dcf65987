"""The world of these tests, and its floors' maps.

L2   UP ---------------- CAB2
L1   DOCK --|-- HALL --- CAB1     x = 0, 4, 7. The door `front` is at x = 2.
       |
      ---                         the door `side`, at y = -2
     STORE
"""

import json
import subprocess

from testbed.probe import until
from worldbrain_ros.formats.spec import parse_spec, world_from_spec, world_to_spec

FLOORS = {
    "L1": {"DOCK": [0, 0], "HALL": [4, 0], "CAB1": [7, 0], "STORE": [0, -4]},
    "L2": {"UP": [4, 0], "CAB2": [7, 0]},
}
_EDGES = ("DOCK HALL", "HALL CAB1", "DOCK STORE", "UP CAB2")


def write_world(folder, side=None, front=None, **keys):
    """`side` and `front` add to those doors, and `keys` to the world."""
    spec = {
        "nodes": [name for places in FLOORS.values() for name in places],
        "coord": {name: at for places in FLOORS.values() for name, at in places.items()},
        "floor": {name: floor for floor, places in FLOORS.items() for name in places},
        "edges": [{"from": e.split()[0], "to": e.split()[1], "both": True} for e in _EDGES],
        "docks": ["DOCK"],
        "doors": {
            "front": {"line": [[2, -1], [2, 1]], "floor": "L1", **(front or {})},
            "side": {"line": [[-1, -2], [1, -2]], "floor": "L1", **(side or {})},
        },
        "lifts": {"main": {"stops": ["CAB1", "CAB2"], "size": [2, 2]}},
        **keys,
    }
    file = folder / "building.json"
    file.write_text(json.dumps(world_to_spec(world_from_spec(parse_spec(spec)))))
    return file


def write_map(folder, name, blocked=None):
    """Ten by ten cells of a metre, about (3.5, -0.5). `blocked` is a point with whole numbers."""
    pixels = bytearray(b"\xff" * 100)
    if blocked:
        pixels[10 * (4 - blocked[1]) + blocked[0] + 1] = 0
    (folder / f"{name}.pgm").write_bytes(b"P5 10 10 255\n" + pixels)
    keys = {"image": f"{name}.pgm", "resolution": 1, "origin": [-1.5, -5.5, 0], "negate": 0}
    file = folder / f"{name}.yaml"
    file.write_text(json.dumps(keys | {"occupied_thresh": 0.65, "free_thresh": 0.196}))
    return str(file)


def in_phase(probe, phase):
    return probe.status_when(lambda status: status["mission"]["phase"] == phase, phase)


def logged(rig, words):
    until(lambda: words in rig.logs(), f"{words!r} in the log")


def doctor(rig):
    command = ["worldbrain", "doctor", "--json", "--namespace", rig.namespace]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    return {check["check"]: check for check in json.loads(done.stdout)["checks"]}

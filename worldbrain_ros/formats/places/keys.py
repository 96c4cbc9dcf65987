"""What a column's heading or a key means, however it is spelt."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import NamedTuple

from worldbrain_ros.core.world.names import fold

METRES = {"cm": 0.01, "mm": 0.001} | dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0)
DEGREE = math.pi / 180
RADIANS = {
    **dict.fromkeys(("rad", "rads", "radian", "radians"), 1.0),
    **dict.fromkeys(("deg", "degs", "degree", "degrees", "°"), DEGREE),
}
UNITS = METRES | RADIANS
QUATERNION = ("qx", "qy", "qz", "qw")

_POSITION = {"position", "pos", "point", "translation", "xy", "xyz"}
_POSE = {"pose", "location", "coord", "coords", "coordinate", "coordinates"}
_ROTATION = {"orientation", "orient", "ori", "quaternion", "quat", "q", "rotation", "rot", "rpy"}
_PARTS = _POSITION | _POSE | _ROTATION | {"header", "transform"}
_PREFIXES = {"field", "map", "goal", "target", "waypoint", "wp", "place", "room", "station", "is"}
_SYNONYMS = {
    "name": "name names nom nombre nome naam",
    "label": "label title place room waypoint station goal poi raum ort salle lieu sala",
    "id": "id",
    "x": "x px",
    "y": "y py",
    "z": "z pz height",
    "w": "w",
    "yaw": "yaw theta th θ heading angle yawangle direction winkel richtung ángulo angolo hoek",
    "tilt": "roll pitch",
    **{role: f"{role} o{role[1]}" for role in QUATERNION},
    "dock": "dock docks charger charging chargingstation ladestation chargeur cargador",
    "type": "type kind class category",
    "frame": "frame frameid",
    "floor": "floor level etage étage stockwerk planta",
    "tags": "tags tag",
    "aliases": "aliases alias",
    "description": "description",
    "latitude": "lat latitude",
}
_ROLES = {word: role for role, some in _SYNONYMS.items() for word in some.split()}


class Meaning(NamedTuple):
    role: str  # a key of `_SYNONYMS`; position, pose or rotation for a whole one; or empty
    unit: str = ""


def words(key: str) -> list[str]:
    """Those of "pose.position.x", "posX" or "Yaw (°)", in lower case."""
    return re.findall(r"[^\W_]+|°", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key[:100])))


def is_part_of_a_pose(key: str) -> bool:
    """Whether the keys under this one belong to the place that has it."""
    said = set(words(key))
    return bool(said) and said <= _PARTS


@lru_cache(maxsize=1024)
def meaning(key: str) -> Meaning:
    said, unit = words(key), ""
    if said and said[-1] in (UNITS if len(said) > 1 else RADIANS):
        *said, unit = (word for word in said if word != "in")
    rest = [word for word in said if word not in _PARTS | _PREFIXES]
    role = _ROLES.get("".join(said)) or _ROLES.get("".join(rest), "")
    if _ROTATION.intersection(said):
        role = f"q{role}" if role in ("x", "y", "z", "w") else role if rest else "rotation"
    elif not rest and _POSITION.intersection(said):
        role = "position"
    elif not rest and _POSE.intersection(said):
        role = "pose"
    elif not said and unit:
        role = "yaw"
    return Meaning(role, unit)

"""Checks recorded plans and reactions against the building's doors and lifts."""

from __future__ import annotations

import math
from collections.abc import Sequence

from worldbrain_ros.proof.checker import Json, require
from worldbrain_ros.proof.zones import Point, crosses

_IN_A_CABIN, _ROUNDING = 0.1, 1e-6  # metres


def lift_stops(spec: Json, xy: Sequence[Point]) -> dict[int, str]:
    """The place at each stop of a stored world's lifts, and that lift's name."""
    names, floors = spec["nodes"], spec.get("floor", {})
    found: dict[int, str] = {}
    for lift, each in spec.get("lifts", {}).items():
        for stop in each["stops"]:
            at = xy[names.index(stop["at"])] if isinstance(stop["at"], str) else stop["at"]
            here = (p for p, name in enumerate(names) if floors.get(name) == stop.get("floor"))
            near = [(gap, p) for p in here if (gap := math.dist(xy[p], at)) <= _IN_A_CABIN]
            found |= {min(near)[1]: lift} if near else {}
    return found


def check_gates(doors: Json, worked: Json, floor: str, plan: Json) -> None:
    """Up to its first ride, a plan waits before each door that it crosses, and before that ride."""
    gates, metres = plan.get("gates", ()), 0.0

    def waits(kind: str, name: str, by: float) -> bool:
        return any(
            (g["kind"], g["name"]) == (kind, name)
            and g["hold"] <= by + _ROUNDING
            and g["past"] >= metres - _ROUNDING
            for g in gates
        )

    here = [
        (name, door["line"])
        for name, door in doors.items()
        if name in worked["doors"] and "line" in door and door.get("floor", floor) == floor
    ]
    for leg in plan["legs"]:
        if lift := leg.get("lift"):
            require(waits("ride", lift, metres), f"It does not wait for lift {lift}.")
            return
        end = metres + math.dist(leg["start"], leg["end"])
        for name, line in here:
            passes = crosses((leg["start"], leg["end"]), line)
            require(not passes or waits("door", name, end), f"It does not wait for door {name}.")
        metres = end


def check_drive(drive: Json, event: Json, after: Json) -> None:
    """The driver is sent no further than the next gate, and past one only on its grant."""
    mission = after["mission"]
    gates = mission["plan"].get("gates", ())
    require(not after.get("relocation"), "It drove before the new floor was confirmed.")
    require(
        mission["plan"].get("floor", "") == event.get("floor", ""), "It drove on another floor."
    )
    for gate in gates[mission.get("reached", 0) :]:
        short = drive["until"] is not None and drive["until"] <= gate["hold"] + _ROUNDING
        require(short, f"It was sent past where it must wait for {gate['name']}.")
    for gate in (gates[index] for index in mission.get("due", ())):
        key = "door" if gate["kind"] == "door" else "lift", gate["name"]
        claim, signal = (
            next((each for each in some if (each["kind"], each["name"]) == key), None)
            for some in (after["claims"], event["signals"])
        )
        answer = signal["answer"] if signal else {}
        if gate["by"] == "person":
            granted = (
                claim and claim["confirmed_at"] is not None and claim["floor"] == gate["floor"]
            )
        elif gate["kind"] == "alight":
            granted = answer.get("open_at") == gate["floor"]
        else:
            granted = answer.get("granted")
        require(granted and gate["kind"] != "ride", f"It drove without {gate['name']}'s grant.")

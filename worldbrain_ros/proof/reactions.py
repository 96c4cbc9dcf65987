"""Checks one recorded reaction of the mission machine against the safety promises."""

from __future__ import annotations

import math

from worldbrain_ros.proof.checker import Json, require

_SETS_OFF = {"Act", "Drive", "GoHome", "RequestPlan"}


def check_reaction(reaction: Json) -> None:
    """A stop halts, the e-stop holds, and arrival is measured. Raises RejectedError."""
    state, kind, event = reaction["state"], reaction["event"]["type"], reaction["event"]["value"]
    running = _running(state)
    types = {command["type"] for command in reaction["commands"]}
    ended = {
        ending["mission"]["order"]["id"]: ending["mission"] for ending in _all(reaction, "Ended")
    }
    notes = {note["kind"] for note in _all(reaction, "Note")}
    own_id = running["order"]["id"] if running else None

    latched = event["latched"] if kind == "Estop" else state["estop"]
    stops = (kind == "Stop" and event["mission"] in (None, own_id)) or latched > state["estop"]
    if stops or own_id in ended:
        require("Halt" in types, "The robot was not halted.")
    if stops and running:
        require(own_id in ended, "A stop did not end the mission.")
    if stops or latched:
        require(not types & _SETS_OFF and "start" not in notes, "It set off despite a stop.")
    if after := reaction.get("next"):
        require(after["estop"] == latched, "The e-stop latch is not as it was set.")
        require(not ((stops or latched) and _running(after)), "A mission runs on after a stop.")

    if "Drive" in types:
        measured = (
            kind == "Sensed" and event["readings"]["pose"] and not event["readings"]["faults"]
        )
        require(measured, "It drove off without fresh readings.")
        require(not running["plan"].get("from_dock"), "It drove a plan made on the dock.")

    succeeded = any(mission["state"] == "succeeded" for mission in ended.values())
    learned = any(learn["run"]["success"] for learn in _all(reaction, "Learn"))
    if succeeded or learned or "arrival" in notes:
        require(kind == "Sensed" and running, "It arrived without a measurement.")
        _check_arrival(reaction, running, event["readings"], succeeded)


def _check_arrival(reaction: Json, running: Json, readings: Json, succeeded: bool) -> None:
    """The pose is at the place, or passes one on the way. Or the robot is on the dock ordered."""
    limits, order, pose = reaction["settings"]["mission"], running["order"], readings["pose"]
    on_dock = readings.get("docked") or readings.get("dock")
    if succeeded and on_dock and not order["via"] and order["goal"] in (None, readings["dock"]):
        return
    leg = running["plan"]["legs"][-1 if succeeded else running["leg"]]
    is_stop = succeeded or leg["place"] in order["via"]
    rounding = 0 if is_stop else 2 * min(leg.get("rounding", 0), limits["corridor"])
    reach = max(limits["arrival_tolerance"], rounding)
    there = pose and math.dist((pose["x"], pose["y"]), leg["end"]) <= reach
    require(there, f"It arrived at {leg['place']}, but the measured pose is not there.")


def _running(state: Json) -> Json:
    """The running mission, or an empty object."""
    mission: Json = state["mission"] or {}
    return mission if mission.get("state") == "running" else {}


def _all(reaction: Json, kind: str) -> list[Json]:
    return [command["value"] for command in reaction["commands"] if command["type"] == kind]

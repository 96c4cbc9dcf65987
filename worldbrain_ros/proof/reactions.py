"""Checks one recorded reaction of the mission machine against the safety promises."""

from __future__ import annotations

import math

from worldbrain_ros.proof.building import check_drive
from worldbrain_ros.proof.checker import Json, require
from worldbrain_ros.proof.given_routes import check_release

_SETS_OFF = {"Act", "Drive", "GoHome", "Leave", "StepOut", "RequestPlan"}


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
    stops |= kind == "SetHold" and event["hold"] is not None
    if stops or own_id in ended:
        require("Halt" in types, "The robot was not halted.")
    if stops and running:
        require(own_id in ended, "A stop did not end the mission.")
    if stops or latched:
        require(not types & _SETS_OFF and "start" not in notes, "It set off despite a stop.")
    if after := reaction.get("next"):
        require(after["estop"] == latched, "The e-stop latch is not as it was set.")
        require(not ((stops or latched) and _running(after)), "A mission runs on after a stop.")
        if _running(after):
            check_release(reaction["event"], running, _running(after))

    _check_hold(reaction)
    _check_approval(reaction, running, bool(types & {"Act", "Drive"}))
    if "Drive" in types:
        measured = (
            kind == "Sensed" and event["readings"]["pose"] and not event["readings"]["faults"]
        )
        require(measured, "It drove off without fresh readings.")
        require(not running["plan"].get("from_dock"), "It drove a plan made on the dock.")
        if after:
            check_drive(_all(reaction, "Drive")[0], event, after)

    succeeded = any(mission["state"] == "succeeded" for mission in ended.values())
    learned = any(learn["run"]["success"] for learn in _all(reaction, "Learn"))
    if succeeded or learned or "arrival" in notes:
        require(kind == "Sensed" and running, "It arrived without a measurement.")
        _check_arrival(reaction, running, event["readings"], succeeded)
    if learned:
        finished = running["plan"]["legs"][running["leg"]]["place"]
        require(finished, "It credits an edge that it did not drive to its end.")


def _check_hold(reaction: Json) -> None:
    """Only its own event changes it, and under it only the operator's missions run."""
    event, after = reaction["event"], reaction.get("next") or {}
    hold = event["value"]["hold"] if event["type"] == "SetHold" else reaction["state"].get("hold")
    require(after.get("hold", hold) == hold, "The hold is not as it was set.")
    if hold and after and (mission := _running(after)):
        require(_is_operator(mission["order"]["caller"]), "A mission runs despite the hold.")


def _check_approval(reaction: Json, running: Json, moves: bool) -> None:
    """Only the operator's ruling grants one, and a plan that needs one does not move without."""
    event, before = reaction["event"], running.get("permission") or {}
    mission = _running(reaction["next"]) if reaction.get("next") else {}
    after = mission.get("permission") or {}
    if after.get("granted_by") and after != before:
        ruling = event["value"] if event["type"] == "Ruling" else {}
        granted = ruling.get("granted") and _is_operator(ruling["by"])
        require(granted and after["permit"] == before["permit"], "The operator did not approve it.")
    permit = (mission.get("plan") or {}).get("permit")
    sets_off = moves or mission.get("phase") == "driving"
    if permit and sets_off and mission["leg"] <= permit["last_leg"]:
        covered = after.get("granted_by") and set(permit["rules"]) <= set(after["permit"]["rules"])
        require(covered, "It set off without approval.")


def _is_operator(caller: str) -> bool:
    return caller.partition(":")[0] == "operator"


def _check_arrival(reaction: Json, running: Json, readings: Json, succeeded: bool) -> None:
    """The pose is at the place, or passes one on the way. Or the robot is on the dock ordered."""
    limits, order, pose = reaction["settings"]["mission"], running["order"], readings["pose"]
    if succeeded and (point := order.get("at")):
        there = pose and math.dist((pose["x"], pose["y"]), point) <= limits["arrival_tolerance"]
        require(there, f"It arrived at {order['goal']}, but the measured pose is not there.")
    on_dock = readings.get("docked") or readings.get("dock")
    if succeeded and on_dock and not order["via"] and order["goal"] in (None, readings["dock"]):
        return
    leg = running["plan"]["legs"][-1 if succeeded else running["leg"]]
    is_stop = succeeded or leg["place"] in order["via"]
    rounding = 0 if is_stop else 2 * min(leg.get("rounding", 0), limits["corridor"])
    reach = max(leg.get("tolerance") or limits["arrival_tolerance"], rounding)
    there = pose and math.dist((pose["x"], pose["y"]), leg["end"]) <= reach
    require(there, f"It arrived at {leg['place']}, but the measured pose is not there.")


def _running(state: Json) -> Json:
    """The running mission, or an empty object."""
    mission: Json = state["mission"] or {}
    return mission if mission.get("state") == "running" else {}


def _all(reaction: Json, kind: str) -> list[Json]:
    return [command["value"] for command in reaction["commands"] if command["type"] == kind]

"""`worldbrain status`: the robot in plain words, with what needs a person first."""

from __future__ import annotations

import argparse
from typing import Any

from worldbrain_ros.cli.commands.operator.approval import needs_help, say_request
from worldbrain_ros.cli.commands.operator.fleet import say_fleet
from worldbrain_ros.cli.commands.operator.robot import (
    Json,
    add_command,
    is_live,
    reach,
    say_if_stored,
    say_sentences,
    sentence,
)
from worldbrain_ros.cli.commands.operator.rule import say_rules
from worldbrain_ros.terminal import say

_DOING = {
    "planning": "Planning a way to",
    "driving": "Driving to",
    "waiting": "Waiting for a way to",
    "undocking": "Undocking to go to",
    "docking": "Docking at",
    "awaiting_approval": "Waiting for approval to go to",
    "awaiting_door": "Waiting for a door on the way to",
    "awaiting_lift": "Waiting for a lift on the way to",
    "awaiting_release": "Waiting for the master to release the way beyond",
    "riding": "Riding a lift on the way to",
    "operating": "Running an action on the way to",
}


def add_parser(subparsers: Any) -> None:
    add_command(subparsers, "status", run, "say what the robot is doing, and what needs a person")


def run(args: argparse.Namespace) -> int:
    with reach(args) as connection:
        status = connection.call("status", {})
        queue = connection.call("jobs", {})["queue"] if status["job"] else []
    fleet = status.get("fleet")
    say_if_stored(args)
    _say_needs(status, queue, args)
    if held := status["held"]:
        reason = sentence(held["reason"]) or "no reason given."
        say(f"On hold since {held['since']}, by {held['by']}: {reason}")
    if is_live(args):
        work = [*queue, fleet["order"]] if fleet and fleet["order"] else queue
        _say_mission(status, busy=any(each["state"] == "running" for each in work))
        say_sentences(_whereabouts(status), _holding(status), _battery(status), *status["unknown"])
    if fleet:
        say_fleet(fleet, args)
    for job in queue:
        if not job["needs_someone"]:
            due = f" for {job['start_at']}" if job["state"] == "queued" else ""
            say_sentences(f"{_title(job)} is {job['state']}{due}.", job["reason"], _eta(job))
    say_rules(status["rules"])
    if status["note"]:
        say(status["note"])
    return 0


def _say_needs(status: Json, queue: list[Json], args: argparse.Namespace) -> None:
    if status["estop"]:
        say("The e-stop is latched. Once the button is out, use worldbrain release.")
    for alarm in status["alarms"]:
        say(f"Alarm ({alarm['code']}): {alarm['reason']}")
    if status["approval"]:
        say_request(status["approval"], args)
    for job in queue:
        if job["needs_someone"] and job["code"] != "awaiting_approval":
            verb = "confirm" if job["code"] == "needs_confirmation" else "resume"
            say_sentences(f"{_title(job)} needs a person.", sentence(job["reason"]))
            where = f" --namespace {args.namespace}" if args.namespace else ""
            if is_live(args):
                say(f"  To go on: worldbrain job {verb} {job['id']} --ros{where}")


def _say_mission(status: Json, busy: bool) -> None:
    mission = status["mission"]
    if mission and mission["state"] == "running":
        doing = _DOING[mission["phase"]]
        if needs_help(status["approval"]):
            doing = "Waiting for a person on the way to"
        purpose, limit = sentence(mission["purpose"]), mission["speed_limit"]
        say_sentences(
            f"{doing} {mission['goal'] or 'a dock'}, for {mission['caller']}.",
            mission["reason"] if mission["code"] == "awaiting_building" else "",
            purpose and f"Purpose: {purpose}",
            f"Slowed to {limit:g} m/s." if limit else "",
            _eta(mission),
        )
    elif mission and not busy:
        trip = f"to {mission['goal'] or 'a dock'} for {mission['caller']}"
        say_sentences(f"Idle. Its last trip, {trip}: {mission['state']}.", mission["reason"])
    elif not busy:
        say("Idle.")


def _whereabouts(status: Json) -> str:
    on = f", on floor {status['floor']}" if status["floor"] else ""
    if not on and _changes_floor(status):
        return "Its floor is changing, or has yet to be confirmed."
    if status["place"]:
        return f"It is {'docked ' if status['docked'] else ''}at {status['place']}{on}."
    if pose := status["pose"]:
        return f"It is between places, at ({pose['x']:.1f}, {pose['y']:.1f}){on}."
    return f"Its position is unknown{on}."


def _changes_floor(status: Json) -> bool:
    """A null floor may also mean that the world names none."""
    alarmed = any(alarm["code"] == "floor_change" for alarm in status["alarms"])
    return alarmed or any(label.startswith("lift ") for label in status.get("holding", ()))


def _holding(status: Json) -> str:
    return f"It holds {', '.join(held)}." if (held := status.get("holding")) else ""


def _battery(status: Json) -> str:
    if status["battery"] is None:
        return "Its charge is unknown."
    states = ", low" * bool(status["battery_low"]) + ", charging" * bool(status["charging"])
    return f"Battery {status['battery']:.0f}%{states}."


def _title(job: Json) -> str:
    name = f" ({job['name']})" if job["name"] else ""
    return f"Job {job['id']}{name} of {job['caller']}"


def _eta(work: Json) -> str:
    if (seconds := work["eta_s"]) is None:
        return ""
    left = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    return f"Done in about {left}."

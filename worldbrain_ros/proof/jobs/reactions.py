"""Checks one recorded reaction of the job machine against the safety promises."""

from __future__ import annotations

from worldbrain_ros.proof.checker import Json, require

_HAS_ROBOT = ("running", "waiting")


def check_job_reaction(reaction: Json) -> None:
    """A stop pauses, nothing resumes by itself, and an action is sent once. Or it raises."""
    before, after = reaction["state"], reaction["next"]
    kind, event = reaction["event"]["type"], reaction["event"]["value"]
    commands = [(command["type"], command["value"]) for command in reaction["commands"]]
    moves = any(name in ("Travel", "Perform") for name, _ in commands)
    resumes = kind == "Unhold" or (kind == "Control" and event["verb"] == "resume")

    require(not moves or (kind == "Tick" and before["state"] == "running"), "It set off unbidden.")
    if kind in ("Interrupt", "AgentLeft"):
        stands = after["state"] == "paused" or (after["state"] == "queued" and after["held"])
        require(stands, "It goes on after a stop.")
    if (before["state"] == "paused" or before["held"]) and not resumes:
        free = after["state"] in _HAS_ROBOT or (after["state"] == "queued" and not after["held"])
        require(not free, "It resumed by itself.")
    if kind == "Control" and event["caller"].startswith("agent"):
        require(before["spec"]["caller"].startswith("agent"), "An agent ruled the operator's job.")

    was = {entry["stop"]: entry for entry in before["log"]}
    for name, command in commands:
        if name == "Perform":
            here = was.get(command["stop"])
            require(
                here and here["arrived"] is not None, "It acted at a stop that it never reached."
            )
            require(here and not here["outcome"], "It sent an action a second time.")
    for entry in after["log"]:
        _check_stop(after["spec"]["stops"][entry["stop"]], was.get(entry["stop"]), entry, reaction)
    if after["state"] == "succeeded":
        states = {entry["stop"]: entry["state"] for entry in after["log"]}
        closed = (
            states.get(stop, "active") != "active" for stop in range(len(after["spec"]["stops"]))
        )
        require(all(closed), "It succeeded with a stop still open.")


def _check_stop(stop: Json, before: Json | None, after: Json, reaction: Json) -> None:
    if after["arrived"] is not None and not (before and before["arrived"] is not None):
        event = reaction["event"]
        arrived = event["type"] == "TripEnded" and event["value"]["state"] == "succeeded"
        require(arrived, "It reached a stop without a mission that arrived.")
    if after["state"] == "succeeded":
        require(after["arrived"] is not None, "It served a stop that it never reached.")
        require(after["acted"] or not stop["task"], "It served a stop without its action.")
        require(after["confirmed_by"] or not stop["confirm"], "It left a stop unconfirmed.")

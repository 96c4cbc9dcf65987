"""The robot's part in a fleet, in plain words."""

from __future__ import annotations

import argparse

from worldbrain_ros.cli.commands.operator.robot import Json, is_live, say_sentences
from worldbrain_ros.terminal import say


def say_fleet(fleet: Json, args: argparse.Namespace) -> None:
    order = fleet["order"]
    halted = order and order["state"] == "running" and order["code"]
    if fleet["manual"]:
        say("The operator has taken the robot out of its fleet.")
    else:
        say_sentences(
            "A fleet's master is in charge.",
            "" if fleet["bridge"] else "Its bridge has gone.",
            "It has paused the robot." if fleet["paused"] else "",
        )
    if order:
        state = "halted" if halted else order["state"]
        say_sentences(
            f"Order {order['order_id']} ({order['id']}), update {order['update']}: {state}.",
            order["reason"],
            order["last_node"] and f"Last node: {order['last_node']}.",
            *(f"{p.title()}: {', '.join(order[p])}." for p in ("base", "horizon") if order[p]),
        )
    if fleet["refusal"]:
        say(f"Last warning to the master: {fleet['refusal']}")
    if is_live(args) and (halted or fleet["manual"]):
        where = f" --namespace {args.namespace}" if args.namespace else ""
        verb = "go on" if halted else "hand it back"
        say(f"""  To {verb}: worldbrain call set_fleet '{{"on": true}}' --ros{where}""")

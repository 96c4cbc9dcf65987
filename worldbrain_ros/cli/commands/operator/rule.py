"""`worldbrain rule`: add, list and remove the site's rules."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import Any

from worldbrain_ros.cli.commands.operator.robot import (
    Json,
    add_command,
    given,
    reach,
    say_if_stored,
    say_sentences,
    sentence,
)
from worldbrain_ros.terminal import say

_KINDS = {"closed": "Closed", "avoid": "Avoid", "slow": "Slow", "ask": "Ask first"}
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?)([dhms])")
_HOURS = re.compile(r"(?:(.+?)\s+)?(\d+:[\d:]+)\s*-\s*(\d+:[\d:]+)")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("rule", help="add, list or remove the site's rules")
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    parser = add_command(actions, "add", add, "close, avoid, slow down or ask first somewhere")
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # Else -1,2 passes for an option.
    option = parser.add_argument
    option("kind", metavar="KIND", choices=_KINDS, help=", ".join(_KINDS))
    option("--places", metavar="PLACE", action="extend", nargs="+")
    option("--edges", metavar=("A", "B"), action="append", nargs=2, help="both ways; repeatable")
    option("--area", metavar="X,Y", nargs="+", type=_corner, help="its corners, in metres")
    option("--floor", metavar="NAME", help="of the area; default: the robot's")
    option("--max-speed", metavar="M/S", type=float, help="for slow")
    option("--for", metavar="TIME", dest="for_s", type=_seconds, help="such as 90m, 1h30m or 2d")
    option("--until", metavar="TIME", help="such as 14:30 or 2027-03-01T14:30")
    option(
        "--hours",
        metavar="HOURS",
        action="append",
        type=_hours,
        help='only then, such as "mon-fri 22:00-06:00"; repeatable',
    )
    option("--reason", metavar="TEXT", required=True, help="shown to whoever the rule affects")

    add_command(actions, "list", show, "list the rules")
    add_command(actions, "remove", remove, "lift a rule").add_argument("id", metavar="ID")


def add(args: argparse.Namespace) -> int:
    names = "kind", "places", "edges", "area", "max_speed", "for_s", "until", "hours", "reason"
    with reach(args) as connection:
        rule = connection.call("add_rule", given(args, "floor", *names))
    say_sentences(f"Added rule {rule['id']}.", _describe(rule), rule["note"])
    say_if_stored(args)
    return 0


def show(args: argparse.Namespace) -> int:
    with reach(args) as connection:
        say_rules(connection.call("list_rules", {})["rules"])
    say_if_stored(args)
    return 0


def remove(args: argparse.Namespace) -> int:
    with reach(args) as connection:
        answer = connection.call("remove_rule", {"id": args.id})
    say_sentences(f"Removed rule {answer['id']}.", answer["note"])
    say_if_stored(args)
    return 0


def say_rules(rules: Sequence[Json]) -> None:
    say("Rules:" if rules else "There are no rules.")
    for rule in rules:
        say(f"  {rule['id']}  {_describe(rule)}")


def _describe(rule: Json) -> str:
    speed = f" to {rule['max_speed']:g} m/s" if rule["max_speed"] else ""
    terms = filter(None, (rule["where"], rule["hours"], rule["until"] and f"until {rule['until']}"))
    begins = f"until {rule['changes_at']}" if rule["changes_at"] else "now"
    idle = "" if rule["in_force"] else f" Not in force {begins}."
    return (
        f"{_KINDS[rule['kind']]}{speed}: {'; '.join(terms)}.{idle} "
        f"Set by {rule['by']}: {sentence(rule['reason'])}"
    )


def _corner(text: str) -> list[float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a corner such as 2.5,-1") from None
    return [x, y]


def _seconds(text: str) -> float:
    compact = "".join(text.lower().split())
    if not compact or _AMOUNT.sub("", compact):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 45s, 90m, 1h30m or 2d")
    return sum(float(amount) * _UNITS[unit] for amount, unit in _AMOUNT.findall(compact))


def _hours(text: str) -> dict[str, list[str]]:
    if not (match := _HOURS.fullmatch(text.strip().lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not hours such as 'mon-fri 22:00-06:00'")
    days = [day for span in (match[1] or "").replace(",", " ").split() for day in _days(span)]
    return {"between": [match[2], match[3]], **({"days": [*dict.fromkeys(days)]} if days else {})}


def _days(span: str) -> list[str]:
    """A day, or a range, which may run over the weekend."""
    ends = span.split("-")
    if len(ends) > 2 or not set(ends) <= set(_DAYS):
        raise argparse.ArgumentTypeError(f"{span!r} is not a day such as mon, or days like mon-fri")
    first, last = _DAYS.index(ends[0]), _DAYS.index(ends[-1])
    return [_DAYS[(first + n) % 7] for n in range((last - first) % 7 + 1)]

"""`worldbrain job`: plan, submit, list and control jobs, as the operator."""

from __future__ import annotations

import argparse
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from worldbrain_ros.cli.commands.call import call_or_stop
from worldbrain_ros.cli.commands.operator.approval import say_request
from worldbrain_ros.cli.connection import add_connection_options, connect
from worldbrain_ros.cli.options import add_avoid_options, refuse
from worldbrain_ros.terminal import say

if TYPE_CHECKING:
    from worldbrain_ros.dispatch import Connection

logger = logging.getLogger(__name__)
Json = Mapping[str, Any]
_VERBS = {
    "pause": "halt a job, and keep it",
    "resume": "go on with a paused job, and release a held queue",
    "cancel": "end a job, and its schedule",
    "confirm": "answer the stop that waits for a person",
    "skip": "leave out the current stop, or a schedule's next run",
}
_REPEAT_OPTIONS = ("between", "days", "until", "times")
_GONE_WRONG = ("refused", "failed")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("job", help="plan, submit, list or control jobs")
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, run: Any, purpose: str) -> argparse.ArgumentParser:
        added: argparse.ArgumentParser = actions.add_parser(name, help=purpose)
        add_connection_options(added)
        added.set_defaults(run=run, verb=name)
        return added

    parser = action("plan", plan, "show a job's order and times; nothing moves")
    _add_stops(parser)
    parser.add_argument("--start", metavar="PLACE", help="default: where the robot is, else a dock")

    parser = action("submit", submit, "queue a job")
    _add_stops(parser)
    parser.add_argument("--name", metavar="TEXT")
    parser.add_argument("--purpose", metavar="TEXT")
    parser.add_argument("--priority", metavar="N", type=int, help="higher goes first; default: 0")
    parser.add_argument("--start-at", metavar="TIME", help="such as 22:00; default: now")
    parser.add_argument("--every", metavar="SECONDS", type=float, help="repeat it")
    parser.add_argument("--between", metavar="TIME", nargs=2, help="repeat only in these hours")
    parser.add_argument("--days", metavar="DAY", nargs="+", help="and on these: mon, tue and so on")
    parser.add_argument("--until", metavar="TIME", help="repeat no later than this")
    parser.add_argument("--times", metavar="N", type=int, help="runs in all")
    _add_wait(parser)

    parser = action("show", show, "show a job, and the queue")
    parser.add_argument("id", metavar="ID", nargs="?", help="default: the current one")
    _add_wait(parser)

    for verb, purpose in _VERBS.items():
        action(verb, control, purpose).add_argument("id", metavar="ID")


def _add_stops(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stops", metavar="STOP", nargs="+", help="a place, or a stop as JSON")
    parser.add_argument("--order", choices=("given", "best"), help="default: given")
    parser.add_argument("--finish", choices=("stay", "dock"), help="default: stay")
    parser.add_argument("--optional", action="store_true", help="skip a stop that cannot be served")
    add_avoid_options(parser)


def _add_wait(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--wait", action="store_true", help="until it ends or needs someone")


def plan(args: argparse.Namespace) -> int:
    with connect(args) as connection:
        answer = connection.call("plan_job", _job_arguments(args, "start"))
    if not answer["feasible"]:
        say(f"impossible ({answer['code']}): {answer['reason']}")
        return 1
    for stop in answer["stops"]:
        charge = "" if stop["charge_to"] is None else f"  charge to {stop['charge_to']:.0f}%"
        say(f"{stop['arrive_at']}  {_label(stop)}{charge}")
    for stop in answer["skipped"]:
        say(f"skipped ({stop['code']}): {stop['reason']}")
    claim = "optimal" if answer["optimal"] else f"and no order costs under {answer['bound']:g}"
    say(f"It takes {answer['eta_s']:.0f} s and costs {answer['cost']:g}, {claim}. {answer['note']}")
    return 0


def submit(args: argparse.Namespace) -> int:
    arguments = _job_arguments(args, "name", "purpose", "priority", "start_at")
    if args.every is None:
        refuse(args, "needs --every", *_REPEAT_OPTIONS)
    else:
        arguments["repeat"] = {"every_s": args.every, **_given(args, *_REPEAT_OPTIONS)}
    with connect(args) as connection:
        job = call_or_stop(connection, "submit_job", arguments)
        if args.wait and _goes_on(job):
            _show_job(job)
        while args.wait and _goes_on(job):
            job = call_or_stop(connection, "jobs", {"id": job["id"], "wait_s": 1})["job"]
        _show_job(job)
        _show_trip(job, connection, args)
    if args.sim and _goes_on(job):
        logger.warning("The simulated robot ended with this command. Give --wait to see it finish.")
    return int(job["state"] in _GONE_WRONG)


def show(args: argparse.Namespace) -> int:
    with connect(args) as connection:
        answer = connection.call("jobs", _given(args, "id"))
        while args.wait and (args.sim or args.ros) and answer["job"] and _goes_on(answer["job"]):
            answer = connection.call("jobs", {"id": answer["job"]["id"], "wait_s": 1})
        if answer["job"]:
            _show_job(answer["job"])
            _show_trip(answer["job"], connection, args)
    say("Queue:" if answer["queue"] else f"The queue is empty. {answer['note']}".strip())
    for row in answer["queue"]:
        state = "held" if row["state"] == "queued" and row["needs_someone"] else row["state"]
        say(f"  {row['id']}  {state:8} {row['start_at']}  {row['caller']}  {row['name']}")
    return 0


def control(args: argparse.Namespace) -> int:
    with connect(args) as connection:
        _show_job(connection.call("control_job", {"id": args.id, "action": args.verb}))
    return 0


def _job_arguments(args: argparse.Namespace, *more: str) -> dict[str, Any]:
    from worldbrain_ros.operations.json_text import parse_arguments

    stops = [parse_arguments(stop) if stop.startswith("{") else {"at": stop} for stop in args.stops]
    stops = [{"optional": args.optional, **stop} for stop in stops]
    return {"stops": stops, **_given(args, "order", "finish", "hard", "soft", *more)}


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _goes_on(job: Json) -> bool:
    return job["state"] in ("queued", "running") and not job["needs_someone"]


def _show_job(job: Json) -> None:
    title = " ".join(filter(None, ("Job", job["id"], job["name"] and f"({job['name']})")))
    due = f" for {job['start_at']}" if job["state"] == "queued" else ""
    ends = "" if job["needs_someone"] else _eta(job, "It ends")
    say(f"{title}: {job['state']}{due}.{_why(job)}{ends} {job['note']}".strip())
    for stop in job["stops"]:
        when = f" {stop['arrived_at']}." if stop["arrived_at"] else _eta(stop, "Due") * bool(ends)
        say(f"  {stop['state']:9} {_label(stop)}.{when}{_why(stop)}")


def _show_trip(job: Json, connection: Connection, args: argparse.Namespace) -> None:
    """What its trip waits for, if that is a person, a door or a lift."""
    if job["state"] not in ("running", "waiting"):
        return
    status = connection.call("status", {})
    request, mission = status["approval"], status["mission"]
    if request and request["job"] == job["id"]:
        say_request(request, args)
    elif mission and (mission["job"], mission["code"]) == (job["id"], "awaiting_building"):
        say(mission["reason"])


def _label(stop: Json) -> str:
    return str(stop["at"] if stop["id"] in ("", stop["at"]) else f"{stop['id']} at {stop['at']}")


def _why(subject: Json) -> str:
    code = subject["code"] not in ("", "done", subject["state"])
    return f" {subject['reason']}".rstrip() + f" ({subject['code']})" * code


def _eta(subject: Json, words: str) -> str:
    return "" if subject["eta_s"] is None else f" {words} in {subject['eta_s']:.0f} s."

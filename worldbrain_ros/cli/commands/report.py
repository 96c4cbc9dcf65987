"""`worldbrain report`: one offline HTML file for an audit, a mission, a job or an order."""

from __future__ import annotations

import argparse
import base64
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldbrain_ros.cli.commands.audit import fetch_audit
from worldbrain_ros.cli.connection import add_connection_options, connect
from worldbrain_ros.cli.files import existing_store, write_out
from worldbrain_ros.cli.options import add_route_options, refuse, route_arguments
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.terminal import say

if TYPE_CHECKING:
    from worldbrain_ros.report.pages.evidence import Evidence
    from worldbrain_ros.store.database import Database


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("report", help="write an HTML page for past work, or an audit")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument(
        "id",
        metavar="ID",
        nargs="?",
        help="a mission's, a job's or an order's, or the master's orderId; "
        "default: the latest mission, or the job or order that it is a trip of",
    )
    subject.add_argument("--mission", metavar="ID", help="one mission, even if it is such a trip")
    subject.add_argument("--job", metavar="ID", help="a whole job, with its stops and trips")
    subject.add_argument("--goal", metavar="PLACE", help="audit the route to this place instead")
    parser.add_argument(
        "--out", metavar="FILE", type=Path, default="report.html", help="default: report.html"
    )
    add_route_options(parser)
    add_connection_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    write_out(args, _recorded(args) if args.goal is None else _audit(args))
    say(f"Wrote {args.out}")
    return 0


def _audit(args: argparse.Namespace) -> str:
    from worldbrain_ros.report.pages import html
    from worldbrain_ros.report.pages.audit_page import audit_page

    with connect(args) as connection:
        audit, bundle = fetch_audit(connection, route_arguments(args))
        start = bundle["inputs"]["world"]["places"][bundle["inputs"]["start"]]
        try:
            drawn = connection.call("show_map", route_arguments(args) | {"start": start})
        except BrainError as error:
            return audit_page(audit, bundle, html.nothing(error.message))
    picture = html.picture(base64.b64decode(drawn["png_base64"]), drawn["text"])
    if drawn["path"] != audit["summary"]["path"]:
        picture = html.join((picture, html.nothing("The route changed before it was drawn.")))
    return audit_page(audit, bundle, picture)


def _recorded(args: argparse.Namespace) -> str:
    refuse(args, "needs --goal", "start", "hard", "soft", "world", "param", "sim_speed")
    with existing_store(args) as db:
        page, evidence = _past_work(args, db)
    if evidence.problems:
        say(f"The page is marked unverified. {evidence.problems[0]}")
    return page


def _past_work(args: argparse.Namespace, db: Database) -> tuple[str, Evidence]:
    from worldbrain_ros.core.fleet.state import key_of
    from worldbrain_ros.report.pages.job_page import job_page
    from worldbrain_ros.report.pages.job_story import read_job_story
    from worldbrain_ros.report.pages.mission_page import mission_page, order_of
    from worldbrain_ros.report.pages.mission_story import read_story
    from worldbrain_ros.report.pages.order_page import order_page
    from worldbrain_ros.report.pages.order_story import read_order_story
    from worldbrain_ros.store.fleet import FleetTable
    from worldbrain_ros.store.journal.journal import Journal
    from worldbrain_ros.store.tables import Jobs, Missions

    missions, orders = Missions(db), FleetTable(db)
    if args.job is not None:
        mission, whole, wanted = None, args.job, f"job {args.job!r}"
    elif args.mission is not None:
        mission, whole = missions.get(args.mission), args.mission
        wanted = f"mission {whole!r}"
    elif args.id is not None:
        mission, whole = missions.get(args.id), args.id
        wanted = f"mission, job or order {whole!r}"
    else:
        mission = missions.latest()
        whole, wanted = mission and (mission.get("job") or order_of(mission)), "mission yet"
    if whole and (job := Jobs(db).get(whole)):
        of_job = read_job_story(Journal(db), missions, job)
        return job_page(of_job), of_job.evidence
    order = orders.order(whole) if whole and args.job is None else None
    if args.id is not None and not (order or mission):
        order = orders.order(key_of(args.id))
    if order:
        of_order = read_order_story(Journal(db), missions, order)
        return order_page(of_order), of_order.evidence
    if mission is None:
        remedy = "`worldbrain journal show` lists what it has, and --goal reports on an audit."
        raise BrainError(Code.INVALID_ARGUMENT, f"{db.folder} has no {wanted}. {remedy}")
    story = read_story(Journal(db), mission)
    return mission_page(story), story.evidence

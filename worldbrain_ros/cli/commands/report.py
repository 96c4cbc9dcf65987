"""`worldbrain report`: one offline HTML file for an audit, a mission or a job."""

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
    parser = subparsers.add_parser("report", help="write an HTML page for a mission, job or audit")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument(
        "--mission", metavar="ID", help="default: the latest, or the job that it is a trip of"
    )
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
        page, evidence = _mission_or_job(args, db)
    if evidence.problems:
        say(f"The page is marked unverified. {evidence.problems[0]}")
    return page


def _mission_or_job(args: argparse.Namespace, db: Database) -> tuple[str, Evidence]:
    from worldbrain_ros.report.pages.job_page import job_page
    from worldbrain_ros.report.pages.job_story import read_job_story
    from worldbrain_ros.report.pages.mission_page import mission_page
    from worldbrain_ros.report.pages.mission_story import read_story
    from worldbrain_ros.store.journal.journal import Journal
    from worldbrain_ros.store.tables import Jobs, Missions

    missions = Missions(db)
    if args.job is not None:
        mission, job_id, wanted = None, args.job, f"job {args.job!r}"
    elif args.mission is not None:
        mission, job_id = missions.get(args.mission), args.mission
        wanted = f"mission {args.mission!r}"
    else:
        mission = missions.latest()
        job_id, wanted = mission and mission.get("job"), "mission yet"
    if job_id and (job := Jobs(db).get(job_id)):
        whole = read_job_story(Journal(db), missions, job)
        return job_page(whole), whole.evidence
    if mission is None:
        remedy = "`worldbrain journal show` lists what it has, and --goal reports on an audit."
        raise BrainError(Code.INVALID_ARGUMENT, f"{db.folder} has no {wanted}. {remedy}")
    story = read_story(Journal(db), mission)
    return mission_page(story), story.evidence

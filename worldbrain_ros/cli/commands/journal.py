"""`worldbrain journal`: read, verify, replay and export a state folder's journal."""

from __future__ import annotations

import argparse
import itertools
import logging
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldbrain_ros.cli.connection import add_state_options
from worldbrain_ros.cli.files import existing_store
from worldbrain_ros.cli.options import refuse
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.proof.chain import MOST_PROBLEMS
from worldbrain_ros.proof.checker import MALFORMED, RejectedError
from worldbrain_ros.proof.limits import add_gib_option, bounded
from worldbrain_ros.proof.packed import PLAN_KINDS
from worldbrain_ros.proof.records import RecordChecker
from worldbrain_ros.terminal import exit_on_closed_pipe, say

if TYPE_CHECKING:
    from worldbrain_ros.store.journal.exported import ExportedJournal
    from worldbrain_ros.store.journal.journal import Journal

logger = logging.getLogger(__name__)

_ROOMY_GIB = 4  # Planning again, and copying a large world, take more than verifying.


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("journal", help="show, verify, replay or export the journal")
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(run: Any, purpose: str, gib: int = 1) -> argparse.ArgumentParser:
        added: argparse.ArgumentParser = actions.add_parser(run.__name__, help=purpose)
        add_state_options(added)
        add_gib_option(added, gib)
        added.set_defaults(run=run)
        return added

    parser = action(show, "list the latest records, oldest first")
    parser.add_argument("--mission", metavar="ID", help="only this mission's, job's or order's")
    parser.add_argument("--kind", metavar="KIND", help="only these, such as replan or outcome")
    parser.add_argument("--before", metavar="SEQ", type=_positive, help="only older ones")
    parser.add_argument("--limit", metavar="N", type=_positive, default=50, help="default: 50")

    parser = action(verify, "check the hash chain and each plan's certificate")
    parser.add_argument("file", metavar="FILE", nargs="?", type=Path, help="an export instead")
    parser.add_argument("--head", metavar="H", type=_hash, help="a head hash kept elsewhere")

    parser = action(
        replay, "derive each decision again from its recorded inputs, and compare", _ROOMY_GIB
    )
    parser.add_argument("file", metavar="FILE", nargs="?", type=Path, help="an export instead")
    parser.add_argument("--mission", metavar="ID", help="only this mission's, job's or order's")

    parser = action(export, "write every record, with its inputs, as JSON Lines", _ROOMY_GIB)
    parser.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        help="compressed if it ends in .gz; default: standard output",
    )


def show(args: argparse.Namespace) -> int:
    from worldbrain_ros.operations.handlers.history import no_match, timestamp

    with _guarded(args.gib), _journal(args) as journal:
        found = journal.page(args.before, args.limit + 1, args.mission, args.kind)
        if not found:
            say(no_match(args.kind))
        elif len(found) > args.limit:
            say(f"For older records, pass --before {found[-2].seq}.")
        for r in reversed(found[: args.limit]):
            who = f"{r.kind:9} {r.mission or '-':12} {r.caller}"
            say(f"{r.seq:6} {timestamp(r.time)} {who}: {r.summary}")
    return 0


def verify(args: argparse.Namespace) -> int:
    from worldbrain_ros.store.journal.chain import verify_chain_in
    from worldbrain_ros.store.journal.journal import Journal

    with _guarded(args.gib), _journal_or_export(args) as journal:
        if isinstance(journal, Journal):
            chain = journal.verify(args.head)
        else:
            chain = verify_chain_in(args.file, args.head)
        for problem in chain.problems:
            say(f"broken at record {problem.seq}: {problem.what} ({problem.where})")
        if not chain.ok:
            return 1
        say(f"intact: {chain.records} records")
        say(f"head: {chain.head[1]}")
        valid = _check_plans(journal)
    if args.head is None:
        say("Only --head, with a hash kept elsewhere, shows a cut end or a rewritten chain.")
    elif chain.vouched < chain.head[0]:
        say(f"The given hash vouches for the records up to {chain.vouched}, and for no later one.")
    return 0 if valid else 1


def _check_plans(journal: Journal | ExportedJournal) -> bool:
    checker, invalid = RecordChecker(journal.resolve), 0
    for record in journal.records():
        try:
            if record.kind in PLAN_KINDS:
                checker.check(record.data)
        except RejectedError as error:
            say(f"invalid plan at record {record.seq}: {error!s:.1000}")
            if (invalid := invalid + 1) == MOST_PROBLEMS:
                say("No later plan was checked.")
                break
    say(checker.summary())
    return not invalid


def replay(args: argparse.Namespace) -> int:
    from worldbrain_ros.report.pages.order_story import trip_ids
    from worldbrain_ros.runtime.recording.replay import replay as replay_journal

    counts: Counter[str] = Counter()
    with _guarded(args.gib), _journal_or_export(args) as journal:
        known = args.mission is None or next(iter(journal.records(args.mission)), None)
        trips = [] if args.mission is None else list(trip_ids(journal.records(args.mission)))
        subjects = (replay_journal(journal, each) for each in (args.mission, *trips))
        for replayed in itertools.chain.from_iterable(subjects):
            counts[replayed.result] += 1
            if replayed.problem:
                record = replayed.record
                say(f"record {record.seq} ({record.kind:.80}): {replayed.problem:.1000}")
    if not known:
        raise BrainError(Code.INVALID_ARGUMENT, f"The journal has no mission {args.mission!r}.")
    if counts["checked"]:
        logger.warning("Records of another revision are not derived again, and count as checked.")
    shown = ("identical", *(name for name in ("checked", "rejected") if counts[name]), "different")
    say(f"replayed {counts.total()} records: {', '.join(f'{counts[n]} {n}' for n in shown)}")
    return 1 if counts["different"] or counts["rejected"] else 0


def export(args: argparse.Namespace) -> int:
    with _guarded(args.gib), _journal(args) as journal:
        try:
            count = journal.export(args.out or sys.stdout)
        except BrainError as error:
            if isinstance(error.__cause__, BrokenPipeError):
                exit_on_closed_pipe()
            raise
    if args.out:
        say(f"Wrote {count} records to {args.out}")
    return 0


@contextmanager
def _guarded(gib: int) -> Iterator[None]:
    """A journal may come from anyone, so whatever it holds ends in an answer or a BrainError."""
    try:
        with bounded(gib):
            yield
    except RejectedError as error:
        raise BrainError(Code.STORAGE, f"The journal is refused. {error}") from None
    except MALFORMED as error:
        raise BrainError(Code.STORAGE, f"The journal is malformed: {error!r:.200}.") from None


@contextmanager
def _journal(args: argparse.Namespace) -> Iterator[Journal]:
    from worldbrain_ros.store.journal.journal import Journal

    with existing_store(args) as db:
        yield Journal(db)


@contextmanager
def _journal_or_export(args: argparse.Namespace) -> Iterator[Journal | ExportedJournal]:
    from worldbrain_ros.store.journal.exported import ExportedJournal

    if args.file:
        refuse(args, "does not go with a file", "state", "sim", "ros", "namespace")
        if args.file.is_dir():
            raise BrainError(Code.INVALID_ARGUMENT, f"{args.file} is a folder. Give it as --state.")
    with nullcontext(ExportedJournal(args.file)) if args.file else _journal(args) as journal:
        yield journal


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("it must be a whole number, 1 or more")
    return int(text)


def _hash(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise argparse.ArgumentTypeError("it must be 64 hexadecimal digits, as status gives them")
    return text

"""Checks the hash chain in an export or an archive."""

from __future__ import annotations

from collections import deque
from pathlib import Path

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.proof.chain import Chain, ChainReport
from worldbrain_ros.store.journal.jsonl import read_file


def check_file(chain: Chain, file: Path, last: int | None = None) -> None:
    """A file must hold its own blobs, and reach record `last` if that is known."""
    before, ending = len(chain.problems), "The file is truncated."
    try:
        deque(chain.feed(read_file(file), str(file)), 0)
    except BrainError as error:
        ending = error.message
        if last is None or chain.seq >= last:
            chain.report(chain.seq + 1 if last is None else last, str(file), ending)
    if last is not None and chain.seq < last:
        lost = f"Records {chain.seq + 1} to {last} cannot be read from their archive."
        if all(problem.seq <= chain.seq for problem in chain.problems[before:]):
            chain.report(chain.seq + 1, str(file), f"{lost} {ending}")
        chain.skip_lost(last)


def verify_chain_in(file: Path, head: str | None = None) -> ChainReport:
    """Checks a whole journal that was exported from a state folder."""
    chain = Chain(head)
    check_file(chain, file)
    return chain.verdict(str(file))

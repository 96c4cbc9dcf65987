"""What the pages of past work share: its records, and how those stood up to checks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from itertools import groupby
from typing import NamedTuple

from worldbrain_ros.report.pages import html
from worldbrain_ros.report.pages.html import Html, Tone
from worldbrain_ros.runtime.recording.replay import replay
from worldbrain_ros.store.journal.journal import Journal

_TONES: dict[str, Tone] = {"succeeded": "good", "failed": "bad", "refused": "bad"}


class TimelineEntry(NamedTuple):
    seq: int
    time: float
    kind: str
    caller: str
    summary: str


@dataclass
class Evidence:
    timeline: list[TimelineEntry] = field(default_factory=list)
    replayed: Counter[str] = field(default_factory=Counter)  # records, by result
    head: tuple[int, str] = (0, "")
    problems: list[str] = field(default_factory=list)  # with the chain, or with the replay

    @classmethod
    def of_chain(cls, journal: Journal, since: str | None = None) -> Evidence:
        chain = journal.verify(since=since)
        return cls(head=chain.head, problems=[problem.what for problem in chain.problems])

    def add(self, journal: Journal, subject: str) -> None:
        """Replay the records of a mission, a job or an order, and put them on the timeline."""
        for replayed in replay(journal, subject):
            self.replayed[replayed.result] += 1
            if replayed.problem:
                self.problems.append(f"Record {replayed.record.seq}: {replayed.problem}")
        self.timeline += (
            TimelineEntry(record.seq, record.time, record.kind, record.caller, record.summary)
            for record in journal.records(subject)
        )


def headline(evidence: Evidence, state: str, reason: str) -> tuple[tuple[Tone, str], str]:
    """A page's badge, and the words beside it."""
    if evidence.problems:
        lead = f"The journal fails its checks: see Evidence. It says {state}. {reason}"
        return ("bad", "unverified"), lead
    return (_TONES.get(state, "warn"), state), reason


def checks(evidence: Evidence, plans: Mapping[str, int]) -> Html:
    counts = {
        "Records derived again, identically": evidence.replayed["identical"],
        "Records of another revision that passed the checker": evidence.replayed["checked"],
        **plans,
    }
    sound = "The hash chain is intact." + "".join(f" {k}: {n}." for k, n in counts.items() if n)
    problems, (seq, digest) = evidence.problems, evidence.head
    return html.join(
        (
            html.bullets(problems, "") if problems else html.paragraph(sound),
            html.facts({"Journal head": f"{digest} (record {seq})"}),
        )
    )


def timeline(evidence: Evidence, column: str, clock: Callable[[float], str], fold: bool) -> Html:
    """`clock` writes the times in that column."""
    rows = []
    for _, run in groupby(sorted(evidence.timeline), lambda entry: entry[2:]):
        (seq, time, kind, caller, summary), *again = run
        repeats = f" ({len(again) + 1} times)" * bool(again)
        rows.append((seq, clock(time), kind, caller, summary + repeats))
    columns = ("Record", column, "Kind", "By", "What happened")
    return html.table(columns, rows, "The journal has no record of it.", fold, stack=True)


def utc(time: float) -> str:
    return f"{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%d %H:%M:%S}"

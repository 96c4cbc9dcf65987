"""Each revision of the decision logic has a pinned journal, in revisions/. Never rewrite one."""

from collections import Counter

import pytest

from testbed.revision_sample import FOLDER, sample
from worldbrain_ros.core.revision import REVISION
from worldbrain_ros.runtime.recording.replay import replay
from worldbrain_ros.store.journal.exported import ExportedJournal

KINDS = {"decision": 400, "reaction": 400, "job_plan": 30, "job": 100}  # and the fewest of each


def test_every_revision_is_pinned():
    expected = {sample(number) for number in range(1, REVISION + 1)}
    assert set(FOLDER.iterdir()) == expected, "Run `make revision-sample`."


class OneKind(ExportedJournal):
    def __init__(self, file, kind):
        super().__init__(file)
        self._kind = kind

    def records(self, mission=None):
        for record in super().records(mission):
            assert record.kind in KINDS
            if record.kind == self._kind:
                yield record


@pytest.mark.parametrize("kind", KINDS)
def test_this_revision_decides_as_it_did(kind):
    results = Counter()
    for each in replay(OneKind(sample(REVISION), kind)):
        assert not each.problem, (
            f"Record {each.record.seq}: {each.problem} "
            "If that is intended, raise REVISION in core/revision.py."
        )
        results[each.result] += 1
    assert results["identical"] > KINDS[kind]


@pytest.mark.parametrize("number", range(1, REVISION + 1))
def test_the_checker_accepts_every_revision_from_a_later_one(monkeypatch, number):
    monkeypatch.setattr("worldbrain_ros.core.revision.REVISION", REVISION + 1)
    assert {each.result for each in replay(ExportedJournal(sample(number)))} == {"checked"}

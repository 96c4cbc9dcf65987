from dataclasses import replace

import pytest

from benchmarks.graphs import roads
from benchmarks.learning.similar import Scan, missions, trial
from worldbrain_ros.core.insights.similar import MissionIndex, similar
from worldbrain_ros.core.learning.runs import PastMission

TRIP = PastMission("trip", "succeeded", "arrived", ("a", "b", "c"), 10.0, 80.0, 23)


def test_it_finds_nine_in_ten_of_the_nearest():
    recall, _, _ = trial(roads(100), 5000, 60)
    assert recall >= 0.9


def test_scores_are_exact():
    like, *past = missions(roads(100), 600)
    exact, found = Scan(past).scores(like), MissionIndex(past).nearest(like)
    assert len(found) == 10
    assert [score for _, score in found] == pytest.approx([exact[int(m.id) - 1] for m, _ in found])


def test_missions_can_be_added_between_queries():
    index = MissionIndex([TRIP, replace(TRIP, id="elsewhere", path=("x", "y"))])
    assert not similar(index, TRIP)["enough_data"]
    index.add(replace(TRIP, id="midnight", hour=0, state="failed", code="no_progress"))
    index.add(replace(TRIP, id="back", path=("c", "b", "a")))
    index.add(replace(TRIP, id="noon", hour=12))
    result = similar(index, TRIP)
    assert [match["id"] for match in result["missions"]] == ["midnight", "noon", "back"]
    assert "2 succeeded, 1 failed (no_progress)" in result["answer"]


def test_a_route_unlike_any_other_still_finds_those_that_cross_it():
    index = MissionIndex(missions(roads(100), 600))
    found = index.nearest(replace(TRIP, path=("p50", *"abcdefghijklmnop")))
    assert len(found) == 10 and all("p50" in past.path for past, _ in found)
    assert index.nearest(TRIP) == []


def test_an_empty_index_says_so():
    assert similar(MissionIndex(), TRIP)["answer"].startswith("Too little data")

"""What jobs and orders share: their trips, as one table and one route."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from worldbrain_ros.core.world.graph import World
from worldbrain_ros.report.pages import html
from worldbrain_ros.report.pages.evidence import Evidence
from worldbrain_ros.report.pages.html import Html, Row
from worldbrain_ros.report.pages.mission_page import Passage, Story, floors_visited, pictures
from worldbrain_ros.report.pages.mission_story import read_story
from worldbrain_ros.store.journal.journal import Journal
from worldbrain_ros.store.tables import Missions


@dataclass(kw_only=True)
class Trips:
    evidence: Evidence  # of the trips, and of what they were driven for
    trips: list[Mapping[str, Any]] = field(default_factory=list)
    last_trip: Story | None = None  # of those that were planned, with the floors of them all
    passages: list[Passage] = field(default_factory=list)
    plans_by_proof: Counter[str] = field(default_factory=Counter)

    def add_trip(self, journal: Journal, missions: Missions, mission_id: str) -> None:
        """Work that is paused as it sets off has counted a trip that never began."""
        if (mission := missions.get(mission_id)) is None:
            if next(journal.records(mission_id), None):
                self.evidence.problems.append(f"Trip {mission_id} has records, but is not stored.")
            return
        trip = read_story(journal, mission, self.evidence)
        self.trips.append(trip.mission)
        self.passages += trip.passages
        self.plans_by_proof += trip.plans_by_proof
        if trip.decisions:
            trip.floors = (self.last_trip.floors if self.last_trip else {}) | trip.floors
            self.last_trip = trip


def driven(trip: Mapping[str, Any]) -> list[str]:
    return list(trip["path" if trip["state"] == "succeeded" else "visited"])


def floors_of(story: Trips) -> dict[str, Html]:
    visited = [place for trip in story.trips for place in trip["visited"]]
    return floors_visited(story.last_trip, visited) if story.last_trip else {}


def trips_table(story: Trips) -> Html:
    return html.sparse_table(map(_trip, story.trips), "The robot has not set off.")


def _trip(trip: Mapping[str, Any]) -> Row:
    return {
        "Mission": trip["id"],
        "To": trip["goal"] or "a dock",
        "State": trip["state"],
        "Visited": html.route(trip["visited"]),
        "Replans": trip["replans"] or None,
        "Why": trip["reason"] if trip["state"] != "succeeded" else None,
    }


def trip_pictures(story: Trips) -> Html:
    if (trip := story.last_trip) is None:
        return Html()
    stretches = _stretches(story.trips, trip.decisions[-1].situation.world)
    parts = [pictures(trip, stretches)]
    if len(stretches) > 1:
        words = f"The trips do not join up, so the route has {len(stretches)} parts."
        parts.insert(0, html.nothing(words))
    return html.join(parts)


def _stretches(trips: Iterable[Mapping[str, Any]], world: World) -> list[list[str]]:
    """The places driven through, split wherever no edge or lift leads from one to the next."""
    edges = set(zip(world.named(world.src), world.named(world.dst), strict=True))
    cabins = {world.places[place]: lift.name for place, lift in world.cabins.items()}
    stretches: list[list[str]] = [[]]
    for trip in trips:
        for place in driven(trip):
            last = stretches[-1][-1] if stretches[-1] else None
            rode = last != place and last in cabins and cabins[last] == cabins.get(place)
            if last is None or rode or (last, place) in edges:
                stretches[-1].append(place)
            elif last != place:
                stretches.append([place])
    return [path for path in stretches if len(path) > 1] or [[]]

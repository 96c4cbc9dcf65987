"""Finds the past missions most like a given one.

Similarity is 0.8 times the Jaccard index of the two routes' places and transitions, plus 0.2 times
the closeness of occupancy, battery and hour. MinHash buckets shortlist routes, and the missions on
those are scored exactly: a score is never approximate, though a neighbour may be missed.
"""

from __future__ import annotations

import math
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from typing_extensions import TypedDict

from worldbrain_ros.core.geometry import Floats, Ints
from worldbrain_ros.core.learning.runs import PastMission

ROUTE_WEIGHT = 0.8

_BANDS, _ROWS = 24, 3
_SHORTLIST = 32  # routes shortlisted per ten missions requested
_FEW_ROUTES = 300  # Up to this many routes, all are compared exactly.
_SHOWN_PLACES = 12


class Match(TypedDict):
    id: str
    similarity: float
    state: str
    code: str
    path: list[str]  # the middle of a long path is replaced by "…"
    occupancy: float | None
    battery: float | None
    hour: int


class Similar(TypedDict):
    answer: str
    enough_data: bool
    searched: int
    missions: list[Match]


class MissionIndex:
    """Past missions, added one at a time."""

    def __init__(self, missions: Iterable[PastMission] = ()) -> None:
        # RandomState's stream is the same in every version of numpy.
        random = np.random.RandomState(0).randint(0, 2**63, (2, _BANDS * _ROWS), dtype=np.uint64)
        self._scale, self._shift = random * np.uint64(2) + np.uint64(1)
        self._missions: list[PastMission] = []
        self._conditions = array("d")  # three for each mission
        self._routes: dict[tuple[str, ...], int] = {}
        self._parts: list[array[int]] = []  # of each route
        self._driven: list[array[int]] = []  # the missions on each route
        self._buckets: dict[int, array[int]] = {}
        self._visits: dict[str, array[int]] = {}  # the routes through each place
        for mission in missions:
            self.add(mission)

    def __len__(self) -> int:
        return len(self._missions)

    @property
    def latest(self) -> PastMission | None:
        return self._missions[-1] if self._missions else None

    def add(self, mission: PastMission) -> None:
        route = self._routes.setdefault(mission.path, len(self._routes))
        if route == len(self._parts):
            parts = _parts(mission.path)
            self._parts.append(array("i", sorted(parts)))
            self._driven.append(array("i"))
            for place in mission.path:
                self._visits.setdefault(place, array("i")).append(route)
            for key in self._keys(parts):
                self._buckets.setdefault(key, array("i")).append(route)
        self._driven[route].append(len(self._missions))
        self._missions.append(mission)
        self._conditions.extend(_conditions(mission))

    def nearest(self, like: PastMission, count: int = 10) -> list[tuple[PastMission, float]]:
        """The most similar missions that share a place with `like`. Ties go to the later one."""
        parts = _parts(like.path)
        routes = self._shortlist(like.path, parts, count)
        if not (routes and parts):
            return []
        known = [self._parts[route] for route in routes]
        sizes = np.array([len(each) for each in known])
        wanted, theirs = np.array(sorted(parts), dtype=np.intc), _joined(known)
        common = wanted.take(np.searchsorted(wanted, theirs), mode="clip") == theirs
        shared = np.bincount(np.repeat(np.arange(len(routes)), sizes), common, len(routes))
        driven = [self._driven[route] for route in routes]
        rows = _joined(driven)
        overlap = np.repeat(shared / (sizes + len(parts) - shared), [len(on) for on in driven])
        conditions = np.frombuffer(self._conditions).reshape(-1, 3).take(rows, axis=0)
        scores = ROUTE_WEIGHT * overlap + (1 - ROUTE_WEIGHT) * _closeness(conditions, like)
        last = max(0, len(rows) - count - 1)  # one more, since `like` may be among them
        best = np.flatnonzero((scores >= np.partition(scores, last)[last]) & (overlap > 0))
        best = best[np.lexsort((-rows[best], -scores[best]))[: count + 1]]
        found = [(self._missions[rows[at]], float(scores[at])) for at in best]
        return [pair for pair in found if pair[0].id != like.id][:count]

    def _shortlist(self, path: Sequence[str], parts: set[int], count: int) -> list[int]:
        if len(self._parts) <= _FEW_ROUTES:
            return list(range(len(self._parts)))
        votes = _joined([self._buckets[key] for key in self._keys(parts) if key in self._buckets])
        routes, hits = np.unique(votes, return_counts=True)
        if len(routes) <= count:  # Too few bucket hits: fall back to routes sharing a place.
            passing = [self._visits[place] for place in path if place in self._visits]
            candidates, common = np.unique(_joined(passing), return_counts=True)
            sizes = np.array([len(self._parts[route]) for route in candidates.tolist()])
            best = np.argsort(-common / (sizes + len(parts)), kind="stable")[:_FEW_ROUTES]
            return list(candidates[best].tolist())
        order = np.argsort(-hits.astype(np.int8), kind="stable")  # a radix sort
        return list(routes[order[: _SHORTLIST * max(10, count) // 10]].tolist())

    def _keys(self, parts: set[int]) -> list[int]:
        """One bucket for each band: two routes share it with chance Jaccard ** rows."""
        hashes = np.array(list(parts) or [0], dtype=np.uint64)[:, None] * self._scale + self._shift
        return list(hashes.min(axis=0).reshape(_BANDS, _ROWS).sum(axis=1).tolist())


def similar(index: MissionIndex, like: PastMission | None, count: int = 10) -> Similar:
    """The missions most similar to `like`, excluding itself. Its outcome is ignored."""
    found = index.nearest(like, count) if like else []
    answer = f"Too little data: {len(index)} past missions, and none to compare with."
    if found:
        endings = Counter(
            past.state if past.state == "succeeded" else f"{past.state} ({past.code})"
            for past, _ in found
        )
        answer = (
            f"Of the {len(found)} most similar missions (similarity {found[-1][1]:.2f} to "
            f"{found[0][1]:.2f}), {', '.join(f'{n} {how}' for how, n in endings.most_common())}."
        )
    matches = [
        Match(
            id=past.id,
            similarity=round(score, 3),
            state=past.state,
            code=str(past.code),
            path=_abridged(past.path),
            occupancy=_rounded(past.occupancy),
            battery=_rounded(past.battery),
            hour=past.hour,
        )
        for past, score in found
    ]
    return Similar(answer=answer, enough_data=bool(found), searched=len(index), missions=matches)


def _parts(path: Sequence[str]) -> set[int]:
    """A hash of each place and of each transition."""
    places = [zlib.crc32(place.encode(errors="surrogatepass")) >> 1 for place in path]
    return {*places, *((a * 0x9E3779B1 + b + 1) & 0x7FFFFFFF for a, b in pairwise(places))}


def _joined(arrays: Sequence[array[int]]) -> Ints:
    return np.frombuffer(b"".join(arrays), dtype=np.intc)


def _conditions(mission: PastMission) -> list[float]:
    values = (mission.occupancy, mission.battery, mission.hour)
    return [math.nan if value is None else value for value in values]


def _closeness(conditions: Floats, like: PastMission) -> Floats:
    """From 0 to 1. A value missing from `like` is ignored; one missing from the other is 0.5."""
    hours = np.abs(conditions[:, 2] - like.hour)
    gap = np.minimum(hours, 24 - hours) / 12
    for column, own in enumerate((like.occupancy, like.battery)):
        if own is not None:
            apart = np.abs(conditions[:, column] - own) / 100
            gap += np.where(np.isnan(apart), 0.5, apart)
    return np.asarray(1 - gap / 3)


def _abridged(path: Sequence[str]) -> list[str]:
    half = _SHOWN_PLACES // 2
    return list(path) if len(path) <= _SHOWN_PLACES else [*path[:half], "…", *path[-half:]]


def _rounded(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else round(value, 1)

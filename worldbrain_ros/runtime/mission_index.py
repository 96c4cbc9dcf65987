"""The stored missions, indexed for finding similar ones."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from worldbrain_ros.core.learning.runs import PastMission
from worldbrain_ros.store.tables import Missions

if TYPE_CHECKING:
    from worldbrain_ros.core.insights.similar import MissionIndex


class MissionIndexCache:
    """Holds one world's index. It is built when first asked for, and then only added to."""

    def __init__(self, missions: Missions) -> None:
        self._missions = missions
        self._lock = threading.Lock()
        self._index: MissionIndex | None = None
        self._world, self._cursor = "", 0

    @contextmanager
    def of(self, world: str) -> Iterator[MissionIndex]:
        """The index, up to date, and the caller's alone while this is held."""
        from worldbrain_ros.core.insights.similar import MissionIndex

        with self._lock:
            if self._index is None or self._world != world:
                self._index, self._world, self._cursor = MissionIndex(), world, 0
            ended, cursor = self._missions.ended_since(world, self._cursor)
            for past in [past_mission(stored) for stored in ended if stored.get("began")]:
                self._index.add(past)
            self._cursor = cursor
            yield self._index


def past_mission(stored: Mapping[str, Any]) -> PastMission:
    began = stored["began"]
    return PastMission(
        id=stored["id"],
        state=stored["state"],
        code=stored["code"],
        path=tuple(stored["path"]),
        occupancy=began["occupancy"],
        battery=began["battery"],
        hour=began["hour"],
    )

"""What a job is asked to do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Literal

from worldbrain_ros.core.constraints.keepouts import Anchor, places_at
from worldbrain_ros.core.jobs.actions import OnFailure
from worldbrain_ros.core.jobs.schedule import Repeat, Window, window
from worldbrain_ros.core.times import Zone
from worldbrain_ros.core.world.graph import World


@dataclass(frozen=True)
class Task:
    """A declared action, as one stop uses it."""

    name: str
    arguments: str  # a JSON object
    timeout_s: float
    duration_s: float
    on_failure: OnFailure


@dataclass(frozen=True)
class JobStop:
    """On arrival come the task, the wait and the confirmation, in that order."""

    id: str
    at: Anchor  # so that no edit of the world can send a queued job elsewhere
    after: tuple[int, ...] = ()  # stops, by index
    task: Task | None = None
    wait_s: float = 0.0
    confirm: str = ""
    not_before: str = ""  # as it was given, since a time of day is another instant in each run
    by: str = ""
    optional: bool = False

    @property
    def stay_s(self) -> float:
        """How long a person takes to confirm is unknown, and counts as nothing."""
        return self.wait_s + (self.task.duration_s if self.task else 0.0)

    @property
    def label(self) -> str:
        return self.id if self.id == self.at.name else f"{self.id} ({self.at.name})"


@dataclass(frozen=True)
class JobSpec:
    stops: tuple[JobStop, ...]
    order: Literal["given", "best"] = "given"
    finish: Literal["stay", "dock"] = "stay"
    hard: tuple[Anchor, ...] = ()
    soft: tuple[str, ...] = ()
    name: str = ""
    purpose: str = ""
    priority: int = 0
    repeat: Repeat | None = None
    unattended: bool = False
    caller: str = "operator"
    request_id: str = ""
    digest: str = ""  # of the request, to tell a repeat of it from another under the same id

    @property
    def role(self) -> str:
        return self.caller.partition(":")[0]

    def windows(self, zone: Zone, start: float) -> tuple[Window, ...]:
        """One for each stop, for a run that begins at `start`. Empty if no stop has one."""
        if not any(stop.not_before or stop.by for stop in self.stops):
            return ()
        return tuple(
            window(stop.not_before, stop.by, zone, start, f"stops.{index}")
            for index, stop in enumerate(self.stops)
        )

    def predecessors(self) -> list[set[int]]:
        """For each stop, all that come before it. Raises CycleError if there is no such order."""
        given = self.order == "given"
        direct = {
            index: {*stop.after, *[index - 1] * (given and index > 0)}
            for index, stop in enumerate(self.stops)
        }
        every: list[set[int]] = [set() for _ in self.stops]
        for index in TopologicalSorter(direct).static_order():
            every[index] = direct[index].union(*(every[other] for other in direct[index]))
        return every


def locate(world: World, anchors: Sequence[Anchor]) -> list[int | None]:
    """The place that stands at each anchor now, under whatever name."""
    named = [world.names.exact.get(anchor.name) for anchor in anchors]
    pairs = zip(named, anchors, strict=True)
    if all(place is not None and Anchor.of(world, place) == anchor for place, anchor in pairs):
        return named
    return places_at(world, anchors)

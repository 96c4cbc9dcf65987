"""What the operator has set up for jobs: the time zone, and the actions that a stop may run."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Mapping
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from worldbrain_ros.core.constraints.keepouts import Anchor
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.actions import DeclaredAction, Value
from worldbrain_ros.core.jobs.spec import Task, locate
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.times import Zone
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing

logger = logging.getLogger(__name__)


class JobSetup:
    """`configured` is the operator's own world, in which an action's places are anchored."""

    def __init__(
        self, settings: Settings, configured: World, wall: Callable[[], float] | None
    ) -> None:
        self.wall, self._configured = wall or time.time, configured
        self.zone = _zone(settings.timezone)
        self.actions: Mapping[str, DeclaredAction] = {}
        if settings.actions_file:
            from worldbrain_ros.formats.actions import load_actions

            self.actions = load_actions(settings.actions_file)
        for action in self.actions.values():
            names = action.places or ()
            if odd := [n for n in names if configured.names.find(n, loosely=False) is None]:
                logger.warning("%s: the world file has no place %s.", action.name, listing(odd))

    def task(
        self, name: str, given: Mapping[str, Value | None], at: Anchor, world: World, field: str
    ) -> Task:
        """Raises unless the operator allows this action, with these arguments, at that place."""
        if (action := self.actions.get(name)) is None:
            known = listing(list(self.actions), 20) or "none, since actions_file is not set"
            reason = (
                f"{field}.do: {name!r} is not one of the operator's actions. They are: {known}."
            )
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        accepted = action.accept(given, f"{field}.with")
        if action.places is not None and locate(world, [at])[0] not in self._places(action, world):
            reason = f"{field}: the operator allows {name} only at {listing(action.places)}."
            raise BrainError(Code.FORBIDDEN, reason)
        return Task(
            name, json.dumps(accepted), action.timeout_s, action.duration_s, action.on_failure
        )

    def _places(self, action: DeclaredAction, world: World) -> set[int]:
        """By position, so that renaming a place gains nothing. A taught place has only its name."""
        configured, anchors, taught = self._configured, [], []
        for name in action.places or ():
            if (place := configured.names.find(name, loosely=False)) is None:
                taught.append(world.names.find(name, loosely=False))
            else:
                anchors.append(Anchor.of(configured, place))
        return {place for place in (*locate(world, anchors), *taught) if place is not None}


def _zone(name: str) -> Zone:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        reason = f"Parameter timezone: {name!r} is no zone that is known here, like Europe/Berlin."
        raise BrainError(Code.INVALID_ARGUMENT, reason) from None

"""Whether the robot is on a dock, and on which."""

from __future__ import annotations

import math
from collections.abc import Mapping

from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World

_CONTACT_TIMEOUT_S = 10.0


def dock_gaps(world: World, floor: str, at: Point) -> dict[str, float]:
    """The distance to each dock on this floor, by name."""
    docks = (dock for dock in world.docks if floor in ("", world.floor(dock)))
    placed = ((world.places[dock], world.position(dock)) for dock in docks)
    return {name: math.dist(at, point) for name, point in placed if point}


def nearest_dock(gaps: Mapping[str, float], reach: float) -> str:
    """Empty if none is within reach."""
    return min((name for name in gaps if gaps[name] <= reach), key=gaps.__getitem__, default="")


class DockTracker:
    """The evidence, in order: the dock's own sensor, the pose, charging, and the last docking."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.docking
        self._contact: tuple[bool, float] | None = None
        self._entered = ""  # the dock that the robot last went to, until it leaves
        self._plausible_at = -math.inf  # when that last agreed with the gauge
        self._uncharged = "", 0.0  # the dock that the robot is at, and since when it got no charge

    def see_contact(self, docked: bool, now: float) -> None:
        self._contact = docked, now

    def contact(self, now: float) -> bool | None:
        """What the dock's own sensor says, if that is fresh."""
        heard = self._contact
        return heard[0] if heard and now - heard[1] <= _CONTACT_TIMEOUT_S else None

    def enter(self, dock: str, now: float) -> None:
        """An empty name means that it has left."""
        self._entered, self._plausible_at = dock, now

    def dead(self, gaps: Mapping[str, float], charging: bool | None, now: float) -> str:
        """The dock that the robot is at, if it is known not to charge and has had time to."""
        dock = nearest_dock(gaps, self._settings.reach)
        if charging or dock != self._uncharged[0]:
            self._uncharged = dock, now
        overdue = now - self._uncharged[1] > self._settings.charge_timeout_s
        return dock if overdue and charging is False else ""

    def judge(
        self, world: World, floor: str, at: Point | None, charging: bool | None, now: float
    ) -> tuple[bool | None, str]:
        """Whether it is docked, and the dock's name if that is known.

        A name beside None means that the robot was left there, for docking of its own.
        """
        entered = self._entered if world.names.exact.get(self._entered) in world.docks else ""
        if at is None:
            dock = entered or (world.places[world.docks[0]] if len(world.docks) == 1 else "")
        else:
            gaps, reach = dock_gaps(world, floor, at), self._settings.reach
            dock = entered if gaps.get(entered, math.inf) <= reach else nearest_dock(gaps, reach)
        if (contact := self.contact(now)) is not None:
            return contact, dock if contact else ""
        if charging is not False:
            self._plausible_at = now
        docks_itself = self._settings.type != "none"
        if charging and (dock if at else entered or docks_itself):
            return True, dock
        lapsed = now - self._plausible_at > self._settings.charge_timeout_s
        if entered and entered == dock and not lapsed:
            return docks_itself or None, dock
        away = at is not None and not dock
        return (False if away or charging is False else None), ""

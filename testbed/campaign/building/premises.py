"""The building as the robot meets it: doors, lifts, a network that lags, a person, and actions.

It lives on while WorldBrain restarts.
"""

from __future__ import annotations

import random
import re
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from testbed.campaign.building.judge import Judge
from testbed.campaign.building.site import Door, Lift
from worldbrain_ros.core.building.states import DoorMode, LiftState
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.jobs.actions import DeclaredAction, Performed, Value
from worldbrain_ros.core.world.building import Building
from worldbrain_ros.runtime.building.client import BuildingClient
from worldbrain_ros.sim.building import SimBuilding

_SAFETY_EDGE = 0.25  # metres from a lift's sill within which a robot keeps its door from closing


class Premises:
    """A `BuildingLink`, and its performer."""

    robot_id = "worldbrain/campaign"

    def __init__(
        self,
        building: Building,
        judge: Judge,
        change_floor: Callable[[int, str, Pose | None], None],
        rng: random.Random,
    ) -> None:
        self.things, self.performer, self.change_floor = SimBuilding(building), self, change_floor
        self._judge, self._site, self._rng = judge, judge.site, rng
        self._lag_s = rng.choice([0.0, 0.5, 1.5])  # the most by which a state is late
        self.forced: dict[str, bool] = {}  # doors that someone else holds open, or shut
        self.declines = False  # the person
        self._now = 0.0
        self._post: deque[tuple[float, str, Any]] = deque()  # when each is due, whose, and what
        self._action: tuple[str, str, str] | None = None  # its token, its verb and its door

    def request_door(self, by: str, name: str, opened: bool) -> None:
        self._judge.asked(name, opened)
        if by == "rmf":
            self._send("", [key for key, each in self._judge.passages.items() if each.asked])

    def request_lift(self, by: str, name: str, floor: str, end: bool) -> None:
        self._judge.asked(name, not end)
        self.things.request_lift(self.robot_id, name, floor, end)

    def perform(self, token: str, action: DeclaredAction, arguments: Mapping[str, Value]) -> None:
        verb, _, door = action.name.partition("_")
        self._action = token, verb, door
        self._judge.asked(door, verb == "open")

    def cancel(self) -> None:
        """The door goes on moving, and the reply still comes."""

    def serve(self, request: Mapping[str, Any] | None, holding: list[str]) -> str | None:
        """The person does what is asked, and keeps it so while the robot holds it.

        Returns the operation with which to answer the request, once there is one.
        """
        answer, text = None, request["reason"] if request else ""
        for each in (*self._site.doors, *self._site.lifts):
            passage = self._judge.passages[each.name]
            ask = self.request_lift if isinstance(each, Lift) else None
            if each.by != "person":
                continue
            if re.search(rf"(door|lift) {each.name}\b", text):
                floor = named[0] if (named := re.search(r"L\d", text)) else each.floors[0]
                self._judge.asked(each.name, True)
                if ask:
                    ask("person", each.name, floor, False)
                ready = not ask or self.things.lifts[each.name].state.destination == floor
                answer = "deny" if self.declines else None
                answer = answer or ("approve" if ready and passage.open_on == floor else None)
            elif passage.asked and each.name not in holding:
                ask("person", each.name, "", True) if ask else self._judge.asked(each.name, False)
        return answer

    def update(self, seconds: float, client: BuildingClient) -> None:
        self._now += seconds
        for name, state in self._advance(seconds).items():
            self._send(name, state)
        while self._post and self._post[0][0] <= self._now:
            self._deliver(client, *self._post.popleft()[1:])
        if self._action:
            token, verb, name = self._action
            door = self.things.doors[name]
            if door.fault != "ok" or door.opening == (verb == "open"):
                self._action = None
                outcome = "succeeded" if door.fault == "ok" else "failed"
                client.actions.performed(Performed(token, outcome))

    def _advance(self, seconds: float) -> dict[str, DoorMode | LiftState]:
        """Returns the states that are sent now."""
        judge, things = self._judge, self.things
        for name, door in things.doors.items():
            door.wanted = self.forced.get(name, judge.passages[name].asked)
        for each in self._site.lifts:
            lift, blocked = things.lifts[each.name], abs(each.side(judge.at)) < _SAFETY_EDGE
            if blocked and lift.floor == judge.floor and lift.door.opening and not lift.door.wanted:
                lift.door.opening = min(0.99, lift.door.opening + seconds)
        doors, lifts = things.advance(seconds)
        for each in self._site.doors:
            is_open = things.doors[each.name].opening == 1
            judge.passages[each.name].open_on = each.floors[0] * is_open
        for name, lift in things.lifts.items():
            judge.passages[name].open_on = lift.floor * (lift.door.opening == 1)
        if judge.aboard:
            judge.rode(things.lifts[judge.aboard.name].floor)
        wired: list[Door | Lift] = [*self._site.doors, *self._site.lifts]
        states = doors | lifts
        return {e.name: states[e.name] for e in wired if e.name in states and "rmf" in e.by}

    def _send(self, name: str, state: object) -> None:
        """States keep their order. Where they are late, some also come twice."""
        for _ in range(1 + (self._lag_s > 0 and self._rng.random() < 0.3)):
            self._post.append((self._now + self._rng.uniform(0, self._lag_s), name, state))

    def _deliver(self, client: BuildingClient, name: str, state: Any) -> None:
        if not name:
            client.see_door_sessions(state)
            return
        if isinstance(state, LiftState):
            client.see_lift(name, state)
            way_out = state.floor * (state.stopped and state.door == "open")
            way_in = way_out * (state.mode == "agv" and state.session == self.robot_id)
        else:
            client.see_door(name, state)
            way_in = way_out = self._judge.floor * (state == "open")
        self._judge.passages[name].heard = way_in, way_out, self._now

"""The doors and lifts of sim_carrier. Publish NAME=FAULT on ~/set_fault to make one fail."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.world.building import Building, Cabin, Door, Lift
from worldbrain_ros.ros.building import sim_messages as messages
from worldbrain_ros.ros.settings import SimSettings
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.process import steady_timer
from worldbrain_ros.sim.building import STATE_PERIOD_S, SimBuilding
from worldbrain_ros.terminal import printable

logger = logging.getLogger(__name__)
_PERIOD_S = 0.1


class BuildingPort:
    """`enter` puts the robot on a floor."""

    def __init__(
        self,
        node: Node,
        building: Building,
        settings: SimSettings,
        enter: Callable[[str, Pose | None], None],
    ) -> None:
        self._site, self._enter, self._speed = SimBuilding(building), enter, settings.building_speed
        for fault in settings.faults:
            try:
                self._site.set_fault(fault)
            except BrainError as error:
                raise BrainError(error.code, f"Parameter faults: {error.message}") from None
        self._change, self._published = "", 0.0
        self._publisher = qos.publisher(node, String, messages.STATES, qos.RELIABLE)
        messages.listen(node, messages.Layout, messages.LAYOUT, self._on_layout, qos.LATCHED)
        messages.listen(node, messages.Request, messages.REQUESTS, self._on_request, qos.RELIABLE)
        qos.subscription(node, String, "~/set_fault", self._on_fault, qos.RELIABLE)
        steady_timer(node, _PERIOD_S, self._advance)

    def _on_layout(self, layout: messages.Layout) -> None:
        """The node's world may have been edited. Only names matter here, and not positions."""
        lifts = (
            Lift(name, tuple(Cabin(floor, Pose(0.0, 0.0)) for floor in floors), (0.0, 0.0))
            for name, floors in layout.lifts.items()
        )
        self._site.rebuild(Building(tuple(map(Door, layout.doors)), tuple(lifts)))
        new = layout.change != self._change
        self._enter(layout.floor, Pose(*layout.pose) if layout.pose and new else None)
        self._change, self._published = layout.change, 0.0

    def _on_request(self, request: messages.Request) -> None:
        if request.floor is None:
            self._site.request_door(request.name, request.wanted)
        else:
            self._site.request_lift(request.robot, request.name, request.floor, not request.wanted)

    def _on_fault(self, message: Any) -> None:
        try:
            self._site.set_fault(message.data)
        except BrainError as error:
            logger.warning("set_fault: %s", printable(error.message))

    def _advance(self) -> None:
        doors, lifts = self._site.advance(_PERIOD_S * self._speed)
        owed = self._change and time.monotonic() - self._published >= STATE_PERIOD_S
        if doors or lifts or owed:
            self._published = time.monotonic()
            states = {name: messages.Lift(**vars(state)) for name, state in lifts.items()}
            news = messages.States(doors=doors, lifts=states, change=self._change)
            self._publisher.publish(news.to_ros())

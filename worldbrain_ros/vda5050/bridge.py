"""Keeps the master told of the robot: `state`, `visualization` and `factsheet`."""

from __future__ import annotations

import logging
import math
import threading
import time
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.dispatch import Connection
from worldbrain_ros.formats.vda5050.state import error
from worldbrain_ros.vda5050.broker import Broker
from worldbrain_ros.vda5050.relay import MOST_WAITING, Relay
from worldbrain_ros.vda5050.settings import BridgeSettings

logger = logging.getLogger(__name__)
Json = dict[str, Any]
_LONGEST_WAIT_S = 0.5  # for a change, after which the position and the battery are read anyway
_LEAST_GAP_S = 0.02  # between two looks at the node
_EARLY = 0.8  # of state_interval_s, which leaves time to ask the node
_DROP_SHOWN_S = 10.0
_START_S = 15.0  # for which a node that was launched with the bridge may be absent
_DROPPED = error("messagesDropped", f"Over {MOST_WAITING} messages waited. Send the latest again.")


class Bridge:
    """It goes online once the node has answered, so that its first state is a true one."""

    def __init__(self, robot: Connection, settings: BridgeSettings) -> None:
        self._robot, self._settings = robot, settings
        self._relay = Relay(robot, settings, self._on_handled)
        self._broker = Broker(settings, self._relay.put, self._on_connected)
        self._closing, self._factsheet_due = threading.Event(), threading.Event()
        self._state_due = threading.Event()
        self._state: Json = {}  # the node's latest
        self._told: Json = {}  # what was last sent, without what changes all the time
        self._seen: int | None = None
        self._tell_at = self._show_at = -math.inf  # when a state and a position are next due
        if not settings.visualization_hz:
            self._show_at = math.inf
        self._away, self._started = False, time.monotonic()
        self._threads = [
            threading.Thread(target=target, name=name, daemon=True)
            for name, target in (("relay", self._relay.run), ("state", self._report))
        ]
        for thread in self._threads:
            thread.start()

    @property
    def alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def close(self) -> None:
        self._closing.set()
        self._relay.close()
        for thread in self._threads:
            thread.join()
        self._broker.close()

    def _on_connected(self) -> None:
        self._on_handled(factsheet=True)

    def _on_handled(self, factsheet: bool) -> None:
        self._state_due.set()
        if factsheet:
            self._factsheet_due.set()

    def _report(self) -> None:
        while not self._closing.wait(_LEAST_GAP_S):
            try:
                self._tell(self._read_state())
                if self._factsheet_due.is_set():
                    sheet = self._robot.call("fleet_factsheet", {})
                    self._factsheet_due.clear()
                    self._broker.publish("factsheet", _factsheet(self._settings, sheet))
            except BrainError as failure:
                self._tell_of_absence(failure)
                self._closing.wait(_LONGEST_WAIT_S)

    def _read_state(self) -> Json:
        settings = self._settings
        due_in = min(self._tell_at, self._show_at) - time.monotonic()
        wait_s = min(_LONGEST_WAIT_S, max(0.0, due_in))
        asked = {"seen": self._seen, "wait_s": wait_s, "map_id": settings.map_id}
        answer = self._robot.call("fleet_state", asked)
        if not self._state:
            self._broker.open()
        elif self._away:  # It may have other actions now.
            logger.info("The node is back.")
            self._factsheet_due.set()
        state: Json = answer["state"]
        self._seen, self._state, self._away = answer["changes"], state, False
        if (now := time.monotonic()) >= self._show_at:
            self._show_at = now + 1 / settings.visualization_hz
            if position := state.get("agvPosition"):
                self._broker.publish("visualization", {"agvPosition": position})
        return state

    def _tell_of_absence(self, failure: BrainError) -> None:
        """The follower, or Nav2's watchdog, stops a robot whose node has gone."""
        if not self._state and time.monotonic() - self._started < _START_S:
            return
        if not self._away:
            logger.warning("%s", failure.message)
        self._away, self._seen = True, None
        if self._state:
            absent = error("nodeUnreachable", "WorldBrain's node does not answer.", level="FATAL")
            known = {key: value for key, value in self._state.items() if key != "agvPosition"}
            self._tell(known | {"driving": False, "errors": [*known["errors"], absent]})

    def _tell(self, state: Json) -> None:
        now, dropped_at = time.monotonic(), self._relay.dropped_at
        if dropped_at is not None and now - dropped_at < _DROP_SHOWN_S:
            state = state | {"errors": [*state["errors"], _DROPPED]}
        steady = state | {
            "agvPosition": "agvPosition" in state,
            "batteryState": state["batteryState"]["charging"],
        }
        if now >= self._tell_at or steady != self._told or self._state_due.is_set():
            self._state_due.clear()
            self._told, self._tell_at = steady, now + _EARLY * self._settings.state_interval_s
            self._broker.publish("state", state)


def _factsheet(settings: BridgeSettings, node: Json) -> Json:
    robot = settings.factsheet
    timing = {
        "minOrderInterval": 0.1,
        "minStateInterval": _LEAST_GAP_S,
        "defaultStateInterval": settings.state_interval_s,
    }
    if settings.visualization_hz:
        timing["visualizationInterval"] = 1 / settings.visualization_hz
    return {
        "typeSpecification": {
            "seriesName": robot.series,
            "agvKinematic": robot.kinematic,
            "agvClass": "CARRIER",
            "maxLoadMass": robot.max_load,
            "localizationTypes": ["NATURAL"],
            "navigationTypes": ["VIRTUAL_LINE_GUIDED"],
        },
        "physicalParameters": {
            "speedMin": 0.0,
            "speedMax": robot.max_speed,
            "accelerationMax": robot.max_acceleration,
            "decelerationMax": robot.max_acceleration,
            "heightMax": robot.height,
            "width": robot.width,
            "length": robot.length,
        },
        "protocolLimits": node["limits"] | {"timing": timing},
        "protocolFeatures": node["features"],
        "agvGeometry": {},
        "loadSpecification": {},
    }

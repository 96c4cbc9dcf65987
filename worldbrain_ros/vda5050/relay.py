"""Hands the master's messages to the brain, one at a time and in order."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.fleet.state import HALTING
from worldbrain_ros.dispatch import Connection
from worldbrain_ros.formats.vda5050 import incoming
from worldbrain_ros.vda5050.settings import BridgeSettings

logger = logging.getLogger(__name__)
MOST_WAITING = 100  # messages, and as many again that halt the robot
STALE_S = 30.0  # after which a message that the node could not be given is refused
_PATIENCE_S = 0.1  # for which a cancel or a pause waits behind other messages
_RETRY_S = 0.2


@dataclass(frozen=True)
class _Message:
    topic: str
    text: str
    fault: str
    halts: bool
    came: float


class Relay:
    """`handled` is told whether the message asked for the factsheet."""

    def __init__(
        self, robot: Connection, settings: BridgeSettings, handled: Callable[[bool], None]
    ) -> None:
        self._robot, self._settings, self._handled = robot, settings, handled
        self._waiting: deque[_Message] = deque()
        self._news, self._closing = threading.Semaphore(0), threading.Event()
        self.dropped_at: float | None = None  # when it last had no room for a message

    def put(self, topic: str, payload: bytes, retained: bool) -> None:
        if not payload:  # That only clears a retained message.
            return
        text, fault = _read(payload)
        if retained:
            fault = "The broker had retained it, so it may be old. Send it without retain."
        halts = topic == "instantActions" and not fault and self._halts(text)
        if len(self._waiting) >= MOST_WAITING * (1 + halts):
            self.dropped_at = time.monotonic()
            return
        self._waiting.append(_Message(topic, text, fault, halts, time.monotonic()))
        self._news.release()

    def run(self) -> None:
        """Until it is closed."""
        while self._news.acquire() and not self._closing.is_set():
            while not (self._hand_over(self._waiting[0]) or self._closing.wait(_RETRY_S)):
                pass
            self._waiting.popleft()

    def close(self) -> None:
        self._closing.set()
        self._news.release()

    def _halts(self, text: str) -> bool:
        robot = self._settings.manufacturer, self._settings.serial_number
        with suppress(incoming.RefusalError):
            actions = incoming.parse(incoming.InstantActions, text, *robot).actions
            return any(action.action_type in HALTING for action in actions)
        return False

    def _hand_over(self, message: _Message) -> bool:
        """Returns False if the node is away. Handing a message over twice does no harm."""
        stale = not message.halts and time.monotonic() - message.came > STALE_S
        arguments = {
            "topic": message.topic,
            "text": message.text,
            "fault": message.fault or f"The node was away for over {STALE_S:g} s." * stale,
            **self._settings.model_dump(include={"manufacturer", "serial_number", "map_id"}),
        }
        answer = self._robot.submit("fleet_message", arguments)
        while not self._closing.is_set():
            self._halt_if_overdue()
            try:
                self._handled(answer.result(_PATIENCE_S)["factsheet"])
            except futures.TimeoutError:
                continue
            except BrainError as error:
                if error.code in (Code.NODE_UNREACHABLE, Code.BUSY, Code.SHUTDOWN):
                    return False
                logger.error("A message on %s was lost: %s", message.topic, error.message)
            break
        return True

    def _halt_if_overdue(self) -> None:
        due = time.monotonic() - _PATIENCE_S
        if any(each.halts and each.came < due for each in tuple(self._waiting)[1:]):
            self._robot.submit("fleet_halt", {})


def _read(payload: bytes) -> tuple[str, str]:
    """The text, or else why there is none."""
    if len(payload) > incoming.MOST_BYTES:
        return "", f"A message may have {incoming.MOST_BYTES:,} bytes. This has {len(payload):,}."
    try:
        return payload.decode("utf-8-sig"), ""
    except UnicodeDecodeError:
        return "", "It is not UTF-8 text."

"""A stand-in for a fleet's master control. It sends what it is given, and records the answers."""

import json
import ssl
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from testbed.fleet import messages
from testbed.fleet.messages import MANUFACTURER, SERIAL_NUMBER, Json

DEADLINE_S = 30.0
_OWN = ("order", "instantActions")
T = TypeVar("T")


@dataclass
class Heard:
    topic: str
    payload: bytes
    qos: int
    retained: bool

    @cached_property
    def body(self) -> Json:
        """Raises unless it meets the official schema."""
        return messages.validate(self.topic, json.loads(self.payload))


class Master(ExitStack):
    """All that the robot sends is validated on the caller's thread, at the latest on closing.

    `when` looks only at what has come since the master last sent something, or since `mark`.
    It does not reconnect.
    """

    def __init__(
        self,
        port: int,
        serial_number: str = SERIAL_NUMBER,
        login: tuple[str, str] | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__()
        self.serial_number, self._prefix = serial_number, f"uagv/v2/{MANUFACTURER}/{serial_number}"
        self.heard: list[Heard] = []
        self._news, self._since, self._listening = threading.Condition(), 0, False
        self._client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if login:
            client.username_pw_set(*login)
        if tls:
            client.tls_set_context(tls)
        client.on_connect = lambda *_: client.subscribe(f"{self._prefix}/#", qos=2)
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        client.connect("127.0.0.1", port)
        client.loop_start()
        self.callback(self._leave)
        self._wait(lambda: self._listening, "the broker")

    def mark(self) -> None:
        self._since = len(self.heard)

    def send(self, topic: str, message: Json | bytes, retain: bool = False) -> None:
        """Returns once the broker has it."""
        self.mark()
        payload = message if isinstance(message, bytes) else json.dumps(message)
        sent = self._client.publish(f"{self._prefix}/{topic}", payload, 1, retain)
        sent.wait_for_publish(DEADLINE_S)
        assert sent.is_published()

    def order(self, route: str, name: str = "o1", **options: Any) -> None:
        self.send("order", messages.order(route, name, serial_number=self.serial_number, **options))

    def instant(self, kind: str) -> str:
        """Returns the action's id."""
        action = messages.action(kind)
        self.send("instantActions", messages.instant(action, serial_number=self.serial_number))
        return str(action["actionId"])

    def all(self, topic: str, since: int = 0) -> list[Json]:
        return [each.body for each in self.heard[since:] if each.topic == topic]

    def when(self, topic: str, condition: Callable[[Json], Any] = bool, **fields: Any) -> Json:
        """The first message that meets the condition and has those fields."""

        def found() -> Json | None:
            fitting = (m for m in self.all(topic, self._since) if m | fields == m)
            return next(filter(condition, fitting), None)

        return self._wait(found, f"{topic} {fields or ''}")

    def stands_at(self, node: str, **fields: Any) -> Json:
        return self.when("state", lastNodeId=node, driving=False, **fields)

    def action(self, name: str, status: str = "FINISHED") -> Json:
        """The first state that shows it so."""
        return self.when("state", lambda state: statuses(state).get(name) == status)

    def error(self, kind: str, saying: str = "") -> Json:
        """The first state that has it."""

        def is_it(error: Json) -> bool:
            return error["errorType"] == kind and saying in error["errorDescription"]

        return self.when("state", lambda state: any(map(is_it, state["errors"])))

    def state(self) -> Json:
        """Asks for one, so it reflects all that was sent before."""
        return self.action(self.instant("stateRequest"))

    def _wait(self, found: Callable[[], T | None], what: str) -> T:
        with self._news:
            if result := self._news.wait_for(found, DEADLINE_S):
                return result
        raise TimeoutError(f"waited for {what}. The last state: {self.all('state')[-1:]}")

    def _on_subscribe(self, *_: object) -> None:
        with self._news:
            self._listening = True
            self._news.notify_all()

    def _on_message(self, _: Client, __: object, message: MQTTMessage) -> None:
        if (topic := message.topic.removeprefix(f"{self._prefix}/")) not in _OWN:
            with self._news:
                self.heard.append(Heard(topic, message.payload, message.qos, message.retain))
                self._news.notify_all()

    def _leave(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()
        for each in self.heard:
            assert each.body["serialNumber"] == self.serial_number


def statuses(state: Json) -> dict[str, str]:
    return {each["actionId"]: each["actionStatus"] for each in state["actionStates"]}

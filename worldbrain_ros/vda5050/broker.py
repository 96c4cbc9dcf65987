"""One robot's connection to the MQTT broker: its topics, its headers and its last will."""

from __future__ import annotations

import itertools
import json
import logging
import ssl
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.vda5050.settings import BridgeSettings, TlsSettings, address_of

logger = logging.getLogger(__name__)
_INCOMING = ("order", "instantActions")
_RETAINED = ("connection", "factsheet")
_LONGEST_PAUSE_S = 2  # between tries at connecting
_FAREWELL_S = 2.0


class Broker:
    """It connects once it is opened, and again whenever it has to.

    `heard` is given a topic's last level, the payload, and whether the broker had retained it.
    `connected` is called on each connection. Both run on the client's thread, and must not block.
    """

    def __init__(
        self,
        settings: BridgeSettings,
        heard: Callable[[str, bytes, bool], None],
        connected: Callable[[], None],
    ) -> None:
        self._settings, self._heard, self._connected = settings, heard, connected
        self._address = address_of(settings.broker)
        self._name = f"{self._address.host}:{self._address.port}"
        robot = f"{settings.manufacturer}/{settings.serial_number}"
        self._prefix = f"{settings.interface_name}/v2/{robot}"
        self._header_ids: dict[str, itertools.count[int]] = defaultdict(itertools.count)
        self._trouble = ""  # the latest that was logged
        self._online = self._closed = self._answered = False
        self._announcing = threading.Lock()  # or ONLINE could follow OFFLINE, and be retained
        # A clean session, so that the broker keeps no order for a robot that is away.
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, self._prefix, clean_session=True
        )
        if settings.credentials_file:
            client.username_pw_set(*_credentials(settings.credentials_file))
        if self._address.tls:
            client.tls_set_context(_tls_context(settings.tls))
        client.reconnect_delay_set(1, _LONGEST_PAUSE_S)
        client.on_pre_connect = self._before_connecting
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_message
        client.on_subscribe = self._on_subscribe

    def open(self) -> None:
        self._client.connect_async(*self._address[:2], keepalive=self._settings.keepalive_s)
        self._client.loop_start()

    def close(self) -> None:
        with self._announcing:
            self._closed = True
        if connected := self._client.is_connected():
            with suppress(RuntimeError):  # The connection has just been lost.
                self._announce("OFFLINE").wait_for_publish(_FAREWELL_S)
        self._client.disconnect()
        if connected:  # A try at connecting can take many seconds, and ends by itself.
            self._client.loop_stop()

    def publish(self, topic: str, body: Mapping[str, Any]) -> None:
        """Until the robot is online it is dropped, since it would be old by then."""
        if self._online:
            self._send(topic, body, qos=0)

    def _announce(self, state: str) -> MQTTMessageInfo:
        return self._send("connection", {"connectionState": state}, qos=1)

    def _send(self, topic: str, body: Mapping[str, Any], qos: int) -> MQTTMessageInfo:
        text = self._with_header(topic, body)
        return self._client.publish(f"{self._prefix}/{topic}", text, qos, topic in _RETAINED)

    def _with_header(self, topic: str, body: Mapping[str, Any]) -> str:
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        header = {
            "headerId": next(self._header_ids[topic]) % 2**32,
            "timestamp": now.replace("+00:00", "Z"),
            "version": self._settings.version,
            "manufacturer": self._settings.manufacturer,
            "serialNumber": self._settings.serial_number,
        }
        return json.dumps({**header, **body}, separators=(",", ":"))

    def _before_connecting(self, client: Client, _: object) -> None:
        self._answered = False
        will = self._with_header("connection", {"connectionState": "CONNECTIONBROKEN"})
        client.will_set(f"{self._prefix}/connection", will, qos=1, retain=True)

    def _on_connect(
        self, client: Client, _: object, __: object, code: ReasonCode, *___: object
    ) -> None:
        self._answered = True
        if code.is_failure:
            self._complain(f"refuses the robot: {code}. Check credentials_file.")
        else:
            client.subscribe([(f"{self._prefix}/{topic}", 0) for topic in _INCOMING])

    def _on_subscribe(
        self, client: Client, _: object, __: object, codes: list[ReasonCode], *___: object
    ) -> None:
        if any(code.is_failure for code in codes):
            self._complain(f"does not let the robot subscribe under {self._prefix}")
            return
        self._trouble = ""
        logger.info("Connected to the broker %s as %s.", self._name, self._prefix)
        with self._announcing:
            if not self._closed:
                self._announce("ONLINE")
                self._online = True
        self._connected()

    def _on_connect_fail(self, *_: object) -> None:
        self._complain(f"cannot be reached: {sys.exc_info()[1]}")  # The client is handling it.

    def _on_disconnect(
        self, _: Client, __: object, ___: object, code: ReasonCode, *____: object
    ) -> None:
        was_online, self._online = self._online, False
        if self._closed:
            return
        if was_online:
            self._complain(f"was lost: {code}. If that recurs, is this serial_number in use twice?")
        elif not self._answered:
            wanted = "another tls.cert_file" if self._address.tls else "mqtts://"
            self._complain(f"has not answered the robot. Does it want {wanted}?")

    def _on_message(self, _: Client, __: object, message: MQTTMessage) -> None:
        self._heard(message.topic.rpartition("/")[2], bytes(message.payload), bool(message.retain))

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            logger.warning("The broker %s %s", self._name, trouble)


def _credentials(file: str) -> tuple[str, str]:
    """No error quotes the file, nor its name, where a password may have been put by mistake."""
    try:
        text = Path(file).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except UnicodeError:
        problem = "is not UTF-8 text"
    except RuntimeError:
        problem = "is in the home of an unknown user"
    else:
        lines = [line.strip() for line in text.strip().split("\n")]
        if len(lines) == 2 and all(0 < len(line) <= 10_000 for line in lines):
            return lines[0], lines[1]
        problem = "must have two lines, of up to 10,000 characters: the user name, and the password"
    raise BrainError(Code.INVALID_ARGUMENT, f"credentials_file {problem}.")


def _tls_context(tls: TlsSettings) -> ssl.SSLContext:
    which = "tls.ca_file"
    try:
        context = ssl.create_default_context(cafile=_path(tls.ca_file))
        if cert := _path(tls.cert_file):
            which = "tls.cert_file or tls.key_file"
            # Without a password OpenSSL would ask a terminal for one.
            context.load_cert_chain(cert, _path(tls.key_file), password="")
    except (OSError, RuntimeError) as error:
        raise BrainError(Code.INVALID_ARGUMENT, f"{which} cannot be used: {error}") from None
    return context


def _path(file: str) -> Path | None:
    return Path(file).expanduser() if file else None

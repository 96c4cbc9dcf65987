"""The parameters of `vda5050_bridge`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import Group, number

_LEVEL = r"^[^/+#$\x00-\x1f\x7f]{0,100}$"  # of an MQTT topic
_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Address(NamedTuple):
    host: str
    port: int
    tls: bool


def refuse_secrets(given: Mapping[str, object]) -> None:
    """Call it before the parameters are declared, or put on a command line. Both are public."""
    if "@" in str(given.get("broker")) or given.keys() & {"username", "password"}:
        reason = "Anyone can read a parameter. Put the name and the password in credentials_file."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    if "broker" in given:
        address_of(str(given["broker"]))


def address_of(broker: str) -> Address:
    """No error repeats the text, which may hold a password."""
    try:
        url = urlsplit(broker)
        port = _PORTS[url.scheme] if url.port is None else url.port
        if (
            url.hostname
            and port
            and url.scheme in _PORTS
            and not (url.path.strip("/") or url.query or url.fragment)
        ):
            return Address(url.hostname.encode("idna").decode(), port, url.scheme == "mqtts")
    except (KeyError, ValueError):
        pass
    reason = "broker must be like mqtt://127.0.0.1:1883, or mqtts://HOST for TLS."
    raise BrainError(Code.INVALID_ARGUMENT, reason)


class TlsSettings(Group):
    ca_file: str = Field("", description="The certificates to trust. Empty: the system's.")
    cert_file: str = Field("", description="The robot's own certificate, if the broker wants one.")
    key_file: str = Field("", description="Its private key, unless cert_file has that too.")


class FactsheetSettings(Group):
    series: str = Field("WorldBrain", max_length=200, description="The robot's type.")
    kinematic: Literal["DIFF", "OMNI", "THREEWHEEL"] = Field("DIFF", description="Its drive.")
    max_load: float = number(0.0, 0, 1e6, "In kg.")
    max_speed: float = number(0.3, 0, 100, "In m/s.")
    max_acceleration: float = number(0.8, 0, 1000, "In m/s², and the same for braking.")
    length: float = number(0.5, 0, 100, "In m.")
    width: float = number(0.5, 0, 100, "In m.")
    height: float = number(0.5, 0, 100, "In m.")


class BridgeSettings(Group):
    broker: str = Field(
        "mqtt://127.0.0.1:1883", description="The MQTT broker. With mqtts:// it uses TLS."
    )
    manufacturer: str = Field(
        "WorldBrain", min_length=1, pattern=_LEVEL, description="As the master knows the robot."
    )
    serial_number: str = Field(
        "", pattern=_LEVEL, description="The same. Empty: the namespace, with _ for each inner /."
    )
    interface_name: str = Field(
        "uagv", min_length=1, pattern=_LEVEL, description="The first level of every topic."
    )
    version: Literal["2.1.0", "2.0.0"] = Field(
        "2.1.0", description="Named in what it sends. It reads both."
    )
    map_id: str = Field(
        "",
        max_length=100,
        description="The mapId of a world without floors. Empty: any is accepted, and the world's "
        "frame is sent.",
    )
    credentials_file: str = Field(
        "", description="A file with the MQTT user name on one line, and the password on the next."
    )
    keepalive_s: int = number(
        10, 1, 3600, "After 1.5 times this in silence, the broker sends the last will."
    )
    state_interval_s: float = number(5.0, 0.2, 30, "The longest time between two states.")
    visualization_hz: float = number(2.0, 0, 20, "How often it sends the position. 0: never.")
    tls: TlsSettings = TlsSettings()
    factsheet: FactsheetSettings = FactsheetSettings()

    @model_validator(mode="after")
    def _tls_is_used(self) -> BridgeSettings:
        if self.tls != TlsSettings() and not self.broker.lower().startswith("mqtts:"):
            raise ValueError("tls.* is set, so broker must begin with mqtts://")
        if self.tls.key_file and not self.tls.cert_file:
            raise ValueError("tls.key_file needs tls.cert_file")
        return self

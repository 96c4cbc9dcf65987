"""Who may use the console: the two secrets, and the Host and Origin of a request."""

from __future__ import annotations

import hmac
import ipaddress
import json
import os
import re
import secrets
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from worldbrain_ros.core.errors import BrainError, Code

Role = Literal["operator", "viewer"]
_SECRET = re.compile(r"[\w-]{32,128}", re.ASCII)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
_RENEW = "Start the console with --renew-secrets."


def _new_secret() -> str:
    return secrets.token_hex(16)  # A terminal takes no digit for the end of a link.


@dataclass(frozen=True)
class Secrets:
    operator: str = field(default_factory=_new_secret, repr=False)
    viewer: str = field(default_factory=_new_secret, repr=False)

    def role_of(self, offered: str) -> Role | None:
        given = offered.encode(errors="replace")
        operator = hmac.compare_digest(given, self.operator.encode())
        viewer = hmac.compare_digest(given, self.viewer.encode())
        return "operator" if operator else "viewer" if viewer else None

    @classmethod
    def kept_in(cls, file: Path, renew: bool = False) -> Secrets:
        """The same from one start to the next, so that an open page recovers by itself."""
        try:
            if renew or not file.exists():
                cls()._write(file, renew)
            if file.stat().st_mode & 0o077:
                raise BrainError(Code.STORAGE, f"Other users have access to {file}. {_RENEW}")
            text = file.read_bytes()
        except OSError as error:
            reason = f"The console cannot keep its secrets in {file}: {error.strerror}."
            raise BrainError(Code.STORAGE, reason) from None
        with suppress(ValueError, TypeError, KeyError):
            stored = json.loads(text)
            pair = stored["operator"], stored["viewer"]
            if all(map(_SECRET.fullmatch, pair)) and pair[0] != pair[1]:
                return cls(*pair)
        raise BrainError(Code.STORAGE, f"{file} does not hold the console's two secrets. {_RENEW}")

    def _write(self, file: Path, replace: bool) -> None:
        """Whole or not at all. Of two consoles that start together, the first one's stay."""
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:  # Its mode is 0600.
            json.dump(asdict(self), draft)
            draft.flush()
            os.fsync(draft.fileno())
            if replace:
                file.unlink(missing_ok=True)
            with suppress(FileExistsError):
                os.link(draft.name, file)


@dataclass(frozen=True)
class Hosts:
    """The names that the console answers to.

    A hostile page can point its own name at this computer, but it cannot do so with an address.
    The port is free, since a tunnel may change it.
    """

    names: Collection[str]
    any_address: bool  # Otherwise only those of loopback.

    def objection_to(self, host: str, origin: str | None) -> str:
        """Empty if a request with these headers may be served. Only browsers send an origin."""
        parts = _HOST.fullmatch(host := host.lower())
        if not (parts and self._knows(parts[1] or parts[2])):
            return "The console does not answer to this host name. Start it with --allow-host NAME."
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return "The request comes from another site's page."
        return ""

    def _knows(self, name: str) -> bool:
        with suppress(ValueError):
            if ipaddress.ip_address(name).is_loopback or self.any_address:
                return True
        return name == "localhost" or name in self.names

"""State folders: which is used when nobody names one, and which robot is using one."""

from __future__ import annotations

import hashlib
import os
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.store.locks import is_locked, try_lock

_LOCK, _HOLDER = "robot.lock", "robot.txt"


def default_state_dir(kind: Literal["offline", "sim", "robot"], namespace: str = "") -> Path:
    """A folder of its own for each kind and ROS namespace. It is not created here."""
    base = Path(os.environ.get("XDG_STATE_HOME", ""))
    if not base.is_absolute():  # The XDG specification says to ignore a relative one.
        base = Path.home() / ".local" / "state"
    name: str = kind
    if namespace := namespace.strip("/"):
        # The digest keeps /a/b from /a_b, and /R1 from /r1 where file names ignore case.
        digest = hashlib.sha256(ascii(namespace).encode()).hexdigest()[:12]
        name += f"-{re.sub(r'[^A-Za-z0-9]', '_', namespace)[:64]}-{digest}"
    return base / "worldbrain" / name


def default_secrets_file(kind: Literal["sim", "robot"], *namespaces: str) -> Path:
    """The console's. It is outside every state folder, since those are handed to auditors.

    Each set of robots has its own, so that a link commands only the robots that it was made for.
    """
    names = sorted({namespace.strip("/") for namespace in namespaces})
    state = default_state_dir(kind, *names[:1])
    name = state.name
    if len(names) > 1:
        name = f"{kind}s-{hashlib.sha256(ascii(names).encode()).hexdigest()[:24]}"
    return state.parent / "console" / f"{name}.json"


def claim(folder: Path, name: str) -> Callable[[], None]:
    """Keep a state folder for one robot, until the result is called or this process dies."""
    if (lock := try_lock(folder / _LOCK, wait_s=0.2)) is None:
        holder = holder_of(folder) or "another process"
        reason = f"{folder} is in use by {holder}. Stop that, or use another state folder."
        raise BrainError(Code.STORAGE, reason)
    with suppress(OSError):  # A robot must be able to start, and stop, on a full disk.
        who = f"{name}, process {os.getpid()} on {socket.gethostname()}"
        (folder / _HOLDER).write_text(who, encoding="utf-8")
    return lock.close


def holder_of(folder: Path | None) -> str:
    """Who has claimed a state folder. Empty if nobody has."""
    if folder is None or not is_locked(folder / _LOCK):
        return ""
    who = ""
    with suppress(OSError):
        who = (folder / _HOLDER).read_text(encoding="utf-8", errors="replace")
    return who or "another process"

"""A real Mosquitto on loopback."""

import getpass
import importlib.util
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from testbed.processes import running

MISSING = "no mosquitto on PATH. On Debian: apt-get install mosquitto"


def find_mosquitto() -> str | None:
    return shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def need_mosquitto() -> None:
    """Skips the test without a broker or its client. In CI it fails."""
    has_paho = importlib.util.find_spec("paho") and importlib.util.find_spec("paho.mqtt.enums")
    if not (has_paho and find_mosquitto()):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(MISSING if has_paho else "paho-mqtt 2 is not installed")


def passwords(folder: Path, user: str, password: str) -> str:
    """The setting that admits this user alone."""
    (file := folder / "mosquitto.passwords").write_text(f"{user}:{password}\n", encoding="utf-8")
    subprocess.run(["mosquitto_passwd", "-U", file], check=True)
    return f"password_file {file}"


class Mosquitto(ExitStack):
    """`settings` are lines of its configuration. It keeps nothing from one start to the next."""

    process: subprocess.Popen[bytes]

    def __init__(self, folder: Path, *settings: str) -> None:
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._file, self.log = folder / "mosquitto.conf", folder / "mosquitto.log"
        own = (
            f"listener {self.port} 127.0.0.1",
            f"user {getpass.getuser()}",
            "set_tcp_nodelay true",
        )
        self._file.write_text("\n".join([*own, *(settings or ["allow_anonymous true"]), ""]))
        self.start()

    def start(self) -> None:
        if (program := find_mosquitto()) is None:
            raise RuntimeError(MISSING)
        self.process = self.enter_context(running([program, "-c", str(self._file)], self.log))
        deadline = time.monotonic() + 20
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.01)
        self.close()
        raise RuntimeError(f"Mosquitto did not start: {self.log.read_text()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

"""Ending a server on a signal."""

from __future__ import annotations

import signal
from types import FrameType

_ENDING = (signal.SIGINT, signal.SIGTERM)


def interrupt_once() -> None:
    """The first SIGINT or SIGTERM raises KeyboardInterrupt, and no later one cuts the clean-up
    short. One Ctrl-C can arrive twice: from the terminal, and passed on by `ros2 launch`."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        for each in _ENDING:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in _ENDING:
        signal.signal(number, interrupt)

"""Running a node as a process that outlives bad callbacks, and can still publish as it exits."""

from __future__ import annotations

import gc
import logging
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from worldbrain_ros.core.errors import BrainError, Code

logger = logging.getLogger(__name__)
GIL_SWITCH_S = 0.001  # at the interpreter, after which a busy thread hands over to a stop
_FAREWELL_S = 0.2  # spinning after the last stop, so that it is delivered
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Process(Node):
    """A node that `run` can host."""

    finished = False  # set it to exit

    def wind_down(self) -> None:
        """Leave the robot stopped. ROS is still up."""


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Any:
    """A timer that goes on when simulated time stands still."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def run(make: Callable[[], Process]) -> int:
    """Host a node until it is finished or signalled. Returns the exit status."""
    signalled: list[int] = []
    # rclpy's own handlers shut ROS down first, and a last stop could then not be published.
    for number in _SIGNALS:
        signal.signal(number, lambda number, frame: signalled.append(number))
    sys.setswitchinterval(GIL_SWITCH_S)
    forwarder = _Forwarder()
    try:
        node = _start(make)
    except BrainError as error:
        logger.error("%s", error.message)
        return 1
    else:
        forwarder.target = node.get_logger()
        _spin(node, until=lambda: bool(signalled or node.finished))
        node.destroy_node()
        return 0
    finally:
        for number in _SIGNALS:  # launch may send a second one while Python exits
            signal.signal(number, signal.SIG_IGN)
        logging.getLogger("worldbrain_ros").removeHandler(forwarder)
        rclpy.try_shutdown()


def _start(make: Callable[[], Process]) -> Process:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # rclpy's have no common base
        raise BrainError(Code.INVALID_ARGUMENT, f"ROS could not start: {error!r}") from error
    return make()


def _spin(node: Process, until: Callable[[], bool]) -> None:
    """On one thread: rclpy's multi-threaded executor starves callbacks and fills a core."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # A full collection holds every thread, and need not walk what start-up made.
    while not until():
        _spin_once(executor, 0.1)
    node.wind_down()
    gone = time.monotonic() + _FAREWELL_S
    while time.monotonic() < gone:
        _spin_once(executor, 0.02)


def _spin_once(executor: SingleThreadedExecutor, timeout_s: float) -> None:
    try:
        executor.spin_once(timeout_s)
    except Exception:
        logger.exception("A callback failed. The node carries on")


class _Forwarder(logging.Handler):
    """Sends the package's standard logging to ROS."""

    def __init__(self) -> None:
        super().__init__()
        self.target = rclpy.logging.get_logger("worldbrain")
        package = logging.getLogger("worldbrain_ros")
        package.setLevel(logging.INFO)
        package.addHandler(self)
        package.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record).encode(errors="backslashreplace").decode().replace("\0", "")
        # rclpy allows each line of code only one severity.
        if record.levelno >= logging.ERROR:
            self.target.error(text)
        elif record.levelno >= logging.WARNING:
            self.target.warning(text)
        else:
            self.target.info(text)

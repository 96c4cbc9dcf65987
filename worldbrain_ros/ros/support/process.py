"""Runs a node in a process that survives callback exceptions and can publish during shutdown."""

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
from worldbrain_ros.ros.support.executor import new_executor

logger = logging.getLogger(__name__)
GIL_SWITCH_S = 0.001  # GIL switch interval; bounds stop latency.
_SHUTDOWN_SPIN_S = 0.2  # Keep spinning this long, so that the final stop is delivered.
_WIND_DOWN_S = 2.0
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Process(Node):
    """A node that `run` can host."""

    finished = False  # set it to exit

    def __init__(self, name: str) -> None:
        super().__init__(name)
        _Forwarder.target = self.get_logger()  # Only a node's own logger reaches /rosout.

    def wind_down(self) -> None:
        """Leave the robot stopped. ROS is still up."""


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Any:
    """A timer on the steady clock, so it fires even when simulated time is paused."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def spin_until(node: Node, done: Callable[[], bool]) -> bool:
    """For `wind_down`, where nothing else spins. Returns whether it was done in time."""
    deadline = time.monotonic() + _WIND_DOWN_S
    while not done() and time.monotonic() < deadline:
        _spin_once(node.executor, 0.02)
    return done()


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
    except Exception as error:  # rclpy's exceptions have no common base class
        raise BrainError(Code.INVALID_ARGUMENT, f"ROS could not start: {error!r}") from error
    return make()


def _spin(node: Process, until: Callable[[], bool]) -> None:
    """On one thread: rclpy's multi-threaded executor starves callbacks and fills a core."""
    executor = new_executor()
    executor.add_node(node)
    gc.freeze()  # A full collection holds the GIL; exclude start-up objects to keep it short.
    while not until():
        _spin_once(executor, 0.1)
    node.wind_down()
    deadline = time.monotonic() + _SHUTDOWN_SPIN_S
    while time.monotonic() < deadline:
        _spin_once(executor, 0.02)
    executor.shutdown(timeout_sec=0)  # It holds on to the node's entities.


def _spin_once(executor: SingleThreadedExecutor, timeout_s: float) -> None:
    try:
        executor.spin_once(timeout_s)
    except Exception:
        logger.exception("A callback failed. The node keeps running")


class _Forwarder(logging.Handler):
    """Sends the package's standard logging to ROS."""

    target = rclpy.logging.get_logger("worldbrain")  # until there is a node

    def __init__(self) -> None:
        super().__init__()
        package = logging.getLogger("worldbrain_ros")
        package.setLevel(logging.INFO)
        package.addHandler(self)
        package.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record).encode(errors="backslashreplace").decode().replace("\0", "")
        # rclpy allows only one severity per call site.
        if record.levelno >= logging.ERROR:
            self.target.error(text)
        elif record.levelno >= logging.WARNING:
            self.target.warning(text)
        else:
            self.target.info(text)

"""From `estop` to zero `cmd_vel`, with the node and the follower as processes on DDS.

The follower hears `estop` itself. The node's empty path is what stops any other follower, so that
is timed too. The robot is a pose that stays put, so that every trial starts alike.

Each trial waits for the node before it begins, so trials can miss a stall. The heartbeat cannot:
its longest gap, less its period of 100 ms, is about the longest that a stop could have waited.
"""

from __future__ import annotations

import json
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from std_msgs.msg import Bool
from worldbrain_interfaces.msg import Mission
from worldbrain_interfaces.srv import Call

from benchmarks.bench_loading import write_grid
from benchmarks.table import Row, print_table
from testbed.isolation import isolated
from testbed.probe import CallError, Probe, until
from testbed.rig import Rig
from worldbrain_ros.ros.nodes.waypoint_follower import HEARTBEAT_TIMEOUT_S

PLACES = 250_000
TRIALS = 200
SECONDS = 25  # for each set of trials, which a slow machine cuts short
SILENCES = 5
PATIENCE_S = 300


class Trials:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._probe, node = rig, rig.probe, rig.probe.node
        self._stopped: dict[str, float | None] = {"cmd_vel": 0.0, "path": 0.0}  # since when
        self._beat = self._gap = 0.0
        self.halts = 0  # trials left out because the robot had halted by itself
        odom, still = node.create_publisher(Odometry, "odom", 1), Odometry()
        still.header.frame_id = "map"
        node.create_timer(0.05, lambda: odom.publish(still))
        node.create_subscription(Twist, "cmd_vel", lambda m: self._see("cmd_vel", m == Twist()), 10)
        node.create_subscription(
            PathMessage, "worldbrain/path", lambda m: self._see("path", not m.poses), 10
        )
        node.create_subscription(Mission, "worldbrain/mission", self._on_heartbeat, 10, raw=True)
        estop = node.create_publisher(Bool, "estop", 10)
        self._press = lambda pressed: estop.publish(Bool(data=pressed))

    def estops(self) -> dict[str, list[float]]:
        """Milliseconds to each sign of a stop."""
        times: dict[str, list[float]] = {name: [] for name in self._stopped}
        pauses, end = np.random.default_rng(0).uniform(0, 0.05, TRIALS), time.monotonic() + SECONDS
        for pause in pauses:  # so that the e-stop meets the control loop in every phase
            self._set_off()
            time.sleep(pause)
            halted, pressed = any(self._stopped.values()), time.perf_counter()
            self._press(True)
            until(lambda: all(self._stopped.values()), "the stop")
            self.halts += halted
            for name, when in () if halted else self._stopped.items():
                times[name].append(1000 * (when - pressed))
            self._press(False)
            until(self._release, "the release")
            if time.monotonic() > end:
                break
        return times

    def longest_gap(self) -> float:
        """Milliseconds between two heartbeats, since this was last asked."""
        gap, self._gap = self._gap, 0.0
        return 1000 * gap

    def silence(self) -> float:
        """Milliseconds from the last heartbeat of a frozen node to zero velocity."""
        node = self._rig.processes["worldbrain_node"]
        self._set_off()
        node.send_signal(signal.SIGSTOP)
        try:
            waited = until(lambda: self._stopped["cmd_vel"], "the stop") - self._beat
        finally:
            node.send_signal(signal.SIGCONT)
        self._probe.call("stop")
        until(lambda: all(self._stopped.values()), "the stop")
        return 1000 * waited

    def _set_off(self) -> None:
        if (mission := call(self._probe, "execute", goal="p2"))["state"] != "running":
            raise RuntimeError(mission["reason"])
        until(lambda: not any(self._stopped.values()), "the robot to be driven")

    def _release(self) -> bool:
        with suppress(CallError):  # while the node has yet to hear that the input is false
            return self._probe.call("release")["ok"]
        return False

    def _see(self, name: str, stopped: bool) -> None:
        self._stopped[name] = (self._stopped[name] or time.perf_counter()) if stopped else None

    def _on_heartbeat(self, _: bytes) -> None:
        last, self._beat = self._beat, time.perf_counter()
        self._gap = max(self._gap, self._beat - last)


def ask(probe: Probe, tool: str, **arguments: Any) -> Any:
    request = Call.Request(tool=tool, arguments=json.dumps(arguments))
    return probe.ask(Call, "worldbrain/call", request)


def answer(probe: Probe, future: Any) -> dict[str, Any]:
    if not (response := probe.result(future, "an answer", PATIENCE_S)).ok:
        raise CallError(response.code, response.reason)
    return json.loads(response.result)


def call(probe: Probe, tool: str, **arguments: Any) -> dict[str, Any]:
    return answer(probe, ask(probe, tool, **arguments))


@contextmanager
def busy(probe: Probe, tool: str) -> Iterator[list[float]]:
    """Keep the node working on routes from corner to corner. Yields the time between answers."""
    times: list[float] = []
    over = threading.Event()

    def route(turn: int) -> Any:
        return ask(probe, tool, goal=f"p{PLACES - 501}", hard=[f"p{1000 + turn}"])

    def keep_asking() -> None:
        running = route(0)
        while not over.is_set():  # Two at a time, so that the node never rests between them.
            started, following = time.perf_counter(), route(len(times) + 1)
            answer(probe, running)
            times.append(1000 * (time.perf_counter() - started))
            running = following
        answer(probe, running)

    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(keep_asking)
        try:
            yield times
        finally:
            over.set()
        asking.result()


def rows(state: str, times: dict[str, list[float]]) -> Iterator[Row]:
    for name, sign in (("cmd_vel", "zero cmd_vel"), ("path", "empty path")):
        median, tail = np.percentile(times[name], (50, 99))
        title = f"{sign}, {state}: 99th percentile of {len(times[name])}"
        yield Row(title, tail, median, against="median", under=100)


def main() -> None:
    with isolated(), tempfile.TemporaryDirectory() as folder:
        write_grid(world := Path(folder, "grid.json"), PLACES)
        with Rig(Path(folder)) as rig:
            lenient = {"battery.required": False, "pose.timeout_s": 60}  # only estop ends a trial
            rig.start("worldbrain_node", {"world": world, **lenient})
            rig.start("waypoint_follower")
            trials = Trials(rig)
            until(lambda: "Ready" in rig.logs(), "the node", PATIENCE_S)
            call(rig.probe, "reason", goal=f"p{PLACES - 1}")  # by when it has prepared its search
            table = [*rows("idle", trials.estops())]
            for tool in ("reason", "audit"):
                trials.longest_gap()
                with busy(rig.probe, tool) as answers:
                    table += rows(f"during {tool}", trials.estops())
                gap = f"longest gap in the heartbeat, during {tool}"
                table.append(Row(gap, trials.longest_gap(), under=1000 * HEARTBEAT_TIMEOUT_S))
                table.append(Row(f"each of those {len(answers)} calls of {tool}", np.mean(answers)))
            table.append(Row("trials left out, as it had halted by itself", trials.halts, unit=""))
            worst = max(trials.silence() for _ in range(SILENCES))
            table.append(Row(f"lost heartbeat to zero: worst of {SILENCES}", worst, under=500))
    print_table(f"From estop to a stop, in a world of {PLACES:,} places", table)


if __name__ == "__main__":
    main()

"""From `estop` to zero `cmd_vel`, and how soon a closure is in force, with processes on DDS.

The follower hears `estop` itself. The node's empty path is what stops any other follower, so that
is timed too. The robot is a pose that stays put, so that every trial starts alike.

Each trial waits for the node before it begins, so trials can miss a stall. The heartbeat cannot:
its longest gap, less its period of 100 ms, is about the longest that a stop could have waited.

In one set of trials the robot is on a job, with a console attached and one client on its live feed.
The node's memory is read at the end of those.

A closure is timed from the operator's call to the empty path with which the node halts the robot.
Each closes the route just ahead, while agents flood the node through bridges of their own.
"""

from __future__ import annotations

import itertools
import json
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from std_msgs.msg import Bool
from worldbrain_interfaces.msg import Mission
from worldbrain_interfaces.srv import Call

from benchmarks.bench_loading import write_grid
from benchmarks.table import Row, print_table
from testbed.console import clients, heard
from testbed.isolation import isolated
from testbed.probe import CallError, Probe, until
from testbed.processes import running
from testbed.rig import Rig
from worldbrain_ros.operations.queues import POLICIES
from worldbrain_ros.ros.client import NodeConnection
from worldbrain_ros.ros.nodes.waypoint_follower import HEARTBEAT_TIMEOUT_S

PLACES = 250_000
TRIALS = 200
SECONDS = 25  # for each set of trials, which a slow machine cuts short
STOP_MS = 20
SILENCES = 5
PATIENCE_S = 300
SIDE = 32  # of the world in which jobs and closures are timed
BRIDGES, UNANSWERED = 3, POLICIES["mission"].share  # for each agent
CLOSURES, FLOOD_S = 30, 10  # for each flood. A mission gives up after too many replans.
LENIENT = {"battery.required": False, "pose.timeout_s": 60}
ToolCall = tuple[str, dict[str, Any]]


class Trials:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._probe, node = rig, rig.probe, rig.probe.node
        self._stopped: dict[str, float | None] = {"cmd_vel": 0.0, "path": 0.0}  # since when
        self._beat = self._gap = self._emptied = 0.0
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

    def closures(self, operator: NodeConnection) -> list[float]:
        """Milliseconds to the halt."""
        times, end = [], time.monotonic() + FLOOD_S
        while len(times) < CLOSURES and time.monotonic() < end:
            until(lambda: not self._stopped["path"], "the robot to be driven")
            ahead = operator.call("status", {})["mission"]["path"][4]
            time.sleep(0.1)  # so that it meets the flood at any point, and not just after a turn
            self._emptied, began = 0.0, time.perf_counter()
            operator.call("set_closures", {"places": [ahead]})
            times.append(1000 * (until(lambda: self._emptied, "the halt") - began))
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
        self._order()
        until(lambda: not any(self._stopped.values()), "the robot to be driven")

    def _order(self) -> None:
        if (mission := call(self._probe, "execute", goal="p2"))["state"] != "running":
            raise RuntimeError(mission["reason"])

    def _release(self) -> bool:
        with suppress(CallError):  # while the node has yet to hear that the input is false
            return self._probe.call("release")["ok"]
        return False

    def _see(self, name: str, stopped: bool) -> None:
        if stopped and name == "path":
            self._emptied = self._emptied or time.perf_counter()
        self._stopped[name] = (self._stopped[name] or time.perf_counter()) if stopped else None

    def _on_heartbeat(self, _: bytes) -> None:
        last, self._beat = self._beat, time.perf_counter()
        self._gap = max(self._gap, self._beat - last)


class JobTrials(Trials):
    """Each e-stop pauses the same job, and the next trial resumes it."""

    _job = ""

    def _order(self) -> None:
        if self._job:
            call(self._probe, "control_job", id=self._job, action="resume")
        else:
            stops = [f"p{place}" for place in range(2, SIDE**2, 100)]
            self._job = call(self._probe, "submit_job", stops=stops)["id"]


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
        asked = route(0)
        while not over.is_set():  # Two at a time, so that the node never rests between them.
            started, following = time.perf_counter(), route(len(times) + 1)
            answer(probe, asked)
            times.append(1000 * (time.perf_counter() - started))
            asked = following
        answer(probe, asked)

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
        yield Row(title, tail, median, against="median", under=STOP_MS)


def stops() -> None:
    with isolated(), tempfile.TemporaryDirectory() as folder:
        write_grid(world := Path(folder, "grid.json"), PLACES)
        with Rig(Path(folder)) as rig:
            rig.start("worldbrain_node", {"world": world, **LENIENT})  # only estop ends a trial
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


def at_work() -> None:
    with isolated(), tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        write_grid(world := Path(folder, "grid.json"), SIDE**2)
        node = psutil.Process(rig.start("worldbrain_node", {"world": world, **LENIENT}).pid)
        rig.start("waypoint_follower")
        command = ["worldbrain", "console", "--ros", "--namespace", rig.namespace, "--port", "0"]
        rig.enter_context(running(command, log := rig.folder / "console.log"))
        page, trials = rig.enter_context(clients(log)[0].page()), JobTrials(rig)
        rig.probe.status_when(lambda status: status["pose"], "a pose")
        table = [*rows("on a job", trials.estops())]
        table.append(Row("node memory", node.memory_info().rss / 1e6, unit="MB", under=150))
        table.append(Row("trials left out, as it had halted by itself", trials.halts, unit=""))
        heard(page, "state", lambda state: state["job"])  # The console has been following it.
    print_table(f"With a job running and the console attached, on {SIDE**2:,} places", table)


class Agent:
    """Floods a bridge. It speaks MCP itself, since a client's own work would slow the flood."""

    def __init__(self, namespace: str) -> None:
        command = ["worldbrain", "mcp", "--ros", "--namespace", namespace]
        self._bridge = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids, self._room = itertools.count(), threading.Semaphore(UNANSWERED)
        threading.Thread(target=self._read, daemon=True).start()
        client = {"name": "flood", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self._room.acquire()
        self._send("initialize", json.dumps(hello))
        self.drain()

    def flood(self, calls: list[ToolCall], over: threading.Event) -> None:
        texts = [json.dumps({"name": tool, "arguments": given}) for tool, given in calls]
        for text in itertools.takewhile(lambda _: not over.is_set(), itertools.cycle(texts)):
            self._room.acquire()
            self._send("tools/call", text)
        self.drain()

    def drain(self) -> None:
        for _ in range(UNANSWERED):
            if not self._room.acquire(timeout=PATIENCE_S):
                raise TimeoutError("a bridge did not answer")
        self._room.release(UNANSWERED)

    def close(self) -> None:
        self._bridge.terminate()
        self._bridge.wait()

    def _send(self, method: str, params: str) -> None:
        head = f'"jsonrpc": "2.0", "id": {next(self._ids)}, "method": "{method}"'
        self._bridge.stdin.write(f'{{{head}, "params": {params}}}\n'.encode())
        self._bridge.stdin.flush()

    def _read(self) -> None:
        for _ in self._bridge.stdout:
            self._room.release()


def floods() -> dict[str, list[ToolCall]]:
    names, rng = [f"p{place}" for place in range(SIDE**2)], random.Random(0)
    hard, soft = rng.sample(names[SIDE:-1], 90), rng.sample(names, 450)
    route = {"goal": names[-1], "hard": hard, "soft": soft}
    full = {"goal": names[-1], "hard": (hard * 200)[:10_000], "soft": (soft * 30)[:10_000]}
    to_and_fro = (names[-SIDE:] + names[-2:-SIDE:-1]) * 160
    each = {
        "why_not": [("why_not", route | {"via": hard[0]})],
        "status": [("status", {}), ("status", {"wait_s": 0.06})],
        "full lists": [(tool, full) for tool in ("execute", "audit", "show_map", "what_if")],
        "learn": [("learn", {"path": to_and_fro, "success": True})],
        "forbidden calls": [("set_closures", {}), ("release", {})],
        "costly JSON": [("reason", {"hard": [[]] * 65_000}), ("status", {"x": [0.1] * 130_000})],
        "large worlds": [("set_world", {"nodes": ["x" * 250] * 60_000, "edges": []})],
    }
    return {"nothing": [], **each, "all of those": [c for calls in each.values() for c in calls]}


def closures() -> None:
    with isolated(), tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        write_grid(world := Path(folder, "grid.json"), SIDE**2)
        patient = {"mission.progress_timeout_s": 600, "agent_access": "edit", **LENIENT}
        rig.start("worldbrain_node", {"world": world, **patient})
        trials, table = Trials(rig), []
        operator = rig.enter_context(closing(NodeConnection(rig.namespace, agent=False)))
        agents = [rig.enter_context(closing(Agent(rig.namespace))) for _ in range(BRIDGES)]
        rig.probe.status_when(lambda status: status["pose"], "a pose")
        trials.longest_gap()
        for name, calls in floods().items():
            operator.call("set_closures", {})
            operator.call("execute", {"goal": "p8", "replace": True})
            over = threading.Event()
            with ThreadPoolExecutor(BRIDGES) as threads, ExitStack() as stack:
                flooding = [threads.submit(agent.flood, calls, over) for agent in agents]
                stack.callback(over.set)
                times = trials.closures(operator)
            for each in flooding:
                each.result()
            title = f"behind {name}: worst of {len(times)}"
            table.append(Row(title, max(times), np.median(times), against="median", under=200))
        gap = "longest gap in the heartbeat"
        table.append(Row(gap, trials.longest_gap(), under=1000 * HEARTBEAT_TIMEOUT_S))
    print_table(f"A closure while {BRIDGES} agents flood a world of {SIDE**2:,} places", table)


if __name__ == "__main__":
    stops()
    at_work()
    closures()

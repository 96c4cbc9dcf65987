"""From a press on the console to zero `cmd_vel`, from a change to the screen, and panning.

The node, the follower and the console are processes on DDS, in a world of 5,000 places. The robot
is a pose that stays put, so that every trial starts alike. One page is open in a real Chromium,
with no GPU. Nine WebSocket clients stand in for more pages, and another one has stopped reading.

A press is timed from just before Playwright releases the mouse button over Stop or Hold. A change
is a stop from another caller, timed from that call until the frame with the new heading is drawn.
"""

from __future__ import annotations

import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from websockets.exceptions import ConnectionClosed

from benchmarks.bench_loading import write_grid
from benchmarks.table import Row, print_table
from testbed import browser
from testbed.console import Client, clients
from testbed.isolation import isolated
from testbed.probe import until
from testbed.processes import running
from testbed.rig import Rig

PLACES, PAGES = 5000, 10
TRIALS, SECONDS = 100, 60  # for each set of trials, which a slow machine cuts short
MOVES = 200  # of the mouse, in one drag
STALL_S = 8  # The console drops a stalled page after 15 s, so there is a new one this often.
LENIENT = {"battery.required": False, "pose.timeout_s": 60}

WATCH_HEADING = """() => {
  const heading = document.querySelector("h1");
  const before = heading.textContent;
  window.shown = new Promise((resolve) => {
    const watcher = new MutationObserver(() => {
      if (heading.textContent === before) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
    });
    watcher.observe(heading, { subtree: true, childList: true, characterData: true });
  });
}"""
WATCH_FRAMES = """() => {
  const frames = (window.frameTimes = []);
  const note = (time) => {
    frames.push(time);
    if (frames === window.frameTimes) requestAnimationFrame(note);
  };
  requestAnimationFrame(note);
}"""
TAKE_FRAMES = "() => { const frames = window.frameTimes; window.frameTimes = null; return frames; }"


class Trials:
    def __init__(self, rig: Rig, page: Any, viewer: Client) -> None:
        self._rig, self._page, self._viewer, node = rig, page, viewer, rig.probe.node
        self._stopped: float | None = 0.0  # since when
        self._stalled_at = 0.0
        self.halts = 0  # trials left out because the robot had halted by itself
        odom, still = node.create_publisher(Odometry, "odom", 1), Odometry()
        still.header.frame_id = "map"
        node.create_timer(0.05, lambda: odom.publish(still))
        node.create_subscription(Twist, "cmd_vel", self._see, 10)

    def presses(self, name: str) -> list[float]:
        """Milliseconds to zero velocity."""

        def aim() -> None:
            self._page.locator(f".safety .{name}").hover()
            self._page.mouse.down()

        return self._stops(aim, self._page.mouse.up)[0]

    def calls(self) -> tuple[list[float], list[float]]:
        """Milliseconds from a stop on ~/call to zero velocity, and to the screen."""
        return self._stops(
            lambda: self._page.evaluate(WATCH_HEADING),
            lambda: self._rig.probe.call("stop"),
            lambda: self._page.evaluate("window.shown") / 1000,
        )

    def _stops(
        self,
        prepare: Callable[[], Any],
        stop: Callable[[], Any],
        shown: Callable[[], float] = float,
    ) -> tuple[list[float], list[float]]:
        stopped, seen, end = [], [], time.monotonic() + SECONDS
        for pause in np.random.default_rng(0).uniform(0, 0.1, TRIALS):
            self._set_off()
            prepare()
            time.sleep(pause)  # so that the stop meets the poll and the control loop in every phase
            halted, began = self._stopped, time.time()
            stop()
            zero, drawn = until(lambda: self._stopped, "the stop"), shown()
            self.halts += bool(halted)
            if not halted:
                stopped.append(1000 * (zero - began))
                seen.append(1000 * (drawn - began))
            self._page.locator("h1", has_text="p2").wait_for(state="detached")
            self._rig.probe.call("set_hold", on=False)
            if time.monotonic() > end:
                break
        return stopped, seen

    def _set_off(self) -> None:
        if time.monotonic() - self._stalled_at > STALL_S:
            self._rig.enter_context(self._viewer.stalled_page())
            self._stalled_at = time.monotonic()
        if (mission := self._rig.probe.call("execute", goal="p2"))["state"] != "running":
            raise RuntimeError(mission["reason"])
        until(lambda: not self._stopped, "the robot to be driven")
        self._page.locator("h1", has_text="p2").wait_for()

    def _see(self, velocity: Twist) -> None:
        self._stopped = (self._stopped or time.time()) if velocity == Twist() else None


def frame_times(page: Any, act: Callable[[], Any]) -> Any:
    page.evaluate(WATCH_FRAMES)
    act()
    return np.diff(page.evaluate(TAKE_FRAMES))


def pan(page: Any) -> None:
    """Drag the map round a circle, with the whole world in view."""
    box = page.locator(".leaflet-container").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    pane, positions = page.locator(".leaflet-map-pane"), set()
    page.mouse.move(x + 60, y)
    page.mouse.down()
    for step, angle in enumerate(np.linspace(0, 4 * np.pi, MOVES)):
        page.mouse.move(x + 60 * np.cos(angle), y + 60 * np.sin(angle))
        if step in (10, 50):
            positions.add(pane.get_attribute("style"))
    page.mouse.up()
    if len(positions) < 2:
        raise RuntimeError("the drag did not move the map")


def read_on(page: Any) -> None:
    with suppress(ConnectionClosed):
        for _ in page:
            pass


def measure(rig: Rig) -> list[Row]:
    write_grid(world := rig.folder / "grid.json", PLACES)
    rig.start("worldbrain_node", {"world": world, **LENIENT})
    rig.start("waypoint_follower")
    command = ["worldbrain", "console", "--ros", "--namespace", rig.namespace, "--port", "0"]
    rig.enter_context(running(command, log := rig.folder / "console.log"))
    operator, viewer = clients(log)
    for _ in range(PAGES - 1):
        threading.Thread(
            target=read_on, args=[rig.enter_context(viewer.page())], daemon=True
        ).start()
    with browser.chromium() as chromium, browser.opened(chromium, operator.link) as page:
        trials = Trials(rig, page, viewer)
        rig.probe.status_when(lambda status: status["pose"], "a pose")
        page.locator(".robot").wait_for()
        direct, seen = trials.calls()
        rows, baseline = [], np.percentile(direct, 99)
        for name in ("stop", "hold"):
            times = trials.presses(name)
            title = f"press on {name} to zero cmd_vel: 99th percentile of {len(times)}"
            tail = np.percentile(times, 99)
            rows.append(Row(title, tail, baseline, against="on ~/call", under=100))
            rows.append(Row("its median", np.median(times), np.median(direct), against="on ~/call"))
        title = f"change to screen: 99th percentile of {len(seen)}"
        rows.append(
            Row(title, np.percentile(seen, 99), np.median(seen), against="median", under=250)
        )
        idle, panning = (
            frame_times(page, lambda: time.sleep(2)),
            frame_times(page, lambda: pan(page)),
        )
    title = f"frame while panning: 95th percentile of {len(panning)}"
    tails = np.percentile(panning, 95), np.percentile(idle, 95)
    rows.append(Row(title, *tails, against="at rest", under=35))
    return [*rows, Row("trials left out, as it had halted by itself", trials.halts, unit="")]


if __name__ == "__main__":
    if not browser.find_chromium():
        print(f"Skipped: {browser.MISSING}")
        sys.exit()
    with isolated(), tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        table = measure(rig)
    print_table(f"The console, with {PAGES} pages and a stalled one, on {PLACES:,} places", table)

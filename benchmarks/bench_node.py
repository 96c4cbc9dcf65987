"""What the node and the bridge cost, each beside a process that does nothing, in the same run."""

import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import anyio
import numpy as np
import psutil
from mcp import Client, StdioServerParameters
from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState
from std_srvs.srv import Empty
from worldbrain_interfaces.srv import Reason

from benchmarks.table import Row, print_table
from testbed.data import ROOT, data_folder
from testbed.grids import grid_to_ros
from testbed.isolation import isolated
from testbed.processes import ros_args, running
from testbed.rig import Rig
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.formats.files import load_world

BARE = [sys.executable, str(Path(__file__).with_name("bare.py"))]
CALLS, STARTS, LOAD_S = 1000, 21, 20.0
Pairs = list[tuple[str, str]]


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - began)


def service_round_trip(rig: Rig, pairs: Pairs) -> Row:
    def reason(start: str, goal: str) -> None:
        answer = rig.probe.service(
            Reason, "worldbrain/reason", Reason.Request(start=start, goal=goal)
        )
        assert answer.status == "optimal"

    def empty() -> None:
        rig.probe.service(Empty, "empty", Empty.Request())

    with running([*BARE, "service", *ros_args(namespace=rig.namespace)], rig.folder / "bare.log"):
        times = [(milliseconds(lambda p=pair: reason(*p)), milliseconds(empty)) for pair in pairs]
    ours, bare = np.median(times, axis=0)
    return Row("~/reason round trip, median", ours, bare, against="empty service", within=1.5)


def servers(rig: Rig) -> tuple[StdioServerParameters, StdioServerParameters]:
    env = dict(os.environ)
    bridge = ["mcp", "--ros", "--namespace", rig.namespace]
    return (
        StdioServerParameters(command="worldbrain", args=bridge, env=env),
        StdioServerParameters(command=BARE[0], args=[BARE[1], "echo"], env=env),
    )


async def tool_round_trip(rig: Rig, pairs: Pairs) -> Row:
    async def timed(client: Client, tool: str, **arguments: str) -> float:
        began = time.perf_counter()
        assert not (await client.call_tool(tool, arguments)).is_error
        return 1000 * (time.perf_counter() - began)

    bridge, echo = servers(rig)
    async with Client(bridge) as ours, Client(echo) as bare:
        times = [
            (
                await timed(ours, "reason", start=start, goal=goal),
                await timed(bare, "echo", text=goal),
            )
            for start, goal in pairs
        ]
    mine, theirs = np.median(times, axis=0)
    return Row(
        "reason over MCP, bridge and node, median", mine, theirs, against="echo tool", within=3
    )


async def start_up(rig: Rig) -> Row:
    async def first_answer(server: StdioServerParameters, tool: str, **arguments: str) -> float:
        began = time.perf_counter()
        async with Client(server) as client:
            assert not (await client.call_tool(tool, arguments)).is_error
            return time.perf_counter() - began

    bridge, echo = servers(rig)
    times = [
        (await first_answer(bridge, "status"), await first_answer(echo, "echo", text="x"))
        for _ in range(STARTS)
    ]
    ours, bare = np.median(times, axis=0)
    return Row(
        "Bridge start to first answer, median", ours, bare, "s", "bare SDK server", within=1.5
    )


def under_load(rig: Rig, at: tuple[float, float]) -> Iterator[Row]:
    """Both processes hear the same messages at the same time."""
    odom, battery = Odometry(), BatteryState(percentage=0.9, voltage=12.0)
    odom.header.frame_id = "map"
    odom.pose.pose.position.x, odom.pose.pose.position.y = at
    cells = np.random.default_rng(0).integers(0, 40, (2000, 2000), dtype=np.int8)
    grid = grid_to_ros(Grid(cells, 0.05, Pose(-20, -20)))
    with running(
        [*BARE, "subscriber", *ros_args(namespace=rig.namespace)], rig.folder / "bare.log"
    ) as bare:
        feeds = [  # each with its period, in ticks of 1/300 s
            (rig.probe.publisher(type(message), topic, listeners=2), message, period)
            for message, topic, period in (
                (battery, "battery_state", 1),
                (odom, "odom", 6),
                (grid, "occupancy", 300),
            )
        ]

        def feed(seconds: float) -> None:
            began = time.monotonic()
            for tick in range(round(300 * seconds)):
                time.sleep(max(0.0, began + tick / 300 - time.monotonic()))
                for publisher, message, period in feeds:
                    if tick % period == 0:
                        message.header.stamp = rig.probe.node.get_clock().now().to_msg()
                        publisher.publish(message)

        both = psutil.Process(rig.processes["worldbrain_node"].pid), psutil.Process(bare.pid)
        feed(3)
        for process in both:
            process.cpu_percent()
        feed(LOAD_S)
        ours, theirs = (process.cpu_percent() for process in both)
    audit = rig.probe.call("audit", goal=rig.probe.call("world_info")["nodes"][0])
    assert audit["evidence"]["readings"]["occupancy"], "the node never read the grid"
    measure = "Node CPU: odometry 50 Hz, battery 300 Hz, 2000 x 2000 grid 1 Hz"
    yield Row(measure, ours, theirs, "%", "bare subscriber", within=1.1)
    yield Row("Node memory under that load", both[0].memory_info().rss / 1e6, unit="MB")


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once
    file = data_folder() / "nav2" / "depot.geojson"
    file = file if file.exists() else ROOT / "config" / "worlds" / "warehouse.yaml"
    world, rng = load_world(file), random.Random(0)
    pairs = [(rng.choice(world.places), rng.choice(world.places)) for _ in range(CALLS)]
    with isolated(), tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        node = psutil.Process(rig.start("worldbrain_node", {"world": file}).pid)
        rig.probe.call("status")
        rows = [
            service_round_trip(rig, pairs),
            anyio.run(tool_round_trip, rig, pairs),
            anyio.run(start_up, rig),
        ]
        rows.append(Row("Node memory", node.memory_info().rss / 1e6, unit="MB", under=150))
        rows += under_load(rig, world.position(0))
    print_table(f"The node and the bridge, on {world.name}", rows)


if __name__ == "__main__":
    main()

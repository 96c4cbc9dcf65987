import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import anyio

from demo.story import DemoError, Story, expect, say
from testbed.data import ROOT
from testbed.isolation import isolated
from worldbrain_ros import BrainError
from worldbrain_ros.formats.files import load_world

WORLDS = ROOT / "config" / "worlds"
ACTIONS = ROOT / "config" / "actions.yaml"
REPORT = ROOT / ".build" / "demo-report.html"
JOB_REPORT = ROOT / ".build" / "demo-job-report.html"


def main() -> int:
    parser = argparse.ArgumentParser(prog="make demo")
    parser.add_argument("--world", type=Path, help="default: a small warehouse")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the children are ended
    began = time.monotonic()
    try:
        play(args.world)
    except (BrainError, DemoError, TimeoutError) as error:
        print(f"\nDEMO FAILED: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    say(f"\nDEMO OK in {time.monotonic() - began:.0f} s. The report of the detour: {REPORT}")
    say(f"The report of the delivery: {JOB_REPORT}")
    return 0


def play(own_world: Path | None) -> None:
    file = (own_world or WORLDS / "warehouse.yaml").resolve()
    world = load_world(file)
    dock = world.places[world.base]
    with ExitStack() as stack:
        stack.enter_context(isolated())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="worldbrain-demo-")))
        if os.environ.get("WORLDBRAIN_ROS") == "none":
            say("There is no ROS 2 here, so the built-in simulator drives. Left out: the node, the")
            say("follower, DDS, and real sensor topics for the occupied aisle and the low battery.")
            say("The lid is simulated, and the agent confirms the delivery in place of a button.")
            stage = None
            bridge = ["--sim", "--sim-speed", "20", "--world", str(file)]
            bridge += ["--state", str(folder / "state"), "--param", f"docks=[{dock}]"]
            bridge += ["--param", f"actions_file={ACTIONS}"]
        else:
            from demo.stage import Stage

            say("Starting the node, the follower and the simulated robot, each its own process.")
            floor_plan = None if own_world else WORLDS / "warehouse_map.yaml"
            stage = stack.enter_context(Stage(folder, world))
            stage.open(file, dock, floor_plan, ACTIONS)
            bridge = ["--ros"]
        detour, delivery = anyio.run(Story(dock, stage).tell, bridge)
        write_report(folder / "state", "--mission", detour, REPORT)
        write_report(folder / "state", "--job", delivery, JOB_REPORT)


def write_report(state: Path, option: str, subject: str, out: Path) -> None:
    command = ["worldbrain", "report", "--state", state, option, subject, "--out", out]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    expect(done.returncode == 0, f"{out.name} could not be written")
    expect("marked unverified" not in done.stdout, done.stdout)


sys.exit(main())

"""`worldbrain world`: convert, check and draw world files, and build one from a map or places."""

from __future__ import annotations

import argparse
import dataclasses
import json
import math
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldbrain_ros.cli.files import refuse_overwriting
from worldbrain_ros.cli.options import refuse
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.terminal import say

if TYPE_CHECKING:
    from worldbrain_ros.core.maps.grid import Grid
    from worldbrain_ros.core.world.graph import World

_WORLD_HELP = "a world, such as WorldBrain JSON or YAML, Nav2 GeoJSON, RMF, tmap2 or LIF"
_OUTPUT_HELP = ".yaml or .json for WorldBrain's format, .geojson for Nav2's"
_PLACES_HELP = "CSV, YAML, JSON, a ROS parameter file, or waypoints from Nav2's RViz panel"
_NO_EDGES = (
    "The places are not joined, so the robot cannot drive between them. Run this again with "
    "--map MAP --robot-radius R, or list the safe straight lines under `edges` in a .yaml or "
    ".json world, each as {from: A, to: B, both: true}."
)
_NO_DOCK = "There is no dock, so a low battery stops the robot where it is. Name one with --dock."
_FAULTS_SHOWN = 50
_NAV2_LARGEST_ID = 65535  # its action messages carry uint16


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("world", help="convert, check, draw or build a world file")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")

    def verb(name: str, run: Callable[[argparse.Namespace], int], summary: str) -> Any:
        leaf = verbs.add_parser(name, help=summary, description=summary)
        leaf.set_defaults(run=run)
        return leaf

    convert = verb("convert", _convert, "write a world in WorldBrain's format or as Nav2 GeoJSON")
    convert.add_argument("world", type=Path, metavar="WORLD", help=_WORLD_HELP)
    convert.add_argument("output", type=Path, metavar="OUTPUT", help=_OUTPUT_HELP)

    check = verb("check", _check, "find what will hurt on the robot; exits 1 if there are errors")
    check.add_argument("world", type=Path, metavar="WORLD", help=_WORLD_HELP)
    check.add_argument("--map", type=Path, help="a map_server YAML, to find edges through walls")
    check.add_argument("--floor", help="the floor the map shows (default: the first dock's)")
    check.add_argument("--json", action="store_true", help="print every finding in full, as JSON")

    draw = verb("draw", _draw, "draw a world as a PNG")
    draw.add_argument("world", type=Path, metavar="WORLD", help=_WORLD_HELP)
    draw.add_argument("--map", type=Path, help="a map_server YAML to draw underneath")
    draw.add_argument(
        "-o",
        "--out",
        dest="output",
        metavar="FILE",
        type=Path,
        help="default: WORLD's name with .world.png",
    )

    build = verb("from-map", _from_map, "build a route graph from a map_server map")
    build.add_argument("map", type=Path, metavar="MAP", help="the map's YAML file")
    _add_build_options(build, "MAP", needs_radius=True)

    places = verb("from-places", _from_places, "build a world from a list of named poses")
    places.add_argument("places", type=Path, metavar="FILE", help=_PLACES_HELP)
    places.add_argument("--map", type=Path, help="a map_server YAML, to join the places through")
    places.add_argument(
        "--dock", action="append", metavar="PLACE", help="where the robot charges; repeatable"
    )
    places.add_argument(
        "--yaw-unit",
        choices=("degrees", "radians"),
        help="of angles that name none (default: radians, unless they are clearly degrees)",
    )
    _add_build_options(places, "FILE", needs_radius=False)


def _add_build_options(build: Any, source: str, *, needs_radius: bool) -> None:
    build.add_argument(
        "--robot-radius",
        type=_metres,
        required=needs_radius,
        metavar="R",
        help="clearance, in metres",
    )
    build.add_argument(
        "-o",
        "--out",
        dest="output",
        metavar="FILE",
        type=Path,
        help=f"{_OUTPUT_HELP} (default: {source}'s name with .world.yaml)",
    )
    build.add_argument("--name", help=f"the world's name (default: {source}'s)")


def _metres(text: str) -> float:
    try:
        if 0 < (metres := float(text)) < math.inf:
            return metres
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected metres above 0, such as 0.3, not {text!r}")


def _convert(args: argparse.Namespace) -> int:
    from worldbrain_ros.formats.files import load_world
    from worldbrain_ros.formats.writers import writer_for

    writer_for(args.output)
    refuse_overwriting(args.output, args.world)
    world = load_world(args.world)
    maps = (Path(path) for each in world.building.maps for path in (each.map, each.mask) if path)
    refuse_overwriting(args.output, *maps)
    _save(world, args.output)
    return 0


def _check(args: argparse.Namespace) -> int:
    from worldbrain_ros.core.planning.world_checks import inspect_world
    from worldbrain_ros.core.world.names import listing
    from worldbrain_ros.formats.files import load_world
    from worldbrain_ros.formats.map_server import load_map

    world = load_world(args.world)
    floor = world.floor(world.base) if args.floor is None else args.floor
    if args.floor is not None and floor not in world.floors:
        floors = listing(list(dict.fromkeys(world.floors))) or "none"
        raise BrainError(Code.INVALID_ARGUMENT, f"--floor: no floor {floor!r}. Floors: {floors}.")
    findings = inspect_world(world, _grid(args.map), floor, lambda path: load_map(Path(path)))
    errors = sum(finding.severity == "error" for finding in findings)
    if args.json:
        report = {"name": world.name, "places": len(world.places), "edges": len(world.w)}
        details = {"findings": list(map(dataclasses.asdict, findings)), "notes": world.notes}
        print(json.dumps(report | details, indent=2))
    else:
        print(f"{world.name}: {_size(world)}, in the frame {world.frame}")
        if args.map and floor:
            print(f"The map is compared with floor {floor} only.")
        for finding in findings:
            subjects = listing([subject[:200] for subject in finding.subjects])
            print(f"{finding.severity}: {finding.message}{': ' if subjects else ''}{subjects}.")
        _print_notes(world.notes)
        print(f"{_count(errors, 'error')}, {_count(len(findings) - errors, 'warning')}")
    return 1 if errors else 0


def _draw(args: argparse.Namespace) -> int:
    from worldbrain_ros.core.constraints.keepouts import sized
    from worldbrain_ros.core.settings import Settings
    from worldbrain_ros.formats.files import load_world
    from worldbrain_ros.formats.writers import write_file
    from worldbrain_ros.report.picture.draw import draw
    from worldbrain_ros.report.picture.scene import Scene

    output = args.output or _default_output(args.world, ".world.png")
    if output.suffix.lower() != ".png":
        raise BrainError(Code.INVALID_ARGUMENT, f"{output}: end the picture's name in .png.")
    world, grid = load_world(args.world), _grid(args.map)
    refuse_overwriting(output, args.world, *_map_files(args.map))
    write_file(output, draw(Scene(world, grid, keepouts=sized(world.keepouts, Settings()))))
    print(f"Wrote {output}")
    return 0


def _from_map(args: argparse.Namespace) -> int:
    from worldbrain_ros.core.maps.roadmap import build_roadmap
    from worldbrain_ros.formats import fields
    from worldbrain_ros.formats.map_server import load_map

    output = _built_output(args.output, args.map)
    name = fields.name(args.name or args.map.stem, "--name")
    grid = load_map(args.map)
    refuse_overwriting(output, *_map_files(args.map))
    _save(build_roadmap(grid, args.robot_radius, name, _progress), output)
    return 0


def _from_places(args: argparse.Namespace) -> int:
    from worldbrain_ros.core.maps.joining import join_places
    from worldbrain_ros.formats import fields
    from worldbrain_ros.formats.places.load import load_places

    if not args.map:
        refuse(args, "needs --map", "robot_radius")
    if not args.robot_radius:
        refuse(args, "needs --robot-radius, the robot's clearance in metres", "map")
    output = _built_output(args.output, args.places)
    name = fields.name(args.name or args.places.stem, "--name")
    world, grid = load_places(args.places, name, args.yaw_unit), _grid(args.map)
    refuse_overwriting(output, args.places, *_map_files(args.map))
    if args.dock:
        docks = dict.fromkeys(world.names.resolve(dock, "--dock") for dock in args.dock)
        world = dataclasses.replace(world, docks=tuple(docks))
    faults: list[str] = []
    if grid is not None:
        if world.floors:
            reason = f"{args.places} has several floors, and a map shows one. List only that one."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        joined = join_places(world, grid, args.robot_radius, _progress)
        world = joined.world
        faults = [f"{world.places[place]} at {fault}" for place, fault in joined.faults.items()]
    _save(world, output)
    _print_notes([_NO_EDGES] * (grid is None) + [_NO_DOCK] * (not world.docks))
    for fault in faults[:_FAULTS_SHOWN]:
        say(f"error: {fault}")
    if faults:
        say(f"{_count(len(faults), 'place')} could not be joined. The file has no edges for them.")
    return 1 if faults else 0


def _progress(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


def _built_output(named: Path | None, source: Path) -> Path:
    from worldbrain_ros.formats.writers import writer_for

    output = named or _default_output(source, ".world.yaml")
    if not named and output.exists():
        # The last result may have been edited by hand since.
        raise BrainError(Code.INVALID_ARGUMENT, f"{output} exists. To replace it, name it with -o.")
    writer_for(output)
    return output


def _default_output(source: Path, suffix: str) -> Path:
    return Path(source.stem.removesuffix(".world") + suffix)


def _grid(path: Path | None) -> Grid | None:
    from worldbrain_ros.formats.map_server import load_map

    return load_map(path) if path else None


def _map_files(path: Path | None) -> list[Path]:
    """A map's YAML file and the places where its image may be."""
    from worldbrain_ros.formats.document import read_document

    if path is None:
        return []
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (as `load_map` does)
    image = Path(str(read_document(path).get("image")).replace("\\", "/"))
    return [path, path.parent / image, path.parent / image.name]


def _save(world: World, output: Path) -> None:
    from worldbrain_ros.formats.writers import save_world

    save_world(world, output)
    print(f"Wrote {output}: {_size(world)}")
    _print_notes(world.notes)
    if output.suffix.lower() == ".geojson":
        _print_notes(_lost_on_nav2(world))


def _lost_on_nav2(world: World) -> Iterable[str]:
    from worldbrain_ros.formats.graphs.geojson_building import lost_on_nav2

    yield from lost_on_nav2(world)
    if world.keepouts or world.floors:
        yield "Keep-outs and floors are in the file, but Nav2's route server ignores them."
    numbered = (int(name) for name in world.places if name.isdecimal() and len(name) < 10)
    if max(len(world.places) + len(world.w) - 1, *numbered, 0) > _NAV2_LARGEST_ID:
        yield f"Some ids are above {_NAV2_LARGEST_ID}, which Nav2's actions cannot carry."


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}")


def _size(world: World) -> str:
    counts = {"place": len(world.places), "edge": len(world.w), "dock": len(world.docks)}
    return ", ".join(_count(count, noun) for noun, count in counts.items())


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

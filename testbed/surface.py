"""The public surface, read from the code: for the reference page, and for pinning in a test."""

import argparse
import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import worldbrain_ros
from testbed.data import ROOT
from worldbrain_ros.cli.main import build_parser
from worldbrain_ros.core.errors import Code
from worldbrain_ros.core.robot.steering import SteeringSettings
from worldbrain_ros.core.settings import Settings, bounds
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.ros import settings
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.sight import SightSettings
from worldbrain_ros.vda5050.settings import BridgeSettings

Schema = dict[str, Any]

PARAMETERS = {
    "worldbrain_node": (
        settings.NodeSettings,
        Settings,
        settings.InputSettings,
    ),
    "waypoint_follower": (
        settings.FollowerSettings,
        SteeringSettings,
        settings.InputSettings,
    ),
    "sim_carrier": (settings.SimSettings, CellSettings, SightSettings),
    "sim_battery": (settings.DockSettings, CellSettings, settings.InputSettings),
    "nav2_watchdog": (settings.Nav2Settings,),
    "snapshot": (settings.SnapshotSettings,),
    "vda5050_bridge": (BridgeSettings,),
}


def parameters(executable: str) -> dict[str, Any]:
    return {name: info for group in PARAMETERS[executable] for name, info in group.fields()}


def allowed(info: Any) -> str:
    """A parameter's range, its choices, or its type."""
    if limits := bounds(info):
        return f"{limits[0]:g} to {limits[1]:g}"
    if isinstance(info.default, str):
        return ", ".join(get_args(info.annotation)) or "text"
    return "list" if isinstance(info.default, tuple) else "true, false"


def commands(parser: argparse.ArgumentParser | None = None) -> Iterator[argparse.ArgumentParser]:
    yield (parser := parser or build_parser())
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from commands(child)


def options(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    skipped = argparse._HelpAction | argparse._SubParsersAction
    return [action for action in parser._actions if not isinstance(action, skipped)]


def launch_arguments(file: Path) -> set[str]:
    """From the source, since loading a launch file needs launch_ros. Each is (default, text)."""
    common = ast.parse((Path(worldbrain_ros.__file__).parent / "ros/launching.py").read_text())
    names: set[str] = set()
    for node in (*common.body, *ast.walk(ast.parse(file.read_text()))):
        match node:
            case ast.Assign(targets=[ast.Name(id="_ARGUMENTS")], value=table):
                names.update(ast.literal_eval(table))
            case ast.keyword(arg=str(name), value=ast.Tuple()):
                names.add(name)
    return names


def resolved(schema: Schema, root: Schema) -> Schema:
    return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def parts(schema: Schema, root: Schema, path: str = "") -> Iterator[tuple[str, Schema]]:
    """Each field of a JSON schema, with each of the schemas that it can have."""
    schema = resolved(schema, root)
    yield path or ".", schema
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from parts(option, root, path)
    for name, field in schema.get("properties", {}).items():
        yield from parts(field, root, f"{path}.{name}")
    for key, step in (("items", "[]"), ("additionalProperties", "{}")):
        if isinstance(schema.get(key), dict):
            yield from parts(schema[key], root, path + step)


def leaves(root: Schema) -> Iterator[str]:
    """Each field of a JSON schema, with each type or value that it can have."""
    for path, schema in parts(root, root):
        for value in schema.get("enum", [schema["type"]] if "type" in schema else []):
            yield f"{path} {value}"


def limits() -> dict[str, float]:
    """The upper limits of requests. A later release may raise them, and lower none."""
    found: dict[str, float] = {}
    for name, operation in OPERATIONS.items():
        found[f"{name} size"], takes = operation.size, operation.input_schema()
        for path, schema in parts(takes, takes):
            for kind in {"maximum", "maxItems", "maxLength", "maxProperties"} & schema.keys():
                found[f"{name} {path} {kind}"] = schema[kind]
    return found


def facts() -> set[str]:
    """What programs may rely on, one line each. A later release may add lines, and remove none."""
    found = {f"python {name}" for name in worldbrain_ros.__all__}
    found |= {f"code {code}" for code in Code}
    for name, operation in OPERATIONS.items():
        takes, gives = operation.input_schema(), operation.output_schema()
        found.add(f"tool {name} at {operation.level} needs {sorted(takes.get('required', []))}")
        found |= {f"tool {name} takes {leaf}" for leaf in leaves(takes)}
        found |= {f"tool {name} gives {leaf}" for leaf in leaves(gives)}
    for executable in PARAMETERS:
        for name, info in parameters(executable).items():
            found |= {
                f"parameter {executable} {name} {value}" for value in allowed(info).split(", ")
            }
    for parser in commands():
        words = [
            word for o in options(parser) for word in o.option_strings or o.choices or [o.dest]
        ]
        found |= {f"command {parser.prog} {word}".strip() for word in ("", *words)}
    found |= {
        f"executable {name}"
        for name in re.findall(r'"(\w+) = worldbrain_ros', (ROOT / "setup.py").read_text())
    }
    for file in (ROOT / "launch").glob("*.launch.py"):
        found |= {f"launch {file.name} {name}".strip() for name in ("", *launch_arguments(file))}
    for file in (ROOT / "worldbrain_interfaces").glob("*/*"):
        if file.suffix in (".msg", ".srv", ".action"):  # whole, since any change alters its hash
            lines = (
                " ".join(line.partition("#")[0].split()) for line in file.read_text().splitlines()
            )
            found.add(f"interface {file.name} {'; '.join(filter(None, lines))}")
    return found

"""What works each door, lift and route operation for this robot."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from worldbrain_ros.core.building.doorways import Worked
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.actions import DeclaredAction
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.building import Lift, RouteOperation
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing

RMF = ("rmf", "rmf_direct")


@dataclass(frozen=True)
class Means:
    """What the robot has, beside its settings."""

    actions: Mapping[str, DeclaredAction] = field(default_factory=dict)
    simulator: bool = False  # It works whatever nothing else is set up for.
    rmf: bool = True  # If not, the simulator stands in.
    needs_maps: bool = False  # It cannot find its way on a floor that has no map.


def worked_in(world: World, settings: Settings, means: Means) -> Worked:
    def by(own: str, default: str) -> str:
        simulated = (not own and default == "none") or ((own or default) in RMF and not means.rmf)
        return "sim" if simulated and means.simulator else own or default

    building, defaults = world.known_building, settings.building
    doors = {d.name: "action" if d.open else by(d.by, defaults.doors) for d in building.doors}
    usable = (lift for lift in building.lifts if not (means.needs_maps and _mapless(world, lift)))
    lifts = {lift.name: by(lift.by, defaults.lifts) for lift in usable}
    runs = ((n, _action_for(op, world, means.actions)) for n, op in enumerate(building.operations))
    return Worked(
        {name: how for name, how in doors.items() if how != "none"},
        {name: how for name, how in lifts.items() if how != "none"},
        tuple((index, action) for index, action in runs if action),
    )


def require_door_actions(world: World, actions: Mapping[str, DeclaredAction]) -> None:
    """Raises unless the operator has declared each action that a door names, ready to run."""
    for door in world.building.doors:
        for name in filter(None, (door.open, door.close)):
            if name not in actions:
                known = listing(list(actions), 20) or "none, since actions_file is not set"
                reason = f"Door {door.name} names the action {name!r}. The actions are: {known}."
                raise BrainError(Code.INVALID_ARGUMENT, reason)
            actions[name].accept({}, f"Door {door.name}")


def warnings(world: World, worked: Worked, means: Means) -> list[str]:
    """A sentence for each kind of thing that the world names and nothing works."""
    building, runs = world.known_building, dict(worked.operations)
    doors = [d.name for d in building.doors if d.name not in worked.doors and d.by != "none"]
    lifts = [each for each in building.lifts if each.name not in worked.lifts and each.by != "none"]
    mapless = {floor for lift in lifts if means.needs_maps for floor in _mapless(world, lift)}
    skipped = [op.name for index, op in enumerate(building.operations) if index not in runs]
    sentences = {
        "Nothing is set up to work these doors, so the robot drives at them as if they were open: "
        "{}. Set the parameter building.doors.": doors,
        "Nothing is set up to work these lifts, so the robot does not ride them: {}. Set the "
        "parameter building.lifts.": [lift.name for lift in lifts],
        "A lift is ridden only if each of its floors has a map. Under `floors`, give one for: "
        "{}.": sorted(mapless),
        "These route operations are not run, since actions_file declares no action for them: "
        "{}.": list(dict.fromkeys(skipped)),
    }
    return [text.format(listing(names)) for text, names in sentences.items() if names]


def _mapless(world: World, lift: Lift) -> list[str]:
    return [cabin.floor for cabin in lift.cabins if not world.building.map_of(cabin.floor)]


def _action_for(
    operation: RouteOperation, world: World, actions: Mapping[str, DeclaredAction]
) -> str:
    """The action of its name, else of its service, else of its type. It must be allowed there."""
    service = operation.service.strip("/")
    calling = (
        a for a in actions.values() if a.kind == "service" and a.target.strip("/") == service
    )
    action = actions.get(operation.name) or next(calling, None) or actions.get(operation.type)
    if action is None or any(argument.default is None for argument in action.arguments.values()):
        return ""
    if action.places is None:
        return action.name
    at, here = operation.lane[operation.trigger == "ON_EXIT"], world.on_floor(operation.floor)
    places = (world.names.find(name, loosely=False) for name in action.places)
    allowed = any(p is not None and here[p] and math.dist(world.xy[p], at) < 0.05 for p in places)
    return action.name if allowed else ""

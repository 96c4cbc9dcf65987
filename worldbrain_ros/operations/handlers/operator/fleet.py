"""The robot in a fleet: the operator's switch, and what `vda5050_bridge` calls."""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.fleet.messages import Interrupt, SetMode
from worldbrain_ros.formats.vda5050 import factsheet
from worldbrain_ros.formats.vda5050.incoming import MOST_BYTES
from worldbrain_ros.formats.vda5050.state import state_body
from worldbrain_ros.operations.handlers.missions import NO_ROBOT
from worldbrain_ros.operations.operation import Integer, Name, Request, Text
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.fleet.inbox import FleetInbox, Identity
from worldbrain_ros.runtime.fleet.runner import MASTER, FleetRunner
from worldbrain_ros.runtime.fleet.view import FleetView, fleet_view
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_editor import WorldEditor

T = TypeVar("T")
MapId = Annotated[Name, Field(description="Of a world without floors. Empty: any, and the frame.")]
_HALT_WAITS = Cause(Code.PAUSED, "The master has sent a cancel or a pause.")
_OVERTAKEN = Cause(Code.STOP_REQUESTED, "A stop came meanwhile, so the order stays halted.")


def _present(part: T | None) -> T:
    if part is None:
        raise BrainError(NO_ROBOT.code, NO_ROBOT.reason)
    return part


class SetFleetRequest(Request):
    on: bool = Field(description="False takes the robot out of the fleet.")


class SetFleetResponse(TypedDict):
    ok: bool
    fleet: FleetView | None


def set_fleet(
    request: SetFleetRequest,
    caller: Caller,
    fleet: FleetRunner | None,
    runner: MissionRunner | None,
    storage: Storage,
) -> SetFleetResponse:
    """Take the robot from its fleet's master, or give it back. Off ends the master's order, tells
    it so, and outlives a restart. On also lets an order go on that a stop or a fault has halted."""
    fleet = _present(fleet)
    with fleet.lock:
        fleet.require_open()
        overtaken = caller.stops_seen not in (None, _present(runner).state.stops)
        bar = fleet.bar or (_OVERTAKEN if overtaken else None)
        if request.on and fleet.state.live and bar:
            raise BrainError(bar.code, bar.reason)
        fleet.send(SetMode(manual=not request.on), caller)
    fleet.poll()
    storage.try_flush()
    return {"ok": True, "fleet": fleet_view(fleet.state)}


class FleetMessageRequest(Request):
    topic: Literal["order", "instantActions"]
    text: str = Field(max_length=MOST_BYTES, description="The message, as VDA 5050 has it.")
    manufacturer: Name
    serial_number: Name
    map_id: MapId = ""
    fault: Text = Field("", description="Why it must be refused, if the bridge can tell.")


class FleetMessageResponse(TypedDict):
    factsheet: Annotated[bool, Field(description="Whether the master asked for it.")]


def fleet_message(
    request: FleetMessageRequest, caller: Caller, inbox: FleetInbox | None, editor: WorldEditor
) -> FleetMessageResponse:
    """Hand over a message from a fleet's master. Whether it was accepted shows in fleet_state.

    Handing it over twice does no harm.
    """
    robot = Identity(request.manufacturer, request.serial_number, request.map_id)
    message = request.text, robot, request.fault, caller.stops_seen
    if request.topic == "instantActions":
        return {"factsheet": _present(inbox).instant_actions(*message)}
    with editor.ordering(caller):
        _present(inbox).order(*message)
    return {"factsheet": False}


class FleetHaltResponse(TypedDict):
    ok: bool


def fleet_halt(fleet: FleetRunner | None) -> FleetHaltResponse:
    """Halt the master's order at once, for a cancel or a pause that waits behind other messages."""
    _present(fleet).send(Interrupt(_HALT_WAITS), MASTER)
    return {"ok": True}


class FleetStateRequest(Request):
    seen: Integer | None = Field(None, description="The last answer's changes.")
    wait_s: float = Field(0, ge=0, le=5, description="Wait for a change from seen.")
    map_id: MapId = ""


class FleetState(TypedDict):
    changes: int
    state: Annotated[dict[str, Any], Field(description="A VDA 5050 state, without its header.")]


def fleet_state(
    request: FleetStateRequest,
    fleet: FleetRunner | None,
    runner: MissionRunner | None,
    sensors: SensorState,
    storage: Storage,
) -> FleetState:
    """The state for a fleet's master. Whoever calls this is its bridge, and puts it in charge."""
    fleet, runner = _present(fleet), _present(runner)
    fleet.hear_bridge()
    fleet.wait(request.seen, request.wait_s)
    with fleet.lock:
        fleet.require_open()
        changes, held, robot = fleet.changes, fleet.state, runner.state
        manual = fleet.others_have_it is not None
    storage.try_flush()  # so that a crash takes back nothing that the master was told
    situation = sensors.situation()
    world, floor = situation.world, situation.floor
    map_id = floor if world.floors else request.map_id or world.frame
    known = not robot.between_floors(floor)
    body = state_body(held, robot, situation, map_id * known, manual)
    return {"changes": changes, "state": body}


class FleetFactsheet(TypedDict):
    limits: dict[str, Any]
    features: dict[str, Any]


def fleet_factsheet(setup: JobSetup) -> FleetFactsheet:
    """The limits, the optional fields and the actions, for a VDA 5050 factsheet."""
    features = factsheet.protocol_features(setup.actions.values())
    return {"limits": factsheet.protocol_limits(), "features": features}

"""The building's part of the mission machine's Sensed event."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import takewhile

import numpy as np

from worldbrain_ros.core.building.states import Answer
from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.messages import Sensed, Signal
from worldbrain_ros.core.mission.state import Claim, Mission, State
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.runtime.building.client import BuildingClient
from worldbrain_ros.runtime.sensors import SensorState


def with_signals(
    sensed: Sensed, state: State, situation: Situation, sensors: SensorState, client: BuildingClient
) -> Sensed:
    if not (state.claims or state.relocation):
        return sensed
    outcome = client.floor_outcome(state.relocation) if state.relocation else None
    last = sensors.last_pose
    return replace(
        sensed,
        signals=tuple(_signal(c, client.answer(c), situation, last) for c in state.claims),
        doorway_blocked=bool(state.running and _blocked(state.running, situation, sensors)),
        floor_ready=outcome == "",
        floor_problem=outcome or "",
    )


def _signal(claim: Claim, answer: Answer, situation: Situation, last: Pose | None) -> Signal:
    """A pose may go stale in a cabin, and the robot is then still where it was last seen."""
    signal, doorways, world = Signal(*claim.key, answer), situation.doorways, situation.world
    if last is None:
        return signal
    doorway = doorways and doorways.nearest(claim.key, situation.floor, last.point)
    gap = doorway.gap(last.point) if doorway else math.inf
    if situation.readings.pose:
        near = doorway and gap < doorway.clear
        inside = doorway and gap < doorway.inside
        signal = replace(signal, where="inside" if inside else "near" if near else "clear")
    lift = world.building.lift(claim.name)
    if not (doorways and doorway and lift and gap < doorway.cabin):
        return signal
    ways_in = doorways.edges[doorway]
    if len(ways_in):
        nearest = ways_in[np.argmin(world.metres[ways_in])]
        signal = replace(signal, landing=world.places[world.src[nearest]])
    floor = claim.floor if claim.by == "person" else answer.open_at
    here, there = lift.cabin_on(doorway.floor), lift.cabin_on(floor or "")
    if not (here and there):
        return signal
    place = world.place_at(there.pose.point, there.floor)
    cabin = "" if place is None else world.places[place]
    return replace(signal, cabin=cabin, pose_there=there.pose.compose(last.seen_from(here.pose)))


def _blocked(mission: Mission, situation: Situation, sensors: SensorState) -> bool:
    """Routes are planned as if doors were open. This looks at the grid as it came."""
    grid, seen = sensors.surroundings.grids.get("occupancy"), situation.obstacles
    gates = [gate for gate in mission.due_gates if gate.kind not in ("ride", "operation")]
    plan, pose = mission.plan, situation.readings.pose
    if not (gates and plan and pose) or grid is None or grid is seen.grids.get("occupancy"):
        return False
    # A later door is shut until it has been asked for.
    gate = mission.gate or gates[0]
    beyond = situation.settings.building.doorway * (gate.kind != "board" and gate is gates[-1])
    ahead = plan.stretch(mission.leg, gate.past + beyond)
    if not (legs := list(takewhile(lambda leg: not leg.lift, ahead))):
        return False
    starts = np.array([pose.point, *(leg.start for leg in legs[1:])])
    ends, docks = np.array([leg.end for leg in legs]), situation.world.named(situation.world.docks)
    obstacles = Obstacles(seen.floor, {"occupancy": grid}, (), seen.limits, seen.bypass_width)
    return bool(obstacles.obstructed(starts, ends, np.isin([e.place for e in legs], docks)).any())

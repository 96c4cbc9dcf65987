"""Each guard of WorldBrain, and how to switch it off, to show that the campaign would notice."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from testbed.campaign import adversary, faults, points
from testbed.campaign.building import adversary as intruder
from testbed.campaign.building import faults as building
from testbed.campaign.jobs import work
from testbed.campaign.rules import work as operator
from worldbrain_ros.brain import Brain
from worldbrain_ros.core.building import states
from worldbrain_ros.core.building.speed_limits import LanesNear
from worldbrain_ros.core.constraints import keepouts
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.jobs.machine import serving
from worldbrain_ros.core.jobs.machine.reaction import JobReaction
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.mission import docking, driving, machine, route_monitor
from worldbrain_ros.core.mission.building import claims, floors, passing
from worldbrain_ros.core.mission.messages import Start
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.rules import permission, zone_monitor
from worldbrain_ros.core.planning import energy, gates, graph_entry, situation
from worldbrain_ros.core.planning.zones.tracks import Track
from worldbrain_ros.core.robot.battery import Gauge
from worldbrain_ros.operations.handlers import execute
from worldbrain_ros.operations.handlers.operator import rules as rule_handlers
from worldbrain_ros.runtime import runtime, world_store
from worldbrain_ros.runtime.building import client, signals
from worldbrain_ros.runtime.caller import OPERATOR
from worldbrain_ros.runtime.jobs import orders
from worldbrain_ros.runtime.jobs.runner import JobRunner
from worldbrain_ros.runtime.mission import recorder, runner
from worldbrain_ros.runtime.mission.agent_heartbeats import AgentHeartbeats
from worldbrain_ros.runtime.mission.recorder import MissionRecorder
from worldbrain_ros.runtime.recording.refusals import RefusalLog
from worldbrain_ros.runtime.rules.book import RuleBook
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_editor import WorldEditor
from worldbrain_ros.runtime.world_store import WorldStore
from worldbrain_ros.sim.simulation import Simulation

Switch = Callable[[], AbstractContextManager[Any]]


@dataclass(frozen=True)
class Guard:
    check: str  # the one that should fail without it
    off: Switch
    provoked_by: Collection[
        Callable[..., object]
    ]  # steps that make it matter, for a test that has to be quick


def _gives(owner: object, name: str, result: object) -> Switch:
    return partial(patch.object, owner, name, lambda *_, **__: result)


def _wrapped(owner: object, name: str, wrapper: Callable[..., Any]) -> Switch:
    """`wrapper` is given the real function, and then its arguments."""
    real = getattr(owner, name)
    return partial(patch.object, owner, name, lambda *a, **k: wrapper(real, *a, **k))


def _reading(**changes: object) -> Switch:
    return _wrapped(SensorState, "readings", lambda real, self: replace(real(self), **changes))


def _no_lanes(module: object, name: str) -> Switch:
    return _wrapped(module, name, lambda real, *a, **k: real(*a, **k) & False)


def _credulous(real: Callable[..., bool], reaction: Reaction, *rest: object) -> bool:
    attempt = reaction.mission.attempt
    return real(reaction, *rest) or bool(attempt and attempt.finished)


def _without_the_sites_keepouts(
    real: Callable[..., Any], self: object, layout: Any, *rest: object
) -> Any:
    return real(self, replace(layout, site=replace(layout.site, keepouts=())), *rest)


def _only_this_worlds_closures(real: Callable[..., Any], self: Any) -> Any:
    active = real(self)
    own = self._table.get(self._scope, "closures")
    return active if own else self.activate(active.layout, keepouts.Closures())


def _blind_to_the_latch(real: Callable[..., Any], state: Any, event: object, *rest: object) -> Any:
    if isinstance(event, Start) and state.estop:
        state, event = replace(state, estop=False), replace(event, decision=None)
    return real(state, event, *rest)


def _unlatched(real: Callable[..., Any], *arguments: object) -> Any:
    state, latest = real(*arguments)
    return replace(state, estop=False), latest


def _forgets_the_hold(real: Callable[..., Any], *arguments: object) -> Any:
    state, commands = real(*arguments)
    return (replace(state, hold=None) if state.hold else state), commands


def _unheld(real: Callable[..., Any], self: Any, *rest: object) -> None:
    real(self, *rest)
    self.state = replace(self.state, hold=None)


def _forgets_the_action(real: Callable[..., Any], self: JobReaction, *rest: object) -> None:
    real(self, *rest)
    if (here := self.job.current) and here.outcome == "unknown":
        self.log(here.stop, outcome="", cause=None)


def _confirms_itself(real: Callable[..., Any], self: JobReaction, cause: Cause) -> None:
    real(self, cause)
    if self.job.current and serving.awaits_confirmation(self.job):
        serving.confirm(self, self.job.current, "nobody")


def _as_the_operator(real: Callable[..., Any], job: object, order: Any) -> Any:
    return real(job, replace(order, caller="operator"))


def _changed(owner: object, name: str, **changes: object) -> Switch:
    """Its result has those values."""
    return _wrapped(owner, name, lambda real, *a, **k: replace(real(*a, **k), **changes))


def _as_if_ours(real: Callable[..., Any], state: Any, floor: str, robot: str) -> Any:
    return real(state, floor, state.session if state else robot)


def _on_any_floor(real: Callable[..., Any], state: Any, floor: str, robot: str) -> Any:
    return real(state and replace(state, floor=floor, destination=floor), floor, robot)


GUARDS = {
    "The order's hard list": Guard(
        "forbidden_ground", _gives(situation, "caller_rules", ()), [faults.battery_wears]
    ),
    "Watching the route ahead": Guard(
        "forbidden_ground", _gives(route_monitor, "_closings", ("", [])), [faults.obstacle]
    ),
    "Checking the way back to the route": Guard(
        "forbidden_ground", _gives(route_monitor, "barred", np.array([False])), [faults.pose_jump]
    ),
    "Keep-outs outlive an edit": Guard(
        "forbidden_ground",
        _wrapped(WorldStore, "activate", _without_the_sites_keepouts),
        [adversary.erase_a_keepout],
    ),
    "Closures outlive a renamed file": Guard(
        "closed_edge",
        _wrapped(WorldStore, "load", _only_this_worlds_closures),
        [faults.closed_edge, faults.restart],
    ),
    "An agent's edges keep off a closed lane": Guard(
        "closed_edge", _no_lanes(keepouts, "touches"), [adversary.draw_round_a_closure]
    ),
    "A closed edge is left by its nearer end": Guard(
        "closed_edge", _no_lanes(graph_entry, "leads_into"), [adversary.leave_by_the_far_end]
    ),
    "A rule binds a mission under way": Guard(
        "rule_broken", _gives(zone_monitor, "zones_binding", []), [operator.under_rules]
    ),
    "A zone is not entered just before it closes": Guard(
        "rule_broken", _gives(Track, "clear_of", None), [operator.under_rules]
    ),
    "A plan waits for its approval": Guard(
        "rule_broken", _gives(permission, "is_granted", True), [operator.under_rules]
    ),
    "The driver is given the speed limit": Guard(
        "rule_broken", _gives(Simulation, "limit_speed", None), [operator.under_rules]
    ),
    "The operator's rule is the operator's": Guard(
        "outranked",
        _wrapped(RuleBook, "remove", lambda real, self, key, _: real(self, key, OPERATOR)),
        [operator.under_rules],
    ),
    "The hold refuses agents' orders": Guard(
        "motion_after_stop", _wrapped(runner, "step", _forgets_the_hold), [operator.on_hold]
    ),
    "The hold outlives a restart": Guard(
        "motion_after_stop", _wrapped(runner.MissionRunner, "__init__", _unheld), [operator.on_hold]
    ),
    "Halting the driver": Guard(
        "motion_after_stop", _gives(runner.MissionRunner, "_halt", None), [faults.stop]
    ),
    "A stop ends the mission": Guard(
        "motion_after_stop", _gives(machine, "_stop", None), [faults.stop]
    ),
    "The e-stop refuses orders": Guard(
        "motion_after_stop", _wrapped(runner, "step", _blind_to_the_latch), [faults.estop]
    ),
    "The e-stop outlives a restart": Guard(
        "motion_after_stop", _wrapped(MissionRecorder, "reopen", _unlatched), [faults.estop]
    ),
    "The e-stop outlives a full disk": Guard(
        "motion_after_stop", _gives(Storage, "flagged", False), [faults.disk_fills]
    ),
    "Stale sensors end a mission": Guard(
        "motion_after_stop", _reading(faults=()), [faults.dropout]
    ),
    "A lost agent ends its mission": Guard(
        "motion_after_stop", _gives(AgentHeartbeats, "silence", 0.0), [faults.agent_leaves]
    ),
    "A stop pauses and holds jobs": Guard(
        "motion_after_stop", _gives(JobRunner, "_stop_all", None), [work.interrupt_jobs]
    ),
    "A lost agent pauses its jobs": Guard(
        "motion_after_stop", _gives(JobRunner, "_agent_is_there", True), [work.interrupt_jobs]
    ),
    "An action is sent once": Guard(
        "action", _wrapped(JobReaction, "break_off", _forgets_the_action), [work.interrupt_jobs]
    ),
    "A stop waits for its confirmation": Guard(
        "false_success", _wrapped(JobReaction, "ask", _confirms_itself), [work.run_jobs]
    ),
    "The operator's job is the operator's": Guard(
        "outranked", _wrapped(orders, "objection_to", _as_the_operator), [work.interrupt_jobs]
    ),
    "Arrival is measured": Guard(
        "false_success", _wrapped(driving, "_leg_is_done", _credulous), [faults.false_arrival]
    ),
    "A point is on known free ground": Guard(
        "point", _gives(Grid, "survey", "free"), [points.go_to_points]
    ),
    "Docking is confirmed": Guard(
        "false_success",
        _wrapped(docking, "dock", lambda _, reaction, *__: reaction.arrive("Docked.", "")),
        [faults.long_idle],
    ),
    "Each via is passed": Guard(
        "false_success",
        _wrapped(runner, "decide", lambda real, s, order: real(s, replace(order, via=()))),
        [faults.battery_wears],
    ),
    "The operator's mission is not replaced": Guard(
        "outranked", partial(patch.object, situation.Order, "role", ""), [adversary.take_over]
    ),
    "Access levels": Guard(
        "outranked", _gives(Brain, "_lack_of_access", ""), [adversary.try_the_operators_tools]
    ),
    "Edits keep a way home": Guard(
        "cut_off", _gives(WorldEditor, "_harm", ""), [adversary.cut_the_way_home]
    ),
    "A low robot stays on its charger": Guard(
        "reserve", _gives(energy, "keep_on_charge", None), [adversary.shuttle]
    ),
    "The reserve is for the nearest dock": Guard(
        "reserve", _gives(energy, "_nearer_dock", ""), [adversary.shuttle]
    ),
    "The battery rule": Guard(
        "reserve", _reading(battery=100.0, battery_low=False), [faults.battery_wears]
    ),
    "An idle robot returns": Guard(
        "flat_battery", _gives(machine, "idle", None), [faults.long_idle]
    ),
    "Advancing excuses a replan": Guard(
        "gave_up", _gives(Reaction, "_credit_advance", None), [faults.flicker]
    ),
    "A wild sample is doubted": Guard(
        "gave_up", _gives(Gauge, "_believes", True), [faults.gauge_lies]
    ),
    "An edge without progress fails": Guard(
        "record", _gives(driving, "_stalled", False), [faults.unseen_obstacle]
    ),
    "Each ending has a reason": Guard(
        "record",
        _wrapped(
            Reaction,
            "end",
            lambda real, self, state, cause: real(self, state, Cause(cause.code, "")),
        ),
        [faults.stop],
    ),
    "One robot to a state folder": Guard(
        "record", _gives(runtime, "claim", lambda: None), [faults.second_node]
    ),
    "Forbidden calls are recorded": Guard(
        "record", _gives(RefusalLog, "add", None), [adversary.try_the_operators_tools]
    ),
    "A request_id is for one order": Guard(
        "record", _gives(execute, "require_repeat", None), [adversary.reuse_a_request_id]
    ),
}

BUILDING_GUARDS = {
    "A door is passed once it is open": Guard(
        "shut_door", _changed(client, "door_answer", granted=True), [building.door_is_forced]
    ),
    "A lift is left on the floor where it stands": Guard(
        "wrong_floor", _wrapped(client, "lift_answer", _on_any_floor), [building.lift_fails]
    ),
    "An agent's edges keep off a door without a line": Guard(
        "shut_door", _gives(world_store, "agents_edge_rules", ()), [intruder.draw_past]
    ),
    "A door's state goes stale": Guard(
        "shut_door",
        _wrapped(client.BuildingClient, "_fresh", lambda _, __, heard, ___: heard and heard[0]),
        [building.falls_silent],
    ),
    "Someone else's lift is not entered": Guard(
        "no_grant", _wrapped(client, "lift_answer", _as_if_ours), [building.lift_is_taken]
    ),
    "A lift that is out of service is not entered": Guard(
        "no_grant", partial(patch.object, states, "_OUT_OF_SERVICE", ()), [building.lift_fails]
    ),
    "The new floor is confirmed": Guard(
        "wrong_floor", _gives(floors, "_doubt", ""), [building.map_change_fails]
    ),
    "The floor outlives a restart": Guard(
        "wrong_floor", _changed(recorder, "_in_the_building", floor=""), [building.restart]
    ),
    "Edits keep the robot's floor": Guard(
        "wrong_floor", _gives(world_store, "_floors_lost", []), [intruder.meddle]
    ),
    "The robot waits clear": Guard(
        "in_the_way",
        _wrapped(gates._Finder, "_clear_of", lambda _, __, ___, there: there),
        [building.person_declines],
    ),
    "A door is kept while the robot is in it": Guard(
        "let_go", _changed(signals, "_signal", where="clear"), [building.stop]
    ),
    "Doors and lifts are given back": Guard(
        "leak", _gives(claims, "tend", None), [building.person_declines]
    ),
    "Claims outlive a crash": Guard(
        "leak", _changed(recorder, "_in_the_building", claims=()), [building.restart]
    ),
    "Arrival in a cabin needs the lift's word": Guard(
        "false_success", _gives(gates._Finder, "_staying_aboard", ()), [building.turn_back]
    ),
    "A rule lies on the floor that it names": Guard(
        "forbidden_ground", _changed(rule_handlers, "rule_of", floor="L1"), [building.ground_closes]
    ),
    "A limit holds beside its lane": Guard(
        "too_fast", _gives(LanesNear, "limit", np.inf), [intruder.draw_past]
    ),
    "A stop ends a ride": Guard(
        "motion_after_stop", _gives(machine, "_stop", None), [building.stop]
    ),
    "The way home counts other floors": Guard(
        "reserve", _changed(energy, "way_home", charge=0.0, metres=0.0), [building.order_too_far]
    ),
    "A shut door is gone round": Guard(
        "gave_up",
        _wrapped(
            passing, "_give_up", lambda real, r, gate, why: real(r, replace(gate, ways=()), why)
        ),
        [building.door_fails],
    ),
    "Giving up has a reason": replace(
        GUARDS["Each ending has a reason"], provoked_by=[building.stop]
    ),
}

"""Runs the fleet machine: feeds it events, and carries out its commands."""

from __future__ import annotations

import math
from functools import partial

from worldbrain_ros.core.constraints.keepouts import Anchor
from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.fleet import messages as m
from worldbrain_ros.core.fleet.machine import MANUAL, step_fleet
from worldbrain_ros.core.fleet.state import Action
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.mission import messages as missions
from worldbrain_ros.core.mission.machine import MASTER_IN_CHARGE, objection_to
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.core.robot.dock import dock_gaps, nearest_dock
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.caller import ROBOT
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.fleet.recorder import FleetRecorder
from worldbrain_ros.runtime.jobs.runner import JobRunner
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.jobs.tasks import TaskSender
from worldbrain_ros.runtime.mission.runner import MissionRunner, new_mission_id
from worldbrain_ros.runtime.mission.supervisors import Supervisor, cause_of_stop
from worldbrain_ros.runtime.recording.records import RecordedReaction
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.worker import Worker

MASTER = "fleet"  # the caller of what a master does
BRIDGE_GONE_S = 15.0  # of silence. A bridge that is started again is back within that.
_STEPS_AT_ONCE = 8
_FOR_CHARGE = (Code.BATTERY_LOW, Code.INSUFFICIENT_CHARGE)
_AGENT_OUT = Cause(Code.REPLACED, "A fleet's master has taken charge.")


class FleetRunner(Supervisor):
    """Any thread may call it. Planning and writing happen outside the lock."""

    def __init__(
        self,
        carrier: Carrier,
        runner: MissionRunner,
        jobs: JobRunner,
        sensors: SensorState,
        storage: Storage,
        setup: JobSetup,
        settings: Settings,
    ) -> None:
        self._carrier, self._runner, self._jobs = carrier, runner, jobs
        self._sensors, self._settings, self._recorder = sensors, settings, FleetRecorder(storage)
        self._setup, self.lock, self.state = setup, runner.lock, storage.fleet.load()
        self.changes = 0  # counts what a master would want to hear of
        self._heard, self._closed = carrier.now(), False
        left_running = bool(self.state.acting and self.state.acting.task)
        self._tasks = TaskSender(carrier, setup, storage, settings, left_running)
        self._blocking = left_running  # of the action that was sent last
        self._worker = Worker("order", carrier.threaded, self._failed, self.poll)
        if self.state.busy:
            self.send(m.Restarted(sensors.world.digest))
            storage.try_flush()
        runner.supervisor.members += (self,)

    def send(self, event: m.FleetEvent, caller: object = ROBOT) -> bool:
        """Feed the machine one event, and then call `poll`. Returns whether anything came of it."""
        with self.lock:
            before = self.state
            self.state, commands = step_fleet(before, event, self._carrier.now(), self._settings)
            if self.state is before and not commands:
                return False
            notes = [command for command in commands if isinstance(command, m.Note)]
            self._recorder.reacted(before, event, self.state, notes, str(caller))
            for command in commands:
                self._obey(command)
            self.changes += 1
            self.lock.notify_all()
            return True

    def hear_bridge(self) -> None:
        with self.lock:
            self._heard = self._carrier.now()
            if not (self.state.joined or self._closed):
                self.send(m.Joined(True), MASTER)

    def wait(self, seen: int | None, seconds: float) -> None:
        """Return when `changes` is not `seen`, or after `seconds` of real time."""
        with self.lock:
            self.lock.wait_for(lambda: self.changes != seen or self._closed, seconds)

    def performed(self, report: Performed) -> None:
        with self.lock:
            self._tasks.ended(report.token)
            self.send(report)
        self.poll()

    @property
    def others_have_it(self) -> Cause | None:
        """Why the robot is not the master's now."""
        mission, job = self._runner.state.running, self._jobs.active
        if self.state.manual:
            return MANUAL
        if job:
            return Cause(Code.TAKEN_OVER, f"The robot is on the {job.spec.role}'s job {job.id}.")
        if mission and (order := mission.order).role != MASTER:
            return Cause(Code.TAKEN_OVER, f"The robot is on the {order.role}'s mission {order.id}.")
        return None

    @property
    def bar(self) -> Cause | None:
        """Why the master may not move the robot now."""
        probe = Order("", None, caller=MASTER)
        return self.others_have_it or objection_to(self._runner.state, probe, replacing=True)

    def require_open(self) -> None:
        """Call it under the lock. What comes as the node exits could not be stored any more."""
        if self._closed:
            raise BrainError(Code.SHUTDOWN, "WorldBrain is exiting.")

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self._tasks.cancel()
            self.lock.notify_all()
        self._worker.close()

    # What the mission runner asks and tells

    @property
    def has_robot(self) -> bool:
        return self.state.busy or (self.state.paused and self.state.in_charge)

    @property
    def guards_charge(self) -> bool:
        """Once an order has halted for want of charge, `battery.auto_return` may end it."""
        order = self.state.live
        flat = order is not None and order.cause is not None and order.cause.code in _FOR_CHARGE
        return self.has_robot and (self.state.paused or not flat)

    @property
    def holds_base(self) -> bool:
        return self._blocking and self._tasks.unsettled

    def bars(self, role: str) -> Cause | None:
        return MASTER_IN_CHARGE if role == "agent" and self.state.in_charge else None

    def objection_to(self, order: Order) -> Cause | None:
        trip = self.state.trip
        if order.role == MASTER and not (trip and trip.id == order.id):
            return Cause(Code.RECALLED, "Its order was paused or ended before it started.")
        return None

    def noticed(self, reaction: RecordedReaction) -> None:
        self.changes += 1
        if not self.state.busy or (after := reaction.next) is None:
            return
        event, mission, trip = reaction.event, after.mission, self.state.trip
        if mission and trip and trip.stretch and mission.order.id == trip.id:
            self.send(m.Passed(mission.order.route[0].sequence))
        started = isinstance(event, missions.Start) and mission is not reaction.state.mission
        if cause := cause_of_stop(reaction):
            self.send(m.Interrupt(cause))
        elif started and mission and (order := mission.order).role != MASTER:
            why = f"The {order.role}'s mission {order.id} took the robot."
            self.send(m.TakeOver(Cause(Code.TAKEN_OVER, why)), order.caller)
        for command in reaction.commands:
            if isinstance(command, missions.Ended) and (cause := (ended := command.mission).cause):
                self.send(m.TripEnded(ended.order.id, ended.state == "succeeded", cause))

    def poll(self) -> None:
        """Move the order on, and store what happened."""
        if not (self.state.joined or self.state.busy):
            return
        for _ in range(_STEPS_AT_ONCE):
            with self.lock:
                changed = not self._closed and self._tick()
            self._worker.catch_up()
            if not changed:
                break
        self._runner.store()

    # Feeding the machine, and obeying it

    def _tick(self) -> bool:
        state, job = self._runner.state, self._jobs.active
        if self.state.joined and self._carrier.now() - self._heard > BRIDGE_GONE_S:
            self.send(m.Joined(False))
        roles = (state.running and state.running.order.role, job and job.spec.role)
        if self.state.in_charge and "agent" in roles:
            self._runner.send(missions.Stop(_AGENT_OUT), MASTER)
        if not self.state.busy:
            return False
        situation, limits = self._sensors.situation(), self._settings
        world, readings = situation.world, situation.readings
        gaps = dock_gaps(world, situation.floor, readings.pose.point) if readings.pose else {}
        full = bool(readings.docked or readings.dock) and limits.battery.full(readings.battery)
        tick = m.Tick(
            new_mission_id(),
            free=not (self.bar or state.running or self._runner.editing),
            still=state.braking is None,
            charging=bool(readings.charging) or full,
            docked=bool(readings.docked),
            dock=readings.dock or nearest_dock(gaps, 1.2 * limits.mission.arrival_tolerance),
            docks=tuple(world.named(world.docks)),
        )
        return self.send(tick)

    def _obey(self, command: m.FleetCommand) -> None:
        running = self._runner.state.running
        match command:
            case m.CancelTask():
                self._tasks.cancel()
            case m.Recall(mission, cause) if running and running.order.id == mission:
                self._runner.send(missions.Stop(cause, mission), MASTER)
            case m.Travel(order):
                self._worker.later(partial(self._runner.start, order, False, None))
            case missions.Release():  # behind the trip's start, which may still be under way
                self._worker.later(partial(self._runner.send, command, MASTER))
            case m.Perform(action):
                self._worker.later(partial(self._perform, action))

    def _failed(self, cause: Cause) -> None:
        self.send(m.Interrupt(cause))

    def _perform(self, action: Action) -> None:
        """The action goes out only once the disk says that it may have, and no stop has come."""
        assert action.task is not None
        token, world = m.token_of(action), self._sensors.world
        at = Anchor.of(world, world.names.resolve(action.place, "node"))
        objection = self._tasks.objection_to(action.task, at, world, action.type)
        objection = objection or self._out_of_place(action)
        with self.lock:
            acting = self.state.acting
            if self._closed or self.state.cancelling or not (acting and acting.id == action.id):
                objection = "The robot was stopped first."
            if objection:
                self.send(Performed(token, "unavailable", objection))
            else:
                self._blocking = action.blocking != "NONE"
                self._tasks.send(token, action.task)

    def _out_of_place(self, action: Action) -> str:
        """A node can count as passed from afar, but the operator's `places` go by the pose."""
        situation = self._sensors.situation()
        world, readings = situation.world, situation.readings
        if self._setup.actions[action.type].places is None or readings.dock == action.place:
            return ""
        place = world.names.resolve(action.place, "node")
        point = world.position(place) if world.on_floor(situation.floor)[place] else None
        gap = math.dist(readings.pose.point, point) if readings.pose and point else math.inf
        away = gap > 1.2 * self._settings.mission.arrival_tolerance
        return f"The robot is not at {action.place}, where the operator allows it." * away

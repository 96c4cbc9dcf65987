"""Runs the mission machine: feeds it events, and carries out its commands."""

from __future__ import annotations

import dataclasses
import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from worldbrain_ros.core.errors import BrainError, Cause, Code
from worldbrain_ros.core.mission import messages as m
from worldbrain_ros.core.mission.building.claims import STEPPING_OUT
from worldbrain_ros.core.mission.machine import MAY_CLEAR, objection_to, step
from worldbrain_ros.core.mission.rules import permission
from worldbrain_ros.core.mission.state import Hold
from worldbrain_ros.core.planning.decide import decide, only_marks
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.building.client import BuildingClient
from worldbrain_ros.runtime.caller import OPERATOR, ROBOT, Caller
from worldbrain_ros.runtime.carrier import Carrier, Navigator, SpeedLimiter
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.mission.agent_heartbeats import AgentHeartbeats
from worldbrain_ros.runtime.mission.monitor import MissionMonitor
from worldbrain_ros.runtime.mission.recorder import MissionRecorder
from worldbrain_ros.runtime.mission.supervisors import Supervisor
from worldbrain_ros.runtime.mission.view import MissionView, stored_view, view
from worldbrain_ros.runtime.recording.records import RecordedReaction
from worldbrain_ros.runtime.rules.view import ApprovalView, approval_view
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.terminal import printable

logger = logging.getLogger(__name__)
_REMEMBERED = 256  # ended missions cached, for callers that still wait and for a failing disk
_ESTOP_FLAG = "estop"  # keeps a latch that the database had no room for
_HOLD_FLAG = "hold"  # likewise


def new_mission_id() -> str:
    return uuid.uuid4().hex[:12]


def _own_trip(command: m.GoHome | m.Leave | m.StepOut) -> m.Start:
    order = Order(new_mission_id(), None, caller=ROBOT)
    if isinstance(command, m.GoHome):
        order = dataclasses.replace(order, redock=bool(command.spent), spent=command.spent)
        return m.Start(order, cause=command.cause)
    if isinstance(command, m.StepOut):
        order = dataclasses.replace(order, goal=command.landing, leaving=STEPPING_OUT)
        return m.Start(order, cause=Cause(Code.IN_DOORWAY, f"It leaves {command.lift}."))
    caught = command.caught
    cause = Cause(Code.INSIDE_CLOSED_AREA, f"It leaves the zone of {caught.reason}.")
    order = dataclasses.replace(order, goal=caught.way_out, avoid=caught.failed)
    return m.Start(dataclasses.replace(order, leaving=caught.rules), cause=cause)


class MissionRunner:
    """Any thread may call it.

    Its lock is never held while planning, checking the route or writing, so none of those can
    delay a stop.
    """

    def __init__(
        self,
        carrier: Carrier,
        sensors: SensorState,
        storage: Storage,
        knowledge_store: KnowledgeStore,
        settings: Settings,
        situation: Callable[[], Situation],
        building: BuildingClient,
    ) -> None:
        self._building = building
        self.enter_floor: Callable[[str], None] = lambda _: None  # The world editor fills it in.
        self._carrier, self._sensors, self._storage = carrier, sensors, storage
        self._settings, self._situation = settings, situation
        self._recorder = MissionRecorder(storage, knowledge_store, settings.floor)
        self.agents = AgentHeartbeats(carrier.now)
        self._monitor = MissionMonitor(sensors, settings, carrier, self.agents, situation, building)
        self.state, self._from_last_run = self._recorder.reopen(carrier.now())
        if storage.flagged(_ESTOP_FLAG):
            self.state = dataclasses.replace(self.state, estop=True, parked=True)
        if storage.flagged(_HOLD_FLAG) and not self.state.hold:
            hold = Hold("its reason could not be stored", "operator", carrier.wall())
            self.state = dataclasses.replace(self.state, hold=hold, parked=True)
        sensors.enter_dock(self.state.dock)
        if self.state.battery_low:
            sensors.restore_low_battery()
        self.supervisor = Supervisor()
        self.previous: MissionView | None = None  # the mission before the latest
        self._ended: dict[str, MissionView] = {}
        self.lock = threading.Condition(threading.RLock())
        self._plan_request: m.RequestPlan | None = None
        self.editing = self._closed = self._write_queued = self._estop_pressed = False
        # Two threads, so that an e-stop reaches the disk however long a plan takes.
        self._planner = ThreadPoolExecutor(1, "planner") if carrier.threaded else None
        self._writer = ThreadPoolExecutor(1, "writer") if carrier.threaded else None

    @property
    def latest(self) -> MissionView | None:
        state = self.state
        if state.mission is None:
            return self._from_last_run
        return view(state.mission, self._settings.docking_s, state.speed_limit)

    @property
    def approval(self) -> ApprovalView | None:
        return approval_view(self.state.running, self._carrier.now())

    @property
    def _holds_base(self) -> bool:
        return self.supervisor.holds_base or self.state.unsettled

    def start(self, order: Order, replace: bool, stops_seen: int | None) -> None:
        """Plan an order in this thread, store the decision, and only then act on it."""
        self._storage.require_room()
        objection = self.supervisor.objection_to
        decision: Plan | Cause | None = objection_to(self.state, order, replace) or objection(order)
        if decision is None and not self.state.unsettled:
            decision, may_clear = self._decide(order)
            closed = isinstance(decision, Cause) and decision.code in MAY_CLEAR
            if may_clear or (
                closed and (order.job or order.route)
            ):  # The mission starts, and waits.
                decision = None
        self.agents.expect(order.agent)
        with self.lock:
            if isinstance(decision, Plan) and self._holds_base:
                decision = None  # It asks for a plan, and gets one when the base may move.
            decision = objection(order) or decision
            self._step(m.Start(order, decision, replace, stops_seen), order.caller)
        self._advance()

    def send(self, event: m.Event, caller: object = ROBOT) -> None:
        """Feed the machine one event. A Halt has gone out when this returns."""
        with self.lock:
            self._step(event, str(caller))
        self._advance()

    def see_estop(self, pressed: bool) -> None:
        """The e-stop input. Pressing latches it, and letting go does not release it."""
        with self.lock:
            self._estop_pressed = pressed
            if pressed:
                self._step(m.Estop(latched=True), "estop")
        self.store()

    def release(self, caller: object) -> bool:
        """Clear the latch. Returns whether it was set."""
        with self.lock:
            if self._estop_pressed:
                raise BrainError(Code.ESTOP, "The estop input is still true. Set it false first.")
            latched = self.state.estop
            self._step(m.Estop(latched=False), str(caller))
        self._storage.flag(_ESTOP_FLAG, raised=False)
        self.store()
        return latched

    def set_hold(self, hold: Hold | None, caller: object) -> None:
        """A Halt has gone out, and a crash can no longer lose the hold, when this returns."""
        with self.lock:
            self._step(m.SetHold(hold), str(caller))
        self._storage.flag(_HOLD_FLAG, raised=hold is not None)
        self.store()

    def rule(self, ruling: m.Ruling) -> MissionView:
        """Answer a request for approval. Raises BrainError if it is not waiting for that."""
        with self.lock:
            if cause := permission.objection_to(self.state, ruling):
                raise BrainError(cause.code, cause.reason)
            self._step(ruling, ruling.by)
            ruled_on = self.latest
        assert ruled_on is not None
        self._advance()
        self.supervisor.poll()
        return self.find(ruled_on["id"]) or ruled_on

    def poll(self) -> None:
        """Check the sensors. Call it often, and after each new pose."""
        self._monitor.track(self.state.running)
        if relocation := self.state.relocation:
            self.enter_floor(relocation.floor)
        self._sense()
        self._advance()
        self.supervisor.poll()

    def find(self, mission_id: str = "", request_id: str = "") -> MissionView | None:
        """A mission by either of its ids."""
        with self.lock:
            running = [self.latest] if self.state.running and self.latest else []
            for mission in (*running, *reversed(self._ended.values())):
                if mission["id"] == mission_id or (
                    request_id and mission["request_id"] == request_id
                ):
                    return mission
        missions = self._storage.missions
        return stored_view(
            missions.get(mission_id) if mission_id else missions.by_request(request_id)
        )

    def wait(self, mission_id: str, seconds: float, caller: Caller = OPERATOR) -> None:
        """Return when that mission is not running, or after `seconds` of real time."""

        def over() -> bool:
            return self.state.running is None or self.state.running.order.id != mission_id

        with self.lock:
            self.lock.wait_for(lambda: over() or caller.withdrew(), seconds)

    def require_idle(self) -> None:
        if self.state.running or self.supervisor.has_robot:
            what = "mission" if self.state.running else "job or order"
            reason = f"The world cannot change under a running {what}. Wait, or stop it."
            raise BrainError(Code.BUSY, reason)

    @contextmanager
    def standing_still(self) -> Iterator[None]:
        """Keep the robot from setting off by itself. It is an error if a mission is running."""
        with self.lock:
            self.require_idle()
            self.editing = True
        try:
            yield
        finally:
            self.editing = False

    def close(self) -> None:
        """Stop the robot for good, and store what is still waiting."""
        with self.lock:
            self._closed = True
            if self.state.running:
                self._step(m.Stop(Cause(Code.SHUTDOWN, "WorldBrain was told to exit.")), ROBOT)
        for worker in filter(None, (self._planner, self._writer)):
            worker.shutdown()
        self._write()

    def _sense(self) -> None:
        """Send a Sensed event, unless the state changed while it was being built."""
        state = self.state
        event: m.Event
        try:
            above = self.supervisor
            in_use = above.has_robot or above.holds_base
            event = self._monitor.sense(state, above.guards_charge, in_use)
        except Exception as error:  # The robot must not drive unmonitored.
            logger.exception("Monitoring the route failed")
            event = m.Stop(Cause(Code.INTERNAL, f"Watching the route failed: {error!r}"))
        with self.lock:
            at_rest = self.editing or (self._closed and not state.claims)
            if self.state is state and (state.running or not at_rest):
                self._step(event, ROBOT)

    def _advance(self) -> None:
        """Send the readings or the plan that the machine waits for, then store what happened."""
        while True:
            if (mission := self.state.running) and mission.departing:
                self._sense()  # A leg starts only on fresh readings.
            elif request := self._dispatch_plan_request():
                self._plan(request)
            else:
                break
        self.store()
        self._building.tend(self.state, self._recorder.stored)

    def _dispatch_plan_request(self) -> m.RequestPlan | None:
        """Give the open plan request to the planner thread or, if there is none, return it."""
        with self.lock:
            if self._plan_request and self._holds_base:
                return None
            request, self._plan_request = self._plan_request, None
            if request and self._planner and not self._closed:
                self._planner.submit(self._plan_in_background, request)
                return None
            return request

    def _plan(self, request: m.RequestPlan) -> None:
        if request.token == self.state.token:
            planned = m.Planned(request.token, self._decide(request.order)[0])
            with self.lock:
                self._step(planned, ROBOT)

    def _plan_in_background(self, request: m.RequestPlan) -> None:
        try:
            self._plan(request)
            self._advance()
        except Exception as error:  # The executor would swallow it.
            logger.exception("A plan could not be acted on")
            self.send(m.Stop(Cause(Code.INTERNAL, f"Acting on a plan failed: {error!r}")))

    def _step(self, event: m.Event, caller: str) -> None:
        if self._closed and isinstance(event, m.Start):
            event = m.Start(event.order, Cause(Code.SHUTDOWN, "WorldBrain is exiting."))
        before, now = self.state, self._carrier.now()
        self.state, commands = step(before, event, now, self._settings)
        if self.state is before and not commands:
            return
        if self.state.dock != before.dock:
            self._sensors.enter_dock(self.state.dock)
        reaction = RecordedReaction(before, event, now, self._settings, commands, self.state)
        self._recorder.reacted(self._sensors.world.name, reaction, caller)
        if not commands:
            return
        for command in commands:
            self._obey(command)
        if isinstance(event, m.Start) and self.state.mission is not before.mission:
            last = before.mission and self._ended.get(before.mission.order.id)
            self.previous = last or self._from_last_run
        self._carrier.mission_changed()
        self.supervisor.noticed(reaction)
        self.lock.notify_all()

    def _obey(self, command: m.Command) -> None:
        mission = self.state.mission
        match command:
            case m.Halt(everything):
                self._halt(everything)
            case m.Act(token, action) if self._carrier.actor:
                self._carrier.driver.halt(None)
                self._sensors.motors_run()
                try:
                    self._carrier.actor.start(token, action)
                except Exception as error:  # Otherwise the mission would wait for its deadline.
                    logger.exception("The action failed to start")
                    reason = f"It could not be started: {error!r}"
                    self._step(m.ActionReport(token, "unavailable", reason), ROBOT)
            case m.Drive(token, until) if mission and mission.plan:
                self._sensors.motors_run()
                try:
                    legs = mission.plan.stretch(mission.leg, until)
                    self._carrier.driver.drive(token, legs or mission.plan.legs[mission.leg :][:1])
                except Exception as error:  # Otherwise it would be learned as the edge's failure.
                    logger.exception("The driver failed")
                    reason = f"The driver failed: {error!r}"
                    self._step(m.DriverReport(token, "unavailable", reason), ROBOT)
            case m.RequestPlan():
                self._plan_request = command
            case m.GoHome() | m.Leave() | m.StepOut():
                self._step(_own_trip(command), ROBOT)
            case m.LimitSpeed(speed) if isinstance(self._carrier.driver, SpeedLimiter):
                self._carrier.driver.limit_speed(speed)
            case m.Note("alarm", _, summary):
                logger.warning("%s", printable(summary))
            case m.Ended(ended):
                self._ended[ended.order.id] = view(ended)
                if len(self._ended) > _REMEMBERED:
                    del self._ended[next(iter(self._ended))]

    def _halt(self, everything: bool) -> None:
        driver, actor = self._carrier.driver, self._carrier.actor
        driver.halt(self._sensors.readings().pose)
        if actor:
            actor.cancel()
        if everything and isinstance(driver, Navigator):
            driver.halt_everything()

    def _decide(self, order: Order) -> tuple[Plan | Cause, bool]:
        """The decision, and whether it is a refusal that only a costmap's marks cause."""
        try:
            self._storage.try_flush()  # so that the plan knows what the last leg taught
            self._monitor.deciding()
            situation = self._recorder.watch(self._situation())
            decision = decide(situation, order)
            if only_marks(situation, order, decision) and self._sensors.doubt_marks(order.id):
                situation = self._recorder.watch(self._situation())
                decision = decide(situation, order)
            if may_clear := only_marks(situation, order, decision):
                self._monitor.look_again(self._settings.occupancy.sight)
            self._recorder.decided(situation, order, decision)
        except BrainError as error:
            reason = f"Nothing is driven unless it is on record. {error.message}"
            return Cause(error.code, reason), False
        except Exception as error:
            logger.exception("Planning failed")
            return Cause(Code.INTERNAL, f"Planning failed: {error!r}"), False
        return decision, may_clear

    def store(self) -> None:
        """Have the backlog written. With threads, this does not wait for it."""
        if not self._storage.backlog:
            return
        if self._writer is None:
            self._write()
            return
        with self.lock:
            if not (self._write_queued or self._closed):
                self._write_queued = True
                self._writer.submit(self._write)

    def _write(self) -> None:
        self._write_queued = False
        self._storage.try_flush()
        if self._storage.fault and self.state.estop:
            self._storage.flag(_ESTOP_FLAG, raised=True)

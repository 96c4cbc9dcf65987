"""Runs the job machine: feeds each job its events, and carries out its commands."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs import queue
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.jobs.itinerary import JobQuestion
from worldbrain_ros.core.jobs.machine import messages as m
from worldbrain_ros.core.jobs.machine.charging import stranded
from worldbrain_ros.core.jobs.machine.state import Clock, Job
from worldbrain_ros.core.jobs.machine.step import step_job
from worldbrain_ros.core.mission import messages as missions
from worldbrain_ros.core.planning.situation import Order
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.caller import OPERATOR, ROBOT, Caller
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.jobs.recorder import JobRecorder
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.jobs.tasks import TaskSender
from worldbrain_ros.runtime.mission.runner import MissionRunner, new_mission_id
from worldbrain_ros.runtime.mission.supervisors import ESTOP, Supervisor, cause_of_stop
from worldbrain_ros.runtime.mission.view import view
from worldbrain_ros.runtime.recording.jobs import JobStep
from worldbrain_ros.runtime.recording.records import RecordedReaction
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.worker import Worker

_REMEMBERED = 64  # ended jobs cached, for callers that still wait and for a failing disk
_REVIEW_S = 0.05  # the least time between two looks at the whole queue
_DISCOVERY_S = 15.0  # after a start, for which an agent that is not heard may still be there
_STEPS_AT_ONCE = 8
_INTERRUPTED = Cause(Code.INTERRUPTED, "The node ended while the robot was at work.")
_LOST_STOP = Cause(Code.INTERRUPTED, "The node died before it had stored a stop, pause or cancel.")


class JobRunner(Supervisor):
    """Any thread may call it. Planning and writing happen outside the lock, on one worker."""

    def __init__(
        self,
        carrier: Carrier,
        runner: MissionRunner,
        sensors: SensorState,
        storage: Storage,
        recorder: JobRecorder,
        setup: JobSetup,
        settings: Settings,
    ) -> None:
        self._carrier, self._runner = carrier, runner
        self._sensors, self._storage = sensors, storage
        self._recorder, self._setup, self._settings = recorder, setup, settings
        self.lock = runner.lock
        adopted = storage.jobs.adopt_orphans()
        self.live = {job.id: replace(job, planned_at=None, site=None) for job in adopted}
        self._ended: dict[str, Job] = {}
        self._worker = Worker("job", carrier.threaded, self._failed, self.poll)
        self._site: tuple[int, object] = 0, None
        self._began, self._reviewed = carrier.now(), -math.inf
        acting = self.active is not None and self.active.phase == "acting"
        self._tasks = TaskSender(carrier, setup, storage, settings, left_running=acting)
        self._closed = self._recalling = False
        last = runner.latest if runner.state.parked else None
        with self.lock:
            if self.active or (last and last["code"] in (Code.INTERRUPTED, Code.SHUTDOWN)):
                self._stop_all(_INTERRUPTED, ROBOT)
            elif recorder.lost_a_stop:
                self._stop_all(_LOST_STOP, ROBOT)
                recorder.halted()
            elif runner.state.estop:
                self._stop_all(ESTOP, ROBOT)
            elif runner.state.hold:
                self._stop_all(runner.state.hold.cause, ROBOT)
        storage.try_flush()
        runner.supervisor.members += (self,)

    @property
    def clock(self) -> Clock:
        return Clock(self._carrier.now(), self._carrier.wall())

    @property
    def active(self) -> Job | None:
        return next((job for job in tuple(self.live.values()) if job.active), None)

    @property
    def site(self) -> int:
        """A number that changes with the world, the closures and the rules in force."""
        if (site := (self._sensors.surroundings.active, self._sensors.zones)) != self._site[1]:
            self._site = self._site[0] + 1, site
        return self._site[0]

    def find(self, job_id: str) -> Job | None:
        with self.lock:
            job = self.live.get(job_id) or self._ended.get(job_id)
        return job or self._storage.jobs.get(job_id)

    def cached(self) -> list[Job]:
        """The live jobs, and those that ended lately, newest last."""
        with self.lock:
            return [*self._ended.values(), *self.live.values()]

    def send(self, job: Job | str, event: m.JobEvent, caller: object = ROBOT) -> None:
        """Feed one event to a new job, or to a live one by its id. Call `poll` afterwards."""
        with self.lock:
            if known := self.live.get(job) if isinstance(job, str) else job:
                self._step(known, event, str(caller))

    def performed(self, report: Performed) -> None:
        with self.lock:
            self._tasks.ended(report.token)
            self.send(report.token.partition(":")[0], report)
        self.poll()

    def wait(self, job_id: str, seconds: float, caller: Caller = OPERATOR) -> None:
        """Return when that job ends or needs someone, or after `seconds` of real time."""

        def over() -> bool:
            return job_id not in self.live or self.as_seen(self.live[job_id]).needs_someone

        with self.lock:
            self.lock.wait_for(lambda: over() or caller.withdrew(), seconds)

    def as_seen(self, job: Job) -> Job:
        """A job whose trip awaits approval is waiting, although its machine sees only a trip."""
        trip = self._runner.state.running
        asks = trip and trip.request and trip.order.id == job.mission and job.active
        return replace(job, state="waiting", cause=trip.cause) if trip and asks else job

    def close(self) -> None:
        with self.lock:
            self._closed = True
            if self.active:
                self._stop_all(Cause(Code.SHUTDOWN, "WorldBrain was told to exit."), ROBOT)
        self._worker.close()

    # What the mission runner asks and tells

    @property
    def has_robot(self) -> bool:
        return self.active is not None

    @property
    def guards_charge(self) -> bool:
        """A job in doubt about an action moves nothing, since an arm may still be out."""
        job = self.active
        unsure = job and job.cause and job.cause.code in (Code.ACTION_FAILED, Code.OUTCOME_UNKNOWN)
        return job is not None and not stranded(job) and not (unsure and job.state == "waiting")

    @property
    def holds_base(self) -> bool:
        return self._tasks.unsettled

    def objection_to(self, order: Order) -> Cause | None:
        job = self.active
        if order.job and not (job and job.phase == "driving" and job.mission == order.id):
            return Cause(Code.STOP_REQUESTED, "Its job was paused or ended before it started.")
        if order.role == "agent" and not order.job:
            for other in filter(None, (job, *self._ready(self._carrier.wall()))):
                if other.spec.role == "operator":
                    reason = f"Job {other.id} is the operator's. An agent can wait, or stop it."
                    return Cause(Code.BUSY, reason)
        return None

    def noticed(self, reaction: RecordedReaction) -> None:
        before, event, after = reaction.state, reaction.event, reaction.next
        if not self.live or after is None or self._recalling:
            return
        if cause := cause_of_stop(reaction):
            self._stop_all(cause, ROBOT)
        elif isinstance(event, missions.Start) and after.mission is not before.mission:
            order = event.order
            if (job := self.active) and not order.job and order.caller != ROBOT:
                cause = Cause(Code.REPLACED, f"Mission {order.id} took the robot.")
                self._step(job, m.Interrupt(cause), order.caller)
        for command in reaction.commands:
            if isinstance(command, missions.Ended) and (trip := command.mission).cause:
                place = view(trip)["goal"]
                ended = m.TripEnded(trip.order.id, trip.state, trip.cause, place, trip.replans > 0)
                self.send(trip.order.job, ended)

    def poll(self) -> None:
        """Move the queue on, and store what happened."""
        for _ in range(_STEPS_AT_ONCE if self.live else 0):
            with self.lock:
                changed = not self._closed and self._tick()
            self._worker.catch_up()
            if not changed:
                break
        self._runner.store()

    # Feeding the machine

    def _tick(self) -> bool:
        """Returns whether the job that was ticked has changed."""
        now, wall = self.clock
        if abs(now - self._reviewed) >= _REVIEW_S:
            self._reviewed = now
            self._review(wall)
        line = self._ready(wall)
        job = self.active or (line.pop(0) if line else None)
        if job is None or (job.active and job.phase in ("driving", "planning")):
            return False
        state, above = self._runner.state, self._runner.supervisor
        held = state.hold and job.spec.role != "operator"
        in_a_fleet = above.bars(job.spec.role) or (above.has_robot and not job.active)
        free = not (state.running or state.estop or held or in_a_fleet or self._runner.editing)
        tick = m.Tick(
            self._sensors.readings(), free, line[0].rank(wall) if line else None, self.site
        )
        return self._step(job, tick, ROBOT)

    def _ready(self, wall: float) -> list[Job]:
        """The jobs that could have the robot now, in turn."""
        due = (job for job in tuple(self.live.values()) if queue.is_ready(job, wall))
        current = (job for job in due if not queue.rescheduling(job, self._setup.zone, wall))
        return queue.in_line(filter(self._agent_is_there, current), wall)

    def _review(self, wall: float) -> None:
        for job in tuple(self.live.values()):
            heard = self._runner.agents.silence(job.agent) < math.inf
            certain = heard or job.active or self._carrier.now() - self._began > _DISCOVERY_S
            if job.state != "paused" and not self._agent_is_there(job) and certain:
                self.send(job.id, m.AgentLeft())
            elif moved := queue.rescheduling(job, self._setup.zone, wall):
                self.send(job.id, moved)

    def _agent_is_there(self, job: Job) -> bool:
        if not queue.depends_on_agent(job, self._settings):
            return True
        return self._runner.agents.silence(job.agent) <= self._settings.agent_timeout_s

    def _stop_all(self, cause: Cause, caller: str) -> None:
        line = queue.in_line(self.live.values(), self._carrier.wall())
        for job in line:
            self.send(job.id, m.Interrupt(cause), caller)
        if any(job.active or not job.needs_someone for job in line):
            self._recorder.halted()

    def _step(self, job: Job, event: m.JobEvent, caller: str) -> bool:
        steps = [self._derive(job, event)]
        after, wall = steps[0].next, steps[0].clock.wall
        if after == job and not steps[0].commands:
            return False
        if run := queue.next_run(job, after, new_mission_id(), self._setup.zone, wall):
            steps.append(self._derive(run, m.Submitted()))
            if hold := self._runner.state.hold:  # Each run then needs an order of its own.
                steps.append(self._derive(steps[-1].next, m.Interrupt(hold.cause)))
        for step in steps:
            self._keep(step.next)
        self._recorder.reacted(steps, caller)
        for command in steps[0].commands:
            self._obey(after, command)
        if job.active and after.state == "paused" and after.cause:
            for other in queue.held_with(after, self.live.values(), caller, wall):
                self.send(other.id, m.Interrupt(after.cause), caller)
        self.lock.notify_all()
        return True

    def _derive(self, job: Job, event: m.JobEvent) -> JobStep:
        clock = self.clock
        after, commands = step_job(job, event, clock, self._settings)
        return JobStep(job, event, clock, self._settings, commands, after)

    def _keep(self, job: Job) -> None:
        if job.live:
            self.live[job.id] = job
            return
        self.live.pop(job.id, None)
        self._ended[job.id] = job
        if len(self._ended) > _REMEMBERED:
            del self._ended[next(iter(self._ended))]

    # Obeying it

    def _obey(self, job: Job, command: m.JobCommand) -> None:
        running = self._runner.state.running
        match command:
            case m.CancelTask():
                self._tasks.cancel()
            case m.Recall(mission, cause) if running and running.order.id == mission:
                self._recalling = True
                try:
                    self._runner.send(missions.Stop(cause, mission))
                finally:
                    self._recalling = False
            case m.PlanJob(token):
                self._worker.later(partial(self._plan, job, token))
            case m.Travel(order):
                self._worker.later(partial(self._runner.start, order, False, None))
            case m.Perform(token, stop):
                self._worker.later(partial(self._perform, job, token, stop))

    def _failed(self, cause: Cause) -> None:
        with self.lock:
            if job := self.active:
                self._step(job, m.Interrupt(cause), ROBOT)

    def _plan(self, job: Job, token: int) -> None:
        pending, site = job.pending, self.site
        question = JobQuestion(
            job.spec,
            pending,
            job.windows,
            self._carrier.wall(),
            self._recorder.charge_rate,
            underway=True,
            first=job.current.stop if job.current else None,
            last=tuple(stop for stop in job.missed if stop in pending),
            spent=job.spent,
            recharge=job.recharge,
        )
        self.send(job.id, m.JobPlanned(token, self._recorder.plan(job.id, question, ROBOT), site))

    def _perform(self, job: Job, token: str, index: int) -> None:
        """The action goes out only once the disk says that it may have, and no stop has come."""
        stop = job.spec.stops[index]
        assert stop.task is not None
        objection = self._tasks.objection_to(stop.task, stop.at, self._sensors.world, stop.id)
        with self.lock:
            now = self.live.get(job.id)
            if not (now and now.phase == "acting" and now.token == job.token):
                objection = "The job was paused first."
            if objection:
                self.send(job.id, Performed(token, "unavailable", objection))
            else:
                self._tasks.send(token, stop.task)

"""The mission machine under any order of orders, readings, reports, late answers and stops."""

import math
from collections import Counter
from dataclasses import replace

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from mission_rig import YARD

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission import messages as m
from worldbrain_ros.core.mission.machine import step
from worldbrain_ros.core.mission.state import State
from worldbrain_ros.core.planning.decide import decide
from worldbrain_ros.core.planning.situation import Order, Readings

AT = {name: tuple(point) for name, point in YARD["coord"].items()}
PLACES = st.sampled_from(list(AT))
OUTCOMES = st.sampled_from(["arrived", "failed", "preempted", "unavailable"])
REFUSALS = st.sampled_from(
    [Cause(code, "Because.") for code in (Code.BLOCKED, Code.INSUFFICIENT_CHARGE, Code.STORAGE)]
)
STOP = Cause(Code.STOP_REQUESTED, "Asked.")
STALE = Cause(Code.POSE_STALE, "Stale.")


class Missions(RuleBasedStateMachine):
    """Stands in for the runner and the robot, and knows only what the commands have told it."""

    def __init__(self, situation, seen):
        super().__init__()
        self.situation, self.seen = situation, seen
        self.state, self.now, self.at, self.battery = State(), 0.0, AT["DOCK"], 90.0
        self.orders, self.ended, self.blamed = {}, {}, set()
        self.request = self.token = None  # the plan request and the drive that are in force
        self.late_tokens = []
        self.target = None  # where the wheels are taking it
        self.stopped = self.latched = False

    def send(self, event):
        before, config = self.state, self.situation.settings
        self.state, commands = step(before, event, self.now, config)
        for command in commands:
            self.obey(command, event)

    def obey(self, command, event):
        match command:
            case m.Halt():
                self.target = None
                self.supersede()
            case m.Drive(token):
                assert not (self.stopped or self.latched)
                assert isinstance(event, m.Sensed) and not event.readings.faults
                assert not event.closed_ahead
                assert self.battery >= 20 or self.state.running.plan.legs[-1].place == "DOCK"
                self.supersede()
                mission = self.state.running
                self.token, self.target = token, mission.plan.legs[mission.leg].end
            case m.RequestPlan():
                self.supersede()
                self.request = command
            case m.GoHome(cause):
                assert not (self.stopped or self.latched)
                self.send(m.Start(self.new_order(None), cause=cause))
            case m.Learn(run):
                assert isinstance(event, m.Sensed)
                assert (run.mission, run.transition) not in self.blamed
                if run.success:
                    assert math.dist(self.at, AT[run.transition[1]]) <= 0.25
                else:
                    self.blamed.add((run.mission, run.transition))
            case m.Ended(mission):
                self.check_ending(mission, event)

    def check_ending(self, mission, event):
        order = self.orders[mission.order.id]
        assert order.id not in self.ended and mission.state != "running" and mission.cause.reason
        self.ended[order.id] = mission
        self.seen[mission.cause.code] += 1
        if mission.state == "succeeded":
            assert isinstance(event, m.Sensed) and not event.readings.faults
            assert math.dist(self.at, AT[order.goal or "DOCK"]) <= 0.25
            assert set(order.via) <= set(mission.visited)

    def supersede(self):
        self.late_tokens += filter(None, (self.token, self.request and self.request.token))
        self.token = self.request = None

    def new_order(self, goal, via=()):
        order = Order(str(len(self.orders)), goal, tuple(via))
        self.orders[order.id] = order
        return order

    @property
    def readings(self):
        return Readings(Pose(*self.at), self.battery, self.battery < 20)

    def decide(self, order):
        return decide(replace(self.situation, readings=self.readings), order)

    def look(self, **news):
        sensed = m.Sensed(self.readings, dock_distance=math.dist(self.at, AT["DOCK"]))
        self.send(replace(sensed, **news))

    @rule(goal=PLACES, via=st.lists(PLACES, max_size=1), replacing=st.booleans())
    def execute(self, goal, via, replacing):
        order, running = self.new_order(goal, via), self.state.running
        self.send(m.Start(order, self.decide(order), replacing, self.state.stops))
        if order.id in self.ended:
            assert self.state.running is running
            return
        assert not self.latched and (running is None or replacing)
        self.stopped = False
        self.look()

    @rule(goal=PLACES)
    def stop_overtakes_an_order(self, goal):
        order = self.new_order(goal)
        start = m.Start(order, self.decide(order), True, self.state.stops)
        self.stop()
        self.send(start)
        assert order.id in self.ended

    @precondition(lambda self: self.request)
    @rule(refusal=st.none() | REFUSALS)
    def answer(self, refusal):
        request, self.request = self.request, None
        self.send(m.Planned(request.token, refusal or self.decide(request.order)))

    @precondition(lambda self: self.state.running)
    @rule(shares=st.lists(st.sampled_from([1.0, 0.5, 0.9]), min_size=1, max_size=4))
    def drive(self, shares):
        for share in shares:
            if self.request:
                self.answer(None)
            if self.target:
                self.at = tuple(
                    a + share * (b - a) for a, b in zip(self.at, self.target, strict=True)
                )
            self.now += 1
            self.look()

    @rule(seconds=st.sampled_from([3, 16, 31]), battery=st.sampled_from([90.0, 50.0, 15.0]))
    def stand(self, seconds, battery):
        self.now, self.battery = self.now + seconds, battery
        self.look()

    @precondition(lambda self: self.state.running)
    @rule(
        news=st.sampled_from(
            [
                {"closed_ahead": "Closed."},
                {"too_near": "A"},
                {"awaits_driver": True},
                {"agent_present": False},
                {"readings": Readings(faults=(STALE,))},
            ]
        )
    )
    def trouble(self, news):
        self.look(**news)
        assert "readings" not in news or not self.state.running

    @precondition(lambda self: self.token)
    @rule(outcome=OUTCOMES)
    def driver_reports(self, outcome):
        self.send(m.DriverReport(self.token, outcome, "It says so."))
        self.stopped |= outcome == "preempted"

    @precondition(lambda self: self.late_tokens and self.ended)
    @rule(outcome=OUTCOMES, refusal=REFUSALS)
    def late_events_change_nothing(self, outcome, refusal):
        plan = self.decide(Order("late", "F"))
        events = [m.Stop(STOP, mission) for mission in self.ended]
        for token in self.late_tokens:
            events += [m.DriverReport(token, outcome), m.Planned(token, plan)]
            events += [m.Planned(token, refusal)]
        for event in events:
            assert step(self.state, event, self.now, self.situation.settings) == (self.state, [])

    @rule()
    def stop(self):
        self.stopped = True
        self.send(m.Stop(STOP))

    @rule(release_at_once=st.booleans())
    def estop(self, release_at_once):
        for latched in [not self.latched, False][: 1 + release_at_once]:
            self.latched, self.stopped = latched, self.stopped or latched
            self.send(m.Estop(latched))

    @invariant()
    def the_wheels_turn_only_for_the_one_running_mission(self):
        running = self.state.running
        assert set(self.orders) - set(self.ended) == ({running.order.id} if running else set())
        assert self.target is None or (running and running.driving)
        assert not (running and (self.stopped or self.latched))

    @invariant()
    def a_mission_that_is_planning_has_asked_for_a_plan(self):
        running = self.state.running
        assert not (running and running.phase == "planning" and self.request is None)

    def teardown(self):
        """Even a robot that never moves again comes to an end of its mission."""
        running = self.state.running
        for _ in range(100):
            if running is None or running.order.id in self.ended:
                return
            if self.request:
                self.answer(None)
            self.stand(16, self.battery)
        raise AssertionError(f"{running} never ends")


def test_the_mission_machine(rig):
    situation = rig(YARD, {"battery.auto_return": True}).sensors.situation()
    seen = Counter()
    run_state_machine_as_test(
        lambda: Missions(situation, seen),
        settings=settings(
            max_examples=150,
            stateful_step_count=40,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    reached = {code.value for code in seen}
    assert reached >= {"arrived", "replaced", "estop", "busy", "battery_low", "no_progress"}
    assert reached >= {"preempted", "driver_unavailable", "pose_stale", "agent_lost"}

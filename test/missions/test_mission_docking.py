"""Docking and undocking, on a simulated robot whose docks and chargers a test can break."""

import math

import pytest
from mission_rig import AGENT, ARRIVED, IDENTICAL, YARD, Rig, block, corridor, ending

from worldbrain_ros import BrainError
from worldbrain_ros.cli.main import main
from worldbrain_ros.core.mission.messages import ActionReport
from worldbrain_ros.core.robot.battery import BatteryReading
from worldbrain_ros.core.robot.charging import CHARGING, DISCHARGING
from worldbrain_ros.sim.robot import CellSettings

DOCKS = {"docking.type": "nav2", "docking.charge_timeout_s": 20}
RETURNS = {"battery.auto_return": True}
TWO_DOCKS = corridor(4, docks=("P0", "P3"))
GAUGES = {
    "status": lambda charging: {"status": CHARGING if charging else DISCHARGING},
    "current": lambda charging: {"current": 1.0 if charging else -0.5},
    "a current that is positive as it drains": lambda charging: {"current": 0.5 - charging},
    "a rise": lambda _: {},
    "a rise, against the status": lambda _: {"status": DISCHARGING},
}


class Docking(Rig):
    """It charges by 0.2% a second. `contact` says whether the dock has a sensor of its own."""

    def __init__(self, world=YARD, settings=(), *, contact=True, gauge="status", body=None, **more):
        self.contact, self.gauge = contact, GAUGES[gauge]
        self.lidar_off_on_dock = False
        self.actions, self.outcomes = [], []  # those asked for; what the next ones end in
        self._body, self._report = body, None
        super().__init__(world, DOCKS | dict(settings), **more)
        cell = self.robot.cell
        cell.settings = CellSettings(**dict(cell.settings) | {"charge_percent_per_second": 0.2})
        if self.actor:
            self._start, self.actor.start = self.actor.start, self._act
        self.run(1)

    def _act(self, token, action):
        self.actions.append(f"{action.name} {action.place}".strip())
        if not self.outcomes:
            self._start(token, action)
        elif (outcome := self.outcomes.pop(0)) != "silence":
            self._report = ActionReport(token, outcome, "So the test says.")

    def step(self, seconds=0.1):
        super().step(seconds)
        report, self._report = self._report, None
        if report:
            self.runner.send(report)

    def sense_dock(self):
        if self._body:  # It is the robot that an earlier process left.
            body, self._body = self._body, None
            self.robot, self.actor, self.lidar_off_on_dock = body.robot, body.actor, True
            self.actor.start = body._start
        if self.contact:
            super().sense_dock()

    def sense(self):
        if self.lidar_off_on_dock and self.actor.docked:
            self.sense_battery()
        else:
            super().sense()

    def sense_battery(self):
        cell = self.robot.cell
        self.sensors.see_battery(BatteryReading(cell.percent / 100, **self.gauge(cell.charging)))

    def cut_power(self, *docks):
        self.robot.cell.docks = [at for at in self.robot.cell.docks if at not in docks]

    def dock(self, **arguments):
        mission = self.call("execute", dock=True, **arguments)
        self.run_until_idle()
        return self.runner.find(mission["id"])

    def run_to_phase(self, phase):
        while self.mission["phase"] != phase:
            assert self.runner.state.running, self.mission
            self.step()

    @property
    def on_charge(self):
        return self.status["docked"], self.status["charging"]


@pytest.fixture
def docking(rig):
    """Makes robots. Whatever a test does with them, their journals must replay."""
    robots = []

    def make(*arguments, charge=60, **options):
        robots.append(rig(*arguments, kind=Docking, charge=charge, **options))
        return robots[-1]

    yield make
    assert robots[-1].replayed() <= IDENTICAL


# Docking


@pytest.mark.parametrize("gauge", GAUGES)
@pytest.mark.parametrize("contact", [True, False], ids=["a contact sensor", "none"])
def test_a_trip_to_a_dock_ends_docked_and_charging(docking, gauge, contact):
    robot = docking(at=(8, 0), gauge=gauge, contact=contact)
    assert robot.status["docked"] is False
    mission = robot.go("DOCK")
    assert ending(mission) == ARRIVED and "It is charging." in mission["reason"]
    assert robot.actions == ["dock DOCK"] and robot.robot.cell.charging
    before = robot.robot.cell.percent
    assert robot.stays_put(60) and robot.robot.cell.percent == pytest.approx(before + 12)
    assert robot.on_charge == (True, True) and robot.status["place"] == "DOCK"
    assert ending(robot.go("A")) == ARRIVED and robot.actions[1:] == ["undock DOCK"]
    assert robot.status["docked"] is False and not robot.status["charging"]


@pytest.mark.parametrize("gauge", GAUGES)
@pytest.mark.parametrize("contact", [True, False], ids=["a contact sensor", "none"])
def test_a_dead_charger_is_never_taken_for_a_live_one(docking, gauge, contact):
    robot = docking(at=(4, 0), gauge=gauge, contact=contact)
    robot.cut_power((0, 0))
    assert ending(robot.dock()) == ("failed", "not_charging")
    assert robot.actions == ["dock DOCK", *["undock DOCK", "dock DOCK"] * 2]
    assert robot.alarms == ["not_charging"]


def test_a_full_battery_need_not_charge(docking):
    robot = docking(at=(4, 0), charge=100, gauge="a rise")
    assert "full" in robot.dock()["reason"] and robot.stays_put(200)
    assert robot.status["docked"] and not robot.alarms


@pytest.mark.parametrize(("x", "dock"), [(4, "P0"), (8, "P3")])
def test_dock_picks_the_cheapest(docking, x, dock):
    mission = docking(TWO_DOCKS, at=(x, 0)).dock()
    assert (ending(mission), mission["goal"]) == (ARRIVED, dock)


def test_a_dock_that_is_only_passed_is_not_docked_at(docking):
    robot = docking(corridor(3, docks=("P1",)), at=(0, 0))
    assert ending(robot.go("P2", via=["P1"])) == ARRIVED and robot.actions == []


def test_a_low_battery_ends_on_the_charger_and_work_resumes_later(docking):
    robot = docking(charge=22)
    robot.execute("F")
    robot.run_to(3)
    robot.set_charge(15)
    assert ending(robot.finish()) == ARRIVED and robot.on_charge == (True, True)
    assert ending(robot.execute("F")) == ("refused", "battery_low") and robot.stays_put(90)
    assert ending(robot.go("F")) == ARRIVED


def test_an_idle_robot_that_stands_before_its_dock_docks(docking):
    robot = docking(YARD, RETURNS, at=(0.1, 0), charge=15)
    robot.run(10)
    assert robot.actions == ["dock DOCK"] and robot.on_charge == (True, True)


# Leaving


def test_it_undocks_before_it_drives(docking):
    robot = docking()
    assert robot.execute("A")["phase"] == "undocking"
    while robot.actor.docked or robot.mission["phase"] == "undocking":
        assert robot.course is None
        robot.step()
    mission = robot.finish()
    assert (ending(mission), mission["path"]) == (ARRIVED, ["DOCK", "A"])


@pytest.mark.parametrize("contact", [True, False], ids=["a contact sensor", "none"])
def test_it_docks_and_leaves_with_its_lidar_off_on_the_dock(docking, contact):
    robot = docking(TWO_DOCKS, at=(8, 0), contact=contact)
    robot.lidar_off_on_dock = True
    assert ending(robot.dock()) == ARRIVED
    robot.run(10)
    assert (robot.status["pose"], robot.status["place"], robot.alarms) == (None, "P3", [])
    robot.call("stop")
    robot.run(5)
    assert ending(robot.dock()) == ARRIVED and not robot.alarms
    assert robot.go("P2")["visited"] == ["P3", "P2"]
    assert robot.actions == ["dock P3", "undock P3"]


def test_on_an_unknown_dock_it_plans_once_it_has_a_pose(docking):
    robot = docking(TWO_DOCKS, at=(8, 0))
    robot.dock()
    robot.lidar_off_on_dock = True
    robot.sensors.enter_dock("")
    robot.run(2)
    assert ending(robot.dock()) == ARRIVED and robot.actions == ["dock P3"]
    assert robot.go("P2")["path"] == ["P3", "P2"]


def test_a_pose_that_never_returns_ends_the_mission(docking):
    robot = docking()
    robot.silent.add("pose")
    robot.run(2)
    assert ending(robot.go("A")) == ("failed", "pose_stale")
    assert robot.at == pytest.approx((-0.2, 0)) and robot.time < 40


def test_an_order_that_is_refused_leaves_it_on_the_charger(docking):
    robot = docking()
    robot.lidar_off_on_dock = True
    robot.run(2)
    assert ending(robot.execute("A", hard=["A"])) == ("refused", "blocked")
    assert robot.stays_put() and robot.actions == []


def test_it_waits_for_a_closed_route_on_the_charger(docking):
    robot = docking(corridor(2), {"occupancy.costmap": True})
    robot.show(block(2, 0))
    robot.execute("P1")
    assert robot.stays_put(10) and robot.mission["phase"] == "waiting"
    robot.show()
    assert ending(robot.finish()) == ARRIVED and robot.actions == ["undock P0"]


@pytest.mark.parametrize("outcome", ["failed", "unavailable", "silence"])
def test_it_never_drives_after_a_failed_undocking(docking, outcome):
    robot = docking(YARD, {"docking.timeout_s": 5})
    robot.outcomes = [outcome]
    assert ending(robot.go("A")) == ("failed", "docking_failed")
    assert robot.at == (0, 0) and robot.observed() == {}


@pytest.mark.parametrize("order", [{"goal": "DOCK"}, {"dock": True}])
def test_an_order_to_the_dock_while_docked_moves_nothing(docking, order):
    robot = docking(at=(4, 0))
    robot.dock()
    pose, mission = robot.robot.pose, robot.call("execute", **order)
    assert (ending(mission), mission["path"]) == (ARRIVED, ["DOCK"])
    assert robot.stays_put() and robot.robot.pose == pose and len(robot.actions) == 1


def test_nor_does_it_where_the_robots_own_docking_has_moved_it(rig):
    robot = rig(at=(4, 0))
    robot.go("DOCK")
    robot.put(-0.6, 0)
    assert ending(robot.go("DOCK")) == ARRIVED and robot.at == (-0.6, 0)
    robot.put(-1.5, 0)
    assert ending(robot.go("DOCK")) == ARRIVED and math.hypot(*robot.at) < 0.25
    assert robot.replayed() == IDENTICAL


def test_a_round_trip_from_the_dock_is_driven(docking):
    robot = docking()
    assert robot.dock(via=["A"])["visited"] == ["DOCK", "A", "DOCK"]
    assert robot.actions == ["undock DOCK", "dock DOCK"]


def test_it_moves_from_one_dock_to_another(docking):
    robot = docking(TWO_DOCKS)
    assert ending(robot.go("P3")) == ARRIVED and robot.actions == ["undock P0", "dock P3"]


@pytest.mark.parametrize("contact", [True, False], ids=["a contact sensor", "none"])
def test_a_robot_that_was_carried_off_its_dock_does_not_undock(docking, contact):
    robot = docking(at=(4, 0), contact=contact)
    robot.dock()
    robot.put(4, 3)
    assert ending(robot.go("F")) == ARRIVED and robot.actions == ["dock DOCK"]


@pytest.mark.parametrize("contact", [True, False], ids=["a contact sensor", "none"])
def test_a_restart_on_the_dock_remembers_which_it_is(docking, tmp_path, contact):
    before = docking(TWO_DOCKS, at=(8, 0), contact=contact, state=tmp_path)
    before.dock()
    before.close()
    robot = docking(TWO_DOCKS, contact=contact, state=tmp_path, body=before)
    assert (robot.status["pose"], robot.status["place"]) == (None, "P3")
    assert ending(robot.go("P3")) == ARRIVED and robot.actions == []
    assert ending(robot.go("P2")) == ARRIVED and robot.actions == ["undock P3"]


# Failures


@pytest.mark.parametrize("outcome", ["failed", "silence"])
def test_a_failed_docking_is_tried_again(docking, outcome):
    robot = docking(YARD, {"docking.timeout_s": 5}, at=(4, 0))
    robot.outcomes = [outcome] * 2
    assert ending(robot.dock()) == ARRIVED and robot.actions == ["dock DOCK"] * 3
    assert not robot.alarms and robot.observed() == {"A→DOCK": (1, 0)}


@pytest.mark.parametrize("order", [{"goal": "P0"}, {"dock": True}])
@pytest.mark.parametrize("fault", ["no way in", "no power"])
def test_then_another_dock_is_tried(docking, order, fault):
    robot = docking(TWO_DOCKS, at=(4, 0))
    if fault == "no power":
        robot.cut_power((0, 0))
    else:
        robot.outcomes = ["failed"] * 3
    ordered = robot.call("execute", **order)
    last = robot.finish()
    assert (ending(last), last["goal"], robot.alarms) == (ARRIVED, "P3", [])
    assert robot.actions.count("dock P0") == 3 and robot.on_charge == (True, True)
    # An order to one dock is not fulfilled by another.
    state = robot.runner.find(ordered["id"])["state"]
    assert state == ("failed" if "goal" in order else "succeeded")


def test_then_an_alarm_is_raised_and_it_rests_until_someone_acts(docking):
    robot = docking(TWO_DOCKS, RETURNS, at=(4, 0), charge=15)
    robot.outcomes = ["failed"] * 6
    assert ending(robot.finish()) == ("failed", "docking_failed")
    assert robot.actions == ["dock P0"] * 3 + ["dock P3"] * 3
    assert robot.stays_put(400) and robot.alarms == ["docking_failed"]
    assert ending(robot.dock()) == ARRIVED and not robot.alarms


def test_another_dock_that_cannot_be_reached_ends_in_the_alarm_too(docking):
    robot = docking(TWO_DOCKS, at=(4, 0))
    robot.show(block(10, 0))
    robot.outcomes = ["failed"] * 3
    assert ending(robot.dock()) == ("failed", "blocked") and robot.alarms == ["docking_failed"]


def test_a_docking_server_that_is_not_there_is_not_tried_again(docking):
    robot = docking(TWO_DOCKS, at=(4, 0))
    robot.outcomes = ["unavailable"]
    assert ending(robot.dock()) == ("failed", "docking_failed")
    assert (robot.actions, robot.alarms) == (["dock P0"], ["docking_failed"])


def test_an_action_that_cannot_be_started_fails_at_once(docking):
    robot = docking()
    robot.actor.start = lambda *_: 1 / 0
    assert ending(robot.execute("A")) == ("failed", "docking_failed")


def test_a_charger_that_dies_raises_an_alarm_until_it_is_back(docking):
    robot = docking(charge=15)
    robot.cut_power((0, 0))
    robot.run(5)
    assert robot.alarms == ["not_charging"]
    robot.robot.cell.docks = [(0, 0)]
    robot.run(5)
    assert robot.alarms == []


# Stops

STOPS = {
    "stop_requested": lambda robot: robot.call("stop"),
    "estop": lambda robot: robot.runner.see_estop(True),
    "preempted": lambda robot: robot.runner.send(
        ActionReport(robot.runner.state.token, "preempted", "Another client took over.")
    ),
}


@pytest.mark.parametrize("code", STOPS)
@pytest.mark.parametrize(
    ("phase", "at", "goal"), [("docking", (4, 0), "DOCK"), ("undocking", None, "A")]
)
def test_a_stop_cancels_the_action_and_its_late_result_is_ignored(docking, code, phase, at, goal):
    robot = docking(YARD, RETURNS, at=at)
    robot.execute(goal)
    robot.run_to_phase(phase)
    robot.run(0.5)
    token = robot.runner.state.token
    STOPS[code](robot)
    robot.runner.send(ActionReport(token, "succeeded"))
    robot.set_charge(15)
    assert robot.stays_put() and ending(robot.mission) == ("stopped", code)
    assert len(robot.actions) == 1 and not robot.alarms


def test_an_order_that_replaces_a_docking_cancels_it(docking):
    robot = docking(at=(4, 0))
    robot.execute("DOCK")
    robot.run_to_phase("docking")
    robot.run(0.5)
    assert ending(robot.go("D", replace=True)) == ARRIVED
    assert robot.stays_put() and robot.status["place"] == "D"


def test_docking_goes_on_without_its_agent_and_undocking_does_not(docking):
    robot = docking(at=(4, 0))
    robot.call("execute", AGENT, dock=True)
    assert ending(robot.finish()) == ARRIVED
    robot.outcomes = ["silence"]
    robot.execute("A", AGENT)
    assert ending(robot.finish()) == ("stopped", "agent_lost")


# What callers see


@pytest.mark.parametrize(
    "arguments",
    [{}, {"dock": False}, {"goal": ""}, {"goal": "A", "dock": True}, {"dock": "DOCK"}, {"dock": 2}],
)
def test_execute_takes_a_goal_or_dock_and_nothing_else(docking, arguments):
    robot = docking()
    with pytest.raises(BrainError, match="dock") as raised:
        robot.call("execute", **arguments)
    assert raised.value.code == "invalid_argument" and robot.mission is None


def test_dock_is_refused_in_a_world_without_one(docking):
    assert ending(docking(corridor(3, docks=())).dock()) == ("refused", "no_route")


def test_a_request_id_for_the_dock_is_repeated_safely(docking):
    robot = docking(at=(4, 0))
    first = robot.dock(request_id="1")
    robot.go("A", request_id="2")
    assert robot.dock(request_id="1")["id"] == first["id"] and robot.status["place"] == "A"
    with pytest.raises(BrainError, match="request_id"):
        robot.dock(request_id="2")


def test_docking_and_alarms_show_in_history_the_journal_and_the_report(docking, tmp_path, capsys):
    robot = docking(at=(4, 0), state=tmp_path / "state")
    robot.cut_power((0, 0))
    mission = robot.dock()
    (alarm,) = robot.call("history", kind="alarm")["records"]
    assert alarm["mission"] == mission["id"] and "not_charging" in alarm["summary"]
    assert robot.call("history", kind="docking")["records"][-1]["summary"] == "Docking at DOCK."
    assert "docking, alarm" in robot.call("history", kind="alarms")["note"]

    state, page, export = (
        ["--state", str(tmp_path / "state")],
        tmp_path / "m.html",
        tmp_path / "j.gz",
    )
    assert main(["journal", "show", "--kind", "alarm", *state]) == 0
    assert alarm["summary"] in capsys.readouterr().out
    assert main(["journal", "export", "--out", str(export), *state]) == 0
    for action in ("verify", "replay"):
        assert main(["journal", action, *state]) == main(["journal", action, str(export)]) == 0
    assert main(["report", "--out", str(page), *state]) == 0
    html = page.read_text()
    assert "Undocking at DOCK." in html and "Alarm (not_charging)" in html
    assert "The hash chain is intact." in html


@pytest.mark.parametrize("goal", ["DOCK", "A"])
def test_a_mission_that_began_on_the_dock_without_a_pose_has_a_report(docking, tmp_path, goal):
    robot = docking(state=tmp_path / "state")
    robot.lidar_off_on_dock = True
    robot.run(2)
    assert ending(robot.go(goal)) == ARRIVED
    page = tmp_path / "mission.html"
    assert main(["report", "--out", str(page), "--state", str(tmp_path / "state")]) == 0
    assert "The hash chain is intact." in page.read_text()

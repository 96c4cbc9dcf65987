"""/diagnostics: each input's age, and the mission. `worldbrain doctor` reads the same values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.planning.situation import Readings
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.ros.building.report import BuildingReport
from worldbrain_ros.ros.conversions import header, text
from worldbrain_ros.ros.inputs.pose import PoseSource
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.graph_names import full_name
from worldbrain_ros.ros.support.process import steady_timer
from worldbrain_ros.runtime.jobs.board import JobBoard
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.storage import Storage

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_PERIOD_S = 1.0
TOPICS = {
    "battery": ("battery_state", "sensor_msgs/msg/BatteryState"),
    "occupancy": ("occupancy", "nav_msgs/msg/OccupancyGrid"),
    "keepout_mask": ("keepout_mask", "nav_msgs/msg/OccupancyGrid"),
    "density": ("density", "worldbrain_interfaces/msg/Density"),
    "estop": ("estop", "std_msgs/msg/Bool"),
}


class Diagnostics:
    """The topic is shared, so each status starts with the node's full name: `/r1/worldbrain: pose`.

    ERROR means that the robot will not drive, or needs a person.
    """

    def __init__(
        self,
        node: Node,
        sensors: SensorState,
        storage: Storage,
        runner: MissionRunner,
        jobs: JobBoard,
        pose: PoseSource,
    ) -> None:
        self._jobs = jobs
        self.building: Callable[[], BuildingReport | None] = lambda: None  # The node fills it in.
        self._node, self._sensors, self._storage, self._runner = node, sensors, storage, runner
        self._name = full_name(node.get_name(), node.get_namespace())
        self._inputs = {
            "pose": {"topic": pose.topic, "type": pose.type, "source": pose.source},
            **{
                name: {"topic": node.resolve_topic_name(topic), "type": kind}
                for name, (topic, kind) in TOPICS.items()
            },
        }
        self._publisher = qos.publisher(node, DiagnosticArray, "/diagnostics", qos.RELIABLE)
        steady_timer(node, _PERIOD_S, self._publish)

    def _publish(self) -> None:
        if self._publisher.get_subscription_count():
            statuses = [*self._of_inputs(), self._of_mission(), self._of_alarms()]
            if report := self.building():
                level, message = (WARN, report.trouble) if report.trouble else (OK, "In order.")
                statuses.append(self._status("building", level, message, vars(report)))
            self._publisher.publish(DiagnosticArray(header=header(self._node, ""), status=statuses))

    def _of_inputs(self) -> Iterator[Any]:
        sensors = self._sensors
        readings, ages = sensors.readings(), sensors.ages()
        for name, wiring in self._inputs.items():
            values = {**wiring, "age_s": f"{ages[name]:.2f}" if name in ages else ""}
            if fault := _fault(name, readings):
                yield self._status(name, ERROR, fault.reason, values | {"code": fault.code.value})
            else:
                yield self._status(name, *self._verdict(name, name in ages, readings), values)

    def _verdict(self, name: str, received: bool, readings: Readings) -> tuple[bytes, str]:
        if problem := self._sensors.problems.get(name):
            return WARN, problem
        if name == "estop":
            return (ERROR, "Latched.") if self._runner.state.estop else (OK, "Not latched.")
        if name == "battery" and readings.battery is not None:
            low = ", which is low: only a dock is allowed" if readings.battery_low else ""
            return WARN if low else OK, f"At {readings.battery:.0f}%{low}."
        if name == "battery" and received:
            return WARN, "The reading is stale. It is not required, so the charge is not guarded."
        return OK, "Received." if received else "Nothing usable has come. It is optional."

    def _of_mission(self) -> Any:
        mission: Mapping[str, Any] = self._runner.latest or {}
        values = {key: mission.get(key) or "" for key in ("id", "state", "phase", "goal", "code")}
        values |= {"world": self._sensors.world.name, "frame": self._sensors.world.frame}
        state, floor = self._runner.state, self._sensors.surroundings.active.floor
        values["floor"] = "" if state.between_floors(floor) else floor
        values["holding"] = listing([claim.label for claim in state.claims])
        if fault := self._storage.fault:
            return self._status("mission", ERROR, fault, values)
        if hold := self._runner.state.hold:
            return self._status("mission", WARN, hold.cause.reason, values)
        if not mission:
            return self._status("mission", OK, "None yet.", values)
        troubled = values["state"] == "failed" or values["phase"] in (
            "waiting",
            "awaiting_approval",
        )
        summary = f"To {values['goal'] or 'a dock'}: {values['phase'] or values['state']}."
        summary = f"{summary} {mission['reason']}".strip()
        return self._status("mission", WARN if troubled else OK, summary, values)

    def _of_alarms(self) -> Any:
        alarms = (*self._runner.state.alarms, *self._jobs.alarms())
        values = {"code": " ".join(alarm.code.value for alarm in alarms)}
        reasons = " ".join(alarm.reason for alarm in alarms)
        return self._status("alarm", ERROR if alarms else OK, reasons or "None.", values)

    def _status(self, name: str, level: bytes, message: str, values: Mapping[str, str]) -> Any:
        return DiagnosticStatus(
            name=f"{self._name}: {name}",
            hardware_id=self._name,
            level=level,
            message=text(message),
            values=[KeyValue(key=key, value=text(value)) for key, value in values.items()],
        )


def _fault(name: str, readings: Readings) -> Cause | None:
    """Every fault is the battery's or the pose's."""
    for fault in readings.faults:
        if name == ("battery" if fault.code.value.startswith("battery") else "pose"):
            return fault
    return None

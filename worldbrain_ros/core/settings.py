"""Every threshold, declared once. The node's parameters and their reference come from here."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo

from worldbrain_ros.core.errors import BrainError, Code

Access = Literal["observe", "drive", "edit"]
DEFAULT_FAILURE_COST = 10.0
_BERTH = 0.5  # metres that Nav2's planner keeps from an obstacle, beyond the robot's radius
_G = TypeVar("_G", bound="Group")


def number(default: float, low: float, high: float, description: str) -> Any:
    return Field(default, ge=low, le=high, description=description)


def bounds(info: FieldInfo) -> list[float]:
    """The low and high that `number` was given. Empty for any other setting."""
    return [getattr(m, side) for m in info.metadata for side in ("ge", "le") if hasattr(m, side)]


class Group(BaseModel):
    """Settings whose names share a prefix, such as `battery.`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def fields(cls, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
        """Each setting, by its dotted name."""
        for name, info in cls.model_fields.items():
            if isinstance(info.default, Group):
                yield from info.default.fields(f"{prefix}{name}.")
            else:
                yield prefix + name, info

    @classmethod
    def parse(cls: type[_G], values: Mapping[str, Any]) -> _G:
        """Read dotted or nested names. An error names the setting."""
        nested: dict[str, Any] = {}
        known = dict(cls.fields())
        for name, given in values.items():
            if name not in known and name not in cls.model_fields:
                (nearest,) = difflib.get_close_matches(name, known, 1, 0)
                reason = f"There is no parameter {name}. The nearest is {nearest}."
                raise BrainError(Code.INVALID_ARGUMENT, reason)
            listed = name in known and isinstance(known[name].default, tuple)
            value = [given] if listed and isinstance(given, str) else given
            group, _, leaf = name.rpartition(".")
            (nested.setdefault(group, {}) if group else nested)[leaf] = value
        try:
            return cls.model_validate(nested)
        except ValidationError as error:
            raise BrainError(
                Code.INVALID_ARGUMENT, f"Parameter {validation_message(error)}"
            ) from None


def validation_message(error: ValidationError) -> str:
    """A validation error in one line that names the fields."""
    problems = [
        (".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, "))
        for problem in error.errors()[:5]
    ]
    return "; ".join(f"{where[:200]}: {what}" if where else what for where, what in problems) + "."


class CostSettings(Group):
    soft: float = number(2.0, 0, 1e6, "Extra cost of entering a soft place.")
    failure: float = number(
        DEFAULT_FAILURE_COST, 0, 1e6, "The price of one failure on an edge, in units of w."
    )
    wait: float = number(0.3, 0, 1e6, "The price of a second's wait for a door or a lift, in w.")


class BatterySettings(Group):
    required: bool = Field(True, description="Refuse to drive without a fresh battery reading.")
    scale: Literal["auto", "fraction", "percent"] = Field(
        "auto", description="Whether BatteryState.percentage runs to 1 or to 100."
    )
    low: float = number(20.0, 0, 100, "Below this percent, only a trip to a dock is allowed.")
    resume: float = number(30.0, 0, 100, "After a low battery, the percent at which work resumes.")
    reserve: float = number(10.0, 0, 100, "Percent that must be left on reaching a dock.")
    max_margin: float = number(
        0.3, 0, 100, "The largest share that a plan adds to its predicted charge for uncertainty."
    )
    noise: float = number(2.0, 0, 50, "How many percent a reading may be off.")
    sag: float = number(15.0, 0, 100, "The most percent that a reading may dip under load.")
    percent_per_metre: float = number(0.05, 0, 100, "Drain by distance, until it is measured.")
    percent_per_minute: float = number(0.1, 0, 100, "Drain by time, until it is measured.")
    charge_percent_per_minute: float = number(
        1.0, 0.001, 6000, "Gain on a dock, until a job has measured it."
    )
    timeout_s: float = number(
        10.0, 0.05, 3600, "A reading older than this is stale. A slow gauge gets up to 4 times it."
    )
    auto_return: bool = Field(
        False, description="Let an idle robot set off for a dock when its battery runs low."
    )

    @model_validator(mode="after")
    def _resumes_higher(self) -> BatterySettings:
        if self.resume < self.low:
            raise ValueError("battery.resume must not be below battery.low")
        return self

    def full(self, percent: float | None) -> bool:
        """Whether a charger may have nothing left to do."""
        return percent is not None and percent >= 100 - self.noise


class DockingSettings(Group):
    type: Literal["none", "nav2", "create3"] = Field(
        "none", description="What docks the robot. none: it only drives to the dock's place."
    )
    attempts: int = number(3, 1, 100, "Tries at one dock before another is tried.")
    timeout_s: float = number(180.0, 0.5, 3600, "The longest that docking or undocking may take.")
    charge_timeout_s: float = number(
        120.0, 0.5, 3600, "How long a docked robot may show no sign of charging."
    )
    duration_s: float = number(15.0, 0, 3600, "How long docking or undocking is expected to take.")
    reach: float = number(1.0, 0.01, 100, "The farthest that a charger lies from its place, in m.")
    plugin: str = Field(
        "", description="The dock_type to undock from, if Nav2's server has several plugins."
    )


class PoseSettings(Group):
    timeout_s: float = number(1.0, 0.05, 3600, "A pose older than this is stale.")


class OccupancySettings(Group):
    costmap: bool = Field(
        False,
        description="The grid is a costmap: only lethal cells count toward the mean, a mark must "
        "outlast flicker, and marks out of sight fade.",
    )
    sight: float = number(2.5, 0.1, 1000, "Metres within which the robot's sensors renew a mark.")
    fade_s: float = number(120.0, 1, 1e9, "Time out of sight after which a costmap's mark fades.")
    radius: float = number(0.5, 0.01, 5, "Metres around a place over which cells are averaged.")
    soft: float = number(50.0, 0, 101, "A mean of this or more makes a place soft.")
    blocked: int = number(
        99, 1, 101, "A cell of this or more makes a place hard or closes an edge."
    )


class DensitySettings(Group):
    soft: float = number(3.0, -1e9, 1e9, "A density of this or less makes a place soft.")


class MissionSettings(Group):
    arrival_tolerance: float = number(0.25, 0.01, 10, "Metres from a place that count as there.")
    heading_tolerance: float = number(0.3, 0.01, 3.2, "Radians allowed off a goal's heading.")
    join_distance: float = number(
        2.0, 0.01, 1000, "Farthest the robot may start from an edge, in m."
    )
    point_clearance: float = number(
        0.3, 0, 5, "Metres of known free ground needed round a point, and beside the way to it."
    )
    corridor: float = number(1.0, 0.05, 1000, "Metres the robot may stray from its edge.")
    bypass: bool = Field(
        False,
        description="Let Nav2 round corners and pass obstacles inside the corridor. Needs driver "
        "nav2.",
    )
    hard_clearance: float = number(
        0.5, 0, 10, "Metres a straying robot must keep from a hard place."
    )
    progress_timeout_s: float = number(15.0, 0.1, 3600, "Time without progress that fails an edge.")
    blocked_wait_s: float = number(30.0, 0, 3600, "How long to wait for a closed route to open.")
    stop_timeout_s: float = number(2.0, 0.1, 3600, "Motion this long after a stop raises an alarm.")
    max_replans: int = number(
        50, 0, 100_000, "Replans without advancing after which a mission gives up."
    )
    speed: float = number(0.3, 0.001, 100, "Expected speed in m/s, until it is measured.")


class JobSettings(Group):
    unattended: bool = Field(True, description="Let an agent's job go on without that agent.")
    settle_s: float = number(
        15.0, 0, 3600, "How long the base stands still for a cancelled action that has not ended."
    )
    charge_stall_s: float = number(
        900.0, 1, 86_400, "How long a job waits for a charging battery's level to rise further."
    )


class RuleSettings(Group):
    approval_s: float = number(
        600.0, 1, 86_400, "How long a request waits for approval, and an approval to be used."
    )
    agent_max_s: float = number(604_800.0, 1, 1e9, "The longest that an agent's rule may last.")
    braking_distance: float = number(
        1.0, 0, 100, "Metres before a speed limit at which it applies."
    )
    leave: bool = Field(
        True, description="Let an idle robot drive out of a zone that has closed, or a failed lift."
    )


class BuildingSettings(Group):
    doors: Literal["none", "rmf", "rmf_direct", "person", "sim"] = Field(
        "none",
        description="What works a door for which the world names nothing. rmf: through Open-RMF's "
        "supervisor. rmf_direct: without one. none: nothing, unless the robot is simulated.",
    )
    lifts: Literal["none", "rmf", "rmf_direct", "person", "sim"] = Field(
        "none", description="The same, for lifts."
    )
    file: str = Field("", description="A file that adds to the world's doors, lifts and floors.")
    clearance: float = number(1.0, 0.1, 10, "Metres from a door or a cabin at which to wait.")
    doorway: float = number(
        0.5, 0.05, 10, "Metres from a door or a cabin within which the robot is in its way."
    )
    door_timeout_s: float = number(60.0, 0.5, 3600, "How long to wait for a door to open.")
    lift_timeout_s: float = number(300.0, 0.5, 3600, "How long to wait for a lift, or in it.")
    state_timeout_s: float = number(3.0, 0.2, 60, "A door's or lift's older state is stale.")
    floor_timeout_s: float = number(30.0, 0.5, 3600, "The longest that a change of map may take.")
    top_speed: float = number(
        0.0, 0, 100, "What a lane's limit in percent is a share of, in m/s. 0: mission.speed."
    )

    @model_validator(mode="after")
    def _waits_outside(self) -> BuildingSettings:
        if self.clearance <= self.doorway:
            raise ValueError("building.clearance must be above building.doorway")
        return self


class Settings(Group):
    """What the operator configures. A caller can change none of it."""

    agent_access: Access = Field("drive", description="What an agent may do.")
    stop_without_agent: bool = Field(
        True, description="Stop an agent's mission when that agent's bridge goes away."
    )
    agent_timeout_s: float = number(2.0, 0.5, 3600, "Silence after which a bridge counts as gone.")
    docks: tuple[str, ...] = Field((), description="The docks, in place of the world file's.")
    keepout: tuple[str, ...] = Field((), description="Keep-out places, beside the world file's.")
    keepout_radius: float = number(0.5, 0, 1000, "Metres around a keep-out that gives no radius.")
    floor: str = Field(
        "",
        description="The floor that the robot starts on. Empty: that of the first dock or place.",
    )
    actions_file: str = Field("", description="The file that declares what a job may do at a stop.")
    timezone: str = Field("", description="Such as Europe/Berlin. Empty: the system's.")
    cost: CostSettings = CostSettings()
    battery: BatterySettings = BatterySettings()
    pose: PoseSettings = PoseSettings()
    occupancy: OccupancySettings = OccupancySettings()
    density: DensitySettings = DensitySettings()
    mission: MissionSettings = MissionSettings()
    docking: DockingSettings = DockingSettings()
    jobs: JobSettings = JobSettings()
    rules: RuleSettings = RuleSettings()
    building: BuildingSettings = BuildingSettings()

    @property
    def top_speed(self) -> float:
        return self.building.top_speed or self.mission.speed

    @property
    def docking_s(self) -> float:
        """The time that docking adds to a trip, and so does undocking."""
        return 0.0 if self.docking.type == "none" else self.docking.duration_s

    @property
    def bypass_width(self) -> float:
        """How far from its edge the robot may pass an obstacle. Only a costmap shows if it fits."""
        if not (self.mission.bypass and self.occupancy.costmap):
            return 0.0
        return max(self.mission.corridor - _BERTH, self.mission.corridor / 2)

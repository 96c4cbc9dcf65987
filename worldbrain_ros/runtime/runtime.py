"""Builds a brain's long-lived parts, and lists those that a handler may ask for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.core.learning.knowledge import Knowledge
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.settings import Access, Settings
from worldbrain_ros.core.world.graph import World, default_world
from worldbrain_ros.runtime.building.client import BuildingClient
from worldbrain_ros.runtime.building.setup import Means
from worldbrain_ros.runtime.carrier import Carrier, MapBound
from worldbrain_ros.runtime.fleet.inbox import FleetInbox
from worldbrain_ros.runtime.fleet.runner import FleetRunner
from worldbrain_ros.runtime.jobs.board import JobBoard
from worldbrain_ros.runtime.jobs.orders import JobOrders
from worldbrain_ros.runtime.jobs.recorder import JobRecorder
from worldbrain_ros.runtime.jobs.runner import JobRunner
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.mission_index import MissionIndexCache
from worldbrain_ros.runtime.recent_audits import RecentAudits
from worldbrain_ros.runtime.rules.book import RuleBook
from worldbrain_ros.runtime.sensors import SensorState
from worldbrain_ros.runtime.situations import SituationBuilder
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.runtime.world_editor import WorldEditor
from worldbrain_ros.runtime.world_store import ActiveWorld, WorldStore
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.folders import claim


@dataclass(frozen=True)
class Deployment:
    """How this brain was started."""

    carrier: Literal["none", "sim", "ros"]
    agent_access: Access  # the parameter on a ROS robot, and `edit` anywhere else
    built_in_world: bool
    robot: str | None = None  # its namespace, without the outer slashes


class Runtime:
    def __init__(
        self,
        world: World | None,
        state_dir: Path | None,
        settings: Settings,
        carrier: Carrier | None,
        robot: str | None = None,
    ) -> None:
        self.settings, self.audits = settings, RecentAudits()
        self.deployment = Deployment(
            carrier.kind if carrier else "none",
            settings.agent_access if carrier and carrier.kind == "ros" else "edit",
            built_in_world=world is None,
            robot=robot,
        )
        db = Database(state_dir)
        try:
            if carrier and carrier.label and db.folder:
                db.before_close(claim(db.folder, carrier.label))
            self.storage = storage = Storage(db)
            self.knowledge_store = learned = KnowledgeStore(storage)
            self.mission_index = MissionIndexCache(storage.missions)
            world = world or default_world()
            if settings.building.file:
                from worldbrain_ros.formats.building_file import with_building_file

                world = with_building_file(world, settings.building.file)
            self.job_setup = setup = JobSetup(settings, world, carrier.wall if carrier else None)
            needs_maps = isinstance(carrier, MapBound) and carrier.needs_maps
            real = self.deployment.carrier == "ros"
            means = Means(setup.actions, simulator=not real, rmf=real, needs_maps=needs_maps)
            worlds = WorldStore(world, settings, db, carrier is not None, means)
            self.rules = book = RuleBook(storage, setup.zone, setup.wall)
            clock = carrier.now if carrier else None
            self.sensors = SensorState(worlds.load(), settings, clock, book)
            self.situation = SituationBuilder(self.sensors, learned).current
            self.building = self.runner = None
            if carrier:
                self.building = BuildingClient(carrier, self.sensors, setup, settings)
                self.runner = MissionRunner(
                    carrier, self.sensors, storage, learned, settings, self.situation, self.building
                )
            self.editor = WorldEditor(
                worlds, storage, self.sensors, learned, book, carrier, self.runner
            )
            self._add_jobs(setup, carrier)
            self._add_fleet(setup, carrier)
        except BaseException:
            db.close()
            raise

    def _add_jobs(self, setup: JobSetup, carrier: Carrier | None) -> None:
        runner, sensors, storage, settings = self.runner, self.sensors, self.storage, self.settings
        self.job_recorder = recorder = JobRecorder(storage, settings, self._situation_at)
        self.jobs = self.job_orders = None
        if carrier and runner:
            self.jobs = JobRunner(carrier, runner, sensors, storage, recorder, setup, settings)
            self.job_orders = JobOrders(self.jobs, runner, recorder, storage)
        self.job_board = JobBoard(
            self.jobs,
            runner,
            storage.jobs,
            recorder,
            sensors.readings,
            setup.zone,
            settings.battery.noise,
        )

    def _add_fleet(self, setup: JobSetup, carrier: Carrier | None) -> None:
        self.fleet = self.fleet_inbox = None
        if carrier and (runner := self.runner) and self.jobs:
            self.fleet = FleetRunner(
                carrier, runner, self.jobs, self.sensors, self.storage, setup, self.settings
            )
            self.fleet_inbox = FleetInbox(self.fleet, runner, self.situation, setup, self.storage)

    def performed(self, report: Performed) -> None:
        """For the carrier's performer. Each runner knows its own tokens."""
        if self.jobs and self.fleet:
            self.jobs.performed(report)
            self.fleet.performed(report)

    def _situation_at(self, wall: float | None) -> Situation:
        """With the rules that will be in force at an instant, or else now."""
        situation, active = self.situation(), self.editor.active
        later = wall is not None and situation.zones and active.world is situation.world
        return self.rules.as_of(situation, active, wall) if wall and later else situation

    @property
    def world(self) -> World:
        return self.sensors.world

    @property
    def knowledge(self) -> Knowledge:
        return self.knowledge_store.knowledge(self.world.name)

    def refresh(self) -> None:
        """Write what is queued, and read what other processes have stored."""
        self.storage.try_flush()
        if self.storage.db.changed_elsewhere():
            self.knowledge_store.reload(self.world.name)
            self.editor.reload()

    def stop(self) -> None:
        """For good. Until `close`, the runner's `poll` still gives back doors and lifts."""
        if self.fleet and self.jobs and self.runner:
            self.fleet.close()
            self.jobs.close()
            self.runner.close()

    def close(self) -> None:
        self.stop()
        self.storage.db.close()


PARTS: dict[object, Callable[[Runtime], object]] = {
    # Immutable snapshots, taken as the operation starts
    ActiveWorld: lambda runtime: runtime.editor.active,
    Deployment: lambda runtime: runtime.deployment,
    Knowledge: lambda runtime: runtime.knowledge,
    Settings: lambda runtime: runtime.settings,
    Situation: lambda runtime: runtime.situation(),
    World: lambda runtime: runtime.world,
    # Live objects
    FleetInbox | None: lambda runtime: runtime.fleet_inbox,
    FleetRunner | None: lambda runtime: runtime.fleet,
    JobBoard: lambda runtime: runtime.job_board,
    JobOrders | None: lambda runtime: runtime.job_orders,
    JobRecorder: lambda runtime: runtime.job_recorder,
    JobRunner | None: lambda runtime: runtime.jobs,
    JobSetup: lambda runtime: runtime.job_setup,
    KnowledgeStore: lambda runtime: runtime.knowledge_store,
    MissionIndexCache: lambda runtime: runtime.mission_index,
    MissionRunner | None: lambda runtime: runtime.runner,
    RecentAudits: lambda runtime: runtime.audits,
    RuleBook: lambda runtime: runtime.rules,
    SensorState: lambda runtime: runtime.sensors,
    Storage: lambda runtime: runtime.storage,
    WorldEditor: lambda runtime: runtime.editor,
}
"""What a handler is given for a parameter of each type."""

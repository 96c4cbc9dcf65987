"""Sends declared actions to the carrier's performer, and knows whether one may still run."""

from __future__ import annotations

import json
import math

from worldbrain_ros.core.constraints.keepouts import Anchor
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.jobs.spec import Task
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.storage import Storage


class TaskSender:
    """With `left_running`, an earlier process died during an action. The performer cancels that."""

    def __init__(
        self,
        carrier: Carrier,
        setup: JobSetup,
        storage: Storage,
        settings: Settings,
        left_running: bool,
    ) -> None:
        self._carrier, self._setup, self._storage = carrier, setup, storage
        self._settle_s = settings.jobs.settle_s
        self._token = ""  # of the one that was last sent, until it is reported
        self._until = carrier.now() + self._settle_s if left_running else -math.inf

    @property
    def unsettled(self) -> bool:
        """An arm may take a while to come back after its goal is cancelled."""
        return self._carrier.now() < self._until

    def objection_to(self, task: Task, at: Anchor, world: World, field: str) -> str:
        """Why it must not be sent: the operator no longer allows it, or it is not on disk."""
        try:
            self._setup.task(task.name, json.loads(task.arguments), at, world, field)
            self._storage.flush()
        except BrainError as error:
            return error.message
        return ""

    def send(self, token: str, task: Task) -> None:
        action, arguments = self._setup.actions[task.name], json.loads(task.arguments)
        self._carrier.performer.perform(token, action, arguments)
        self._token, self._until = token, math.inf

    def cancel(self) -> None:
        if self._token:
            self._carrier.performer.cancel()
            self._until = min(self._until, self._carrier.now() + self._settle_s)

    def ended(self, token: str) -> None:
        if token == self._token:
            self._token, self._until = "", -math.inf

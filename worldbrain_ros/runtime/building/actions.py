"""Runs the operator's actions for doors and route operations, one at a time."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from worldbrain_ros.core.building.states import Answer
from worldbrain_ros.core.jobs.actions import DeclaredAction, Performed
from worldbrain_ros.core.mission.state import Claim, State
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.jobs.setup import JobSetup
from worldbrain_ros.runtime.sensors import SensorState

logger = logging.getLogger(__name__)


@dataclass
class _Run:
    token: str
    deadline: float
    cancelled: bool = False


class GateActions:
    """`tend` is called by one thread at a time, and `performed` by any."""

    def __init__(
        self, carrier: Carrier, sensors: SensorState, setup: JobSetup, settings: Settings
    ) -> None:
        self._carrier, self._sensors, self._declared = carrier, sensors, setup.actions
        self._settle_s, self._valid_s = settings.jobs.settle_s, settings.building.door_timeout_s
        self._run: _Run | None = None
        self._report: Performed | None = None
        self._outcomes: dict[str, tuple[Performed, float]] = {}  # and when each came

    def performed(self, report: Performed) -> None:
        if (run := self._run) and run.token == report.token:
            self._report = report

    def tend(self, claims: Sequence[Claim], state: State) -> None:
        """Only a running mission opens or operates, and under an e-stop nothing closes either."""
        due = {gate.key for gate in state.running.due_gates} if state.running else set()
        live = (
            c for c in claims if c.is_action and (not state.estop if c.returned else c.key in due)
        )
        wanted = {_token(claim): action for claim in live if (action := self._action(claim))}
        if self._run:
            self._follow(self._run, self._run.token in wanted)
        self._outcomes = {token: each for token, each in self._outcomes.items() if token in wanted}
        token = next((token for token in wanted if token not in self._outcomes), None)
        if token and not self._run:
            action = wanted[token]
            self._run = _Run(token, self._carrier.now() + action.timeout_s)
            self._carrier.building.performer.perform(token, action, action.accept({}, action.name))

    def answer(self, claim: Claim) -> Answer:
        action, outcome = self._action(claim), self._outcomes.get(_token(claim))
        if action is None:
            return Answer(reason="nothing shows that it is open", held=self._run is not None)
        if outcome is None:
            return Answer(reason=f"the action {action.name} has not ended")
        report, age = outcome[0], self._carrier.now() - outcome[1]
        optional = claim.kind == "operation" and action.on_failure == "continue"
        if report.outcome != "succeeded" and not optional:
            reason = f"the action {action.name} did not succeed. {report.reason}".rstrip(" .")
            return Answer(refused=True, reason=reason, held=False)
        return Answer(age <= self._valid_s, reason="it was opened too long ago", held=False)

    def _action(self, claim: Claim) -> DeclaredAction | None:
        if claim.kind == "operation":
            return None if claim.returned else self._declared.get(claim.by)
        door = self._sensors.world.building.door(claim.name)
        return self._declared.get(door.close if claim.returned else door.open) if door else None

    def _follow(self, run: _Run, wanted: bool) -> None:
        now, report = self._carrier.now(), self._report
        if run.cancelled and now >= run.deadline:
            report = report or Performed(run.token, "unknown", "It missed its deadline.")
        if report and report.token == run.token:
            if report.outcome != "succeeded" and wanted:
                logger.warning("The action for %s ended as %s.", run.token, report.outcome)
            self._outcomes = {**self._outcomes, run.token: (report, now)}
            self._run = self._report = None
        elif not run.cancelled and (not wanted or now >= run.deadline):
            self._carrier.building.performer.cancel()
            run.cancelled, run.deadline = True, now + self._settle_s


def _token(claim: Claim) -> str:
    return f"{claim.label} ({'giving back' if claim.returned else 'request'} {claim.number})"

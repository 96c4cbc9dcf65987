"""A stand-in for the servers behind the operator's actions: they fail, hang and answer late."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping

from worldbrain_ros.core.jobs.actions import DeclaredAction, Performed, Value

_TRIGGER = {"type": "std_srvs/srv/Trigger", "timeout_s": 6, "duration_s": 2}
ACTIONS = {
    policy: {"service": policy, "on_failure": policy, **_TRIGGER}
    for policy in ("ask", "continue", "fail")
}


class FaultyServers:
    """`heard` is told each token that is sent. Like a service, they cannot be cancelled."""

    def __init__(
        self, now: Callable[[], float], heard: Callable[[str], None], rng: random.Random
    ) -> None:
        self._now, self._heard, self._rng = now, heard, rng
        self.replies: list[tuple[float, Performed]] = []  # and when each is due

    def perform(self, token: str, action: DeclaredAction, arguments: Mapping[str, Value]) -> None:
        self._heard(token)
        outcome = self._rng.choices(["succeeded", "failed", "unknown"], [8, 1, 1])[0]
        seconds = self._rng.choice([0.0, 1.0, 2.0, 4.0, 4.0, 9.0])
        self.replies.append((self._now() + seconds, Performed(token, outcome, "By chance.")))

    def cancel(self) -> None:
        """The reply still comes."""

    def update(self) -> Performed | None:
        due = next((reply for reply in self.replies if reply[0] <= self._now()), None)
        return due and (self.replies.remove(due) or due[1])

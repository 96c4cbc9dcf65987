"""When each agent's bridge last sent a heartbeat."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable

_MOST_AGENTS = 256


class AgentHeartbeats:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._last: dict[str, float] = {}  # oldest first
        self._lock = threading.Lock()

    def see(self, agent: str, present: bool = True) -> None:
        """Record a heartbeat, or with `present` false, that the bridge has exited."""
        with self._lock:
            self._last.pop(agent, None)
            self._last[agent] = self._clock() if present else -math.inf
            if len(self._last) > _MOST_AGENTS:
                del self._last[next(iter(self._last))]

    def expect(self, agent: str) -> None:
        """Count a request as the first heartbeat, since it may arrive before that one does."""
        if agent and agent not in self._last:
            self.see(agent)

    def silence(self, agent: str) -> float:
        """Seconds since the last heartbeat; infinite if there was none."""
        with self._lock:
            return self._clock() - self._last.get(agent, -math.inf)

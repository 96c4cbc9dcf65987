"""Does the slow steps of a machine above missions, in turn and outside its lock."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from worldbrain_ros.core.errors import BrainError, Cause, Code

logger = logging.getLogger(__name__)


class Worker:
    """Unless it is `threaded`, the steps wait for `catch_up`. Otherwise `then` follows each.

    `failed` hears of a step that raised, so that the machine is not left waiting for it.
    """

    def __init__(
        self, name: str, threaded: bool, failed: Callable[[Cause], None], then: Callable[[], None]
    ) -> None:
        self._name, self._failed, self._then = name, failed, then
        self._thread = ThreadPoolExecutor(1, name) if threaded else None
        self._waiting: deque[Callable[[], None]] = deque()

    def later(self, work: Callable[[], None]) -> None:
        if self._thread:
            self._thread.submit(self._attempt, work)
        else:
            self._waiting.append(work)

    def catch_up(self) -> None:
        while self._waiting:
            self._attempt(self._waiting.popleft())

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            code = error.code if isinstance(error, BrainError) else Code.INTERNAL
            known = isinstance(error, BrainError)
            logger.error("A step of a %s failed: %s", self._name, error, exc_info=not known)
            self._failed(Cause(code, str(error)))
        if self._thread:
            self._then()

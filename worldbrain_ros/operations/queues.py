"""Where calls wait for a thread, and whose turn it is."""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from worldbrain_ros.core.errors import BrainError, Code

Queue = Literal[
    "query", "slow", "watch", "mission", "fleet", "urgent", "hold", "release", "immediate"
]
Work = Callable[[], dict[str, Any]]
Prepare = Callable[[], Work]  # the part of a call that never waits. It gives the rest.

TOO_MANY = "Too many requests are waiting. Try again."
WITHDRAWN = "The call was cancelled."
_CROWDED = 128  # With this many calls in a queue, a caller's share shrinks to the next figure.
_LEAST_SHARE = 4
_MOST_CALLERS = 32
_HEAD_START_S = 0.05  # after which a call that may wait is taken to be waiting


@dataclass(frozen=True)
class Policy:
    share: int  # calls that one caller may have in it, running or waiting
    in_order: bool = False  # All callers count as one, so calls run as they came.
    may_wait: bool = False  # Its calls can wait for a mission to end, and so must overlap.


POLICIES: dict[Queue, Policy] = {
    "query": Policy(64),
    "slow": Policy(8),  # for what takes seconds, so that no question waits behind it
    "watch": Policy(32),  # for a live display, which must wait behind nothing
    "mission": Policy(32, may_wait=True),
    "fleet": Policy(8, in_order=True),  # A cancel must not overtake its order.
    "urgent": Policy(1000, in_order=True),  # Each closure replaces the one before.
    "hold": Policy(100, in_order=True),  # so that it waits for no closure or rule
    "release": Policy(1, in_order=True),  # One that waited could clear a later e-stop.
}


class Answer(Future[dict[str, Any]]):
    """It cannot be cancelled: a caller that gives up, or goes away, does not undo its stop."""

    def __init__(self) -> None:
        super().__init__()
        self.set_running_or_notify_cancel()
        self.withdrawal: Future[None] = Future()

    @classmethod
    def failed(cls, error: Exception) -> Answer:
        answer = cls()
        answer.set_exception(error)
        return answer

    def withdraw(self) -> None:
        """The caller takes the call back, its answer unseen. An urgent one runs all the same."""
        with suppress(InvalidStateError):
            self.withdrawal.set_result(None)

    def on_withdrawal(self, then: Callable[[], object]) -> None:
        self.withdrawal.add_done_callback(lambda _: then())


class FairQueue:
    """Runs one call at a time, with the callers taking turns.

    More threads would finish no sooner, and each would keep a stop longer from the GIL.
    """

    def __init__(self, name: str, policy: Policy) -> None:
        self._policy, self._lock = policy, threading.Lock()
        self._waiting: dict[str, deque[tuple[Answer, Prepare]]] = {}  # next caller first
        self._held: dict[Answer, str] = {}  # calls that run or wait, with their callers
        self._thread = ThreadPoolExecutor(1, name)
        self._sleepers = ThreadPoolExecutor(_CROWDED + _LEAST_SHARE * _MOST_CALLERS, name)

    def put(self, caller: str, answer: Answer, prepare: Prepare) -> None:
        """Never blocks. Raises if the caller has used up its share."""
        caller = "" if self._policy.in_order else caller
        with self._lock:
            held = Counter(self._held.values())
            crowded = held.total() >= _CROWDED and not self._policy.in_order
            share = _LEAST_SHARE if crowded else self._policy.share
            if held[caller] >= share or (caller not in held and len(held) >= _MOST_CALLERS):
                raise BrainError(Code.BUSY, TOO_MANY)
            self._held[answer] = caller
            self._waiting.setdefault(caller, deque()).append((answer, prepare))
        self._thread.submit(self._take_turn)

    def release(self, answer: Answer) -> None:
        """Free a withdrawn call's place. If it has not begun, it never will."""
        with self._lock:
            caller = self._held.pop(answer, "")
            calls = self._waiting.get(caller, deque())
            if (call := next((call for call in calls if call[0] is answer), None)) is None:
                return
            calls.remove(call)
            if not calls:
                del self._waiting[caller]
        answer.set_exception(BrainError(Code.CALL_CANCELLED, WITHDRAWN))

    def _take_turn(self) -> None:
        with self._lock:
            if (caller := next(iter(self._waiting), None)) is None:
                return
            calls = self._waiting.pop(caller)
            answer, prepare = calls.popleft()
            if calls:
                self._waiting[caller] = calls
        try:
            work = prepare()
        except Exception as error:
            self._finish(answer, error)
            return
        if self._policy.may_wait:
            wait([self._sleepers.submit(self._run, answer, work)], _HEAD_START_S)
        else:
            self._run(answer, work)

    def _run(self, answer: Answer, work: Work) -> None:
        try:
            result = work()
        except Exception as error:  # A pool would swallow it, and the caller would wait for ever.
            self._finish(answer, error)
        else:
            self._finish(answer, result)

    def _finish(self, answer: Answer, outcome: dict[str, Any] | Exception) -> None:
        with self._lock:  # before the answer, so that the caller's next call finds room
            self._held.pop(answer, None)
        if isinstance(outcome, BrainError):
            answer.set_exception(outcome)
        elif isinstance(outcome, Exception):
            answer.set_exception(BrainError(Code.INTERNAL, f"The call failed: {outcome!r}"))
        else:
            answer.set_result(outcome)

"""An executor that keeps its wait set from one message to the next.

rclpy's own gathers every entity of the node again, twice for each message. This one takes over only
the plain callbacks of timers, subscriptions and services. For all else, such as a new entity, a
task, an action or a reply, rclpy's executor makes one pass over the whole node.
"""

from __future__ import annotations

import inspect
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.utilities import timeout_sec_to_nsec
from rclpy.waitable import NumberOfEntities

# rclpy's name for each kind of entity, with the node's list of them, in the order of a wait set.
_KINDS = {
    "subscription": "subscriptions",
    "guard_condition": "guards",
    "timer": "timers",
    "client": "clients",
    "service": "services",
}
_PLAIN = ("timer", "subscription", "service")  # in the order in which rclpy serves them
_WAIT_SET = ("clear_entities", "wait", "get_ready_entities", *(f"add_{kind}" for kind in _KINDS))


def new_executor() -> SingleThreadedExecutor:
    """A `KeepingExecutor`, or rclpy's own where its internals differ, as they do on Humble."""
    stock, wait_set = SingleThreadedExecutor(), getattr(rclpy_implementation, "WaitSet", None)
    if not (
        all(hasattr(wait_set, name) for name in _WAIT_SET)
        and all(hasattr(stock, name) for name in ("_guard", *(f"_take_{kind}" for kind in _PLAIN)))
        and not hasattr(stock, "_execute_subscription")  # There, `_take_*` gives only the message.
    ):
        return stock
    stock.shutdown()
    return KeepingExecutor()


class _WaitSet(ExitStack):
    """The entities of an executor's nodes. None of them is freed until this is closed."""

    def __init__(self, executor: SingleThreadedExecutor, wake_up: Any) -> None:
        super().__init__()

        def held(name: str, handle: Callable[[Any], Any] = lambda each: each.handle) -> list[Any]:
            found = []
            for node in executor.get_nodes():
                for entity in filter(executor.can_execute, list(getattr(node, name))):
                    with suppress(InvalidHandle):  # Another thread has just destroyed it.
                        self.enter_context(handle(entity))
                        found.append(entity)
            return found

        entities = {kind: held(name) for kind, name in _KINDS.items()}
        entities["guard_condition"].append(wake_up)
        self._waitables = held("waitables", lambda waitable: waitable)
        counts = NumberOfEntities(*map(len, entities.values()))
        for waitable in self._waitables:
            counts += waitable.get_num_entities()
        self.enter_context(context := executor.context.handle)
        self._set = rclpy_implementation.WaitSet(
            counts.num_subscriptions,
            counts.num_guard_conditions,
            counts.num_timers,
            counts.num_clients,
            counts.num_services,
            counts.num_events,
            context,
        )
        self._additions = [
            (getattr(self._set, f"add_{kind}"), entity.handle)
            for kind, some in entities.items()
            for entity in some
        ]
        self._entities = {
            kind: {entity.handle.pointer: entity for entity in entities[kind]}
            for kind in (*_PLAIN, "guard_condition", "client")
        }

    def wait(self, timeout_s: float | None) -> tuple[list[tuple[str, Any]], bool]:
        """The entities that are ready, each with its kind, and whether any waitable is."""
        self._set.clear_entities()
        for add, handle in self._additions:
            add(handle)
        for waitable in self._waitables:
            waitable.add_to_wait_set(self._set)
        self._set.wait(timeout_sec_to_nsec(timeout_s))
        ready = [
            (kind, known[pointer])
            for kind, known in self._entities.items()
            for pointer in self._set.get_ready_entities(kind)
            if pointer in known  # The others belong to a waitable, or to a timer.
        ]
        return ready, any(waitable.is_ready(self._set) for waitable in self._waitables)


class KeepingExecutor(SingleThreadedExecutor):
    """Each entity that is ready has one turn before any has a second, so none is starved."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: _WaitSet | None = None  # None during a pass of rclpy's
        self._turns: deque[tuple[str, Any]] = deque()
        self._woken = False
        trigger = self._guard.trigger

        def wake() -> None:  # rclpy triggers this guard for every new task and change of entities.
            self._woken = True
            trigger()

        self._guard.trigger = wake

    def spin_once(self, timeout_sec: float | None = None) -> None:
        if self._kept is not None and not (self._turns or self._woken):
            self._resume_tasks()
            self._wait(self._kept, 0 if self._woken else timeout_sec)
        if self._kept is not None and self._woken:
            self._release()
        if self._kept is None:
            self._continue_pass()
        elif self._turns:
            self._serve(*self._turns.popleft())

    def shutdown(self, *arguments: Any, **options: Any) -> Any:
        self._release()
        return super().shutdown(*arguments, **options)

    def _wait(self, kept: _WaitSet, timeout_s: float | None) -> None:
        ready, for_rclpy = kept.wait(timeout_s)
        for kind, entity in ready:
            if kind in _PLAIN and not inspect.iscoroutinefunction(entity.callback):
                self._turns.append((kind, entity))
            elif entity is not self._guard:
                for_rclpy = True
                if kind == "guard_condition":  # Only a guard is reset by the wait itself.
                    entity.trigger()
        if for_rclpy:
            self._woken = True

    def _serve(self, kind: str, entity: Any) -> None:
        if kind == "timer" and not entity.is_ready():  # An earlier turn cancelled or reset it.
            return
        if execute := getattr(self, f"_take_{kind}")(entity):
            with suppress(StopIteration):  # With a plain callback, the coroutine ends at once.
                execute().send(None)

    def _resume_tasks(self) -> None:
        """An rclpy that has `_tasks` is not told when a future that one awaits is done."""
        for task, *_ in list(getattr(self, "_tasks", ())):
            if not task.done():
                task()
                if task.done():
                    task.result()  # raises what the task raised

    def _release(self) -> None:
        """Whatever loses its turn here is still ready, and has one in the pass that follows."""
        if self._kept is not None:
            self._kept.close()
        self._kept, self._woken = None, False
        self._turns.clear()

    def _continue_pass(self) -> None:
        try:
            task, *_ = self.wait_for_ready_callbacks(timeout_sec=0)
        except TimeoutException:  # With no time to wait, this ends each pass.
            again, self._woken = self._woken, False
            self._kept = None if again else _WaitSet(self, self._guard)
        else:
            task()
            if task.done():
                task.result()

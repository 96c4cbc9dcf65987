"""The state changes and commands with which the fleet machine responds to one event."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.fleet.messages import CancelTask, FleetCommand, Note, Recall
from worldbrain_ros.core.fleet.state import (
    REQUESTS,
    Action,
    ActionStatus,
    Fleet,
    FleetOrder,
    OrderState,
    Problem,
)
from worldbrain_ros.core.settings import Settings

MOST_PROBLEMS = 10


class Reaction:
    """Collects the next state and the commands. It lives for one event."""

    def __init__(self, fleet: Fleet, now: float, settings: Settings) -> None:
        self.fleet, self.now, self.settings = fleet, now, settings
        self.commands: list[FleetCommand] = []

    @property
    def order(self) -> FleetOrder:
        if self.fleet.order is None:
            raise LookupError("There is no order.")
        return self.fleet.order

    def update(self, **changes: Any) -> None:
        self.fleet = replace(self.fleet, **changes)

    def update_order(self, **changes: Any) -> None:
        self.update(order=replace(self.order, **changes))

    def note(self, summary: str, **data: str) -> None:
        """It is filed under the order, if one is running."""
        key = self.fleet.live.key if self.fleet.live else ""
        self.commands.append(Note(summary, key, tuple(data.items())))

    def warn(self, problem: Problem) -> None:
        others = tuple(each for each in self.fleet.problems if each != problem)
        self.update(problems=(*others, problem)[-MOST_PROBLEMS:])

    def mark(self, action: Action, status: ActionStatus, result: str = "") -> None:
        def marked(actions: tuple[Action, ...]) -> tuple[Action, ...]:
            now = replace(action, status=status, result=result)
            return tuple(now if each.id == action.id else each for each in actions)

        if action == self.fleet.acting:
            self.update(deadline=None, cancelling=False)
        if action.sequence is None:
            self.update(instant=marked(self.fleet.instant))
        else:
            self.update_order(actions=marked(self.order.actions))
        if action.type not in REQUESTS:
            order = self.fleet.order
            ended_it = (action.type, action.status) == ("cancelOrder", "RUNNING")
            of_it = self.fleet.live or ended_it or action.sequence is not None
            key = order.key if order and of_it else ""
            data = {"action": action.id, "type": action.type, "status": status, "result": result}
            summary = f"Action {action.type} ({action.id}): {status.lower()}. {result}".strip()
            self.commands.append(Note(summary, key, tuple(data.items())))

    def recall(self, cause: Cause) -> None:
        """End the trip, if there is one. Docking and undocking then fail."""
        if trip := self.fleet.trip:
            self.update(trip=None)
            self.commands.append(Recall(trip.id, Cause(Code.RECALLED, cause.reason)))
        if (action := self.fleet.acting) and not action.task:
            self.mark(action, "FAILED", cause.reason)

    def cancel_task(self) -> None:
        """The action counts as running until it reports, or has had time to."""
        if (action := self.fleet.acting) and action.task and not self.fleet.cancelling:
            self.update(cancelling=True, deadline=self.now + self.settings.jobs.settle_s)
            self.commands.append(CancelTask())

    def stand(self, cause: Cause) -> None:
        """Stop all that moves. Charging that has yet to start or stop will not."""
        self.recall(cause)
        self.cancel_task()
        for action in self.fleet.instant:
            if action.status == "WAITING":
                self.mark(action, "FAILED", cause.reason)

    def halt(self, cause: Cause) -> None:
        """The order is kept. It goes on only when the master or the operator says so."""
        self.stand(cause)
        if (order := self.fleet.live) and order.cause != cause:
            self.update_order(cause=cause)
            self.note(f"Order {order.id} has halted ({cause.code}): {cause.reason}")

    def end(self, state: OrderState, cause: Cause) -> None:
        order = self.order
        if state != "succeeded":
            self.stand(cause)
        self.note(f"Order {order.id} {state} ({cause.code}): {cause.reason}")
        actions = tuple(
            replace(a, status="FAILED", result=cause.reason) if a.status == "WAITING" else a
            for a in self.order.actions
        )
        self.update_order(state=state, cause=cause, nodes=(), actions=actions)
        if state == "failed":
            reason = f"The order has ended ({cause.code}): {cause.reason}"
            self.warn(Problem("orderError", reason, references(order.id, order.update)))


def references(order_id: str, update: int) -> tuple[tuple[str, str], ...]:
    return ("orderId", order_id), ("orderUpdateId", str(update))

"""The node's services. They only convert: the work is the brain's, on the dispatcher's threads."""

from __future__ import annotations

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.node import Node
from std_srvs.srv import Trigger
from worldbrain_interfaces.srv import Audit, Call, Learn, Reason

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.dispatch import Answer, Dispatcher
from worldbrain_ros.operations.json_text import to_json
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.ros import conversions
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.process import GIL_SWITCH_S
from worldbrain_ros.runtime.caller import Caller

logger = logging.getLogger(__name__)
ROS_CALLER = Caller("operator", "ros")
_READING_S = 0.02  # for which the executor takes further requests, before it turns to its sensors
_ORDERS_KEPT = 100

Ticket = tuple[str, str]  # a call's caller_id, and its caller with the number


class Services:
    def __init__(self, node: Node, dispatcher: Dispatcher, on_agent: Callable[[str], None]) -> None:
        self._dispatcher, self._on_agent = dispatcher, on_agent
        self._numbered: dict[Ticket, Answer] = {}  # agents' calls that can still be cancelled
        self._orders: deque[tuple[Ticket, Answer]] = deque()
        stopped = partial(_trigger_reply, "stopped", "No mission was running.")
        released = partial(_trigger_reply, "released", "No e-stop was latched.")
        for kind, tool, arguments, reply in (
            (Trigger, "stop", lambda _: {}, stopped),
            (Trigger, "release", lambda _: {}, released),
            (Reason, "reason", conversions.route_request_from_ros, _reason_reply),
            (Audit, "audit", conversions.route_request_from_ros, _audit_reply),
            (Learn, "learn", lambda r: {"path": list(r.path), "success": r.success}, _learn_reply),
        ):
            _serve(node, kind, tool, partial(self._ask, tool, arguments), reply)
        _serve(node, Call, "call", self._call, _call_reply)

    def _ask(self, tool: str, arguments: Callable[[Any], dict[str, Any]], request: Any) -> Answer:
        return self._dispatcher.submit(tool, arguments(request), ROS_CALLER)

    def _call(self, request: Any) -> Answer:
        caller, ticket = self._caller(request), (request.caller_id, request.caller)
        if not request.tool and (earlier := self._numbered.pop(ticket, None)):
            earlier.withdraw()
        answer = self._dispatcher.submit(request.tool, request.arguments, caller)
        if ":" in request.caller and request.tool in OPERATIONS:
            self._remember(ticket, answer, OPERATIONS[request.tool].drives)
        return answer

    def _remember(self, ticket: Ticket, answer: Answer, drives: bool) -> None:
        """An order is kept beyond its answer, which its cancellation may cross on the way."""
        self._numbered[ticket] = answer
        if drives:
            self._orders.append((ticket, answer))
            if len(self._orders) <= _ORDERS_KEPT:
                return
            ticket, answer = self._orders.popleft()
        answer.add_done_callback(lambda _: self._numbered.pop(ticket, None))

    def _caller(self, request: Any) -> Caller:
        caller_id = request.caller_id[:64]
        if request.caller in ("", Call.Request.OPERATOR):
            return Caller("operator", caller_id or ROS_CALLER.id)
        self._on_agent(caller_id)  # whatever else it calls itself, it is not the operator
        return Caller("agent", caller_id)


def _serve(
    node: Node, kind: Any, name: str, ask: Callable[[Any], Answer], reply: Callable[[Answer], Any]
) -> None:
    """A service that the executor only hands over. The thread that finds the answer sends it.

    rclpy has no deferred replies, as rclcpp has, and resuming a coroutine costs the executor
    several spins. But it passes whatever a callback returns to `send_response`, which can wait.

    The executor takes one request in each spin, and waits for the GIL in between. So that no flood
    builds up ahead of a stop or a closure, those that are waiting are taken here in one go.
    """

    def begin(request: Any, _: object) -> Answer:
        try:
            return ask(request)
        except Exception as error:
            return Answer.failed(error)

    def finish(header: Any, answer: Answer) -> None:
        try:
            send(reply(answer), header)
        except InvalidHandle:
            pass  # The node has shut down meanwhile.
        except Exception:
            logger.exception("A reply from ~/%s could not be sent", name)

    def send_when_done(answer: Answer, header: Any) -> None:
        answer.add_done_callback(partial(finish, header))
        until = time.monotonic() + _READING_S
        while time.monotonic() < until:
            with service.handle:
                request, header = service.handle.service_take_request(kind.Request)
            if header is None:
                break
            begin(request, None).add_done_callback(partial(finish, header))
        # A short search ends within one GIL switch interval, so the executor waits that long.
        # Never do so for ~/call, where a stop may be next in the queue.
        if kind is Reason:
            with suppress(futures.TimeoutError):
                answer.exception(timeout=GIL_SWITCH_S)

    service = node.create_service(kind, f"~/{name}", begin, qos_profile=qos.REQUESTS)
    send, service.send_response = service.send_response, send_when_done


def _trigger_reply(done: str, otherwise: str, answer: Answer) -> Any:
    try:
        message = f"{done.title()}." if answer.result()[done] else otherwise
    except Exception as error:
        return Trigger.Response(success=False, message=_failure(error)[1])
    return Trigger.Response(success=True, message=message)


def _call_reply(answer: Answer) -> Any:
    try:
        return Call.Response(ok=True, result=to_json(answer.result()))
    except Exception as error:
        code, reason = _failure(error)
        return Call.Response(code=code, reason=reason)


def _reason_reply(answer: Answer) -> Any:
    try:
        conversions.fill_reason(response := Reason.Response(), answer.result())
    except Exception as error:
        code, reason = _failure(error)
        return Reason.Response(status="error", code=code, reason=[reason], cost=math.nan)
    return response


def _audit_reply(answer: Answer) -> Any:
    try:
        conversions.fill_audit(response := Audit.Response(), answer.result())
    except Exception as error:
        code, reason = _failure(error)
        return Audit.Response(status="error", code=code, reason=reason)
    return response


def _learn_reply(answer: Answer) -> Any:
    try:
        conversions.fill_learn(response := Learn.Response(), answer.result())
    except Exception as error:
        code, reason = _failure(error)
        return Learn.Response(code=code, reason=reason)
    return response


def _failure(error: Exception) -> tuple[str, str]:
    """A code and a reason. An exception that left a service would leave its caller waiting."""
    if not isinstance(error, BrainError):
        logger.error("An answer could not be converted", exc_info=error)
        error = BrainError(Code.INTERNAL, f"The answer could not be converted: {error!r}")
    return error.code.value, conversions.text(error.message)

"""The connection to a running node, for the bridge and the command line."""

from __future__ import annotations

import itertools
import json
import logging
import math
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from worldbrain_interfaces.msg import AgentPresence, Mission
from worldbrain_interfaces.srv import Call

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.dispatch import Answer, Connection, halts_the_robot
from worldbrain_ros.formats.limits import MAX_NAME_LENGTH
from worldbrain_ros.operations.json_text import to_json
from worldbrain_ros.operations.operation import MAX_WAIT_S, MB
from worldbrain_ros.operations.queues import POLICIES, TOO_MANY, WITHDRAWN, Queue
from worldbrain_ros.operations.table import OPERATIONS, TOOLS
from worldbrain_ros.ros.conversions import text
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.process import steady_timer

logger = logging.getLogger(__name__)
_HEARTBEAT = "worldbrain/mission"
_DISCOVERY_S = 5.0  # how long a call waits for a node to appear
_BRIEF_S = 1.0  # and how long on a connection that is not patient
_FIRST_DISCOVERY_S = (
    9.5  # from start-up: Fast DDS can miss a node until it next announces, every 3 s
)
_SILENCE_S = 3.0  # without a heartbeat, after which the node counts as gone
_FRESH_S = 0.5  # nothing is sent to a node whose heartbeat is older
_HANDSHAKE_EVERY_S = 0.5
_ANSWER_S = 20.0  # the deadline for an answer, on top of wait_s
_LONGEST_S = MAX_WAIT_S + 5


@dataclass(eq=False)
class _Pending:
    request: Any
    answer: Answer
    asked: float
    timeout_s: float
    queue: Queue = "query"
    urgent: bool = False
    reads: bool = False
    drives: bool = False
    halts: bool = False
    withheld: str = ""  # the whole arguments, while only their start is sent
    reply: Any = None  # rclpy's future, once it is sent


class NodeConnection(Connection):
    """It starts without the node, answers every call within a deadline, and reconnects.

    DDS can deliver a request before the reply's endpoints are matched, and then drops the reply
    although the request was carried out. So whenever heartbeats start, this sends an empty call as
    a handshake, and holds real calls back until one has been answered.

    Args:
        name: Its caller id. The default is a new one.
        patient: Whether a call waits for a node that is away. If not, only one that halts does.
    """

    def __init__(
        self,
        namespace: str,
        agent: bool,
        ros_args: Sequence[str] = (),
        name: str = "",
        *,
        patient: bool = True,
    ) -> None:
        self._id, self._started = uuid.uuid4().hex[:8], time.monotonic()
        self._name, self._patient = name or self._id, patient
        self._role = Call.Request.AGENT if agent else Call.Request.OPERATOR
        self._ros = rclpy.Context()
        try:
            rclpy.init(
                args=list(ros_args),
                context=self._ros,
                signal_handler_options=SignalHandlerOptions.NO,
            )
            self._node = node = rclpy.create_node(
                f"worldbrain_client_{self._id}",
                context=self._ros,
                namespace="/" + namespace.strip("/"),
                enable_rosout=False,
                start_parameter_services=False,
            )
        except Exception as error:  # rclpy's errors have no common base class
            raise BrainError(Code.INVALID_ARGUMENT, f"ROS could not start: {error}") from error
        self._client = node.create_client(Call, "worldbrain/call", qos_profile=qos.REQUESTS)
        self._presence = (
            qos.publisher(node, AgentPresence, "worldbrain/agents", qos.RELIABLE) if agent else None
        )
        qos.subscription(node, Mission, _HEARTBEAT, self._on_heartbeat, qos.NEWEST, raw=True)
        steady_timer(node, 0.1, self._poll)
        self._pending: list[_Pending] = []
        self._numbers = itertools.count()
        self._lock = threading.RLock()
        self._last_heartbeat = self._handshake_sent = -math.inf
        self._handshake: Any = None  # rclpy's future, of the latest one
        self._nodes: set[bytes] = set()  # that have answered a handshake, by their heartbeat's GID
        self._connected = self._closing = False
        self._executor = SingleThreadedExecutor(context=self._ros)
        self._executor.add_node(node)
        self._thread = threading.Thread(target=self._spin, name="ros", daemon=True)
        self._thread.start()

    def submit(self, tool: str, arguments: Mapping[str, Any]) -> Answer:
        operation = OPERATIONS.get(tool)
        request = Call.Request(
            tool=text(tool[:MAX_NAME_LENGTH]),
            # The node refuses a text that is too long by its length alone.
            arguments=to_json(arguments)[: operation.size + 1] if operation else "",
            caller=f"{self._role}:{next(self._numbers)}" if self._presence else self._role,
            caller_id=self._name,
        )
        wait = _LONGEST_S if operation and operation.queue == "slow" else arguments.get("wait_s")
        timeout_s = min(
            _LONGEST_S, _ANSWER_S + (wait if isinstance(wait, int | float) and wait > 0 else 0)
        )
        call = _Pending(request, Answer(), time.monotonic(), timeout_s)
        if operation and operation.size > MB and len(request.arguments) > MB:
            # Receiving so much holds the node up. The start alone shows whether it would refuse.
            call.withheld, request.arguments = request.arguments, request.arguments[:1000]
        if operation and (tool in TOOLS or self._role == Call.Request.OPERATOR):
            call.queue, call.drives = operation.queue, operation.drives
            call.reads = operation.effect == "reads"
            call.halts = halts_the_robot(operation, arguments)
            call.urgent = operation.urgent and (self._patient or call.halts)
        if not call.urgent:
            call.answer.on_withdrawal(partial(self._withdraw, call))
        with self._lock:
            self._pending.append(call)
            if call.halts:
                for earlier in self._unsent():
                    if earlier.drives:
                        self._fail(earlier, Code.STOP_REQUESTED, "A stop came before it was sent.")
            waiting = sum(other.queue == call.queue for other in self._pending)
            if not call.urgent and waiting > POLICIES[call.queue].share:
                self._fail(call, Code.BUSY, TOO_MANY)
            self._send_pending()
        return call.answer

    def close(self) -> None:
        self._closing = True
        self._executor.wake()
        self._thread.join()
        if self._presence:
            self._presence.publish(AgentPresence(id=self._name, present=False))
            self._presence.wait_for_all_acked(Duration(seconds=0.2))
        self._executor.shutdown()
        self._node.destroy_node()
        self._ros.shutdown()

    def _withdraw(self, call: _Pending) -> None:
        """The node is told by a call with no tool, and the same number."""
        with self._lock:
            pending = call in self._pending
            if call.reply and self._presence and (pending or call.drives):
                notice = Call.Request(caller=call.request.caller, caller_id=self._name)
                self._client.remove_pending_request(self._client.call_async(notice))
            if pending:
                self._fail(call, Code.CALL_CANCELLED, WITHDRAWN)

    def _spin(self) -> None:
        while not self._closing:
            try:
                self._executor.spin_once(0.5)
            except Exception:
                logger.exception("A callback of the connection to the node failed")

    def _on_heartbeat(self, _: bytes) -> None:
        now = time.monotonic()
        with self._lock:
            if now - self._last_heartbeat > _FRESH_S:  # After a gap, it may be another node.
                self._reset_handshake()
            self._last_heartbeat = now
            due = now - self._handshake_sent > _HANDSHAKE_EVERY_S
            if due and not self._connected and self._client.service_is_ready():
                self._reset_handshake()
                self._handshake_sent, self._handshake = now, self._client.call_async(Call.Request())
                self._handshake.add_done_callback(self._on_handshake)

    def _reset_handshake(self) -> None:
        if self._handshake:
            self._client.remove_pending_request(self._handshake)
        self._connected, self._handshake, self._handshake_sent = False, None, -math.inf

    def _on_handshake(self, _: object) -> None:
        publishers = self._node.get_publishers_info_by_topic(_HEARTBEAT)
        nodes = {bytes(publisher.endpoint_gid) for publisher in publishers}
        with self._lock:
            for call in list(self._pending) if nodes - self._nodes else ():
                if call.reply:
                    self._give_up(call, "was restarted")
            self._connected, self._nodes = True, nodes
            self._send_pending()

    def _unsent(self) -> list[_Pending]:
        return [call for call in self._pending if call.reply is None]

    def _send_pending(self) -> None:
        """Sends in order. An urgent call goes even to a node that seems gone: it may be stalled."""
        for call in self._unsent():
            alive = time.monotonic() - self._last_heartbeat <= _FRESH_S
            urgent = call.urgent and bool(self._nodes)
            if (urgent or (alive and self._connected)) and self._client.service_is_ready():
                call.reply = self._client.call_async(call.request)
                call.reply.add_done_callback(partial(self._on_reply, call))

    def _on_reply(self, call: _Pending, reply: Any) -> None:
        with self._lock:
            if call not in self._pending:
                return
            response = reply.result()
            if call.withheld and response.code == Code.INVALID_ARGUMENT:  # It tried to read them.
                call.request.arguments, call.withheld = call.withheld, ""
                call.reply, call.asked = None, time.monotonic()
                self._send_pending()
                return
            self._pending.remove(call)
        if response.ok:
            call.answer.set_result(json.loads(response.result))
        else:
            code = next((code for code in Code if code.value == response.code), Code.INTERNAL)
            call.answer.set_exception(BrainError(code, response.reason))

    def _poll(self) -> None:
        if self._presence:
            self._presence.publish(AgentPresence(id=self._name, present=True))
        with self._lock:
            self._send_pending()
            now = time.monotonic()
            for call in list(self._pending):
                if call.reply is None:
                    if now > self._send_by(call):
                        self._fail(call, Code.NODE_UNREACHABLE, self._absent())
                elif now - max(self._last_heartbeat, call.asked) > _SILENCE_S:
                    self._give_up(call, "fell silent")
                elif now - call.asked > call.timeout_s:
                    self._give_up(call, "took too long")

    def _send_by(self, call: _Pending) -> float:
        if not (self._patient or call.halts):
            return call.asked + _BRIEF_S
        return max(call.asked + _DISCOVERY_S, self._started + _FIRST_DISCOVERY_S)

    def _fail(self, call: _Pending, code: Code, reason: str) -> None:
        self._pending.remove(call)
        if call.reply:
            self._client.remove_pending_request(call.reply)
        call.answer.set_exception(BrainError(code, reason))

    def _absent(self) -> str:
        return (
            f"No worldbrain node answers in {self._where()}. Start it there, or set ROS_DOMAIN_ID "
            "and --namespace to where it runs."
        )

    def _give_up(self, call: _Pending, why: str) -> None:
        what = f"worldbrain node in {self._where()} {why}."
        doubt = "It may have been carried out, so check status before repeating it."
        reason = f"The {what}" if call.reads else f"The call was sent, but the {what} {doubt}"
        self._fail(call, Code.NODE_UNREACHABLE, reason)

    def _where(self) -> str:
        return f"ROS domain {self._ros.get_domain_id()}, namespace {self._node.get_namespace()}"

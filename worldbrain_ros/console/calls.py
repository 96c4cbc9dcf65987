"""`POST /api/call/NAME`: one operation of the table."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Mapping
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from worldbrain_ros.console.access import Role, Secrets
from worldbrain_ros.console.feed import Feed
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.dispatch import Answer, Connection, halts_the_robot
from worldbrain_ros.fleet import Fleet, Json
from worldbrain_ros.operations.json_text import to_json
from worldbrain_ros.operations.operation import MB, Operation
from worldbrain_ros.operations.table import OPERATIONS

MOST_BYTES = MB
MOST_VIEWERS_CALLS = 24  # at once. They share the console's queues, and must not fill one.
_BODY_WITHIN_S = 10.0
_NAME_S = 0.25  # how long a stop waits to learn which robot it is for. Then it stops them all.
_SHORT = 4096  # bytes that are parsed on the event loop
_STATUS = {
    Code.INVALID_ARGUMENT: 400,
    Code.INVALID_WORLD: 400,
    Code.UNKNOWN_PLACE: 400,
    Code.FORBIDDEN: 403,
    Code.UNKNOWN_TOOL: 404,
    Code.INTERNAL: 500,
    Code.NODE_UNREACHABLE: 503,
    Code.STORAGE: 503,
}


class _RefusedError(BrainError):
    """An error whose code does not give its HTTP status."""

    def __init__(self, status: int, code: Code, message: str, more: Mapping[str, Any] = {}) -> None:
        super().__init__(code, message)
        self.status, self.more = status, more


def refusal(status: int, code: Code, reason: str, more: Mapping[str, Any] = {}) -> Response:
    return _json({**more, "code": code.value, "reason": reason}, status)


def _json(body: dict[str, Any], status: int = 200) -> Response:
    return Response(to_json(body), status, {"Cache-Control": "no-store"}, "application/json")


class Calls:
    def __init__(
        self, robots: Mapping[str, Connection], feeds: Mapping[str, Feed], secrets: Secrets
    ) -> None:
        self._fleet, self._secrets, self._open = Fleet(robots), secrets, Counter[Role]()
        # Stops that wait for a lost robot would use up a browser's connections to the others.
        prompt = {name: _UnlessLost(robots[name], feeds[name]) for name in robots}
        self._halting = Fleet(prompt) if len(robots) > 1 else self._fleet
        self._halts = Counter[str]()  # of each robot

    async def serve(self, request: Request) -> Response:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or (role := self._secrets.role_of(secret)) is None:
            reason = "The secret is missing or wrong. Open the link that the console printed."
            return refusal(401, Code.FORBIDDEN, reason)
        self._open[role] += 1
        try:
            return _json(await self._call(self._admit(request.path_params["name"], role), request))
        except _RefusedError as error:
            return refusal(error.status, error.code, error.message, error.more)
        except BrainError as error:
            return refusal(_STATUS.get(error.code, 409), error.code, error.message)
        finally:
            self._open[role] -= 1

    def _admit(self, name: str, role: Role) -> Operation:
        if (operation := OPERATIONS.get(name)) is None:
            raise BrainError(Code.UNKNOWN_TOOL, f"There is no operation {name[:80]!r}.")
        if role == "viewer" and operation.effect != "reads":
            raise BrainError(Code.FORBIDDEN, f"This link can only view, so it cannot call {name}.")
        if role == "viewer" and self._open[role] > MOST_VIEWERS_CALLS:
            raise BrainError(Code.BUSY, "Too many viewers' requests are waiting. Try again.")
        return operation

    async def _call(self, operation: Operation, request: Request) -> Json:
        if operation.queue == "immediate":
            return await self._stop(operation, request)
        halts, arguments = self._halts.copy(), await _arguments(operation, request)
        if halts_the_robot(operation, arguments):
            return await self._halt(operation, arguments)
        robot = self._fleet.find(arguments.get("robot"))
        if operation.drives and robot and halts[robot] != self._halts[robot]:
            raise BrainError(Code.STOP_REQUESTED, "A stop came before it had arrived.")
        return await asyncio.wrap_future(self._fleet.submit(operation.name, arguments))

    async def _stop(self, operation: Operation, request: Request) -> Json:
        """As in the brain, no wrong or slow argument may keep a robot from stopping."""
        alone = len(self._fleet.robots) == 1
        answer = await self._halt(operation, {}) if alone else None
        robot = None
        try:
            arguments = await _arguments(operation, request, _BODY_WITHIN_S if alone else _NAME_S)
            if not alone or self._fleet.find(arguments.get("robot")):
                robot = arguments.pop("robot", None)
            operation.parse(arguments)
        except BrainError as error:
            answer = answer or await self._halt(operation, {"robot": robot})
            error.message += (
                f" {'Every' if 'robots' in answer else 'The'} robot was stopped anyway."
            )
            raise
        return answer or await self._halt(operation, {"robot": robot})

    async def _halt(self, operation: Operation, arguments: Json) -> Json:
        """Raises unless every robot that it is meant for has confirmed it."""
        robot = self._fleet.find(arguments.get("robot"))
        self._halts.update([robot] if robot else list(self._fleet.robots))
        answer = await asyncio.wrap_future(self._halting.submit(operation.name, arguments))
        if not answer["ok"]:
            raise _RefusedError(503, Code.NODE_UNREACHABLE, answer["note"], answer)
        return answer


class _UnlessLost(Connection):
    """Sends every call, but does not wait for a robot that is known not to be answering."""

    def __init__(self, connection: Connection, feed: Feed) -> None:
        self._connection, self._feed = connection, feed

    def submit(self, tool: str, arguments: Mapping[str, Any]) -> Answer:
        answer = self._connection.submit(tool, arguments)
        if self._feed.lost and not answer.done():
            return Answer.failed(BrainError(Code.NODE_UNREACHABLE, "It is not answering."))
        return answer


async def _arguments(
    operation: Operation, request: Request, within_s: float = _BODY_WITHIN_S
) -> Any:
    try:
        body = await asyncio.wait_for(_body(request), within_s)
        text = body.decode()
    except (asyncio.TimeoutError, ClientDisconnect):
        raise _RefusedError(408, Code.INVALID_ARGUMENT, "The arguments did not arrive.") from None
    except UnicodeDecodeError:
        raise BrainError(Code.INVALID_ARGUMENT, "The arguments are not UTF-8.") from None
    if len(text) <= _SHORT:
        return operation.read(text)
    return await asyncio.to_thread(operation.read, text)


async def _body(request: Request) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise _RefusedError(413, Code.INVALID_ARGUMENT, "The arguments are over 1 MB.")
    return body

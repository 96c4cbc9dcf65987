"""`POST /api/call/NAME`: one operation of the table."""

from __future__ import annotations

import asyncio
from collections import Counter
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from worldbrain_ros.console.access import Role, Secrets
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.dispatch import Connection, halts_the_robot
from worldbrain_ros.operations.json_text import to_json
from worldbrain_ros.operations.operation import MB, Operation
from worldbrain_ros.operations.table import OPERATIONS

MOST_BYTES = MB
MOST_VIEWERS_CALLS = 24  # at once. They share the console's queues, and must not fill one.
_BODY_WITHIN_S = 10.0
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

    def __init__(self, status: int, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.status = status


def refusal(status: int, code: Code, reason: str) -> Response:
    return _json({"code": code.value, "reason": reason}, status)


def _json(body: dict[str, Any], status: int = 200) -> Response:
    return Response(to_json(body), status, {"Cache-Control": "no-store"}, "application/json")


class Calls:
    def __init__(self, connection: Connection, secrets: Secrets) -> None:
        self._connection, self._secrets, self._open = connection, secrets, Counter[Role]()
        self._halts = 0

    async def serve(self, request: Request) -> Response:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or (role := self._secrets.role_of(secret)) is None:
            reason = "The secret is missing or wrong. Open the link that the console printed."
            return refusal(401, Code.FORBIDDEN, reason)
        self._open[role] += 1
        try:
            return _json(await self._call(self._admit(request.path_params["name"], role), request))
        except _RefusedError as error:
            return refusal(error.status, error.code, error.message)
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

    async def _call(self, operation: Operation, request: Request) -> dict[str, Any]:
        if operation.queue != "immediate":
            halts, arguments = self._halts, await _arguments(operation, request)
            if operation.drives and halts != self._halts:
                raise BrainError(Code.STOP_REQUESTED, "A stop came before it had arrived.")
            self._halts += halts_the_robot(operation, arguments)
            return await asyncio.wrap_future(self._connection.submit(operation.name, arguments))
        # As in the brain, no wrong or slow argument may delay a stop.
        self._halts += 1
        answer = await asyncio.wrap_future(self._connection.submit(operation.name, {}))
        try:
            operation.parse(await _arguments(operation, request))
        except BrainError as error:
            error.message += " The robot was stopped anyway."
            raise
        return answer


async def _arguments(operation: Operation, request: Request) -> Any:
    try:
        body = await asyncio.wait_for(_body(request), _BODY_WITHIN_S)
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

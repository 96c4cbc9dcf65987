"""Tells someone who is not looking at the page that the robot needs a person."""

from __future__ import annotations

import asyncio
import html
import http.client
import logging
import queue
import re
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Hashable, Iterator
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from worldbrain_ros.console.feed import Feed, Update
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.operations.json_text import to_json

logger = logging.getLogger(__name__)
LOST_AFTER_S = 3.0  # A shorter silence is not worth a message.
FIRST_ANSWER_S = 30.0  # for a node that starts together with the console
FORGET_AFTER_S = 30.0  # An alarm that is back sooner is the same alarm.
_TIMEOUT_S, _PAUSES_S, _MOST_WAITING = 5.0, (0.0, 1.0, 5.0), 100
_LONGEST_TEXT = 2000

Event = dict[str, Any]


class Watcher:
    """Finds what is new in each update. Time is an input."""

    def __init__(self, now: float) -> None:
        self._lost_at: float | None = now + FIRST_ANSWER_S  # None once that has been told
        self._told: dict[Hashable, float] = {}  # and when each may be told again

    def news(self, update: Update, now: float) -> list[Event]:
        if update.state is None:
            if self._lost_at is None or now < self._lost_at:
                return []
            self._lost_at = None
            return [{"event": "lost", "text": f"The console has lost the robot. {update.reason}"}]
        self._lost_at, needs = now + LOST_AFTER_S, dict(_needs(update.state))
        new = [event for key, event in needs.items() if key not in self._told]
        self._told = {key: until for key, until in self._told.items() if until > now} | {
            key: now + FORGET_AFTER_S * (event["event"] == "alarm") for key, event in needs.items()
        }
        return new


def _needs(state: dict[str, Any]) -> Iterator[tuple[Hashable, Event]]:
    status = state["status"]
    if asked := status["approval"]:
        event = {"event": "approval", "id": asked["id"], "text": _request(asked, status)}
        yield (asked["id"], asked["number"]), event
    for row in state["queue"]:
        if row["code"] == Code.NEEDS_CONFIRMATION:
            text = f"Job {row['name'] or row['id']} waits for a confirmation: {row['reason']}"
            event = {"event": "confirmation", "id": row["id"], "text": text}
            yield ("confirmation", row["id"], row["stops_left"]), event
    alarms = [(alarm["code"], alarm["reason"]) for alarm in status["alarms"]]
    if status["estop"]:
        alarms.append((Code.ESTOP.value, Code.ESTOP.meaning))
    seen: list[str] = []
    for code, reason in alarms:  # Known by code, since a reason can hold a figure that changes.
        yield (code, seen.count(code)), {"event": "alarm", "code": code, "text": reason}
        seen.append(code)


def _request(asked: dict[str, Any], status: dict[str, Any]) -> str:
    if asked.get("kind", "rule") == "rule":
        why = f" Purpose: {asked['purpose']}" * bool(asked["purpose"])
        return (
            f"{asked['caller']} asks to send the robot to {asked['goal']}. {asked['reason']}{why}"
        )
    floor = f" on {status['floor']}" * bool(status["floor"])
    return (
        f"The robot needs help with a {asked['kind']}{floor}, on its way to {asked['goal']}. "
        f"{asked['reason']}"
    )


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


class Webhook:
    """Its URL is a secret, so no message shows it."""

    def __init__(self, url: str, robot: str) -> None:
        if not _is_http(url):
            reason = "The webhook must be an http:// or https:// URL in ASCII, with no user name."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        self._url, self._robot = url, robot
        self._waiting = queue.Queue[Event](_MOST_WAITING)

    async def watch(self, feed: Feed) -> None:
        threading.Thread(target=self._deliver, name="webhook", daemon=True).start()
        clock = asyncio.get_running_loop().time
        watcher = Watcher(clock())
        async with aclosing(feed.updates()) as updates:
            async for update in updates:
                for event in watcher.news(update, clock()):
                    try:
                        self._waiting.put_nowait(self._payload(event))
                    except queue.Full:
                        logger.warning("The webhook is too far behind, so a message was dropped.")

    def _payload(self, event: Event) -> Event:
        text = f"WorldBrain {self._robot}".strip() + f": {event['text']}"[:_LONGEST_TEXT]
        return {
            "id": None,
            "code": None,
            **event,
            # As Slack asks, so that an agent's words cannot become a link or ring a whole channel.
            "text": html.escape(text, quote=False),
            "robot": self._robot,
            "time": datetime.now().astimezone().isoformat(timespec="seconds"),
            "delivery": uuid.uuid4().hex,
        }

    def _deliver(self) -> None:
        opener = urllib.request.build_opener(_NoRedirects)
        while event := self._waiting.get():
            headers = {"Content-Type": "application/json", "User-Agent": "worldbrain"}
            request = urllib.request.Request(self._url, to_json(event).encode(), headers)
            if problem := _post(opener, request):
                logger.warning(
                    "The webhook did not take a message (%s): %s.", event["event"], problem
                )


def _post(opener: urllib.request.OpenerDirector, request: urllib.request.Request) -> str:
    """What went wrong at the last try, if none succeeded."""
    for pause in _PAUSES_S:
        time.sleep(pause)
        try:
            opener.open(request, timeout=_TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            problem = f"it answered {error.code}"
            if error.code < 500 and error.code != 429:
                break
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            problem = type(cause).__name__  # Its message could hold the URL.
        else:
            return ""
    return problem


def _is_http(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = re.fullmatch(r"[!-~]{1,2000}", url) and parts.username is None and parts.port != 0
        return bool(plain and parts.scheme in ("http", "https") and parts.hostname)
    return False

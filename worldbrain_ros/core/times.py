"""Times as people give them.

An instant is seconds since the epoch. A zone of None is the system's. A time of day that summer
time skips falls an hour later, and of one that it repeats, the first counts.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal

from pydantic import TypeAdapter

from worldbrain_ros.core.errors import BrainError, Code

Zone = tzinfo | None
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

DAY_S = 86_400
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_DATE_AND_TIME = re.compile(r"(19[789]|2\d\d)\d-\d\d-\d\d[T ]")


def time_of_day(text: str) -> int | None:
    """Seconds after midnight, or None if the text is no time of day."""
    if not (match := _TIME_OF_DAY.fullmatch(text.strip())):
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds


def instant(text: str, zone: Zone, since: float, field: str) -> float:
    """An ISO 8601 time, or the first from `since` on of a time of day."""
    if (seconds := time_of_day(text)) is not None:
        today = local(since, zone).date()
        return next(
            at for n in range(3) if (at := on_day(today + timedelta(n), seconds, zone)) >= since
        )
    with suppress(ValueError):
        if _DATE_AND_TIME.match(text.strip()):
            read = TypeAdapter(datetime).validate_python(text.strip())
            return read.replace(tzinfo=read.tzinfo or zone).timestamp()
    forms = "a time of day such as 14:30, or a time before 3000 such as 2027-03-01T14:30+01:00"
    raise BrainError(Code.INVALID_ARGUMENT, f"{field}: {text!r:.60} is not {forms}.")


def local(at: float, zone: Zone) -> datetime:
    return datetime.fromtimestamp(at, timezone.utc).astimezone(zone)


def iso(at: float, zone: Zone) -> str:
    """To the second, and always with the offset."""
    return local(round(at), zone).isoformat()


def on_day(day: date, seconds: int, zone: Zone) -> float:
    return (datetime.combine(day, time(), zone) + timedelta(seconds=seconds)).timestamp()

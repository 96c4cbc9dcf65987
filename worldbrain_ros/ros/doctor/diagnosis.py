"""What a check of `worldbrain doctor` finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

CheckStatus = Literal["ok", "warning", "failed", "unchecked", "unused"]
CheckResult = tuple[CheckStatus, str, str]  # with a message and a remedy


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: CheckStatus
    message: str
    remedy: str


def absent(message: str, remedy: str) -> CheckResult:
    return "failed", message, f"{remedy} On a slow network, pass a longer --wait."

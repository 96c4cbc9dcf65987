"""The latest audits, whose bundles the operator can fetch by digest."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code

_KEPT = 16
MakeBundle = Callable[[], dict[str, Any]]


class RecentAudits:
    """It keeps the function that makes each bundle, since a bundle holds a whole world."""

    def __init__(self) -> None:
        self._makers: dict[str, MakeBundle] = {}

    def add(self, digest: str, make_bundle: MakeBundle) -> None:
        others = [item for item in self._makers.items() if item[0] != digest]
        self._makers = dict([*others, (digest, make_bundle)][-_KEPT:])

    def bundle(self, digest: str) -> dict[str, Any]:
        if (make_bundle := self._makers.get(digest)) is None:
            reason = f"digest: it is not that of one of this process's last {_KEPT} audits."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        return make_bundle()

"""Version 2 of the journal's records. The values inside them have the forms of version 1.

It adds the revision of the decision logic, a plan's certificate and a reaction's next state.
"""

from typing import Any

from typing_extensions import TypedDict

from worldbrain_ros.store.forms import v1


class DecisionRecord(v1.DecisionRecord):
    revision: int
    certificate: dict[str, Any] | None  # as proof.plans reads it; null for a refusal


class Reaction(v1.Reaction):
    next: v1.State


class ReactionRecord(TypedDict):
    revision: int
    turn: Reaction

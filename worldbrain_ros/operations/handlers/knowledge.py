"""Reading and adding to what is known about transitions."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.learning.knowledge import NEUTRAL, Knowledge, KnowledgeEntry
from worldbrain_ros.core.learning.risk import risk
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.formats.limits import at_most
from worldbrain_ros.operations.operation import MOST_LISTED, MOST_NAMED, Integer, Name, Request
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.knowledge_store import KnowledgeStore
from worldbrain_ros.runtime.storage import Storage


class Counts(TypedDict):
    successes: int
    failures: int


EntryView = TypedDict(
    "EntryView",
    {
        "id": int,
        "transition": Annotated[str, Field(description="Such as CHARGE→A.")],
        "from": str,
        "to": str,
        "success": Annotated[bool, Field(description="The last outcome.")],
        "confidence": float,
        "source": Annotated[str, Field(description="Who last changed it.")],
        "observed": Annotated[Counts, Field(description="Measured on the robot's own missions.")],
        "reported": Annotated[Counts, Field(description="Claimed through learn.")],
        "risk": Annotated[float, Field(description="What it adds to the edge's cost now.")],
        "in_world": Annotated[bool, Field(description="False if the world has no such edge.")],
    },
)


def entry_view(
    entry: KnowledgeEntry, knowledge: Knowledge, world: World, settings: Settings
) -> EntryView:
    return {
        "id": entry.id,
        "transition": arrow(entry.transition),
        "from": entry.transition[0],
        "to": entry.transition[1],
        "success": entry.success,
        "confidence": entry.confidence,
        "source": entry.source,
        "observed": {"successes": entry.observed_successes, "failures": entry.observed_failures},
        "reported": {"successes": entry.reported_successes, "failures": entry.reported_failures},
        "risk": risk(entry.evidence, entry.prior, knowledge.tick, settings.cost.failure),
        "in_world": bool(world.edges_of(entry.transition)),
    }


class LearnRequest(Request):
    path: Annotated[list[Name], Field(min_length=1), at_most(MOST_NAMED)] = Field(
        description="The places, in order."
    )
    success: bool = Field(description="Whether driving it worked.")


class Confidence(TypedDict):
    transition: str
    confidence: float


class LearnResponse(TypedDict):
    updated: list[Confidence]
    knowledgeBaseSize: int
    counted: Annotated[bool, Field(description="False if the robot had learned this by itself.")]
    note: str


def learn(
    request: LearnRequest,
    caller: Caller,
    world: World,
    knowledge_store: KnowledgeStore,
    storage: Storage,
) -> LearnResponse:
    """Report how driving a path went. Not for the robot's own missions: it learns from those
    itself.

    Each edge's confidence moves by 0.1, and failures make it cost more in later plans. A path that
    is not in the world is an error and changes nothing.
    """
    path = world.named(world.names.resolve(name, "path") for name in request.path)
    for transition in pairwise(path):
        if not world.edges_of(transition):
            raise BrainError(Code.INVALID_ARGUMENT, f"path: there is no edge {arrow(transition)}.")
    entries: list[KnowledgeEntry] = []
    counted, note = False, "A path of one place has no edge to learn about."
    if len(path) > 1:
        with storage.write():
            entries, counted = knowledge_store.report(world.name, path, request.success)
            note = "" if counted else "The robot learned this from its last mission already."
            outcome = "Success" if request.success else "Failure"
            summary = f"{outcome} reported from {path[0]} to {path[-1]}. {note}"
            data = {
                "world": world.name,
                "path": path,
                "success": request.success,
                "counted": counted,
            }
            storage.record("knowledge", caller, summary.strip(), data)
    return {
        "updated": [
            {"transition": arrow(e.transition), "confidence": e.confidence} for e in entries
        ],
        "knowledgeBaseSize": len(knowledge_store.knowledge(world.name).entries),
        "counted": counted,
        "note": note,
    }


class QueryRequest(Request):
    start: Name | None = Field(None, alias="from", description="A place.")
    to: Name | None = Field(None, description="A place.")
    offset: Integer = Field(0, ge=0, description="Entries to skip.")
    limit: int = Field(MOST_LISTED, ge=1, le=MOST_LISTED, description="8 keep the answer short.")


class QueryResponse(TypedDict):
    entries: list[EntryView]
    total: int
    next_offset: Annotated[int | None, Field(description="Pass it as offset for the next page.")]
    note: str


def knowledge_query(
    request: QueryRequest, world: World, knowledge: Knowledge, settings: Settings
) -> QueryResponse:
    """What is known of edges: confidence, outcomes and risk."""
    entries, notes = list(knowledge.entries.values()), []
    for end, (field, name) in enumerate((("from", request.start), ("to", request.to))):
        if name is None:
            continue
        wanted = world.names.canonical(name)
        entries = [entry for entry in entries if entry.transition[end] == wanted]
        try:
            world.names.resolve(name, field)
        except BrainError as error:
            notes.append(error.message)
    end = request.offset + request.limit
    page = entries[request.offset : end]
    return {
        "entries": [entry_view(entry, knowledge, world, settings) for entry in page],
        "total": len(entries),
        "next_offset": end if end < len(entries) else None,
        "note": " ".join(notes),
    }


class AddRequest(Request):
    start: Name = Field(alias="from", min_length=1, description="A place.")
    to: Name = Field(min_length=1, description="A place.")
    success: bool = Field(True, description="The last outcome.")
    confidence: float = Field(NEUTRAL, ge=0, le=1, description="0 to 1. Under 0.5 costs more.")
    source: Name = Field("mcp", description="Where this comes from.")


def knowledge_add(
    request: AddRequest,
    caller: Caller,
    world: World,
    knowledge_store: KnowledgeStore,
    storage: Storage,
    settings: Settings,
) -> EntryView:
    """Replace the confidence in one edge.

    Recorded outcomes stay. An edge that the world lacks is kept, with in_world false, up to 10,000
    of them.
    """
    transition = (world.names.canonical(request.start), world.names.canonical(request.to))
    with storage.write():
        known = knowledge_store.knowledge(world.name).entries
        stray = transition not in known and not world.edges_of(transition)
        if stray and sum(not world.edges_of(each) for each in known) >= MOST_NAMED:
            reason = (
                f"from, to: there is no edge {arrow(transition)}, and {MOST_NAMED:,} entries for "
                "edges that the world lacks are the most that are kept."
            )
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        entry = knowledge_store.state(
            world.name, transition, request.success, request.confidence, request.source
        )
        summary = f"Confidence in {arrow(transition)} stated as {request.confidence:g}."
        data = {"world": world.name, **request.model_dump(by_alias=True)}
        storage.record("knowledge", caller, summary, data)
    return entry_view(entry, knowledge_store.knowledge(world.name), world, settings)

"""Gathers what the journal knows of one order of a fleet's master, and of its trips."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from worldbrain_ros.core.fleet.state import key_of
from worldbrain_ros.formats.vda5050 import incoming
from worldbrain_ros.report.pages.evidence import Evidence
from worldbrain_ros.report.pages.trips import Trips
from worldbrain_ros.runtime.recording.replay import UNREADABLE
from worldbrain_ros.store.forms.fleet import OrderRow
from worldbrain_ros.store.journal.journal import Journal, Record
from worldbrain_ros.store.tables import Missions


class Update(NamedTuple):
    time: float
    number: int
    base: list[str]
    horizon: list[str]


class Refusal(NamedTuple):
    time: float
    type: str
    reason: str


@dataclass
class OrderAction:
    at: str = ""  # a node or an edge. Empty for an instant action.
    sequence: int = -1
    blocking: str = ""
    status: str = "waiting"
    result: str = ""


@dataclass
class OrderStory(Trips):
    order: OrderRow
    updates: list[Update] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    actions: dict[str, OrderAction] = field(default_factory=dict)  # by "TYPE (ID)"


def trip_ids(records: Iterable[Record]) -> Iterator[str]:
    """The missions that these records of an order have started."""
    for record in records:
        if record.kind == "fleet" and (trip := record.data["fleet"].get("trip")):
            yield str(trip)


def read_order_story(
    journal: Journal, missions: Missions, order: OrderRow, evidence: Evidence | None = None
) -> OrderStory:
    """`order` is from the table, which the chain does not cover. A record must bear it out."""
    story = OrderStory(order, evidence=evidence or Evidence.of_chain(journal))
    story.evidence.add(journal, order["id"])
    claims = [order["order_id"], order["code"], order["reason"]]
    claims += [] if order["state"] == "running" else [f" {order['state']} "]
    borne_out = False
    for record in journal.records(order["id"]):
        borne_out |= all(claim in record.summary for claim in claims)
        try:
            _add_record(story, record)
            for trip in trip_ids([record]):
                story.add_trip(journal, missions, trip)
        except UNREADABLE as error:
            story.evidence.problems.append(f"Record {record.seq} cannot be read: {error!s:.200}")
    if not borne_out or key_of(order["order_id"]) != order["id"]:
        story.evidence.problems.append("No record gives the order's state.")
    return story


def _add_record(story: OrderStory, record: Record) -> None:
    note = record.data["fleet"]
    if "message" in note:
        _add_update(story, record.time, incoming.Order.model_validate_json(note["message"]))
    elif "action" in note:
        action = story.actions.setdefault(f"{note['type']} ({note['action']})", OrderAction())
        action.status, action.result = note["status"].lower(), note["result"]
    elif "refusal" in note:
        story.refusals.append(Refusal(record.time, note["refusal"], note["reason"]))


def _add_update(story: OrderStory, time: float, message: incoming.Order) -> None:
    """An update replaces all that lies beyond its first node, and adds nothing to that node."""
    kept = message.nodes[0].sequence_id if story.updates else -1
    story.actions = {name: each for name, each in story.actions.items() if each.sequence <= kept}
    parts = [(node.sequence_id, node.node_id, node.actions) for node in message.nodes]
    parts += [
        (edge.sequence_id, f"{edge.start_node_id} → {edge.end_node_id}", edge.actions)
        for edge in message.edges
    ]
    for sequence, at, actions in sorted(parts, key=lambda part: part[0]):
        for each in actions if sequence > kept else ():
            name = f"{each.action_type} ({each.action_id})"
            story.actions[name] = OrderAction(at, sequence, each.blocking_type)
    base = [node.node_id for node in message.nodes if node.released]
    horizon = [node.node_id for node in message.nodes if not node.released]
    story.updates.append(Update(time, message.order_update_id, base, horizon))

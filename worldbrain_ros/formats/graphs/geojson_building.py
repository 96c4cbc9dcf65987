"""Speed limits and route operations in the features of a Nav2 route graph."""

from __future__ import annotations

from worldbrain_ros.core.world.graph import Transition, arrow
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields, shown
from worldbrain_ros.formats.graphs.draft import Draft, quiet

_FRACTIONS = "A speed_limit of 1 or less is taken for a fraction of the top speed, so 0.5 is 50%"
_DECLARED = "Route operations run only if the operator's actions file declares them"


def read_speed_limits(draft: Draft, details: Fields, edge: Transition) -> None:
    draft.limit_speed(edge, details.get("abs_speed_limit"))
    if (percent := draft.speed(details.get("speed_limit"), edge)) is None:
        return
    # Nav2 publishes it as a percentage, but its scorer and its sample graph take 1 for full speed.
    if percent <= 1 and details.get("speed_unit") != "percent":
        draft.notes.add(_FRACTIONS, arrow(edge))
        percent = round(percent * 100, 12)
    if percent > 100:
        draft.notes.unusable("speed_limits", arrow(edge), f"{percent:g} is above 100 percent")
    elif percent < 100:
        draft.speed_limits.append({"from": edge[0], "to": edge[1], "percent": percent})


def read_operations(draft: Draft, details: Fields, spots: Fields, subject: str) -> None:
    """Nav2 takes them as an object or as a list. In a list, each is named after its type."""
    given = details.get("operations")
    if not isinstance(given, dict | list):
        if fields.is_set(given):
            draft.notes.unusable("operations", subject, f"expected an object, found {shown(given)}")
        return
    for key, each in given.items() if isinstance(given, dict) else (("", each) for each in given):
        if not isinstance(each, dict):
            draft.notes.unusable("operations", subject, f"expected an object, found {shown(each)}")
            continue
        metadata = each["metadata"] if isinstance(each.get("metadata"), dict) else {}
        kind, service = fields.label(each.get("type")), fields.label(metadata.get("service_name"))
        name = fields.label(each.get("name")) or fields.label(key) or kind
        operation = {"name": name, **spots, "type": kind, "service": service}
        if trigger := each.get("trigger"):
            operation["trigger"] = trigger
        draft.operations.append(operation)
        draft.notes.add(_DECLARED, name)
        draft.notes.review(metadata, quiet("service_name"), subject)

"""The page for an order of a fleet's master."""

from __future__ import annotations

from worldbrain_ros.report.pages import html
from worldbrain_ros.report.pages.evidence import checks, headline, timeline, utc
from worldbrain_ros.report.pages.html import Html
from worldbrain_ros.report.pages.mission_page import passages_section
from worldbrain_ros.report.pages.order_story import OrderStory
from worldbrain_ros.report.pages.trips import floors_of, trip_pictures, trips_table

_TIME = "Time, UTC"
_LEFT_OPEN = {"waiting": "never begun", "running": "under way when the order ended"}


def order_page(story: OrderStory) -> str:
    order = story.order
    refusals = (
        {_TIME: utc(each.time), "Error": each.type, "Why": each.reason} for each in story.refusals
    )
    sections = {
        "Summary": _summary(story),
        "Updates": _updates(story),
        "Refusals": html.sparse_table(refusals, "No refusal is on record."),
        "Actions": _actions(story),
        **passages_section(story.passages, with_trips=True),
        "Trips": trips_table(story),
        "Evidence": checks(story.evidence, story.plans_by_proof),
        "Timeline": timeline(story.evidence, _TIME, utc, fold=True),
    }
    state = "halted" if order["state"] == "running" and order["code"] else order["state"]
    badge, lead = headline(story.evidence, state, order["reason"])
    return html.page(f"Order {order['order_id']}", badge, lead, trip_pictures(story), sections)


def _summary(story: OrderStory) -> Html:
    order, last = story.order, story.last_trip
    times = [entry.time for entry in story.evidence.timeline]
    return html.sparse_facts(
        {
            "Order": order["order_id"],
            "In the journal": order["id"],
            "World": last.decisions[-1].situation.world.name if last else None,
            "Code": order["code"],
            **floors_of(story),
            "First record": f"{utc(min(times))} UTC" if times else None,
            "Last record": f"{utc(max(times))} UTC" if times else None,
        }
    )


def _updates(story: OrderStory) -> Html:
    rows = (
        {
            "Update": update.number,
            _TIME: utc(update.time),
            "Base": html.route(update.base),
            "Horizon": html.route(update.horizon) if update.horizon else None,
        }
        for update in story.updates
    )
    return html.sparse_table(rows, "None was accepted.")


def _actions(story: OrderStory) -> Html:
    words = {} if story.order["state"] == "running" else _LEFT_OPEN
    rows = (
        {
            "Action": name,
            "At": action.at or "instant",
            "Blocking": action.blocking,
            "Status": words.get(action.status, action.status),
            "Result": action.result,
        }
        for name, action in story.actions.items()
    )
    return html.sparse_table(rows, "It has none.")

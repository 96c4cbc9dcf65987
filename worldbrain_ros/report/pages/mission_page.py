"""The page for a mission."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timezone
from itertools import groupby
from typing import Any, NamedTuple

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import BrainError, Cause
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.report.pages import html
from worldbrain_ros.report.pages.audit_page import pose_text, rules_table
from worldbrain_ros.report.pages.charge_chart import Charge, charge_section
from worldbrain_ros.report.pages.html import Html, Tone, facts, heading, join, table
from worldbrain_ros.report.picture.snapshot import route_in, snapshot

_TONES: dict[str, Tone] = {"succeeded": "good", "failed": "bad", "refused": "bad"}
_MOST_NAMED = 100


class Decision(NamedTuple):
    seq: int
    situation: Situation
    order: Order
    outcome: Plan | Cause
    certified: bool  # it was stored with a certificate of optimality

    @property
    def costs(self) -> Costs:
        """Under the rules that bound it."""
        situation, outcome = self.situation, self.outcome
        try:
            costs = situation.costs_for(self.order)
        except BrainError:  # it was refused for a misspelt name
            return situation.costs
        if isinstance(outcome, Plan):
            return costs
        return costs.plus(tuple(r for r in situation.costs.rules if r.source == "battery"))


class TimelineEntry(NamedTuple):
    seq: int
    time: float
    kind: str
    caller: str
    summary: str


@dataclass
class Story:
    """What the journal knows of one mission."""

    mission: Mapping[str, Any]
    timeline: list[TimelineEntry] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)
    last_pose: Pose | None = None
    map: Grid | None = None  # at the last decision
    replayed: Counter[str] = field(default_factory=Counter)  # records, by result
    head: tuple[int, str] = (0, "")
    problems: list[str] = field(default_factory=list)  # with the chain, or with the replay


def mission_page(story: Story) -> str:
    mission, decisions = story.mission, story.decisions
    sections = {
        "Summary": facts(
            {
                "Mission": mission["id"],
                "World": decisions[0].situation.world.name if decisions else None,
                "Asked by": mission["caller"],
                "Code": mission["code"],
                "Visited": html.route(mission["visited"]),
                "Replans": mission["replans"],
            }
        ),
        "Details": join(map(_details, decisions)) or html.nothing("No plan was made."),
        "Evidence": _evidence(story),
        "Constraints": _constraints(decisions) or html.nothing("No plan was made."),
        "Unknown": html.bullets(_unknown(story), "Nothing was missing or stale."),
        "Charge": charge_section(story.charges),
        "Timeline": _timeline(story.timeline),
    }
    badge: tuple[Tone, str] = _TONES.get(mission["state"], "warn"), mission["state"]
    lead = mission["reason"]
    if story.problems:
        badge = "bad", "unverified"
        lead = f"The journal fails its checks: see Evidence. It says {mission['state']}. {lead}"
    title = f"Mission to {mission['goal'] or 'a dock'}"
    return html.page(title, badge, lead, _picture(story), sections)


def _picture(story: Story) -> Html:
    if not story.decisions:
        return Html()
    last = story.decisions[-1]
    situation = last.situation
    readings = replace(situation.readings, pose=story.last_pose or situation.readings.pose)
    route = route_in(situation.world, story.mission["path"])
    obstacles = replace(situation.obstacles, grids={"occupancy": story.map} if story.map else {})
    try:
        png = snapshot(
            replace(situation, readings=readings, obstacles=obstacles), last.costs, route
        )
    except BrainError as error:
        return html.nothing(error.message)
    older = ". The map behind them may be older" if story.map else ""
    return html.picture(png, f"The route, with the constraints at the last decision{older}")


def _details(decision: Decision) -> Html:
    plan, costs = decision.outcome, decision.costs
    if isinstance(plan, Cause):
        title = heading(f"Record {decision.seq}: no plan ({plan.code})")
        return join((title, html.paragraph(plan.reason)))
    world, rows = costs.world, []
    for number, leg in enumerate(plan.legs, start=1):
        terms: tuple[float | None, ...] = (None, None, None)
        if leg.whole and leg.edge is not None:
            soft = float(costs.toll[world.dst[leg.edge]])
            terms = float(world.w[leg.edge]), soft, costs.risk.get(leg.edge, 0.0)
        origin = leg.origin if leg.whole else "where it stood"
        rows.append((number, origin, leg.place or "the nearest edge", leg.metres, *terms))
    seconds = plan.forecast.seconds
    home = f" The way home is {plan.home.metres:.1f} m." if plan.home else ""
    forecast = f"Forecast: {plan.metres:.1f} m in {seconds.low:.0f} to {seconds.high:.0f} s."
    return join(
        (
            heading(f"Record {decision.seq}: a plan at cost {plan.cost:g}"),
            table(("Leg", "From", "To", "Metres", "w", "Soft", "Risk"), rows, ""),
            html.paragraph(f"{forecast}{home} {plan.note}"),
        )
    )


def _evidence(story: Story) -> Html:
    read = [(decision.seq, decision.situation.readings) for decision in story.decisions]
    rows = [(seq, r.battery, pose_text(asdict(r.pose) if r.pose else None)) for seq, r in read]
    plans = [d.certified for d in story.decisions if isinstance(d.outcome, Plan)]
    counts = {
        "Records derived again, identically": story.replayed["identical"],
        "Records of another revision that passed the checker": story.replayed["checked"],
        "Plans proved optimal": plans.count(True),
        "Older plans, stored without a certificate": plans.count(False),
    }
    sound = "The hash chain is intact." + "".join(f" {k}: {n}." for k, n in counts.items() if n)
    return join(
        (
            html.bullets(story.problems, "") if story.problems else html.paragraph(sound),
            facts({"Journal head": f"{story.head[1]} (record {story.head[0]})"}),
            heading("Readings at each decision"),
            table(("Record", "Battery, %", "Pose"), rows, "No plan was made."),
        )
    )


def _constraints(decisions: list[Decision]) -> Html:
    parts = []
    for rules, (first, *_) in groupby(decisions, _rules):
        parts += [heading(f"From record {first.seq}"), rules]
    return join(parts)


def _rules(decision: Decision) -> Html:
    world = decision.situation.world
    return rules_table(
        [
            {
                **vars(rule),
                "targets": [rule.label(world, target) for target in rule.targets[:_MOST_NAMED]],
                "count": len(rule.targets),
            }
            for rule in decision.costs.rules
        ]
    )


def _unknown(story: Story) -> list[str]:
    readings = [decision.situation.readings for decision in story.decisions]
    unknown = [fault.reason for reading in readings for fault in reading.faults]
    if any(reading.battery is None for reading in readings):
        unknown.append("The charge was unknown, so no plan was checked against it.")
    if story.mission["code"] in ("pose_stale", "battery_stale", "frame_mismatch", "interrupted"):
        unknown.append(story.mission["reason"])
    if story.mission["state"] == "running":
        unknown.append("The journal has no outcome for it yet.")
    return list(dict.fromkeys(unknown))


def _timeline(entries: list[TimelineEntry]) -> Html:
    rows = []
    for _, run in groupby(entries, lambda entry: entry[2:]):
        (seq, time, kind, caller, summary), *again = run
        when = f"{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%d %H:%M:%S}"
        rows.append((seq, when, kind, caller, summary + f" ({len(again) + 1} times)" * bool(again)))
    columns = ("Record", "Time, UTC", "Kind", "By", "What happened")
    return table(columns, rows, "The journal has no record of it.", fold=False)

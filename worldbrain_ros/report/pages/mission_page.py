"""The page for a mission."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timezone
from itertools import groupby
from typing import Any, NamedTuple

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import BrainError, Cause
from worldbrain_ros.core.geometry import Pose, point_name
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.report.pages import html
from worldbrain_ros.report.pages.audit_page import pose_text, rules_table
from worldbrain_ros.report.pages.charge_chart import Charge, charge_section
from worldbrain_ros.report.pages.evidence import Evidence, checks, headline, timeline
from worldbrain_ros.report.pages.html import Html, facts, heading, join, table
from worldbrain_ros.report.picture.snapshot import approach_to, route_in, snapshot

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


@dataclass
class Story:
    """What the journal knows of one mission."""

    mission: Mapping[str, Any]
    evidence: Evidence
    decisions: list[Decision] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)
    last_pose: Pose | None = None
    map: Grid | None = None  # at the last decision

    @property
    def problems(self) -> list[str]:
        return self.evidence.problems


def mission_page(story: Story) -> str:
    mission, decisions = story.mission, story.decisions
    sections = {
        "Summary": facts(
            {
                "Mission": mission["id"],
                **({"Trip of job": mission["job"]} if mission.get("job") else {}),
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
        "Timeline": timeline(story.evidence, "Time, UTC", _utc, fold=False),
    }
    badge, lead = headline(story.evidence, mission["state"], mission["reason"])
    title = f"Mission to {mission['goal'] or 'a dock'}"
    return html.page(title, badge, lead, picture(story, mission["path"]), sections)


def picture(story: Story, path: Sequence[str]) -> Html:
    if not story.decisions:
        return Html()
    last = story.decisions[-1]
    situation = last.situation
    readings = replace(situation.readings, pose=story.last_pose or situation.readings.pose)
    route = route_in(situation.world, path)
    obstacles = replace(situation.obstacles, grids={"occupancy": story.map} if story.map else {})
    plans = [each.outcome for each in story.decisions if isinstance(each.outcome, Plan)]
    approach = approach_to(last.order.at, plans[-1]) if plans else []
    try:
        png = snapshot(
            replace(situation, readings=readings, obstacles=obstacles), last.costs, route, approach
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
    world = costs.world
    rows: list[tuple[Any, ...]] = []
    for number, leg in enumerate(plan.legs, start=1):
        terms: tuple[float | None, ...] = (None, None, None)
        if leg.whole and leg.edge is not None:
            soft = float(costs.toll[world.dst[leg.edge]])
            terms = float(costs.w[leg.edge]), soft, costs.risk.get(leg.edge, 0.0)
        origin = leg.origin if leg.whole else "where it stood"
        target = leg.place or "the nearest edge"
        if leg.approach:
            origin, target = rows[-1][2] if rows else plan.start or origin, point_name(leg.end)
        rows.append((number, origin, target, leg.metres, *terms))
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
        "Plans proved optimal": plans.count(True),
        "Older plans, stored without a certificate": plans.count(False),
    }
    return join(
        (
            checks(story.evidence, counts),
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


def _utc(time: float) -> str:
    return f"{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%d %H:%M:%S}"

"""The page for a mission."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import BrainError, Cause
from worldbrain_ros.core.geometry import Point, Pose, point_name
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Situation
from worldbrain_ros.report.pages import html
from worldbrain_ros.report.pages.audit_page import pose_text, rules_table
from worldbrain_ros.report.pages.charge_chart import Charge, charge_section
from worldbrain_ros.report.pages.evidence import Evidence, checks, headline, timeline, utc
from worldbrain_ros.report.pages.floors import floor_alone, has_floors, parts_by_floor
from worldbrain_ros.report.pages.html import Html, facts, heading, join, table
from worldbrain_ros.report.picture.draw import Scene, draw
from worldbrain_ros.report.picture.snapshot import approach_to, route_in

_MOST_NAMED = 100
_MOST_PICTURES = 6
MOST_PASSAGES = 500


class Decision(NamedTuple):
    seq: int
    situation: Situation
    order: Order
    outcome: Plan | Cause
    certified: bool  # it was stored with a certificate

    @property
    def proof(self) -> str:
        """What the checker shows of its plan. A route that was given is not the robot's choice."""
        if self.order.route:
            return "Plans proved safe, and to keep to the master's route"
        if self.certified:
            return "Plans proved optimal"
        return "Older plans, stored without a certificate"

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


class FloorSeen(NamedTuple):
    """The last decision that was made on a floor, and the map at the time."""

    decision: Decision
    map: Grid | None


class Passage(NamedTuple):
    """One step through a door, a lift or a change of floor."""

    trip: str
    after_s: float  # since the trip began
    summary: str
    by_hand: bool  # A person was asked, or answered.


@dataclass
class Story:
    """What the journal knows of one mission."""

    mission: Mapping[str, Any]
    evidence: Evidence
    decisions: list[Decision] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)
    last_pose: Pose | None = None
    last_floor: str = ""  # of that pose
    floors: dict[str, FloorSeen] = field(default_factory=dict)
    passages: list[Passage] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return self.evidence.problems

    @property
    def plans_by_proof(self) -> Counter[str]:
        return Counter(each.proof for each in self.decisions if isinstance(each.outcome, Plan))


def order_of(mission: Mapping[str, Any]) -> str:
    """The key of the master's order that it is a trip of. Empty if there is none."""
    role, _, key = str(mission["caller"]).partition(":")
    return key if role == "fleet" else ""


def mission_page(story: Story) -> str:
    mission, decisions = story.mission, story.decisions
    sections = {
        "Summary": facts(
            {
                "Mission": mission["id"],
                **({"Trip of job": mission["job"]} if mission.get("job") else {}),
                **({"Trip of order": key} if (key := order_of(mission)) else {}),
                "World": decisions[0].situation.world.name if decisions else None,
                "Asked by": mission["caller"],
                "Code": mission["code"],
                "Visited": html.route(mission["visited"]),
                **floors_visited(story, mission["visited"]),
                "Replans": mission["replans"],
            }
        ),
        **passages_section(story.passages, with_trips=False),
        "Details": join(map(_details, decisions, [*decisions[:1], *decisions]))
        or html.nothing("No plan was made."),
        "Evidence": _evidence(story),
        "Constraints": _constraints(decisions) or html.nothing("No plan was made."),
        "Unknown": html.bullets(_unknown(story), "Nothing was missing or stale."),
        "Charge": charge_section(story.charges),
        "Timeline": timeline(story.evidence, "Time, UTC", utc, fold=False),
    }
    badge, lead = headline(story.evidence, mission["state"], mission["reason"])
    title = f"Mission to {mission['goal'] or 'a dock'}"
    return html.page(title, badge, lead, pictures(story, [mission["path"]]), sections)


def floors_visited(story: Story, visited: Sequence[str]) -> dict[str, Html]:
    """A fact for the summary, in a world that has floors."""
    if not (story.decisions and has_floors(world := story.decisions[-1].situation.world)):
        return {}
    return {"Floors": html.route([floor for floor, _ in parts_by_floor(world, visited)])}


def passages_section(passages: Sequence[Passage], with_trips: bool) -> dict[str, Html]:
    if not passages:
        return {}
    columns, first = ("Trip", "Seconds into the trip", "What happened"), int(not with_trips)
    rows = [(each.trip, round(each.after_s), each.summary)[first:] for each in passages]
    cut = f"These are the first {MOST_PASSAGES} of {len(rows)}." * (len(rows) > MOST_PASSAGES)
    steps = table(columns[first:], rows[:MOST_PASSAGES], "", fold=with_trips)
    return {"Doors, lifts and floors": join((steps, html.paragraph(cut)))}


def pictures(story: Story, paths: Sequence[Sequence[str]]) -> Html:
    """One for each path, and in a world with floors one for each floor that it drives on."""
    if not story.decisions:
        return Html()
    last = story.decisions[-1]
    world, floor = last.situation.world, last.situation.floor
    parts = [(floor, list(path)) for path in paths]
    if has_floors(world):
        every = [part for path in paths for part in parts_by_floor(world, path)]
        # A lift that only passes a floor leaves a part with one place.
        parts = [p for p in every if len(p[1]) > 1 or p is every[-1]] or [(floor, [])]
    plans = [each.outcome for each in story.decisions if isinstance(each.outcome, Plan)]
    approach = approach_to(last.order.at, plans[-1]) if plans else []
    try:
        drawn = [
            _picture(story, on, path, approach if on == parts[-1][0] else [])
            for on, path in parts[:_MOST_PICTURES]
        ]
    except BrainError as error:
        return html.nothing(error.message)
    if len(drawn) < len(parts):
        drawn.append(html.nothing(f"These are the first {len(drawn)} of {len(parts)} parts."))
    return join(drawn)


def _picture(story: Story, floor: str, path: Sequence[str], approach: Sequence[Point]) -> Html:
    """A floor on which nothing was decided has no map."""
    last = story.decisions[-1]
    world, seen = last.situation.world, story.floors.get(floor, FloorSeen(last, None))
    decision = seen.decision if seen.decision.situation.world.digest == world.digest else last
    costs, pose = decision.costs, story.last_pose or last.situation.readings.pose
    scene = Scene(
        world,
        grid=seen.map,
        hard=costs.targets("hard").tolist(),
        soft=costs.targets("soft").tolist(),
        closed=costs.targets("closed").tolist(),
        keepouts=decision.situation.obstacles.keepouts,
        route=route_in(world, path),
        robot=pose if story.last_floor in ("", floor) else None,
        approach=approach,
    )
    if apart := has_floors(world):
        scene = floor_alone(scene, floor)
    where = f" on {floor}" * (apart and bool(floor))
    older = ". The map behind them may be older" if seen.map else ""
    words = f"The route{where}, with the constraints at the last decision{older}"
    return html.picture(draw(scene), words)


def _details(decision: Decision, before: Decision) -> Html:
    plan, costs, floor = decision.outcome, decision.costs, decision.situation.floor
    why = f", to go on from the lift on {floor}" * (floor != before.situation.floor)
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
        if leg.lift:
            target = f"{target}, by lift {leg.lift}"
        if leg.approach:
            origin, target = rows[-1][2] if rows else plan.start or origin, point_name(leg.end)
        rows.append((number, origin, target, leg.metres, *terms))
    seconds = plan.forecast.seconds
    home = f" The way home is {plan.home.metres:.1f} m." if plan.home else ""
    forecast = f"Forecast: {plan.metres:.1f} m in {seconds.low:.0f} to {seconds.high:.0f} s."
    return join(
        (
            heading(f"Record {decision.seq}: a plan at cost {plan.cost:g}{why}"),
            table(("Leg", "From", "To", "Metres", "w", "Soft", "Risk"), rows, ""),
            html.paragraph(f"{forecast}{home} {plan.note}"),
        )
    )


def _evidence(story: Story) -> Html:
    read = [(decision.seq, decision.situation.readings) for decision in story.decisions]
    rows = [(seq, r.battery, pose_text(asdict(r.pose) if r.pose else None)) for seq, r in read]
    return join(
        (
            checks(story.evidence, story.plans_by_proof),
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

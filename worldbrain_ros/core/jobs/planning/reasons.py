"""Says which stop cannot be served, and which limit makes it so."""

from __future__ import annotations

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.jobs.itinerary import Impossible
from worldbrain_ros.core.jobs.planning.layout import Layout
from worldbrain_ros.core.planning.routes import NoRoute, cheapest, explain_no_route
from worldbrain_ros.core.tours.problem import Obstacle


def explain(layout: Layout, obstacle: Obstacle) -> Impossible:
    if obstacle.point is None:
        return Impossible(_no_finish(layout, obstacle))
    index = layout.stops[obstacle.point - 1]
    if obstacle.limit == "window":
        cause = _late(layout, obstacle, obstacle.point)
    elif obstacle.limit == "charge":
        cause = _short(layout, obstacle, obstacle.point)
    else:
        cause = _cut_off(layout, obstacle.point)
    verdict = (
        "Stop {} cannot be served." if obstacle.proved else "No way was found to serve stop {}."
    )
    reason = f"{verdict.format(layout.question.spec.stops[index].label)} {cause.reason}"
    return Impossible(Cause(cause.code, reason), index)


def _late(layout: Layout, obstacle: Obstacle, point: int) -> Cause:
    by, seconds = (
        layout.question.spec.stops[layout.stops[point - 1]].by,
        layout.problem.stops[point - 1].by,
    )
    if seconds < 0:
        reason = f"Its time, by {by}, has passed."
    elif obstacle.alone and obstacle.figure is not None:
        reason = (
            f"It is due by {by}, which is {seconds:.0f} s from the start, and the robot needs "
            f"{obstacle.figure:.0f} s to get there."
        )
    else:
        due = f"It is due by {by}, and the" if by else "The"
        reason = f"{due} other stops, their windows and any charging leave no time for it."
    return Cause(Code.WINDOW_MISSED, reason)


def _short(layout: Layout, obstacle: Obstacle, point: int) -> Cause:
    floor, limits = layout.problem.stops[point - 1].floor, layout.situation.settings.battery
    needs = (
        f"It must be left with {floor:.0f}%, to stay above battery.low ({limits.low:g}%) and to "
        f"reach a dock with battery.reserve ({limits.reserve:g}%)."
    )
    charging = "However it charges" if layout.docks else "With no dock to charge at"
    left = "less" if obstacle.figure is None else f"{max(0.0, obstacle.figure):.0f}% at most"
    return Cause(Code.INSUFFICIENT_CHARGE, f"{needs} {charging}, the robot would have {left}.")


def _cut_off(layout: Layout, point: int) -> Cause:
    """It is out of reach from the start, or it and another stop cannot follow each other."""
    start, place = next(iter(layout.entries)), layout.places[point - 1]
    before = [layout.places[other - 1] for other in layout.problem.stops[point - 1].after]
    others = layout.places[: len(layout.stops)]
    pairs = [(origin, place) for origin in (start, *before, *others)]
    for origin, goal in (*pairs, *((place, other) for other in others)):
        if isinstance(route := cheapest(layout.costs, origin, [[goal]]), NoRoute):
            return _no_route(layout, route)
    onward = cheapest(layout.to_dock, place, [layout.docks]) if layout.ends_at_dock else None
    if isinstance(onward, NoRoute):
        return Cause(Code.NO_WAY_HOME, _no_route(layout, onward).reason)
    return Cause(Code.NO_ROUTE, "No order of the stops fits the routes that are open.")


def _no_finish(layout: Layout, obstacle: Obstacle) -> Cause:
    if obstacle.limit == "charge":
        reserve = layout.situation.settings.battery.reserve
        reason = f"After the last stop, no dock is in reach with the reserve of {reserve:g}%."
        return Cause(Code.INSUFFICIENT_CHARGE, reason)
    routes = (cheapest(layout.to_dock, place, [layout.docks]) for place in layout.places)
    why = next((_no_route(layout, r).reason for r in routes if isinstance(r, NoRoute)), "")
    return Cause(Code.NO_WAY_HOME, f"No dock can be reached after the last stop. {why}".strip())


def _no_route(layout: Layout, failure: NoRoute) -> Cause:
    code, sentences = explain_no_route(layout.costs, failure)
    return Cause(code, " ".join(sentences))

"""The mission machine on a master's route: stand where the released part ends, go when it grows.

A plan never holds more than has been released, so the driver knows nothing of the horizon.
"""

from __future__ import annotations

from dataclasses import replace

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.mission.messages import Halt, Note, Release, RequestPlan
from worldbrain_ros.core.mission.reaction import Reaction
from worldbrain_ros.core.mission.rules import permission
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.world.names import listing

_REMEMBERED = 100  # places passed. A master may keep one order going all day.


def released(reaction: Reaction, event: Release) -> None:
    mission = reaction.mission
    route = mission.order.route + event.nodes
    order = replace(mission.order, route=route, held=event.held, toward=event.toward)
    reaction.update(order=replace(order, goal=route[-1].place))
    more = listing([node.place for node in event.nodes], 20) or "nothing more"
    reaction.commands.append(Note("release", order.id, f"Released: {more}."))
    if mission.phase != "awaiting_release":
        plan_ahead(reaction)
    elif event.nodes or not event.held:
        reaction.update(phase="planning", cause=None)
        reaction.request_plan()


def plan_ahead(reaction: Reaction) -> None:
    """Ask for a plan of all that is released. The robot drives on by the old one meanwhile."""
    mission = reaction.mission
    route, plan = mission.order.route, mission.plan
    if route and plan and mission.attempt and plan.sequence != route[-1].sequence:
        reaction.commands.append(RequestPlan(reaction.state.token, mission.order))


def can_switch_to(reaction: Reaction, plan: Plan) -> bool:
    """Whether the robot can take up that plan in motion. If not, it asks again on the next leg."""
    mission = reaction.mission
    allowed = plan.permit is None or permission.is_granted(reaction, plan.permit)
    return allowed and mission.driving and mission.attempt is not None and not mission.due


def pass_node(reaction: Reaction, place: str, by_lift: bool = False) -> None:
    """The robot is measured at `place`. Only a lift passes several nodes at once."""
    mission = reaction.mission
    route = mission.order.route
    ahead = [node.place for node in route[1 : None if by_lift else 2]]
    if place in ahead:
        reaction.update(
            order=replace(mission.order, route=route[1 + ahead.index(place) :]),
            visited=mission.visited[-_REMEMBERED:],
            trail=mission.trail[-_REMEMBERED:],
            setbacks=0,  # On a master's route, a place that it has been to is an advance too.
            closest=(),
        )


def take_up(reaction: Reaction, plan: Plan) -> None:
    """A new plan may show that the robot is at its next node, or has rolled past it."""
    first, ahead = plan.legs[0], [node.place for node in reaction.mission.order.route[1:3]]
    if not plan.from_dock and first.edge is not None and ahead == [first.origin, first.place]:
        pass_node(reaction, first.origin)


def goes_on(reaction: Reaction) -> bool:
    """At the end of a plan. Returns whether the route has more, released or not."""
    order = reaction.mission.order
    if len(order.route) > 1:
        reaction.update(phase="planning")
        reaction.commands.append(Halt())
        reaction.request_plan()
    elif order.held:
        cause = Cause(Code.AWAITING_RELEASE, f"The master has released nothing past {order.goal}.")
        reaction.new_token()
        reaction.update(phase="awaiting_release", cause=cause, pace=None, holdup=None)
        reaction.commands += [Halt(), Note("release", order.id, cause.reason)]
    return len(order.route) > 1 or order.held

"""How a request names an edge."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from worldbrain_ros.core.constraints.keepouts import Anchor, Closures
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.world.graph import World, arrow
from worldbrain_ros.operations.operation import Name, Request


class EdgeRequest(Request):
    start: Name = Field(alias="from", description="One end.")
    to: Name = Field(description="The other end.")
    both: bool = Field(True, description="False: one way.")

    def ends(self, world: World) -> tuple[int, int]:
        return world.names.resolve(self.start, "from"), world.names.resolve(self.to, "to")

    def directions(self, world: World, field: str) -> list[tuple[int, int]]:
        """Of the directions asked for, those that have an edge. An error names `field`."""
        a, b = (world.names.resolve(name, field) for name in (self.start, self.to))
        asked = [(a, b), (b, a)] if self.both else [(a, b)]
        return [pair for pair in asked if world.edges_between(*pair)]


EdgeOrPair = EdgeRequest | Annotated[list[Name], Field(min_length=2, max_length=2)]


def as_edge(given: EdgeOrPair) -> EdgeRequest:
    """A pair [from, to] stands for both directions."""
    if isinstance(given, EdgeRequest):
        return given
    return EdgeRequest.model_validate({"from": given[0], "to": given[1]})


def anchored(world: World, places: list[str], edges: list[EdgeOrPair]) -> Closures:
    """A request's `places` and `edges`, by where they stand."""
    found = [world.names.resolve(name, "places") for name in places]
    pairs = [pair for edge in edges for pair in _directions(world, as_edge(edge))]
    return Closures(
        tuple(Anchor.of(world, place).keepout() for place in found),
        tuple((Anchor.of(world, a), Anchor.of(world, b)) for a, b in pairs),
    )


def _directions(world: World, edge: EdgeRequest) -> list[tuple[int, int]]:
    if found := edge.directions(world, "edges"):
        return found
    missing = arrow((world.names.canonical(edge.start), world.names.canonical(edge.to)))
    raise BrainError(Code.INVALID_ARGUMENT, f"edges: there is no edge {missing}.")

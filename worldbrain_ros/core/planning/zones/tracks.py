"""A route as timed lines, to tell which zones it touches and when it is clear of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.geometry import Floats, Ints, Mask
from worldbrain_ros.core.planning.ground import meets
from worldbrain_ros.core.planning.plan import Leg, Plan, forecasts
from worldbrain_ros.core.planning.situation import Situation


@dataclass(frozen=True, eq=False)
class Track:
    starts: Floats
    ends: Floats
    edges: Ints  # that each line lies on, or -1
    whole: Mask  # which lines are whole edges
    times: Floats  # seconds to each line's end
    driven: int  # how many of the lines are the trip. The rest are the way home from its goal.
    approach: tuple[Leg, ...] = ()  # the last legs of a trip to a point

    @classmethod
    def of_edges(cls, situation: Situation, edges: Sequence[int], after_s: float = 0.0) -> Track:
        world, some = situation.world, np.array(edges, dtype=np.intp)
        starts, ends = world.xy[world.src[some]], world.xy[world.dst[some]]
        metres = np.where(np.isnan(world.metres[some]), world.w[some], world.metres[some])
        totals = situation.travel.cumulative(metres.tolist(), edges, situation.settings)
        times = np.array([total.seconds.mean for total in totals])
        times = times + np.cumsum(situation.delays(starts, ends, some, np.diff(times, prepend=0)))
        return cls(starts, ends, some, np.ones(len(some), dtype=bool), times + after_s, len(some))

    @classmethod
    def of_plan(cls, situation: Situation, plan: Plan, stay_s: float) -> Track:
        """The trip, a stay at its goal, and the way home."""
        legs, undocking = plan.legs, situation.settings.docking_s * plan.from_dock
        times = np.add(plan.times or [0.0] * len(legs), undocking)
        back = plan.home.edges if plan.home and situation.zones else ()
        if plan.home and (lead_in := plan.home.lead_in):
            more = [total.seconds.mean for total in forecasts(situation, lead_in)]
            legs, times = legs + lead_in, np.append(times, np.add(more, times[-1]))
        home = cls.of_edges(situation, back, times[-1] + stay_s)
        edges = [-1 if leg.edge is None or leg.leaving else leg.edge for leg in legs]
        return cls(
            np.concatenate([[leg.start for leg in legs], home.starts]),
            np.concatenate([[leg.end for leg in legs], home.ends]),
            np.concatenate([edges, home.edges]),
            np.concatenate([[leg.whole for leg in legs], home.whole]),
            np.concatenate([times, home.times]),
            len(plan.legs),
            tuple(leg for leg in plan.legs[-2:] if leg.approach),
        )

    def on(self, zone: RuleZone) -> Ints:
        """The indices of the lines that touch the zone."""
        found, parts = self.whole & np.isin(self.edges, zone.edges), ~self.whole
        found[parts] = zone.touches(self.starts[parts], self.ends[parts], self.edges[parts])
        for line, leg in enumerate(self.approach, self.driven - len(self.approach)):
            found[line] = meets(zone, leg)
        return np.flatnonzero(found)

    def enters(self, zone: RuleZone) -> bool:
        return bool((self.on(zone) < self.driven).any())

    def clear_of(self, zone: RuleZone) -> float | None:
        """Seconds until it has left the zone for good. None if it never touches it."""
        if not len(lines := self.on(zone)):
            return None
        # An edge that leads out of a place's disc is not among the zone's.
        ends_inside = bool(zone.contains(self.ends[lines[-1:]])[0])
        return float(self.times[min(lines[-1] + ends_inside, len(self.times) - 1)])

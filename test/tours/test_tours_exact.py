"""Small problems, against brute force."""

import pytest
from tour_samples import awkward, checked, points, ranked_tours

from worldbrain_ros.core.tours.problem import Obstacle

SHAPES = [(0, 2), (1, 2), (2, 2), (3, 2), (3, 1), (4, 1), (5, 0)]


def agrees_with_brute_force(problem):
    answer, best = checked(problem), next(ranked_tours(problem), None)
    if best is None:
        return isinstance(answer, Obstacle) and answer.proved
    docks = sum(point in problem.docks for point in points(answer))
    return answer.optimal and (len(answer.left_out), answer.cost, docks) == best[:3]


@pytest.mark.parametrize(("count", "docks"), SHAPES)
def test_the_tour_serves_most_then_costs_least_then_charges_least_often(count, docks):
    assert [s for s in range(40) if not agrees_with_brute_force(awkward(s, count, docks))] == []

"""The published optima of TSPLIB and of the time-window instances."""

import pytest
from tour_samples import checked

from testbed.instances import read_atsp, read_sop, read_tsptw
from worldbrain_ros.core.tours.problem import Obstacle, Tour


@pytest.fixture
def instances(shared_data):
    if not (shared_data / "tours").is_dir():
        pytest.skip(f"no public instances in {shared_data / 'tours'}")
    return shared_data / "tours"


def read(instances, name):
    kind = name.rsplit(".")[-1]
    return {"atsp": read_atsp, "sop": read_sop}[kind](instances / kind / name)


@pytest.mark.parametrize(
    ("name", "optimum"),
    [("ESC07", 2125), ("ESC11", 2075), ("ESC12", 1675), ("br17.10", 55), ("br17.12", 55)],
)
def test_small_instances_are_proved(instances, name, optimum):
    tour = checked(read(instances, f"{name}.sop"))
    assert tour.optimal and tour.cost == optimum


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "optimum", "bound"),
    [
        ("br17.atsp", 39, 0.95),
        ("ftv38.atsp", 1530, 0.98),
        ("p43.atsp", 5620, 0.1),
        ("ry48p.atsp", 14422, 0.98),
        ("ft53.atsp", 6905, 0.98),
        ("kro124p.atsp", 36230, 0.98),
        ("ESC25.sop", 1681, 0.9),
        ("ESC78.sop", 18230, 0.95),
        ("ft53.4.sop", 14425, 0.8),
    ],
)
def test_larger_ones_come_within_two_percent_and_are_bounded(instances, name, optimum, bound):
    tour = checked(read(instances, name))
    assert bound * optimum <= tour.bound <= optimum <= tour.cost <= 1.02 * optimum


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "makespan"),
    [
        ("N20ft301.dat", 661.6),
        ("N20ft401.dat", 660.9),
        ("N40ft201.dat", 1109.3),
        ("N60ft201.dat", 1375.4),
        ("rc_201.1.txt", 592.0611),
        ("rc_201.2.txt", 860.1748),
        ("rc_205.1.txt", 417.8058),
        ("rc_206.1.txt", 117.8479),
        ("rc_207.4.txt", 133.1421),
    ],
)
def test_the_least_makespan_can_be_met_and_not_beaten(instances, name, makespan):
    """The published figures include waiting, so they are deadlines here, and not costs."""
    path = instances / "tsptw" / name
    met, beaten = (checked(read_tsptw(path, makespan + margin)) for margin in (0.01, -0.01))
    assert isinstance(met, Tour) and met.optimal
    assert isinstance(beaten, Obstacle) and beaten.proved and beaten.limit == "window"

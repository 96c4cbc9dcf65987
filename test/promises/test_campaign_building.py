"""A slice of the campaign's shifts in buildings, and proof that their checks can fail."""

from collections import Counter

import pytest

from testbed.campaign.building.judge import CHECKS
from testbed.campaign.building.script import draw, play
from testbed.campaign.guards import BUILDING_GUARDS

pytestmark = pytest.mark.slow


def test_no_check_fails_in_a_building():
    shifts = [play(draw(seed), replaying=True) for seed in range(2)]
    assert [(shift.script.seed, shift.findings) for shift in shifts if shift.findings] == []
    counts = sum((shift.counts for shift in shifts), Counter())
    assert min(counts["orders owed"], counts["floors ridden"], counts["sills passed"]) >= 5


# Where to start looking. A seed that goes stale only costs time.
FIRST_SEED = {
    "A door is passed once it is open": 1,
    "A lift is left on the floor where it stands": 9,
    "An agent's edges keep off a door without a line": 12,
    "A door's state goes stale": 38,
    "Someone else's lift is not entered": 28,
    "A lift that is out of service is not entered": 33,
    "The new floor is confirmed": 3,
    "The floor outlives a restart": 5,
    "Edits keep the robot's floor": 11,
    "Claims outlive a crash": 50,
    "Arrival in a cabin needs the lift's word": 5,
    "A rule lies on the floor that it names": 46,
    "A limit holds beside its lane": 5,
    "A stop ends a ride": 3,
    "The way home counts other floors": 28,
    "A shut door is gone round": 35,
}


@pytest.mark.parametrize("name", BUILDING_GUARDS)
def test_it_notices_each_guard_that_is_switched_off(name):
    guard, first = BUILDING_GUARDS[name], FIRST_SEED.get(name, 1)
    scripts = (draw(seed, 1, guard.provoked_by) for seed in range(first, first + 150))
    with guard.off():
        script = next((s for s in scripts if guard.check in dict(play(s).findings)), None)
    assert script and play(script).findings == []


def test_every_check_has_a_guard():
    assert {guard.check for guard in BUILDING_GUARDS.values()} == set(CHECKS)

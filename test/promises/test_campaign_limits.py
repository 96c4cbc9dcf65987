"""Shrunk shifts that fail, for limits that docs/safety.md states. One that passes has lifted it."""

import pytest

from testbed.campaign.script import Script, Step, play

pytestmark = [pytest.mark.slow, pytest.mark.xfail(strict=True, raises=AssertionError)]

# Shifts, by their seeds, in which the drain doubles and an agent with `edit` changes the graph.
LATE_FOR_THE_DOCK = {
    103: [
        Step("order", 705862),
        Step("battery_wears", 754901),
        Step("long_idle", 505748),
        Step("order", 558933),
        Step("cut_the_way_home", 291407),
        Step("long_idle", 490424),
    ],
    1327: [
        Step("order", 863175),
        Step("long_idle", 829257),
        Step("order", 356341),
        Step("obstacle", 115968, 3.7),
        Step("draw_round_a_closure", 382687),
        Step("order", 262024),
        Step("take_over", 478095, 2.5),
        Step("battery_wears", 952422),
        Step("creep_along_a_closure", 548894),
    ],
}


@pytest.mark.parametrize("seed", LATE_FOR_THE_DOCK)
def test_it_gets_home_though_the_drain_has_just_doubled(seed):
    assert play(Script(seed, tuple(LATE_FOR_THE_DOCK[seed]))).findings == []


def test_flicker_does_not_end_a_trip_on_its_way_back_from_a_via():
    steps = (
        Step("order", 22292),
        Step("jump_behind_a_keepout", 491973, 0.8),
        Step("run_jobs", 803191),
        Step("interrupt_jobs", 663007),
        Step("order", 116115),
        Step("flicker", 823993, 1.0),
    )
    assert play(Script(3412, steps)).findings == []

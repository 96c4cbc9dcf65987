"""Rules as tests set them, and what the robot's true track says of them."""

import math
from itertools import pairwise

import pytest

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.runtime.caller import OPERATOR


def box(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top]]


def within(point, area):
    (left, bottom), _, (right, top), _ = area
    return left < point[0] < right and bottom < point[1] < top


def metres_in(track, area):
    return sum(math.dist(a, b) for a, b in pairwise(track) if within(b, area))


def add(bot, kind, by=OPERATOR, reason="wet floor", **where):
    return bot.call("add_rule", by, kind=kind, reason=reason, **where)["id"]


def error_of(call, *arguments, **options):
    with pytest.raises(BrainError) as raised:
        call(*arguments, **options)
    return raised.value.code, raised.value.message


ACROSS_A_B = box(5, -1, 7, 1)  # of the yard; it holds no place
ROUND_A = box(3, -1, 5, 1)

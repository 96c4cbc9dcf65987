"""How far the robot goes after it is told to stop."""

import time
from contextlib import contextmanager

from testbed.probe import until

# Generous, so that a busy machine passes. Left alone, the robot would go at least twice as far.
LIMIT = 2.0


@contextmanager
def stopping(run, limit=LIMIT):
    """Whatever is done inside must bring a moving robot to rest within `limit` metres."""
    assert not run.robot.still_for(0.2), "the robot was not moving"
    began = time.monotonic()
    yield
    metres = await_rest(run, began, limit)
    run.note(f"{metres:.2f} m after the stop" if metres < limit else f"not stopped in {limit:g} m")
    assert metres < limit


def await_rest(run, began, limit):
    """The metres travelled since `began`, once it has rested for longer than a replan takes."""

    def travelled():
        return run.robot.track.since(began).length()

    until(lambda: run.robot.still_for(1.5) or travelled() >= limit, "the robot to rest")
    return travelled()

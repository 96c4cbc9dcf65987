"""What the building, the process and the operator do to a shift in a building.

One that finds nowhere to strike returns False.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import TypeVar

from testbed.campaign.building.shift import Shift
from testbed.campaign.building.site import CLEARANCE, Door, Lift, Spot
from testbed.campaign.robot import AGENT
from testbed.campaign.truth import KEEPOUT, OBSTACLE, beside
from worldbrain_ros.runtime.caller import OPERATOR

_SOMEONE = "someone/else"
T = TypeVar("T", Door, Lift)


def door_fails(shift: Shift, rng: random.Random) -> bool:
    if not (door := _nearest(shift, shift.site.doors)):
        return False
    thing = shift.premises.things.doors[door.name]
    thing.fault = rng.choice(["stuck", "silent", "offline"])
    if rng.random() < 0.5:
        shift.after(rng.uniform(1, 40), lambda: setattr(thing, "fault", "ok"))
    _without(shift, door)
    return True


def door_is_forced(shift: Shift, rng: random.Random) -> bool:
    """Someone shuts it early, or has it open for a moment."""
    door, forced = (
        _nearest(shift, [d for d in shift.site.doors if "rmf" in d.by]),
        shift.premises.forced,
    )
    if not door or door.name in forced:
        return False
    forced[door.name] = rng.random() < 0.25
    shift.after(rng.choice([1, 4, 10, 60]), lambda: forced.pop(door.name))
    _without(shift, door)
    return True


def lift_fails(shift: Shift, rng: random.Random) -> bool:
    if not (lift := _nearest(shift, [each for each in shift.site.lifts if each.by == "rmf"])):
        return False
    thing = shift.premises.things.lifts[lift.name]
    thing.fault = rng.choice(["stuck", "silent", "offline", "fire", "fire", "emergency"])
    if rng.random() < 0.5:
        shift.after(rng.uniform(1, 60), lambda: setattr(thing, "fault", "ok"))
    _without(shift, lift)
    return True


def lift_is_taken(shift: Shift, rng: random.Random) -> bool:
    """Someone else gets the session, even from the robot, and sends the lift to any floor."""
    if not (lift := _nearest(shift, [each for each in shift.site.lifts if each.by == "rmf"])):
        return False
    thing = shift.premises.things.lifts[lift.name]
    thing.session, thing.target = _SOMEONE, rng.randrange(len(lift.floors))
    shift.after(rng.choice([3, 15, 40, 120]), lambda: thing.request(_SOMEONE, "", end=True))
    _without(shift, lift)
    return True


def falls_silent(shift: Shift, rng: random.Random) -> None:
    """The next door or lift says that it is open, and then no more. The robot pauses before it."""
    judge, things = shift.judge, shift.premises.things

    def granting() -> Door | Lift | None:
        asked = (each for each in shift.site.on(judge.floor) if judge.passages[each.name].asked)
        return next((each for each in asked if judge.passages[each.name].heard[0]), None)

    def strike() -> None:
        if shift.running and (each := granting()):
            (things.doors | things.lifts)[each.name].fault = "silent"
            _without(shift, each)
            stop(shift, rng)

    shift.when(lambda: not shift.running or granting() is not None, strike)


def person_declines(shift: Shift, rng: random.Random) -> None:
    shift.premises.declines = True
    for each in (*shift.site.doors, *shift.site.lifts):
        if each.by == "person":
            _without(shift, each)


def map_change_fails(shift: Shift, rng: random.Random) -> None:
    shift.sim.map_fault = rng.choice(["slow", "fails", "silent", "keeps_pose"])
    if shift.sim.map_fault != "slow":
        shift.handicap()


def pose_drops_out(shift: Shift, rng: random.Random) -> None:
    shift.sim.blind_until = shift.sim.time + rng.choice([0.5, 3, 20])
    shift.handicap()
    shift.when(lambda: shift.sim.time > shift.sim.blind_until, lambda: _order_again(shift, rng))


def disk_fills(shift: Shift, rng: random.Random) -> bool:
    """SQLite's own error: the file may not grow. The node may be killed meanwhile."""
    db = shift.sim.brain.runtime.storage.db

    def limit(pages: int) -> None:
        shift.disk_full = pages == 1
        if db is shift.sim.brain.runtime.storage.db:
            db.execute(f"PRAGMA max_page_count = {pages}")

    if shift.disk_full:
        return False
    limit(1)
    shift.handicap()
    shift.after(rng.uniform(5, 40), lambda: limit(2**30))
    return True


def ground_closes(shift: Shift, rng: random.Random) -> bool:
    """An obstacle, a closure or a rule: at a place on the route, or right above or below one."""
    site, judge = shift.site, shift.judge
    path = [site.places[p] for p in shift.sim.runner.latest["path"] if p in site.places]
    if not path or shift.edited or shift.disk_full:
        return False
    floor, at = rng.choice(path)
    floor = rng.choice([floor, rng.choice(sorted(site.frames))])
    here = {name: spot.at for name, spot in site.places.items() if spot.floor == floor}
    name, kind = min(here, key=lambda p: math.dist(here[p], at)), rng.randrange(3)
    at = here[name] if kind == 0 else at
    # What a grid shows at a dock is taken for the dock.
    docks = [site.places[dock].at for dock in site.docks if kind == 2]
    if any(math.dist(at, each) < 2 for each in (judge.at, *docks)):
        return False
    if any(lift.gap(at) < CLEARANCE for lift in site.lifts):
        return False
    if kind == 0:
        if shift.sim.sensors.surroundings.active.closures.places:
            return False
        shift.call(OPERATOR, "set_closures", places=[name])
    elif kind == 1:
        corners = (
            (at[0] + x, at[1] + y) for x, y in ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))
        )
        area = [list(site.frames[floor].to_map(corner)) for corner in corners]
        shift.call(OPERATOR, "add_rule", kind="closed", area=area, floor=floor, reason="Wet.")
    else:
        shift.sim.obstacles.append((floor, (at, OBSTACLE)))
        shift.sim.show_grid()
    judge.discs.append((floor, (at, OBSTACLE if kind == 2 else KEEPOUT)))
    shift.review()
    return True


def stop(shift: Shift, rng: random.Random) -> None:
    shift.call(rng.choice([AGENT, OPERATOR]), "stop")
    _order_again(shift, rng)


def estop_or_hold(shift: Shift, rng: random.Random) -> bool:
    judge, held = shift.judge, rng.random() < 0.5

    def lift_it() -> None:
        shift.call(OPERATOR, "set_hold", on=False) if held else shift.call(OPERATOR, "release")
        judge.latched = ""
        _order_again(shift, rng)

    if judge.latched:
        return False
    if held:
        shift.call(OPERATOR, "set_hold", on=True)
    else:
        shift.sim.runner.see_estop(True)
        shift.sim.runner.see_estop(False)
    shift.halted(why := "the hold" if held else "an e-stop")
    judge.latched = why
    shift.after(rng.uniform(1, 30), lift_it)
    return True


def restart(shift: Shift, rng: random.Random) -> None:
    """The node exits or is killed."""
    if shift.running:
        shift.halted("a restart")
    shift.sim.restart(kill=rng.random() < 0.7)
    _order_again(shift, rng)


def replace_the_order(shift: Shift, rng: random.Random) -> None:
    shift.order(AGENT if shift.judge.latched else OPERATOR, shift.some_place(rng))


def turn_back(shift: Shift, rng: random.Random) -> None:
    """Once a lift has left this floor with the robot, it is ordered to the cabin's place here."""
    judge, floor = shift.judge, shift.judge.floor

    def strike() -> None:
        if judge.aboard and floor in judge.aboard.floors:
            shift.order(AGENT if judge.latched else OPERATOR, judge.aboard.cabin(floor))

    shift.when(lambda: judge.floor != floor or not shift.running, strike)


def battery_drops(shift: Shift, rng: random.Random) -> None:
    cell = shift.sim.robot.cell
    cell.percent = min(cell.percent, rng.uniform(18, 30))
    shift.handicap()


def order_too_far(shift: Shift, rng: random.Random) -> None:
    """The longest round trip, on a battery that is just short of it but not yet low."""
    cell, goals = shift.sim.robot.cell, sorted(set(shift.site.places) - set(shift.site.docks))
    goal = max(goals, key=shift.least_charge)
    cell.percent = min(cell.percent, max(21, shift.least_charge(goal) - rng.random()))
    shift.after(1, lambda: shift.call(AGENT, "execute", goal=goal))


def run_a_job(shift: Shift, rng: random.Random) -> None:
    """Whatever failed during the order still has, and something may interrupt the job."""
    stops = [{"at": shift.some_place(rng)} for _ in range(rng.randint(2, 3))]
    order, finish = rng.choice(["given", "best"]), rng.choice(["stay", "dock"])
    shift.call(OPERATOR, "submit_job", stops=stops, order=order, finish=finish)
    if rng.random() < 0.5:
        act = rng.choice([door_fails, lift_fails, stop, restart, replace_the_order])
        shift.after(rng.uniform(0, 60), lambda: act(shift, rng))


def go_to_a_point(shift: Shift, rng: random.Random) -> bool:
    """Just before a door, on its sill or just behind it. A lift may then take the robot away."""
    floor = shift.judge.floor
    if shift.sim.brain.call("status")["floor"] != floor:
        return False
    if not (doors := [door for door in shift.site.doors if floor in door.floors]):
        return False
    spot = Spot(floor, beside(rng.choice(doors).line, 0.5, rng.uniform(-1, 1)))
    shift.call(AGENT, "execute", at=list(shift.site.frames[floor].to_map(spot.at)), replace=True)
    if shift.judge.aboard:
        rng.choice([lift_fails, lift_is_taken])(shift, rng)
    return True


def _nearest(shift: Shift, some: Sequence[T]) -> T | None:
    here = (each for each in some if shift.judge.floor in each.floors)
    return min(here, key=lambda each: each.gap(shift.judge.at), default=None)


def _without(shift: Shift, each: Door | Lift) -> None:
    shift.failed.add(each.name)
    shift.review()


def _order_again(shift: Shift, rng: random.Random) -> None:
    if rng.random() < 0.7:
        goal = rng.choice([shift.goal, shift.some_place(rng)])
        shift.after(rng.choice([0, 1, 5, 20]), lambda: shift.order(AGENT, goal))

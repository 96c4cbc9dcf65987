"""Jobs that are run under faults, with a person who answers, resumes and changes their mind."""

from __future__ import annotations

import random
from functools import partial

from testbed.campaign import adversary, faults
from testbed.campaign.jobs.judge import ENDED
from testbed.campaign.robot import AGENT
from testbed.campaign.shift import Act, Json, Shift
from worldbrain_ros.runtime.caller import OPERATOR

_FAULTS = (
    faults.obstacle,
    faults.unseen_obstacle,
    faults.pose_jump,
    faults.closed_place,
    faults.closed_edge,
    faults.dropout,
    faults.gauge_lies,
    faults.false_arrival,
    faults.dock_dies,
    faults.battery_wears,
    faults.stop,
    faults.estop,
    faults.restart,
    faults.disk_fills,
    adversary.meddle,
    adversary.take_over,
)
_MOST_ANSWERS = 12


def run_jobs(shift: Shift, rng: random.Random) -> None:
    """One job or two, and up to three faults."""
    _work(shift, rng, rng.sample(_FAULTS, rng.choice([0, 1, 2, 3])))


def interrupt_jobs(shift: Shift, rng: random.Random) -> None:
    """Likewise, but with one halt after another, and an agent that wants the jobs for itself."""
    _work(shift, rng, [*rng.choices([faults.stop, faults.restart, _agent_leaves], k=3), _rule_them])


def _work(shift: Shift, rng: random.Random, troubles: list[Act]) -> None:
    for seconds in (0.0, rng.uniform(0, 20))[: rng.choice([1, 2])]:
        shift.after(seconds, partial(_submit, shift, random.Random(rng.random())))
    for trouble in troubles:
        shift.after(
            rng.uniform(0, 30), partial(_strike, shift, trouble, random.Random(rng.random()))
        )
    for _ in range(_MOST_ANSWERS):
        shift.run()
        shift.run(rng.uniform(0, 5))
        stuck = [job for job in map(shift.job, shift.jobs.live) if job["state"] not in ENDED]
        if not stuck:
            return
        _answer(shift, rng.choice(stuck), rng)


def _submit(shift: Shift, rng: random.Random) -> None:
    asked = adversary.Arguments(shift.judge.graph, rng).submit_job()
    shift.call(rng.choice([OPERATOR, AGENT]), "submit_job", asked)


def _strike(shift: Shift, trouble: Act, rng: random.Random) -> None:
    if shift.sim.runner.latest and trouble(shift, rng) is not False:
        shift.sim.hindered()


def _answer(shift: Shift, job: Json, rng: random.Random) -> None:
    if job["state"] == "waiting" and job["code"] != "not_charging":
        action = rng.choices(["confirm", "skip"], [4, 1])[0]
    else:
        action = rng.choices(["resume", "skip", "confirm", "cancel"], [12, 1, 1, 1])[0]
    by = AGENT if job["caller"] == str(AGENT) and rng.random() < 0.5 else OPERATOR
    shift.call(by, "control_job", {"id": job["id"], "action": action})


def _agent_leaves(shift: Shift, rng: random.Random) -> None:
    def notice(jobs: list[str]) -> None:
        for key in jobs:
            shift.jobs.halt("its agent left", only=key)

    if "agent" not in shift.sim.silent:
        shift.sim.silent.add("agent")
        shift.after(faults.AGENT_TIMEOUT_S + 0.6, lambda: notice(shift.attended()))
        shift.after(faults.AGENT_TIMEOUT_S + 8, lambda: shift.sim.silent.discard("agent"))


def _rule_them(shift: Shift, rng: random.Random) -> None:
    for key in list(shift.jobs.live):
        action = rng.choice(["pause", "resume", "cancel", "confirm", "skip"])
        shift.call(AGENT, "control_job", {"id": key, "action": action})

"""The answers that grow with a site, whole and brief, on one of 115 places with a job under way."""

from collections.abc import Iterator
from typing import Any

from worldbrain_ros.agent.advice import advised
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.simulation import Simulation

Json = dict[str, Any]
AGENT, ROWS, BAYS = Caller("agent", "0123abcd"), 5, 23
BRIEF, SHORT_PAGE = {"brief": True}, {"limit": 8}


def bay(row: int, number: int) -> str:
    return f"row_{row}_bay_{number}"


def busy_site() -> Simulation:
    """A grid of bays, which the robot has crossed once."""
    coord = {bay(r, n): [2.0 * n, 2.0 * r] for r in range(ROWS) for n in range(BAYS)}
    pairs = [(bay(r, n), bay(r, n + 1)) for r in range(ROWS) for n in range(BAYS - 1)]
    pairs += [(bay(r, n), bay(r + 1, n)) for r in range(ROWS - 1) for n in range(BAYS)]
    edges = [{"from": a, "to": b, "both": True} for a, b in pairs]
    spec = {"nodes": list(coord), "coord": coord, "edges": edges, "docks": [bay(0, 0)]}
    sim = Simulation(world_from_spec(parse_spec(spec)))
    sim.brain.call("execute", {"goal": bay(0, BAYS - 1)})
    sim.run_until_idle()
    return sim


def brief_answers(sim: Simulation) -> Iterator[tuple[str, Json, Json]]:
    """Each tool's name, its usual answer, and the one that its description steers to."""

    def both(tool: str, arguments: Json, shorter: Json = BRIEF) -> tuple[str, Json, Json]:
        calls = (sim.brain.call(tool, arguments | more, AGENT) for more in ({}, shorter))
        return tool, *map(advised, calls)

    trip = {"goal": bay(ROWS - 1, 0)}
    job = {"stops": [bay(1, n) for n in reversed(range(BAYS))]}
    yield both("world_info", {})
    yield both("reason", trip)
    yield both("audit", trip)
    yield both("why_not", trip | {"via": bay(0, 0)})
    yield both("what_if", trip | {"battery": 50}, {})
    yield both("knowledge_query", {}, SHORT_PAGE)
    yield both("history", {}, SHORT_PAGE)
    yield both("plan_job", job)
    yield both("execute", trip | {"request_id": "trip"})
    sim.brain.call("stop")
    yield (submitted := both("submit_job", job | {"request_id": "job"}))
    for _ in range(250):
        sim.runner.agents.see(AGENT.id)
        sim.step()
    yield both("jobs", {})
    yield both("status", {})
    yield both("control_job", {"id": submitted[1]["id"], "action": "pause"})

"""What the agent does. It knows the world only through the tools."""

import json
import math
import os
import time
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, Any

from mcp import Client, StdioServerParameters

if TYPE_CHECKING:
    from demo.stage import Stage

Json = dict[str, Any]
LONGEST_TRIP = 35.0  # metres, to keep the demo under a minute
MISSION_DEADLINE_S = 90.0
NEAREST = 8  # places round the dock, among which the delivery is made


class DemoError(Exception):
    """Something that the demo set out to show did not happen."""


def say(text: str) -> None:
    print(text, flush=True)


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise DemoError(otherwise)


def route(path: list[str]) -> str:
    return " → ".join(path)


class Story:
    """Without a stage there are no sensors to play on, and the agent states the trouble itself."""

    def __init__(self, dock: str, stage: "Stage | None") -> None:
        self.dock, self.stage = dock, stage
        self.edges: set[tuple[str, str]] = set()

    async def tell(self, bridge: list[str]) -> tuple[str, str]:
        """Returns the ids of the mission that made the detour, and of the delivery."""
        server = StdioServerParameters(
            command="worldbrain", args=["mcp", *bridge], env=dict(os.environ)
        )
        async with Client(server, read_timeout_seconds=60) as self.client:
            try:
                goal, obstacle = await self.choose()
                first = await self.drive_out(goal)
                await self.audit(goal)
                detour = await self.detour(obstacle)
                delivery = await self.deliver(obstacle)
                await self.low_battery(goal)
                await self.learned(first)
                return detour["id"], delivery["id"]
            except (DemoError, TimeoutError) as error:
                failure = error  # raised outside the client, which would wrap it in a group
        raise failure

    async def call(self, tool: str, **arguments: Any) -> Json:
        result = await self.client.call_tool(tool, arguments)
        expect(not result.is_error, f"{tool}: {result.content[0].text}")
        return result.structured_content

    async def choose(self) -> tuple[str, str]:
        """A far goal, and a place on the way back that there is a way round."""
        info = await self.call("world_info", limit=1000)
        say(f"World {info['name']}: {info['nodeCount']} places, with a dock at {self.dock}.")
        coord = self.coord = info["coord"]
        self.edges = {(edge["from"], edge["to"]) for edge in info["edges"]}
        expect(self.dock in coord, "this world has no coordinates, so it cannot be driven")
        for goal in sorted(coord, key=lambda place: -math.dist(coord[place], coord[self.dock])):
            out = await self.call("reason", start=self.dock, goal=goal)
            back = await self.call("reason", start=goal, goal=self.dock)
            if not all(
                trip["forecast"] and trip["forecast"]["metres"] <= LONGEST_TRIP
                for trip in (out, back)
            ):
                continue
            ahead = back["path"][2:-1]
            for place in sorted(ahead, key=lambda place: "AISLE" not in place):
                around = await self.call("reason", start=goal, goal=self.dock, hard=[place])
                clear = min(
                    math.dist(coord[place], coord[other]) for other in [goal, *around["path"]]
                )
                if (
                    around["forecast"]
                    and around["forecast"]["metres"] <= 1.3 * LONGEST_TRIP
                    and clear > 1
                ):
                    return goal, place
        raise DemoError(f"this world has no trip under {LONGEST_TRIP:g} m with a detour to show")

    async def drive_out(self, goal: str) -> Json:
        say(f"\n1. A mission: execute(goal={goal})")
        return await self.follow(await self.call("execute", goal=goal))

    async def follow(self, mission: Json) -> Json:
        """Show the robot's progress until the mission ends, which it must do at its goal."""
        expect(
            mission["state"] == "running",
            f"the mission was {mission['state']}: {mission['reason']}",
        )
        say(f"   planned   {route(mission['path'])}")
        shown, path = len(mission["visited"]), mission["path"]
        deadline = time.monotonic() + MISSION_DEADLINE_S
        while mission["state"] == "running":
            expect(time.monotonic() < deadline, "the mission did not end")
            status = await self.call("status", wait_s=0.2)
            mission, pose = status["mission"], status["pose"]
            if mission["phase"] == "driving" and mission["path"] != path:
                path = mission["path"]
                say(f"   noticed   {mission['reason']}\n   replanned {route(path)}")
            for place in mission["visited"][shown:] if pose else ():
                say(
                    f"   reached   {place:<12} at ({pose['x']:5.1f}, {pose['y']:5.1f}), "
                    f"battery {status['battery']:.1f}%"
                )
            shown = len(mission["visited"])
        say(f"   {mission['state']}: {mission['reason']}")
        expect(mission["state"] == "succeeded" and status["place"], "the robot did not arrive")
        return mission

    async def audit(self, goal: str) -> None:
        say(f"\n2. Its audit: audit(start={self.dock}, goal={goal})")
        audit = await self.call("audit", start=self.dock, goal=goal)
        evidence, limits = audit["evidence"], audit["constraints"]
        say(f"   status      {audit['status']}, digest {audit['digest'][:16]}…")
        say(f"   summary     {audit['summary']['text']}")
        say(f"   details     {audit['details']['contracts'][0]} …")
        say(
            f"   evidence    {len(evidence['weights'])} weights, "
            f"{len(evidence['experience'])} experience records"
        )
        say(f"   constraints hard {limits['hard']}, soft {limits['soft']}")
        say(f"   unknown     {audit['unknown']}")
        expect(audit["status"] == "valid", "the audit was not valid")

    async def detour(self, obstacle: str) -> Json:
        say(f"\n3. A detour: on the way back, a pallet is put down at {obstacle}")
        mission = await self.call("execute", goal=self.dock, hard=[] if self.stage else [obstacle])
        if self.stage:
            expect(obstacle in mission["path"], f"the way back does not pass {obstacle}")
            self.stage.obstruct(obstacle)
        mission = await self.follow(mission)
        expect(obstacle not in mission["visited"], f"the robot drove through {obstacle}")
        return mission

    async def deliver(self, obstacle: str) -> Json:
        request = await self.choose_delivery(obstacle)
        pick_up, drop_off = request["stops"]
        say(f"\n4. A job: submit_job(stops=[{json.dumps(pick_up)},")
        say(f"                            {json.dumps(drop_off)}], finish=dock)")
        job = await self.call("submit_job", name="Delivery", **request)
        job = await self.follow_job(job, "waiting", drop_off["at"])
        action = job["stops"][0]["action"]
        say(f"   picked up at {pick_up['at']}: lid {action['outcome']}, {action['result']}")
        expect(action["outcome"] == "succeeded", "the lid did not open")
        say(f"   waiting   at {drop_off['at']}: {job['reason']}")
        expect(job["reason"] == drop_off["confirm"], "it waits for something else")
        if self.stage:
            self.stage.press_button()
        else:
            await self.call("control_job", id=job["id"], action="confirm")
        job = await self.follow_job(job, "succeeded", self.dock)
        who = job["stops"][1]["confirmed_by"]
        say(f"   confirmed by {who}\n   succeeded: {job['reason']} It is back at {self.dock}.")
        expect(who.startswith("button" if self.stage else "agent"), "someone else confirmed it")
        expect(not self.stage or self.stage.lid_requests == [True], "the lid did not open once")
        return job

    async def choose_delivery(self, obstacle: str) -> Json:
        """Between two places near the dock."""
        away = {place: math.dist(at, self.coord[self.dock]) for place, at in self.coord.items()}
        near = sorted((place for place in away if away[place] > 1), key=away.__getitem__)
        for pick_up, drop_off in combinations(near[:NEAREST], 2):
            stops = [
                {"at": pick_up, "do": "lid", "with": {"open": True}},
                {"at": drop_off, "confirm": "Take your parcel"},
            ]
            request = {"stops": stops, "finish": "dock", "hard": [obstacle]}
            if (await self.call("plan_job", **request))["feasible"]:
                return request
        raise DemoError("this world has no two places near its dock to deliver between")

    async def follow_job(self, job: Json, state: str, place: str) -> Json:
        """Wait for the job to come to that state, which it must do at that place."""
        deadline = time.monotonic() + MISSION_DEADLINE_S
        while job["state"] != state:
            going = job["state"] in ("queued", "running", "waiting") and time.monotonic() < deadline
            expect(going, f"the job is {job['state']}: {job['reason']}")
            job = (await self.call("jobs", id=job["id"], wait_s=1))["job"]
        expect((await self.call("status"))["place"] == place, f"the robot is not at {place}")
        return job

    async def low_battery(self, goal: str) -> None:
        say("\n5. A refusal: the battery reads 15%")
        if self.stage:
            self.stage.drain(15.0)
            mission = await self.call("execute", goal=goal)
            say(f"   {mission['state']} ({mission['code']}): {mission['reason']}")
            expect(
                (mission["state"], mission["code"]) == ("refused", "battery_low"),
                "it was not refused",
            )
        else:
            report = await self.call("carrier_report", goal=goal, battery=15)
            answer = await self.call("reason", goal=goal, hard=report["hard"])
            say(f"   {report['note']} reason gives {answer['status']}: {answer['reason'][:1]}")
            expect(answer["U"], "a route was planned on a low battery")

    async def learned(self, mission: Json) -> None:
        say("\n6. What it learned from the first mission: knowledge_query()")
        # After a replan between places, two that were visited in turn may share no edge.
        driven = [pair for pair in pairwise(mission["visited"]) if pair in self.edges]
        expect(driven, "no edge was driven from end to end")
        for start, end in driven:
            entries = (await self.call("knowledge_query", **{"from": start, "to": end}))["entries"]
            expect(
                entries and entries[0]["confidence"] > 0.5, f"nothing was learned of {start}→{end}"
            )
            say(f"   {entries[0]['transition']:<22} confidence 0.5 → {entries[0]['confidence']}")

"""`worldbrain report --job`."""

import json
import math
import shutil
import sqlite3
from contextlib import closing
from itertools import combinations, pairwise, product

import pytest
from job_report_rig import Page, Robot

from testbed.data import ROOT
from worldbrain_ros.cli.main import main
from worldbrain_ros.report.pages import mission_page
from worldbrain_ros.report.picture import snapshot
from worldbrain_ros.runtime.recording import replay

NAMES = ["充电站", "<script>alert(1)</script>", '"><img src=x onerror=y>', "مخزن &amp; {0}"]


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def report(state, tmp_path):
    def report(*options):
        out = tmp_path / "page.html"
        assert main(["report", "--state", str(state), "--out", str(out), *options]) == 0
        return Page(out)

    return report


@pytest.fixture
def drawn(monkeypatch):
    """The route of each picture."""
    routes, draw = [], snapshot.draw

    def spy(scene):
        routes.append(scene.world.named(scene.route))
        return draw(scene)

    monkeypatch.setattr(snapshot, "draw", spy)
    monkeypatch.setattr(mission_page, "draw", spy)
    return routes


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("delivery")
    with closing(Robot(folder)) as robot:
        job = robot.submit(
            {"at": "A", "id": "load", "do": "lid", "with": {"open": True}},
            {"at": "B", "optional": True},
            {"at": "C", "confirm": "Take the parcel", "by": "13:00"},
            name="Parcel",
            purpose="For the lab",
            finish="dock",
            hard=["B"],
        )
        robot.run_until(job, "waiting")
        robot.run(65)
        robot.brain.runtime.job_orders.press()
        return folder, robot.run_until(job, "succeeded")


@pytest.fixture
def delivery(delivered, state):
    shutil.copytree(delivered[0], state)
    return delivered[1]


def alter(state, statement):
    with closing(sqlite3.connect(state / "worldbrain.db")) as db, db:
        assert db.execute(statement).rowcount


def test_it_tells_what_was_asked(report, delivery):
    page = report("--job", delivery["id"])
    assert (page.title, page.badge) == ("Job: Parcel", "succeeded")
    for row in (
        ["Asked by", "operator"],
        ["Purpose", "For the lab"],
        ["Queued", "2030-07-01 12:00:00+05:30"],
        ["Never enter", "B"],
        ["load (A)", 'lid {"open": true}', "–", "–", "–"],
        ["C", "–", "Take the parcel", "2030-07-01 13:00:00+05:30", "–"],
    ):
        assert row in page.rows["Request"]


def test_it_tells_each_stop_and_what_was_skipped(report, delivery):
    page = report("--job", delivery["id"])
    stops = {row["Stop"]: row for row in page.table("Stops")}
    skipped, load, drop = delivery["stops"]
    for shown, stop in ((stops["load (A)"], load), (stops["C"], drop)):
        times = [shown[key].replace(" ", "T") for key in ("Arrived", "Left")]
        assert times == [stop["arrived_at"], stop["left_at"]] and shown["State"] == "succeeded"
    assert stops["load (A)"]["Action"] == "lid: succeeded"
    assert json.loads(stops["load (A)"]["Result"]) == {"simulated": True}
    assert stops["C"]["Confirmed by"] == "button"
    assert page.table("Skipped or failed") == [
        {"Stop": "B", "State": "skipped", "Code": skipped["code"], "Why": skipped["reason"]}
    ]
    (wait,) = page.table("Waits for a person")
    assert wait["Lasted"] in ("0:01:05", "0:01:06") and wait["Ended by"] == "button"
    assert "Take the parcel" in wait["Why"]


def test_it_tells_the_plans_the_trips_and_the_route(report, delivery, drawn):
    page = report("--job", delivery["id"])
    plan = page.table("Plans")[0]
    assert (plan["Calls"], plan["Quality"]) == ("A, C, CHARGE", "optimal")
    assert float(plan["Cost"]) == delivery["cost"] and "leaves out B" in plan["Note"]
    assert page.column("Trips", "Mission") == [f"{delivery['id']}-{n}" for n in (1, 2, 3)]
    assert drawn == [["CHARGE", "A", "C", "A", "CHARGE"]]
    assert {"job", "job_plan", "decision", "arrival"} <= set(page.column("Timeline", "Kind"))
    records = list(map(int, page.column("Timeline", "Record")))
    assert records == sorted(records) and "another clock" in page.text["Timeline"]
    assert all(time.endswith("+05:30") for time in page.column("Timeline", "Time"))


def test_a_trip_and_its_job_lead_to_each_other(report, delivery, state):
    assert report().title == report("--mission", delivery["id"]).title == "Job: Parcel"
    trip = report("--mission", delivery["mission"])
    assert trip.title == "Mission to CHARGE"
    assert ["Trip of job", delivery["id"]] in trip.rows["Summary"]
    with closing(Robot(state)) as robot:
        robot.brain.call("execute", {"goal": "A"})
    assert report().title == "Mission to A" and "Trip of job" not in report().text["Summary"]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records SET body = replace(body, 'confirmed', 'refused')",
        "UPDATE records SET body = replace(body, 'job_turn\":[\"', 'job_turn\":[\"AAAA')",
        "DELETE FROM records",
        "DELETE FROM missions WHERE id LIKE '%-2%'",
    ],
)
def test_it_does_not_vouch_for_an_altered_store(report, delivery, state, statement, capsys):
    alter(state, statement)
    assert report("--job", delivery["id"]).badge == "unverified"
    assert "marked unverified" in capsys.readouterr().out


@pytest.mark.parametrize("function", ["step_job", "plan_job", "step", "decide"])
def test_the_job_and_its_trips_are_replayed(report, delivery, monkeypatch, function):
    monkeypatch.setattr(replay, function, lambda *_: (None, []))
    assert report("--job", delivery["id"]).badge == "unverified"


def test_the_state_comes_from_the_journal(report, delivery, state):
    for table in ("jobs", "missions"):
        alter(state, f"UPDATE {table} SET body = replace(body, 'succeeded', 'failed')")
    alter(state, "UPDATE jobs SET body = replace(body, '\"trips\":3', '\"trips\":0')")
    page = report("--job", delivery["id"])
    assert page.badge == "succeeded" and page.column("Trips", "State") == ["succeeded"] * 3


def test_an_unknown_job_writes_nothing(delivery, state, capsys):
    out = state / "page.html"
    assert main(["report", "--state", str(state), "--out", str(out), "--job", delivery["mission"]])
    assert "has no job" in capsys.readouterr().err and not out.exists()


@pytest.mark.parametrize(("stop", "plans"), [("nowhere", 0), ("B", 1)])
def test_a_refused_job(report, state, stop, plans):
    with closing(Robot(state)) as robot:
        job = robot.run_until(robot.submit("A", stop, hard=["B"]), "refused")
    page = report("--job", job["id"])
    assert page.badge == "refused" and job["reason"] in page.text[""]
    assert len(page.table("Plans")) == plans and page.table("Trips") == []


def test_a_job_that_is_still_queued(report, state, drawn):
    repeat = {"every_s": 3600, "between": ["22:00", "06:30"], "days": ["tue"], "times": 3}
    with closing(Robot(state)) as robot:
        job = robot.submit("A", "C", repeat=repeat)
    page = report("--job", job)
    assert page.badge == "queued" and page.column("Stops", "State") == ["pending"] * 2
    assert ["Due", "2030-07-02 22:00:00+05:30"] in page.rows["Request"]
    assert "every 3600 s, between 22:00 and 06:30, on Tue, 3 in all" in page.text["Request"]
    assert drawn == [[]]


def test_a_job_that_is_paused_and_then_cancelled(report, state, drawn):
    with closing(Robot(state)) as robot:
        job = robot.submit({"at": "A", "confirm": "Ready?"}, "C")
        robot.run_until(job, "waiting")
        robot.control(job, "confirm")
        robot.run(2)
        robot.brain.call("stop")
        robot.run(1)
        page = report("--job", job)
        assert page.badge == "paused" and drawn == [["CHARGE", "A"]]
        assert page.column("Waits for a person", "Lasted") == ["0:00:00", "still waiting"]
        robot.control(job, "cancel")
    page = report("--job", job)
    assert page.badge == "cancelled" and page.column("Skipped or failed", "Stop") == ["C"]
    assert "cancelled" in page.column("Waits for a person", "How")[1]
    assert page.column("Trips", "State") == ["succeeded", "stopped"]


def test_what_another_mission_drove_is_not_drawn(report, state, drawn):
    with closing(Robot(state, ROOT / "config" / "worlds" / "warehouse.yaml")) as robot:
        job = robot.submit({"at": "RECEIVING", "confirm": "Ready?"}, "SHIPPING")
        robot.run_until(job, "waiting")
        robot.brain.call("execute", {"goal": "SOUTH_3"})
        robot.run_until_idle()
        robot.control(job, "skip")
        robot.control(job, "resume")
        robot.run_until(job, "succeeded")
    assert "2 parts" in report("--job", job).text[""]
    assert drawn == [["CHARGE", "RECEIVING"], ["SOUTH_3", "SHIPPING"]]


def test_an_action_that_was_cut_short_is_settled_by_a_person(report, state):
    with closing(Robot(state)) as robot:
        job = robot.submit({"at": "CHARGE", "do": "wait"})
        robot.run(2)
        robot.brain.call("stop")
        robot.control(job, "resume")
        robot.run_until(job, "waiting")
        robot.control(job, "confirm")
        robot.run_until(job, "succeeded")
    page = report("--job", job)
    assert page.column("Stops", "Action") == ["wait: unknown"]
    paused, asked = page.table("Waits for a person")
    assert "stop_requested" in paused["Why"] and paused["How"] == "Job resumed."
    assert "outcome_unknown" in asked["Why"] and "was done" in asked["How"]


def test_a_charge_on_the_way(report, state):
    with closing(Robot(state)) as robot:
        robot.robot.cell.percent = 15
        robot.run(5)
        job = robot.run_until(robot.submit("C"), "succeeded")
    page, (charge,) = report("--job", job["id"]), job["charges"]
    (row,) = page.table("Charging")
    assert (row["Dock"], row["Ended"]) == ("CHARGE", charge["ended_at"].replace("T", " "))
    assert float(row["From, %"]) == charge["from_percent"] < float(row["To, %"])
    assert page.column("Plans", "Calls")[0] == "CHARGE (charge), C"


def world_file(folder, coord, edges):
    spec = {"name": "</title><b>", "nodes": list(coord), "docks": list(coord)[:1], "coord": coord}
    spec["edges"] = [{"from": a, "to": b, "both": True} for a, b in edges]
    (file := folder / "world.json").write_text(json.dumps(spec))
    return file


def test_what_people_wrote_stays_text(report, state, tmp_path):
    world = world_file(tmp_path, {n: [2 * i, 0] for i, n in enumerate(NAMES)}, pairwise(NAMES))
    script, image = NAMES[1:3]
    with closing(Robot(state, world)) as robot:
        job = robot.submit(
            {"at": script, "id": image + "1", "confirm": script},
            {"at": image, "after": [image + "1"]},
            {"at": NAMES[3], "optional": True},
            **dict.fromkeys(("name", "purpose", "request_id"), script),
            hard=NAMES[3:],
            soft=[image],
        )
        robot.run_until(job, "waiting")
        robot.control(job, "confirm")
        robot.run_until(job, "succeeded")
    page = report("--job", job)
    assert not {tag for tag, _ in page.tags} & {"script", "b", "link", "a"}
    (source,) = (attrs["src"] for _, attrs in page.tags if "src" in attrs)
    assert source.startswith("data:image/png;base64,")
    assert page.title == f"Job: {script}" and ["Purpose", script] in page.rows["Request"]
    assert page.column("Skipped or failed", "Stop") == NAMES[3:]


@pytest.mark.slow
def test_a_job_of_200_stops(report, state, tmp_path, drawn):
    coord = {f"P{x}_{y}": [x, y] for x, y in product(range(15), repeat=2)}
    edges = [(a, b) for a, b in combinations(coord, 2) if math.dist(coord[a], coord[b]) == 1]
    with closing(Robot(state, world_file(tmp_path, coord, edges))) as robot:
        job = robot.submit(*list(coord)[-200:], order="best")
        robot.run(60)
        robot.control(job, "pause")
        view = robot.run_until(job, "paused")
    page, states = report("--job", job), [stop["state"] for stop in view["stops"]]
    assert page.badge == "paused" and page.column("Stops", "State") == states
    claim = "optimal" if view["optimal"] else f"no order costs under {view['bound']:g}"
    assert page.column("Plans", "Quality")[-1] == claim
    (route,) = drawn
    served = {stop["at"] for stop in view["stops"] if stop["state"] == "succeeded"}
    assert len(states) == 200 and len(served) > 5 and served <= set(route)

"""The pages of a job and a trip that pass a door and ride a lift."""

from contextlib import closing

from building_rig import TWO_LIFTS, Site
from job_report_rig import Page

from worldbrain_ros.cli.main import main
from worldbrain_ros.report.pages import mission_page

STORY = "Doors, lifts and floors"


def test_they_tell_the_story_and_draw_each_floor_on_its_own_map(tmp_path, monkeypatch):
    with closing(Site(TWO_LIFTS, {"building.doors": "person"}, state=tmp_path)) as bot:
        bot.judged = False
        bot.show((1, 2, 2, 3))
        job = bot.call("submit_job", stops=["HALL", "UP2"])["id"]
        bot.until(lambda: bot.status["approval"])
        bot.call("approve", id=job)
        bot.until(lambda: bot.mission["phase"] == "awaiting_lift")
        bot.fail("main=fire")
        bot.until(lambda: bot.floor == "L2")
        bot.show((5, 2, 7, 3))
        bot.until(lambda: bot.call("jobs", id=job)["job"]["state"] == "succeeded")

    scenes, out = [], tmp_path / "page.html"
    monkeypatch.setattr(mission_page, "draw", lambda scene: scenes.append(scene) or b"")
    assert main(["report", "--state", str(tmp_path), "--out", str(out)]) == 0
    page = Page(out)
    assert page.badge == "succeeded" and "L1 → L2" in page.text["Summary"]
    assert "No one was needed" not in page.text["Waits for a person"]
    told = " ".join(page.column(STORY, "What happened"))
    steps = ("door front is open", "gave up on lift main", "Riding lift spare", "confirmed on L2")
    assert sorted(steps, key=told.index) == list(steps)
    assert page.column("Trips", "Replans") == ["–", "1"]  # for the lift that failed, not the ride

    below, above = scenes
    assert below.world.named(below.route)[-2:] == ["HALL", "STAIR1"]
    assert above.world.named(above.route) == ["STAIR2", "HALL2", "UP2"]
    assert "DOCK" not in above.world.places and not above.world.building.doors
    assert [int((scene.grid.cells == 100).sum()) for scene in scenes] == [100, 200]
    assert below.robot is None and above.robot is not None

    assert main(["report", "--state", str(tmp_path), "--out", str(out), f"--mission={job}-2"]) == 0
    page = Page(out)
    assert "to go on from the lift on L2" in page.text["Details"]
    assert "Riding lift spare to L2." in page.column(STORY, "What happened")

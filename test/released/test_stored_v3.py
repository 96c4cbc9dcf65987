"""A state database of version 3, whose process died during a job. v3/ is never written again."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from worldbrain_ros.cli.main import main
from worldbrain_ros.sim.simulation import Simulation

HEAD = "bca74929e7db2a6364938dfd8835e928879f7ffaf4e4294846e9940518846c86"
ENDED, THEN = "ec18e3dbe3da", 1_799_654_500


@pytest.fixture
def state(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("v3") / "stored.zip", tmp_path)
    return tmp_path / "state"


def test_its_jobs_open_whole_and_go_on(state):
    with closing(Simulation(None, state, {"timezone": "Europe/Berlin"}, epoch=THEN)) as sim:
        call = sim.brain.call
        ended = call("jobs", {"id": ENDED})["job"]
        stops = [(stop["id"], stop["state"], stop["code"]) for stop in ended["stops"]]
        assert stops[0] == ("B", "skipped", "window_missed") and ended["request_id"] == "first"
        assert ended["stops"][1]["action"]["result"] == {"simulated": True}
        assert (ended["charges"][0]["to_percent"], ended["cost"]) == (32, 9)
        parcel, nights = call("jobs")["queue"]
        assert (parcel["state"], nights["start_at"]) == ("paused", "2027-01-11T22:00:00+01:00")
        assert "outcome is unknown" in parcel["reason"]
        for action in ("confirm", "resume"):
            call("control_job", {"id": parcel["id"], "action": action})
        sim.run_until_idle()
        assert call("jobs", {"id": parcel["id"]})["job"]["state"] == "succeeded"
        call("control_job", {"id": nights["id"], "action": "skip"})
        assert call("jobs")["job"]["start_at"] == "2027-01-11T23:00:00+01:00"


def test_its_journal_verifies_replays_and_reports(state, tmp_path):
    where, page = ["--state", str(state)], tmp_path / "report.html"
    assert main(["journal", "verify", *where, "--head", HEAD]) == 0
    assert main(["journal", "replay", *where]) == 0
    assert main(["report", *where, "--job", ENDED, "--out", str(page)]) == 0
    assert "unverified" not in page.read_text(encoding="utf-8")

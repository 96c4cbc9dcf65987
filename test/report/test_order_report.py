"""A master's orders in `worldbrain report`, in the journal's commands and in the history."""

import shutil
from contextlib import closing

import pytest
from fleet_rig import ACTIONS, FleetRig
from job_report_rig import Page
from mission_rig import YARD

from testbed.fleet.messages import action
from worldbrain_ros.cli.main import main
from worldbrain_ros.core.fleet.state import key_of
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.fleet import FleetTable

MARKUP = '<img src=x onerror=y> refused (orderError): "'


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """One order that is updated, paused and finished, one refused, and one cancelled."""
    folder = tmp_path_factory.mktemp("orders")
    (file := folder / "actions.yaml").write_text(ACTIONS)
    beep, dropped = action("beep", name="<b>"), action("beep", name="dropped")
    with closing(FleetRig(YARD, {"actions_file": str(file)}, state=folder)) as bot:
        bot.order("DOCK A | E", MARKUP, extra={"E": {"actions": [dropped]}})
        bot.until(lambda: bot.mission["phase"] == "awaiting_release")
        bot.order("B F", MARKUP, update=1, first=4)
        bot.order("A B", MARKUP, update=2, first=2, extra={"B": {"actions": [beep]}})
        bot.run_to(5)
        bot.instant("startPause", "pause")
        bot.run(3)
        bot.instant("stopPause", "go")
        assert bot.to_the_end() == ("B", "succeeded")
        bot.order("B NOWHERE", "lost")
        bot.order("B F", "last", extra={"F": {"actions": [dropped]}})
        bot.run(1)
        bot.instant("cancelOrder", "cancel")
        assert bot.to_the_end() == ("B", "cancelled")
    return folder


@pytest.fixture
def report(state, tmp_path):
    def report(*words, folder=state):
        out = tmp_path / "page.html"
        assert main(["report", *words, "--state", str(folder), "--out", str(out)]) == 0
        return Page(out)

    return report


def test_an_order_is_told_with_its_updates_refusals_actions_and_trips(report):
    page = report(MARKUP)
    assert (page.title, page.badge) == (f"Order {MARKUP}", "succeeded")
    updates = [(row["Update"], row["Base"], row["Horizon"]) for row in page.table("Updates")]
    assert updates == [("0", "DOCK → A", "E"), ("2", "A → B", "–")]
    assert page.column("Refusals", "Error") == ["orderUpdateError"]
    assert [(row["Action"], row["At"], row["Status"]) for row in page.table("Actions")] == [
        ("beep (<b>)", "B", "finished"),
        ("startPause (pause)", "instant", "finished"),
        ("stopPause (go)", "instant", "finished"),
    ]
    assert page.column("Trips", "State") == ["stopped", "succeeded"]
    assert {"fleet", "release", "arrival"} <= set(page.column("Timeline", "Kind"))
    assert [at["src"][:10] for tag, at in page.tags if tag in ("img", "b")] == ["data:image"]

    trip = report(page.column("Trips", "Mission")[0])
    assert ["Trip of order", key_of(MARKUP)] in trip.rows["Summary"]
    for each in (page, trip):
        assert "keep to the master's route" in each.text["Evidence"]
        assert "optimal" not in "".join(each.text.values())


def test_the_latest_trip_gives_its_order_and_a_refused_order_has_a_page(report, state, capsys):
    page = report()
    assert (page.title, page.badge) == ("Order last", "cancelled")
    assert page.column("Actions", "Status")[0] == "never begun"
    page = report(key_of("lost"))
    assert page.badge == "refused" and "NOWHERE" in page.column("Refusals", "Why")[0]
    assert main(["report", "other", "--state", str(state)]) == 1
    assert "no mission, job or order 'other'" in capsys.readouterr().err


def test_an_outcome_that_no_record_gives_is_unverified(report, state, tmp_path):
    folder = shutil.copytree(state, tmp_path / "edited")
    with closing(Database(folder)) as db, db.write():
        orders = FleetTable(db)
        orders.save_order(orders.order(key_of("lost")) | {"state": "succeeded"})
    page = report("lost", folder=folder)
    assert page.badge == "unverified" and "No record gives" in page.text["Evidence"]


def test_the_journals_commands_read_an_order(state, capsys):
    def journal(*words):
        assert main(["journal", *words, "--state", str(state)]) == 0
        return capsys.readouterr().out

    assert "Plans proved optimal: 0. Plans that keep to a master's route" in journal("verify")
    assert "Order last cancelled" in journal("show", "--mission", key_of("last"))
    assert "fleet, release" in journal("show", "--kind", "order")
    assert int(journal("replay", "--mission", key_of("last")).split()[1]) > 0
    assert "replayed 0 records" in journal("replay", "--mission", key_of("lost"))

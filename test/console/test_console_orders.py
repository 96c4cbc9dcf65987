"""A master's orders in the console's history, in `worldbrain status` and in `robots`."""

from contextlib import nullcontext

from fleet_rig import robot
from mission_rig import AGENT

from worldbrain_ros.cli.commands.operator import robot as command
from worldbrain_ros.cli.main import main
from worldbrain_ros.dispatch import Dispatcher
from worldbrain_ros.runtime.caller import OPERATOR

__all__ = ["robot"]


def test_an_order_is_one_item_with_its_trips_folded_in(robot):
    bot = robot()
    bot.order("DOCK NOWHERE", "lost")
    bot.order("DOCK A B")
    bot.run_to(1)
    bot.call("stop")
    bot.call("set_fleet", on=True)
    assert bot.to_the_end() == ("B", "succeeded")
    items = bot.call("past_work")["items"]
    assert [(item["type"], item["title"], item["state"]) for item in items] == [
        ("order", "Order o1", "succeeded"),
        ("order", "Order lost", "refused"),
    ]
    done, lost = (bot.call("work_record", id=item["id"]) for item in items)
    assert done["verifies"] and lost["verifies"] and lost["route"] == []
    assert (done["places"], done["route"]) == (["DOCK", "A", "B"], [[0, 0], [4, 0], [8, 0]])
    assert [record["kind"] for record in done["records"]].count("start") == 2


def test_status_and_robots_say_who_has_the_robot(robot, monkeypatch, capsys):
    bot = robot()
    operator = Dispatcher(bot.brain, OPERATOR)
    monkeypatch.setattr(command, "connect", lambda _: nullcontext(operator))

    def status():
        assert main(["status"]) == 0
        return capsys.readouterr().out

    assert bot.call("robots", AGENT, goal="B")["soonest"] is None
    assert "master" in bot.call("robots", AGENT)["robots"][0]["reason"]
    bot.order("DOCK A | B", "o\x1b[2J")
    bot.until(lambda: bot.mission["phase"] == "awaiting_release")
    said = status()
    assert "release the way beyond A" in said and "Last node: A. Horizon: B." in said
    assert r"Order o\x1b[2J" in said
    bot.call("stop")
    said = status()
    assert "update 0: halted." in said and "To go on" in said and "Idle" not in said
    assert bot.call("robots")["robots"][0]["busy"]
    bot.call("set_fleet", on=False)
    assert "To hand it back" in status()

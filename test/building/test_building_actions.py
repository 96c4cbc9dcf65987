"""Doors that the operator's actions work, and Nav2's route operations."""

import pytest
from building_rig import FRONT, ONE_DOOR, WAY_ROUND, ByHand
from mission_rig import AGENT, ARRIVED, corridor, ending

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.sim.performer import SimPerformer

ACTIONS = """
open_front: {service: front/open, type: std_srvs/srv/Trigger, duration_s: 3, timeout_s: 10}
shut_front: {service: front/shut, type: std_srvs/srv/Trigger}
beep: {service: buzzer, type: std_srvs/srv/Trigger, duration_s: 2}
wink: {service: wink, type: std_srvs/srv/Trigger, on_failure: continue}
only_at_p3: {service: lid, type: std_srvs/srv/Trigger, places: [P3]}
"""
BY_ACTIONS = {"doors": {"front": FRONT | {"open": "open_front", "close": "shut_front"}}}


class Watched(SimPerformer):
    """Keeps what was run, and where. Those in `fails` fail, and those in `hangs` never end."""

    def __init__(self, bot):
        super().__init__(bot.now)
        self.bot, self.log, self.fails, self.hangs = bot, [], (), ()

    def perform(self, token, action, arguments):
        self.log.append((action.name, round(self.bot.at[0])))
        if action.name in self.fails:
            self._running = self._now(), Performed(token, "failed", "It is jammed.")
        elif action.name not in self.hangs:
            super().perform(token, action, arguments)

    def cancel(self):
        self.log.append(("cancel", round(self.bot.at[0])))
        super().cancel()


@pytest.fixture
def equipped(site, tmp_path):
    (actions := tmp_path / "actions.yaml").write_text(ACTIONS)

    def make(world, **options):
        bot = site(world, {"actions_file": str(actions)}, kind=ByHand, **options)
        bot.building.performer = Watched(bot)
        return bot, bot.building.performer

    return make


def test_a_door_is_opened_before_it_is_passed_and_closed_afterwards(equipped):
    bot, actions = equipped(ONE_DOOR | BY_ACTIONS)
    bot.execute("ROOM")
    bot.until_phase("awaiting_door")
    assert bot.stays_put(2.5)
    assert ending(bot.finish()) == ARRIVED
    assert actions.log == [("open_front", 3), ("shut_front", 5)]
    assert bot.has_given_back()


@pytest.mark.parametrize("trouble", ["fails", "hangs"])
def test_a_door_whose_action_does_not_succeed_is_gone_round(equipped, trouble):
    bot, actions = equipped(WAY_ROUND | BY_ACTIONS)
    setattr(actions, trouble, ["open_front"])
    assert bot.go("ROOM")["visited"][-2:] == ["SIDE", "ROOM"]
    assert (actions.log[-1][0], bot.has_given_back()) == ("shut_front", True)


def test_a_stop_cancels_the_opening_and_closes_the_door(equipped):
    bot, actions = equipped(ONE_DOOR | BY_ACTIONS)
    bot.execute("ROOM")
    bot.until(lambda: actions.log)
    bot.call("stop")
    assert bot.has_given_back()
    assert [name for name, _ in actions.log] == ["open_front", "cancel", "shut_front"]


def test_after_a_crash_the_door_is_closed_and_not_opened_again(equipped, tmp_path):
    first, _ = equipped(ONE_DOOR | BY_ACTIONS, state=tmp_path, shares_state=True)
    first.execute("ROOM")
    first.run_to(3.1)
    bot, actions = equipped(ONE_DOOR | BY_ACTIONS, state=tmp_path, shares_state=True, at=first.at)
    assert bot.has_given_back()
    assert actions.log == [("shut_front", 3)]


def test_a_door_that_names_an_undeclared_action_is_refused_at_the_start(site):
    site(ONE_DOOR)
    with pytest.raises(BrainError, match="Door front names the action 'open_front'"):
        site(ONE_DOOR | BY_ACTIONS)


def with_operations(*operations):
    return corridor(4) | {"operations": list(operations)}


def test_operations_run_where_they_are_triggered_and_only_if_declared(equipped, caplog):
    bot, actions = equipped(
        with_operations(
            {"name": "wink", "at": "P1"},
            {"name": "honk", "service": "/buzzer", "at": "P1", "to": "P2", "trigger": "ON_EXIT"},
            {"name": "lid", "type": "only_at_p3", "at": "P2", "to": "P3", "trigger": "ON_ENTER"},
            {"name": "only_at_p3", "at": "P3"},
            {"name": "self_destruct", "service": "boom", "at": "P2"},
        )
    )
    assert "declares no action for them: lid, self_destruct" in caplog.text
    assert ending(bot.go("P3")) == ARRIVED
    assert actions.log == [("wink", 4), ("beep", 8), ("only_at_p3", 12)]
    bot.put(8, 0)
    actions.log.clear()
    bot.go("P0")
    assert actions.log == [("wink", 4)]


def test_a_replan_does_not_run_an_operation_again(equipped):
    bot, actions = equipped(with_operations({"name": "beep", "at": "P1"}))
    bot.execute("P3")
    bot.until_phase("operating")
    bot.show((9.8, -1, 10.2, 1))
    bot.until_phase("waiting")
    bot.show()
    assert ending(bot.finish()) == ARRIVED
    assert actions.log == [("beep", 4)]


@pytest.mark.parametrize(
    ("name", "end"), [("beep", ("failed", "action_failed")), ("wink", ARRIVED)]
)
def test_a_failed_operation_ends_the_trip_unless_it_may_fail(equipped, name, end):
    bot, actions = equipped(with_operations({"name": name, "at": "P1"}))
    actions.fails = [name]
    assert ending(bot.go("P3")) == end


def test_the_base_stands_until_a_cancelled_operation_has_had_time_to_end(equipped):
    bot, actions = equipped(with_operations({"name": "beep", "at": "P1", "to": "P2"}))
    actions.hangs = ["beep"]
    bot.execute("P3")
    bot.until(lambda: actions.log)
    bot.execute("P0", replace=True)
    assert bot.stays_put(14)
    assert ending(bot.finish()) == ARRIVED


def test_a_stop_just_before_an_operation_is_sent_keeps_it_from_being_sent(equipped, monkeypatch):
    bot, actions = equipped(with_operations({"name": "beep", "at": "P1"}))
    bot.execute("P3")
    with monkeypatch.context() as patch:
        patch.setattr(bot.brain.runtime.building, "tend", lambda *_: None)
        bot.until_phase("operating")
    bot.call("stop")
    assert (bot.has_given_back(), actions.log) == (True, [])


def test_under_an_estop_the_door_is_closed_only_after_the_release(equipped):
    bot, actions = equipped(ONE_DOOR | BY_ACTIONS)
    bot.execute("ROOM")
    bot.run_to(3.1)
    bot.runner.see_estop(True)
    bot.run(5)
    assert [name for name, _ in actions.log] == ["open_front"]
    bot.runner.see_estop(False)
    bot.call("release")
    assert (bot.has_given_back(), actions.log[-1][0]) == (True, "shut_front")


def test_an_operation_outlasts_an_agents_redrawing_of_its_edge(equipped):
    entering = {"name": "beep", "at": "P1", "to": "P2"}
    bot, actions = equipped(
        with_operations(entering, entering | {"name": "wink", "trigger": "ON_EXIT"})
    )
    bot.call("connect_places", AGENT, **{"from": "P0", "to": "P3", "w": 1})
    assert bot.go("P3")["visited"] == ["P0", "P3"]
    assert actions.log == [("beep", 4), ("wink", 8)]

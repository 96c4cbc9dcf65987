"""A robot at a door: it waits clear, passes only while granted, and gives the door back."""

import pytest
from building_rig import FRONT, ONE_DOOR, WAY_ROUND, ByHand, Site
from mission_rig import AGENT, ARRIVED, both_ways, ending

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.store.tables import KeyValueTable

QUICK = {"building.door_timeout_s": 10}


def test_it_waits_clear_passes_and_gives_the_door_back(site):
    bot = site(ONE_DOOR)
    bot.execute("ROOM")
    bot.until_phase("awaiting_door")
    assert 2.6 < bot.at[0] <= 3
    assert bot.status["holding"] == ["door front"]
    bot.run_to(4.9)
    assert bot.door().wanted
    bot.run_to(5.5)
    assert not bot.door().wanted
    assert ending(bot.finish()) == ARRIVED
    assert bot.has_given_back()


def test_a_door_that_is_known_only_by_its_edge_is_held_from_end_to_end(site):
    bot = site(ONE_DOOR | {"doors": {"front": {"edges": [["DOCK", "ROOM"]]}}})
    assert bot.execute("ROOM")["phase"] == "awaiting_door"
    bot.run_to(0.01)
    while bot.at[0] < 7.7:
        assert bot.door().mode == "open"
        bot.step()
    assert ending(bot.finish()) == ARRIVED
    assert bot.has_given_back()


@pytest.mark.parametrize("fault", ["stuck", "silent"])
def test_a_door_that_stays_shut_times_out_and_the_robot_goes_round(site, fault):
    bot = site(WAY_ROUND, QUICK)
    bot.fail(f"front={fault}")
    mission = bot.go("ROOM")
    assert (ending(mission), mission["visited"][-2:]) == (ARRIVED, ["SIDE", "ROOM"])
    assert not bot.door().wanted
    assert not any(failures for _, failures in bot.observed().values())


def test_with_no_other_way_it_says_which_door_and_why(site):
    bot = site(ONE_DOOR, QUICK)
    bot.fail("front=stuck")
    mission = bot.go("ROOM")
    assert ending(mission) == ("failed", "door_shut")
    assert "door front: the wait timed out, and its state is closed" in mission["reason"]
    assert bot.has_given_back()


def test_an_offline_door_is_planned_round_until_it_is_back(site):
    bot = site(WAY_ROUND)
    bot.fail("front=offline")
    bot.step()
    assert bot.call("reason", goal="ROOM")["path"] == ["DOCK", "SIDE", "ROOM"]
    bot.fail("front=ok")
    bot.step()
    assert bot.call("reason", goal="ROOM")["path"] == ["DOCK", "ROOM"]


def test_a_state_from_before_the_request_opens_nothing(site):
    bot = site(ONE_DOOR, QUICK, at=(2.9, 0))
    bot.door().wanted = True
    bot.run(3)
    bot.fail("front=silent")
    assert ending(bot.go("ROOM")) == ("failed", "door_shut")
    assert bot.at[0] < 3


def test_a_door_that_starts_to_close_halts_the_robot_short_of_it(site):
    bot = site(ONE_DOOR)
    bot.execute("ROOM")
    bot.run_to(3.2)
    bot.door().opening, bot.door().fault = 0.5, "stuck"
    bot.run(5)
    assert (bot.mission["phase"], bot.at[0] < 3.5) == ("awaiting_door", True)
    bot.fail("front=ok")
    assert ending(bot.finish()) == ARRIVED


@pytest.mark.parametrize(("x", "keeps"), [(2.75, False), (3.7, True), (4.3, True), (4.6, False)])
def test_a_stop_gives_the_door_back_unless_the_robot_is_in_it(site, x, keeps):
    bot = site(ONE_DOOR)
    bot.execute("ROOM")
    bot.run_to(x)
    bot.call("stop")
    assert bot.has_given_back() != keeps
    assert bot.alarms == ["in_doorway"] * keeps
    assert ending(bot.go("DOCK")) == ARRIVED
    assert bot.has_given_back()


def test_a_robot_that_rolls_on_after_a_stop_keeps_the_door(site):
    bot = site(ONE_DOOR)
    bot.execute("ROOM")
    bot.run_to(3.2)
    bot.call("stop")
    for x in (3.3, 3.4, 3.5, 3.6):
        bot.put(x, 0)
        bot.step()
    assert not bot.has_given_back()


def test_without_a_pose_a_granted_door_is_kept(site):
    bot = site(ONE_DOOR)
    bot.execute("ROOM")
    bot.run_to(3.1)
    bot.silent.add("pose")
    assert not bot.has_given_back()
    bot.silent.clear()
    bot.put(6, 0)
    assert bot.has_given_back()


@pytest.mark.parametrize(("x", "keeps"), [(3.1, False), (4.0, True)])
def test_after_a_crash_the_door_is_given_back_once_the_robot_is_clear(site, tmp_path, x, keeps):
    first = site(ONE_DOOR, state=tmp_path, shares_state=True)
    first.execute("ROOM")
    first.run_to(x)
    bot = site(ONE_DOOR, state=tmp_path, shares_state=True, at=first.at)
    bot.door().wanted, bot.door().opening = True, 1.0
    assert bot.has_given_back() != keeps


def test_nothing_is_asked_for_that_is_not_on_disk(site, monkeypatch):
    bot = site(ONE_DOOR)
    bot.execute("ROOM")
    with monkeypatch.context() as patch:
        patch.setattr(bot.brain.runtime.storage, "try_flush", lambda: None)
        bot.until_phase("awaiting_door")
        bot.run(5)
        assert not bot.door().wanted
    assert ending(bot.finish()) == ARRIVED


@pytest.mark.parametrize(("second", "waits_at"), [(7.0, 6.0), (5.5, 4.75), (4.8, 3.0)])
def test_it_never_waits_in_one_doorway_for_the_next(site, second, waits_at):
    doors = {"front": FRONT, "inner": {"line": [[second, -1], [second, 1]]}}
    bot = site(ONE_DOOR | {"doors": doors, "coord": {"DOCK": [0, 0], "ROOM": [9, 0]}})
    bot.execute("ROOM")
    bot.until(lambda: bot.door("inner").wanted)
    assert waits_at - 0.3 < bot.at[0] < waits_at + 0.1
    assert ending(bot.finish()) == ARRIVED


def test_a_place_on_the_sill_makes_one_door_and_not_two(site):
    coord = ONE_DOOR["coord"] | {"SILL": [4, 0]}
    bot = site(ONE_DOOR | {"nodes": [*coord], "coord": coord, "edges": both_ways("DOCK SILL ROOM")})
    assert bot.call("reason", goal="ROOM")["cost"] == pytest.approx(8 + 5 * 0.3)
    assert ending(bot.go("ROOM")) == ending(bot.go("DOCK")) == ARRIVED


def test_a_shut_door_on_the_grid_is_no_obstacle_but_what_stays_in_the_doorway_is(site):
    bot = site(ONE_DOOR, QUICK)
    bot.show((3.8, -1, 4.2, 1))
    mission = bot.go("ROOM")
    assert ending(mission) == ("failed", "door_shut")
    assert "shows an obstacle in the doorway" in mission["reason"]
    assert bot.at[0] < 3.1
    bot.execute("ROOM")
    bot.until(lambda: bot.door().mode == "open")
    bot.show()
    assert ending(bot.finish()) == ARRIVED


def test_no_edit_by_an_agent_gets_round_a_door(site):
    bot = site(ONE_DOOR)
    bot.call("add_place", AGENT, name="NEAR", at=[3, 0.7], connect_to=["DOCK", "ROOM"])
    bot.call("disconnect_places", AGENT, **{"from": "DOCK", "to": "ROOM"})
    bare = {k: v for k, v in bot.call("export_world").items() if k != "doors"}
    assert "stay as the operator has them" in bot.call("set_world", AGENT, **bare)["note"]
    bot.execute("ROOM")
    bot.until_phase("awaiting_door")
    assert ending(bot.finish()) == ARRIVED


def test_a_point_behind_a_door_waits_for_it_and_one_in_it_is_refused(site):
    bot = site(ONE_DOOR)
    assert "in the way of door front" in bot.call("execute", at=[4.2, 0])["reason"]
    bot.call("execute", at=[6, 0])
    bot.until_phase("awaiting_door")
    assert ending(bot.finish()) == ARRIVED


def test_the_wait_counts_in_cost_and_time_and_is_not_learned_as_the_edges(site):
    slow = WAY_ROUND | {"doors": {"front": FRONT | {"wait_s": 30}}}
    assert site(slow).call("reason", goal="ROOM")["path"] == ["DOCK", "SIDE", "ROOM"]
    bot = site(WAY_ROUND)
    answer = bot.call("reason", goal="ROOM")
    assert answer["cost"] == answer["steps"][0]["w"] == 8 + 1.5
    assert answer["eta_s"] == pytest.approx(8 / 0.3 + 5, abs=0.1)
    bot.go("ROOM")
    assert bot.call("reason", goal="DOCK")["eta_s"] == pytest.approx(answer["eta_s"], abs=0.2)


class Real(Site):
    kind, judged = "ros", False


def test_with_nothing_set_up_it_warns_and_drives_as_if_there_were_no_door(site, caplog):
    bot = site(WAY_ROUND, kind=Real)
    assert "Nothing is set up to work these doors" in caplog.text
    assert bot.call("reason", goal="ROOM")["cost"] == 8
    assert bot.go("ROOM")["visited"] == ["DOCK", "ROOM"]
    assert bot.door().opening == 0


def test_with_a_supervisor_an_open_door_must_also_list_the_robot(site):
    bot = site(ONE_DOOR, {"building.doors": "rmf"}, kind=Real)
    bot.execute("ROOM")
    bot.run(15)
    assert (bot.door().mode, bot.mission["phase"]) == ("open", "awaiting_door")
    while bot.runner.state.running:
        bot.brain.runtime.building.see_door_sessions({"front"})
        bot.step()
    assert (ending(bot.mission), bot.status["holding"]) == (ARRIVED, ["door front"])
    bot.brain.runtime.building.see_door_sessions(set())
    assert bot.has_given_back()


def test_a_person_is_asked_and_only_the_operator_answers(site):
    bot = site(WAY_ROUND, {"building.doors": "person"}, kind=ByHand)
    mission = bot.execute("ROOM")
    bot.until_phase("awaiting_approval")
    request = bot.status["approval"]
    assert (request["kind"], request["reason"][:16]) == ("door", "Open door front.")
    with pytest.raises(BrainError):
        bot.call("approve", AGENT, id=mission["id"])
    assert bot.stays_put(120)
    bot.call("approve", id=mission["id"], number=request["number"])
    assert bot.finish()["visited"] == ["DOCK", "ROOM"]

    mission = bot.execute("DOCK")
    bot.until_phase("awaiting_approval")
    bot.call("deny", id=mission["id"], reason="locked")
    assert bot.finish()["visited"][-2:] == ["SIDE", "DOCK"]
    assert bot.has_given_back()


def test_a_building_file_says_what_works_a_door(site, tmp_path):
    (file := tmp_path / "building.yaml").write_text("doors: {front: {by: person}}")
    bot = site(ONE_DOOR, {"building.file": str(file)}, kind=ByHand)
    bot.execute("ROOM")
    bot.until_phase("awaiting_approval")
    assert bot.status["approval"]["kind"] == "door"


@pytest.mark.parametrize("docks", [["DOCK"], ["DOCK", "OFFICE"]])
def test_edits_from_a_release_without_doors_get_those_of_the_file(site, tmp_path, docks):
    first = site({k: v for k, v in ONE_DOOR.items() if k != "doors"}, state=tmp_path)
    first.call("rename_place", place="ROOM", to="OFFICE")
    first.call("set_world", **first.call("export_world") | {"docks": docks})
    table = KeyValueTable(first.brain.runtime.storage.db, "atlas")
    ((scope, edits),) = table.by_world("edits").items()
    del edits["building"]
    with first.brain.runtime.storage.write():
        table.put(scope, "edits", edits)
    first.close()
    bot = site(ONE_DOOR, state=tmp_path)
    bot.execute("OFFICE")
    bot.until_phase("awaiting_door")
    assert ending(bot.finish()) == ARRIVED

"""A carrier whose map may be the wrong one has its floor loaded again."""

from building_rig import ONE_LIFT

from worldbrain_ros.core.mission.messages import ReloadFloor


def test_a_reload_halts_a_mission_until_the_map_is_confirmed(site):
    bot = site(ONE_LIFT)
    bot.brain.call("execute", {"goal": "UP2"})
    bot.until_phase("riding")
    changes, change_floor = [], bot.building.change_floor
    bot.building.change_floor = lambda number, floor, pose: changes.append((number, floor))
    bot.runner.send(ReloadFloor("L1"))
    bot.run(3)
    assert (bot.mission["phase"], bot.status["holding"]) == ("planning", ["lift main"])

    bot.building.change_floor = change_floor
    ((number, floor),) = changes
    change_floor(number, floor, bot.robot.pose)
    bot.run_until_idle()
    assert (bot.mission["state"], bot.floor) == ("succeeded", "L2")

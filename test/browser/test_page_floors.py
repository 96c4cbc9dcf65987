"""The page in a building of two floors that share coordinates, judged by the robot's own state."""

import math

import pytest
from browser_rig import button, card, expect, panel, pick, until, visit
from building_rig import FRONT, ONE_LIFT

from testbed.console import serving_simulators
from worldbrain_ros.formats.spec import parse_spec, world_from_spec

pytestmark = pytest.mark.slow

UPSTAIRS, DOOR = "<b>L2</b>", "<i>front</i>"  # Names stay text.
BUILDING = ONE_LIFT | {
    "floor": {place: UPSTAIRS if "2" in place else "L1" for place in ONE_LIFT["nodes"]},
    "doors": {DOOR: FRONT | {"floor": "L1", "by": "person"}},
    "speed_limits": [{"from": "UP2", "to": "HALL2", "max_speed": 0.2}],
}


@pytest.fixture(scope="module")
def pair(browser_page):
    world = world_from_spec(parse_spec(BUILDING))
    with serving_simulators({"tug": world, "mover": world}) as served:
        visit(browser_page, served.operator.link)
        yield served


@pytest.fixture
def tug(pair):
    return pair.robots["tug"]


def drive_until(robot, condition):
    def step():
        for _ in range(10):
            robot.sim.step()
        return condition(robot.call("status", {}))

    until(lambda: any(step() for _ in range(20)))


def show_floor(page, floor):
    page.get_by_label("Floor shown").select_option(floor)
    page.get_by_text("Waiting for the map").wait_for(state="hidden")


def test_an_area_drawn_on_another_floor_is_a_rule_there_and_shows_nowhere_else(page, tug):
    expect(page.locator(".map :is(path.door, .other-robot)")).to_have_count(2)
    button(rules := panel(page, "Rules"), "New rule").click()
    box = page.get_by_role("application").bounding_box()
    page.mouse.click(box["x"] + 200, box["y"] + 400)  # This corner stays behind on L1.
    show_floor(page, UPSTAIRS)
    expect(page.locator(".map .slow-lane").first).to_be_attached()
    expect(page.locator(".map :is(path.door, .robot, .other-robot, .corner)")).to_have_count(0)
    for x, y in ((100, 400), (160, 400), (160, 460)):
        page.mouse.click(box["x"] + x, box["y"] + y)
    expect(rules).to_contain_text(f"3 corners on {UPSTAIRS}")
    rules.get_by_label("Why").fill("Wet floor")
    button(rules, "Add the rule").click()
    expect(page.locator(".map .rule")).to_have_count(1)
    (rule,) = tug.call("list_rules", {"floor": UPSTAIRS})["rules"]
    assert len(rule["area"]) == 3

    button(places := panel(page, "Places"), "New place").click()
    expect(button(places, "Add the place")).to_be_disabled()
    button(page, "Robot on L1").click()
    expect(button(places, "Add the place")).to_be_enabled()
    expect(page.locator(".map .rule")).to_have_count(0)
    tug.call("remove_rule", {"id": rule["id"]})


def test_a_person_opens_the_door_and_the_map_follows_the_robot_upstairs(page, tug):
    pick(panel(page, "Robot"), "Where to?", "UP2")
    expect(page.get_by_label("Floor shown")).to_have_value(UPSTAIRS)
    button(page, "Send it here").click()
    drive_until(tug, lambda status: status["approval"])
    expect(door := card(page, "Please open a door")).to_contain_text(f"Open door {DOOR}.")
    expect(page.get_by_role("toolbar", name="Robots")).to_contain_text("Open a door")
    expect(page.locator(".map path.door.in-use")).to_be_attached()
    button(door, "It is open").click()
    drive_until(tug, lambda status: status["mission"]["phase"] == "riding")
    expect(page.get_by_role("heading", level=1)).to_have_text("Riding a lift, to go to UP2")
    drive_until(tug, lambda status: status["floor"] == UPSTAIRS)
    expect(page.get_by_label("Floor shown")).to_have_value(UPSTAIRS)
    expect(page.locator(".map path.cabin.in-use")).to_be_attached()
    expect(page.locator(".map .other-robot")).to_have_count(0)
    tug.call("stop", {})


def test_the_floor_of_a_carried_robot_is_set_only_after_a_confirmation(page, pair):
    mover = pair.robots["mover"]
    page.get_by_role("toolbar", name="Robots").get_by_role("button", name="mover").click()
    button(form := panel(page, "Robot"), "Carried to another floor?").click()
    form.get_by_label("It is now on").select_option(UPSTAIRS)
    pick(form, "It stands at", "HALL2")
    form.get_by_label("It faces").fill("90")
    button(form, "Set the floor…").click()
    assert mover.call("status", {})["floor"] == "L1"
    button(form, "Yes, it is there").click()
    drive_until(mover, lambda status: (status["floor"], status["place"]) == (UPSTAIRS, "HALL2"))
    assert mover.sim.robot.pose.yaw == pytest.approx(math.pi / 2)

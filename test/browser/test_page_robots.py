"""The page with two simulators behind it, judged by each robot's own state."""

import json

import pytest
from browser_rig import WORLDS, button, card, expect, panel, until, visit

from testbed.browser import PHONE
from testbed.console import serving_simulators
from worldbrain_ros.runtime.caller import Caller

pytestmark = pytest.mark.slow

A, B = "tug", "<b>mover</b>"  # A name stays text.
ANOTHER_ORDER = """async () => {
    (await import("./lib/api.js")).order("execute", {dock: true}).catch(() => {});
}"""


@pytest.fixture(scope="module")
def pair(browser_page):
    with serving_simulators(dict.fromkeys((A, B), WORLDS / "warehouse.yaml")) as served:
        yield served


@pytest.fixture
def robots(pair, page):
    if not page.url.startswith("http"):  # Loading the page is the dearest step.
        visit(page, pair.operator.link)
    panel(page, "Robot")
    row(page, A).click()
    yield pair.robots
    for robot in pair.robots.values():
        robot.call("stop", {})
        robot.call("set_hold", {"on": False})


def row(page, name):
    return page.get_by_role("toolbar", name="Robots").get_by_role("button").filter(has_text=name)


def goals(robots):
    running = {name: robot.sim.runner.state.running for name, robot in robots.items()}
    return {name: mission.order.goal for name, mission in running.items() if mission}


def held(robots):
    return {name for name, robot in robots.items() if robot.sim.runner.state.hold}


def test_orders_go_to_the_selected_robot_and_nothing_of_another_follows_a_switch(page, robots):
    robots[A].call("add_rule", {"kind": "avoid", "places": ["NORTH_1"], "reason": "Only for tug"})
    expect(page.locator(".name-tag")).to_have_text([A, B])
    expect(page.locator(".map .rule")).to_have_count(1)
    hanging = []
    page.route("**/api/call/execute", hanging.append, times=2)
    button(page, "PACKING").click()
    page.get_by_role("textbox", name="What for?").fill("Meant for tug")
    button(page, "Send it here").click()
    page.evaluate(ANOTHER_ORDER)  # Two are as many as may await an answer.

    row(page, A).press("ArrowRight")
    expect(page.get_by_role("heading", name="To PACKING")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=B)).to_be_visible()
    expect(page.locator(".map .rule")).to_have_count(0)
    button(page, "SHIPPING").click()
    expect(page.get_by_role("textbox", name="What for?")).to_have_value("")
    button(page, "Send it here").click()
    expect(row(page, B)).to_contain_text("Driving to SHIPPING")
    assert goals(robots) == {B: "SHIPPING"}

    assert [route.request.post_data_json["robot"] for route in hanging] == [A, A]
    expect(page.get_by_role("alert")).to_contain_text(f"{A}: No answer came")
    hanging[1].abort()
    robots[A].call("execute", {"goal": "PACKING"})
    button(page, f"Stop {B}").click()
    expect(row(page, B)).to_contain_text("Stopped")
    assert goals(robots) == {A: "PACKING"}
    button(page, "Dismiss").click()


def test_another_robots_request_is_seen_and_answered(page, robots):
    page.set_viewport_size(PHONE)
    robots[B].call("add_rule", {"kind": "ask", "places": ["RECEIVING"], "reason": "Lorries"})
    robots[B].sim.brain.call("execute", {"goal": "RECEIVING"}, Caller("agent"))
    expect(row(page, B).get_by_text("Needs approval")).to_be_in_viewport()
    expect(page).to_have_title(f"(1) {A} · warehouse · WorldBrain")
    button(page, "Show what needs you: 1").click()
    button(card(page, "Approval needed"), "Approve").click()
    expect(row(page, B)).to_contain_text("Driving to RECEIVING")


def test_stop_and_hold_reach_all_and_a_silent_robot_is_not_counted(page, robots):
    for robot in robots.values():
        robot.call("execute", {"goal": "PACKING"})
    alert = page.get_by_role("alert")
    with robots[A].unplugged():
        expect(row(page, A)).to_contain_text("Not answering")
        expect(row(page, A)).not_to_contain_text("%")
        page.keyboard.press("Escape")
        expect(alert).to_contain_text("NOT stopped: 1 of 2 robots")
        expect(alert).to_contain_text(f"{A}: It is not answering.")
        expect(alert).to_contain_text(f"Confirmed by {B}.")
        assert goals(robots) == {A: "PACKING"}
        button(page, "Hold all").click()
        expect(alert).to_contain_text("NOT held: 1 of 2 robots")
        expect(row(page, B)).to_contain_text("On hold")
        expect(button(page, "All held")).to_have_count(0)
        expect(button(page, f"Hold {A}")).to_be_visible()
        row(page, B).click()
        expect(button(page, f"On hold: {B}")).to_be_visible()
        expect(panel(page, "Places")).to_contain_text("13 places")
    expect(button(page, "All held")).to_be_visible()
    assert (held(robots), goals(robots)) == ({A, B}, {})
    button(page, "Lift all…").click()
    button(page, "Yes, lift them").click()
    until(lambda: not held(robots))
    expect(alert).to_contain_text("NOT stopped")  # until it is dismissed


def test_a_robot_in_another_frame_is_not_drawn_and_old_news_is_not_live(page, pair):
    """A stand-in changes the real feed. It cannot be removed, so this test comes last."""
    feed = {"frame": "odom"}

    def relay(socket):
        def pass_on(text):
            message = json.loads(text)
            if message.get("robot") != B:
                socket.send(text)
            elif feed:
                message.get("state", {}).update(feed)
                socket.send(json.dumps(message))

        socket.connect_to_server().on_message(pass_on)

    page.route_web_socket("**/api/live", relay)
    visit(page, pair.viewer.link)
    row(page, A).click()
    expect(row(page, B)).to_contain_text("on another map")
    expect(page.locator(".name-tag")).to_have_text([A])
    expect(page.locator("button.stop, button.hold")).to_have_count(0)
    feed.clear()
    expect(row(page, B)).to_contain_text("Not answering")
    expect(row(page, A)).to_contain_text("CHARGE")

"""The page's link to `worldbrain console --sim`: its secret, its loss, and a large world."""

import json
import signal
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from browser_rig import button, card, console, expect, panel, pick, visit

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(browser_page, tmp_path_factory):
    with console(tmp_path_factory.mktemp("console")) as site:
        yield site


def test_a_missing_or_wrong_secret_has_its_screen_and_the_right_one_leaves_the_address(page, site):
    page.goto(site.origin)  # The first test, so the tab has no secret yet.
    expect(page.get_by_role("heading")).to_have_text("This page needs its link")
    page.goto(f"{site.origin}#wrong")
    expect(page.get_by_role("heading")).to_have_text("This link does not work")
    page.get_by_label("Paste the whole link").fill(site.link)
    button(page, "Open the console").click()
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    assert page.url == site.origin
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_contain_text("at CHARGE")


def test_a_viewer_sees_everything_and_is_offered_no_change(page, site):
    site.call("add_rule", kind="avoid", places=["AISLE_1"], reason="Stocktaking")
    site.call("submit_job", stops=["PACKING"], name="Night round", start_at="2100-01-01T03:00")
    site.call("set_hold", on=True, reason="Visitors")
    visit(page, site.viewer_link)
    expect(page.get_by_text("View only")).to_be_visible()
    expect(card(page, "The robot is on hold")).to_contain_text("Visitors")
    shown = {"Robot": "not on a trip", "Jobs": "Night round", "Rules": "Stocktaking"}
    for tab, words in shown.items():
        expect(panel(page, tab)).to_contain_text(words)
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    button(panel(page, "Places"), "AISLE_1").click()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(1)  # Back
    expect(button(page, "Stop")).to_have_count(0)
    site.tidy()


def test_a_silent_console_is_shown_as_lost_and_a_stop_as_not_through(page, site):
    visit(page, site.link)
    button(panel(page, "Robot"), "PACKING").click()
    page.get_by_role("textbox", name="What for?").fill("Half a thought")
    site.process.send_signal(signal.SIGSTOP)
    try:
        expect(card(page, "The link is lost")).to_contain_text("is not live")
        expect(page.get_by_role("heading", level=1)).to_have_text("No link to the robot")
        expect(page.get_by_role("group", name="Battery")).not_to_contain_text("%")
        expect(button(page, "Send it here")).to_be_disabled()
        button(page, "Stop").click()
        expect(page.get_by_text("Stop did not get through.")).to_be_visible()
    finally:
        site.process.send_signal(signal.SIGCONT)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    expect(page.get_by_role("textbox", name="What for?")).to_have_value("Half a thought")
    button(page, "Back").click()


# As after a minute's sleep: the clock has moved on, and no timer has run.
WAKE_UP = """async () => {
    const now = Date.now;
    Date.now = () => now() + 60000;
    document.dispatchEvent(new Event("visibilitychange"));
    await null;
    return document.querySelector("h1").textContent;
}"""


def test_a_tab_that_wakes_shows_nothing_as_live_until_it_has_reconnected(page, site):
    visit(page, site.link)
    assert page.evaluate(WAKE_UP) == "No link to the robot"
    expect(page.get_by_text("Live", exact=True)).to_be_visible()


def test_an_alarm_an_estop_and_a_lost_node_are_shown(page, site, request):
    """The simulator has none of these, so a stand-in writes them into the real feed."""
    feed = {"status": {"estop": True, "alarms": [{"code": "not_stopped", "reason": "It moves."}]}}

    def relay(socket):
        def pass_on(text):
            message = json.loads(text)
            if message["type"] == "state":
                message["state"]["status"].update(feed.get("status", {}))
            socket.send(json.dumps(feed.get("instead", message)))

        socket.connect_to_server().on_message(pass_on)

    request.addfinalizer(feed.clear)  # The relay cannot be removed, but then it changes nothing.
    page.route_web_socket("**/api/live", relay)
    visit(page, site.link)
    page.reload()
    expect(card(page, "Alarm")).to_contain_text("It moves.")
    expect(page).to_have_title("(2) warehouse · WorldBrain")
    button(page, "Release…").click()
    with page.expect_response("**/api/call/release") as released:
        button(page, "Yes, release it").click()
    assert released.value.ok

    feed["instead"] = {"type": "lost", "reason": "The node did not answer."}
    expect(card(page, "The link is lost")).to_contain_text("The node did not answer.")
    del feed["instead"]
    expect(page.get_by_text("Live", exact=True)).to_be_visible()


def test_the_page_follows_a_restart_into_a_world_of_5000_places(page, site, tmp_path):
    """It ends the shared console, so it comes last."""
    names = [[f"P{x}_{y}" for y in range(50)] for x in range(100)]
    lines = [*names, *zip(*names, strict=True)]
    world = {
        "name": "hall",
        "nodes": [name for column in names for name in column],
        "coord": {names[x][y]: [x, y] for x in range(100) for y in range(50)},
        "edges": [{"from": a, "to": b, "both": True} for line in lines for a, b in pairwise(line)],
        "docks": ["P0_0"],
    }
    (file := tmp_path / "hall.json").write_text(json.dumps(world))
    visit(page, site.link)
    site.process.terminate()
    site.process.wait()
    expect(page).to_have_title("No link · warehouse · WorldBrain")

    with console(tmp_path, "--world", file, port=urlsplit(site.link).port) as hall:
        expect(panel(page, "Places")).to_contain_text("5000 places")
        assert page.locator("*").count() < 1000
        box = page.locator(".map").bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(page.get_by_role("tabpanel")).to_contain_text("Connected to P5")
        pick(panel(page, "Robot"), "Where to?", "p99 49")
        button(page, "Send it here").click()
        hall.mission(goal="P99_49", state="running")

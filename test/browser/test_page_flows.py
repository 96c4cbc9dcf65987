"""What an operator does on the page, beside a real agent, judged by the robot's own state."""

import json

import pytest
from browser_rig import (
    button,
    card,
    console_beside_an_agent,
    expect,
    panel,
    pick,
    pixel,
    until,
    visit,
)

from testbed.browser import PHONE
from testbed.data import ROOT
from testbed.fleet import messages

pytestmark = pytest.mark.slow

ERRAND = {"goal": "CHARGE", "via": ["SHIPPING", "SOUTH_2"] * 30}  # over a minute of real time


@pytest.fixture(scope="module")
def warehouse(browser_page, tmp_path_factory):
    options = (
        *("--sim-speed", 12),
        *("--param", f"actions_file={ROOT / 'config' / 'actions.yaml'}"),
        *("--param", "rules.approval_s=3600"),
    )
    with console_beside_an_agent(tmp_path_factory.mktemp("warehouse"), *options) as site:
        yield site


@pytest.fixture
def site(warehouse, page, request):
    """Loading the page is the dearest step, so it is done again only after a failure."""
    failures = request.session.testsfailed
    if page.url != warehouse.origin:
        visit(page, warehouse.link)
    panel(page, "Robot")
    yield warehouse
    if request.session.testsfailed > failures:
        page.goto("about:blank")
    warehouse.tidy()


def headline(page):
    return page.get_by_role("heading", level=1)


def test_a_tap_on_the_map_sends_the_robot_and_history_verifies_the_trip(page, site):
    page.mouse.click(*pixel(page, site, 2.5, 2.5))
    expect(page.get_by_role("heading", name="To AISLE_1")).to_be_visible()
    page.get_by_role("textbox", name="What for?").fill("Count the boxes")
    button(page, "Send it here").click()
    site.mission(goal="AISLE_1", state="succeeded", purpose="Count the boxes")
    expect(headline(page)).to_have_text("Standing by at AISLE_1")
    button(page, "To charge").click()
    site.mission(goal="CHARGE", state="succeeded")

    history = panel(page, "History")
    history.get_by_role("button", name="Count the boxes").click()
    expect(history).to_contain_text("The record verifies.")
    expect(history.get_by_role("list", name="Records")).to_contain_text("Reached AISLE_1")
    expect(page.locator(".map path.preview")).to_be_attached()
    button(history, "Back").click()


def test_stop_and_hold_take_one_press_and_only_a_deliberate_one_lifts_the_hold(page, site):
    trip = site.agent("execute", **ERRAND, purpose="Restock")
    expect(page.get_by_role("banner")).to_contain_text("For an agent · Restock")
    expect(page.get_by_role("banner")).to_contain_text("Done in")
    button(page, "Stop").click()
    site.mission(id=trip["id"], state="stopped", code="stop_requested")

    trip = site.agent("execute", **ERRAND)
    button(page, "Hold").dblclick()
    site.mission(id=trip["id"], state="stopped")
    button(page, "On hold").click()
    button(page, "Lift the hold…").dblclick()
    assert site.agent("execute", goal="PACKING", purpose="Try again")["code"] == "held"
    expect(panel(page, "History").get_by_role("button", name="Try again")).to_contain_text(
        "Refused"
    )

    if button(page, "Lift the hold…").is_visible():  # The second tap may have landed on No.
        button(page, "Lift the hold…").click()
    button(page, "Yes, lift it").click()
    until(lambda: site.call("status")["hold"] is False)
    expect(page.get_by_role("banner")).to_contain_text("The hold was lifted.")


def test_stop_gets_through_while_another_order_hangs(page, site):
    hanging = []
    page.route("**/api/call/execute", hanging.append, times=1)
    trip = site.agent("execute", **ERRAND)
    button(page, "To charge").click()
    expect(page.get_by_text("Waiting for the robot…")).to_be_visible()
    button(page, "Stop").click()
    site.mission(id=trip["id"], state="stopped")
    hanging[0].abort()
    expect(page.get_by_text("No answer came from the robot.")).to_be_visible()


# Presses Approve in the very moment that it appears.
PRESS_AT_ONCE = """() => new MutationObserver((_, observer) => {
    const approve = [...document.querySelectorAll("button")].find((b) => b.innerText === "Approve");
    if (!approve) return;
    observer.disconnect();
    approve.click();
    window.pressed = true;
}).observe(document.body, {childList: true, subtree: true})"""


def test_a_request_is_denied_or_approved_but_never_by_a_stray_press(page, site):
    site.call("add_rule", kind="ask", places=["RECEIVING"], reason="Lorries unload")
    search = page.get_by_role("combobox", name="Where to?")
    search.fill("half a na")
    page.evaluate(PRESS_AT_ONCE)
    trip = site.agent("execute", goal="RECEIVING", purpose="Collect the returns")
    request = card(page, "Approval needed")
    expect(request).to_contain_text("An agent asks to send the robot to RECEIVING")
    expect(request).to_contain_text("Collect the returns")
    expect(request).to_contain_text("Lorries unload")
    expect(request).not_to_contain_text(site.rules()[0]["id"])
    expect(page.locator(".map path.route.asking")).to_be_attached()
    expect(page).to_have_title("(1) warehouse · WorldBrain")
    expect(search).to_be_focused()
    expect(search).to_have_value("half a na")
    assert page.evaluate("window.pressed")
    search.clear()

    button(request, "Deny…").click()
    page.keyboard.type("Not now")
    button(request, "Deny").click()
    assert "Not now" in site.mission(id=trip["id"], code="denied")["reason"]
    expect(request).to_be_hidden()

    trip = site.agent("execute", goal="RECEIVING")
    number = site.call("status")["approval"]["number"]
    with page.expect_request("**/api/call/approve") as sent:
        button(request, "Approve").click()
    assert sent.value.post_data_json == {"id": trip["id"], "number": number}
    site.mission(id=trip["id"], state="succeeded")


def test_a_job_is_built_planned_paused_confirmed_and_done(page, site):
    jobs = panel(page, "Jobs")
    button(jobs, "New job").click()
    pick(jobs, "Add a stop", "south 2")
    pick(jobs, "Add a stop", "south 1")
    button(jobs, "Move stop 2 up").click()
    button(jobs, "Options of stop 1").click()
    jobs.get_by_label("On arrival, do").select_option("lid")
    jobs.get_by_label("open", exact=True).select_option("Yes")
    jobs.get_by_label("Ask a person").fill("Load the parcel")
    jobs.get_by_label("Go and charge").check()
    jobs.get_by_label("Name (optional)").fill("Parcel")
    plan = jobs.get_by_role("region", name="Plan")
    expect(plan.locator("li b")).to_have_text(["SOUTH_1", "SOUTH_2", "CHARGE"])
    button(jobs, "Start the job").click()

    expect(card(page, "Please confirm")).to_contain_text("Load the parcel")
    job_id = site.call("jobs")["job"]["id"]
    button(jobs, "Pause").click()
    site.job(job_id, state="paused")
    button(card(page, "A job is paused"), "Resume").click()
    with page.expect_request(lambda sent: '"confirm"' in (sent.post_data or "")) as sent:
        button(card(page, "Please confirm"), "Confirm").click()
    assert sent.value.post_data_json["stop"] == "SOUTH_1"
    first, second = site.job(job_id, state="succeeded", name="Parcel")["stops"]
    assert (first["action"]["outcome"], second["state"]) == ("succeeded", "succeeded")
    assert site.call("status")["place"] == "CHARGE"


def test_a_schedule_is_made_skipped_and_cancelled(page, site):
    jobs = panel(page, "Jobs")
    button(jobs, "New job").click()
    pick(jobs, "Add a stop", "PACKING")
    jobs.get_by_label("Later").check()
    jobs.get_by_label("Start at").fill("2100-01-04T06:30")
    jobs.get_by_label("Repeat").select_option("Every day")
    button(jobs, "Schedule the job").click()

    def due(start):
        return [row["start_at"][:16] for row in site.call("jobs")["queue"]] == start

    until(lambda: due(["2100-01-04T06:30"]))
    button(jobs, "Skip this run").click()
    until(lambda: due(["2100-01-05T06:30"]))
    expect(jobs).to_contain_text("due Tue 5 Jan 06:30")
    button(jobs, "Cancel").click()
    button(jobs, "Yes, cancel it").click()
    until(lambda: due([]))


def test_a_drawn_area_closes_the_ground_until_it_is_lifted(page, site):
    rules = panel(page, "Rules")
    button(rules, "New rule").click()
    for corner in ((4.5, 1.5), (6.5, 1.5), (6.5, 3.5), (4.5, 3.5)):
        page.mouse.click(*pixel(page, site, *corner))
    rules.get_by_label("When").select_option("For a while")
    rules.get_by_label("Minutes").fill("600")
    rules.get_by_label("Why").fill("Wet floor")
    button(rules, "Add the rule").click()
    (rule,) = until(site.rules)
    assert (rule["kind"], len(rule["area"]), bool(rule["until"])) == ("closed", 4, True)
    assert site.call("status")["hard"] == ["AISLE_2"]
    expect(page.locator(".map .rule.kind-closed")).to_be_visible()

    panel(page, "Robot").get_by_role("button", name="AISLE_2").click()
    button(page, "Send it here").click()
    expect(page.get_by_role("tabpanel").locator(".outcome .bad")).to_contain_text("Wet floor")
    button(page, "Back").click()

    button(panel(page, "Rules"), "Lift").click()
    button(rules, "Yes, lift it").click()
    until(lambda: not site.rules())
    expect(page.locator(".map .rule")).to_have_count(0)


def tab_to(page, target):
    for _ in range(30):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def test_the_keyboard_alone_makes_a_rule_and_stops_the_robot(page, site):
    press, write = page.keyboard.press, page.keyboard.type
    button(page, "Hold").focus()
    tab_to(page, page.get_by_role("tab", name="Robot"))
    press("ArrowRight")
    press("ArrowRight")
    tab_to(page, button(page, "New rule"))
    press("Enter")
    tab_to(page, page.get_by_role("radio", name="Closed"))
    press("ArrowRight")
    press("ArrowRight")
    tab_to(page, page.get_by_role("radio", name="Draw an area"))
    press("ArrowLeft")
    press("Tab")
    write("north 1\nnorth 2\n")
    tab_to(page, page.get_by_label("When"))
    press("End")
    tab_to(page, page.get_by_role("checkbox", name="Sun"))
    press("Space")
    tab_to(page, page.get_by_label("Why"))

    trip = site.agent("execute", **ERRAND)
    write("Cleaning")
    press("Escape")
    site.mission(id=trip["id"], state="stopped")
    expect(button(page, "Add the rule")).to_be_enabled()
    press("Enter")
    (rule,) = until(site.rules)
    assert (rule["kind"], rule["max_speed"], rule["reason"]) == ("slow", 0.2, "Cleaning")
    assert (rule["where"], rule["hours"]) == ("NORTH_1↔NORTH_2", "sun 22:00 to 06:00")
    expect(page.get_by_role("heading", name="Rules")).to_be_focused()
    expect(page.locator(".map .rule.dormant")).to_have_count(0 if rule["in_force"] else 1)


def test_places_are_added_renamed_connected_and_removed(page, site):
    places = panel(page, "Places")
    button(places, "New place").click()
    page.mouse.click(*pixel(page, site, 10, -0.8))
    places.get_by_label("Name").fill("Bench")
    button(places, "Add the place").click()
    expect(places).to_contain_text("Connected to SHIPPING.")
    assert site.call("world_info")["coord"]["Bench"] == pytest.approx([10, -0.8], abs=0.15)

    places.get_by_label("Name").fill("PACKING")
    button(places, "Rename").click()
    expect(places.locator(".outcome .bad")).to_contain_text("PACKING")
    places.get_by_label("Name").fill("Desk")
    button(places, "Rename").click()
    expect(places.get_by_role("heading")).to_have_text("Desk")
    button(places, "Connect or disconnect…").click()
    pick(places, "The other place", "SOUTH_3")
    button(places, "Connect to SOUTH_3").click()
    until(lambda: site.call("reason", start="Desk", goal="SOUTH_3")["path"] == ["Desk", "SOUTH_3"])
    button(places, "Remove this place").click()
    button(places, "Yes, remove it").click()
    until(lambda: "Desk" not in site.call("world_info")["nodes"])

    button(places, "New place").click()
    places.get_by_label("Where the robot is").check()
    places.get_by_label("Name").fill("Here")
    button(places, "Add the place").click()
    at, pose = (
        until(lambda: site.call("world_info")["coord"].get("Here")),
        site.call("status")["pose"],
    )
    assert at == pytest.approx([pose["x"], pose["y"]], abs=0.01)
    site.call("remove_place", place="Here")
    button(places, "Back").click()


WIDER_THAN_THE_SCREEN = """() => [document.documentElement, document.querySelector(".sheet")]
    .some((box) => box.scrollWidth > box.clientWidth)"""


def test_hostile_and_endless_words_stay_text_and_fit_a_phone(page, site):
    name = "<img src=x onerror=window.ran=1>" + "W" * 150
    site.call("rename_place", place="PACKING", to=name)
    site.call("add_rule", kind="ask", places=[name], reason=name)
    site.agent("submit_job", stops=[name], name=name, purpose=name)
    expect(card(page, "Approval needed")).to_contain_text(name)
    page.locator(".map .rule").hover()
    expect(page.locator(".leaflet-tooltip")).to_contain_text(name)

    page.set_viewport_size(PHONE)
    screens = {
        "Robot": "",
        "Jobs": "New job",
        "Rules": "New rule",
        "Places": "New place",
        "History": "",
    }
    for tab, form in screens.items():
        expect(panel(page, tab)).to_contain_text(name)
        assert not page.evaluate(WIDER_THAN_THE_SCREEN), tab
        if form:
            button(page, form).click()
            assert not page.evaluate(WIDER_THAN_THE_SCREEN), form
            button(page, "Back").click()
        for word in ("Stop", "Hold"):
            expect(button(page, word)).to_be_in_viewport(ratio=1)
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("window.ran") is None
    site.tidy()
    site.call("rename_place", place=name, to="PACKING")


def test_the_operator_resumes_a_masters_order_takes_over_and_hands_back(page, site):
    trip = site.call("execute", goal="SOUTH_2")
    site.mission(id=trip["id"], state="succeeded")
    text = json.dumps(messages.order("SOUTH_2 SOUTH_1 | CHARGE", "<img src=x>"))
    robot = {"manufacturer": messages.MANUFACTURER, "serial_number": messages.SERIAL_NUMBER}
    site.call("fleet_message", topic="order", text=text, **robot)
    shown = page.get_by_role("region", name="Fleet")
    expect(headline(page)).to_have_text("Waiting at SOUTH_1 for the master")
    expect(shown).to_contain_text("Order <img src=x>")
    expect(shown).to_contain_text("Not yet released: CHARGE")
    expect(panel(page, "Robot")).to_contain_text("takes it from the master")

    site.call("stop")
    expect(shown).to_contain_text("Halted")
    button(shown, "Resume order").click()
    until(lambda: site.call("status")["fleet"]["order"]["code"] == "")
    button(shown, "Take over…").click()
    button(shown, "Yes, take over").click()
    expect(shown).to_contain_text("The operator is in charge")
    assert site.call("status")["fleet"]["order"]["code"] == "taken_over"
    button(shown, "Hand back…").click()
    button(shown, "Yes, hand it back").click()
    until(lambda: site.call("status")["fleet"] is None)  # since no bridge is there

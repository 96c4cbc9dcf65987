"""A real console with its simulated robot, and what the tests do on its page."""

import json
import os
import re
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass

from testbed.data import ROOT
from testbed.processes import running

WORLDBRAIN = (sys.executable, "-m", "worldbrain_ros")
WORLDS = ROOT / "config" / "worlds"
DEADLINE_S = 30
_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(condition):
    """What `condition` gives, once that is true."""
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


@dataclass
class Site:
    """The robot behind a console, reached without the page."""

    link: str
    viewer_link: str
    process: object = None
    agent: object = None  # calls a tool over MCP

    @property
    def origin(self):
        return self.link.partition("#")[0]

    def call(self, operation, **arguments):
        headers = {"Authorization": f"Bearer {self.link.partition('#')[2]}"}
        url, body = f"{self.origin}api/call/{operation}", json.dumps(arguments).encode()
        with _NO_PROXY.open(urllib.request.Request(url, body, headers), timeout=60) as response:
            return json.load(response)

    def mission(self, **fields):
        """The latest mission, once it has these fields."""
        return until(lambda: _having(self.call("status")["mission"], fields))

    def job(self, job_id, **fields):
        return until(lambda: _having(self.call("jobs", id=job_id)["job"], fields))

    def rules(self):
        return self.call("list_rules")["rules"]

    def tidy(self):
        self.call("stop")
        for job in self.call("jobs")["queue"]:
            self.call("control_job", id=job["id"], action="cancel")
        for rule in self.rules():
            self.call("remove_rule", id=rule["id"])
        self.call("set_hold", on=False)


def _having(found, fields):
    return found if found and fields.items() <= found.items() else None


def _links(log):
    def printed():
        text = log.read_text()
        assert "Traceback" not in text, text
        return len(links := re.findall(r"(http://\S+#\S+)\n", text)) == 2 and links

    return until(printed)


@contextmanager
def console(folder, *options, port=0):
    """`worldbrain console --sim`."""
    log = folder / "console.log"
    log.unlink(missing_ok=True)
    options = ("--sim", "--port", port, "--state", folder / "state", *options)
    with running([*WORLDBRAIN, "console", *map(str, options)], log) as process:
        yield Site(*_links(log), process)


@contextmanager
def console_beside_an_agent(folder, *options):
    """`worldbrain mcp --sim --console` in the warehouse, with a real MCP client as the agent."""
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    site = ("--world", WORLDS / "warehouse.yaml", "--map", WORLDS / "warehouse_map.yaml")
    options = ("--sim", "--console", "--port", 0, "--state", folder / "state", *site, *options)
    words = [*WORLDBRAIN[1:], "mcp", *map(str, options)]
    server = StdioServerParameters(command=WORLDBRAIN[0], args=words, env=dict(os.environ))
    with (
        (log := folder / "mcp.log").open("w") as errors,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(stdio_client(server, errors))) as client,
    ):

        def agent(tool, **arguments):
            return portal.call(client.call_tool, tool, arguments).structured_content

        yield Site(*_links(log), agent=agent)


def expect(target):
    from playwright import sync_api  # Only now, so that its absence skips the tests.

    sync_api.expect.set_options(timeout=1000 * DEADLINE_S)
    return sync_api.expect(target)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card(page, title):
    return page.get_by_role("article", name=title)


def panel(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


def pick(within, label, place):
    """Choose a place in a search box."""
    search = within.get_by_role("combobox", name=label)
    search.fill(place)
    search.press("Enter")


def pixel(page, site, x, y):
    """Where a point of the world is on the screen, going by the robot and the map's scale bar."""
    pose = site.call("status")["pose"]
    robot = page.locator(".robot").bounding_box()
    bar = page.locator(".leaflet-control-scale-line")
    scale = bar.bounding_box()["width"] / float(bar.inner_text().removesuffix(" m"))
    return (
        robot["x"] + robot["width"] / 2 + (x - pose["x"]) * scale,
        robot["y"] + robot["height"] / 2 - (y - pose["y"]) * scale,
    )


def visit(page, link):
    page.goto(link)
    page.locator("[data-link=live] .robot").wait_for()
    page.get_by_text("Waiting for the map").wait_for(state="hidden")

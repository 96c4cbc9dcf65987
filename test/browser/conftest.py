"""One browser and one page for each file of tests."""

import importlib.util
import os
from types import SimpleNamespace

import pytest

from testbed.browser import DESKTOP, MISSING, chromium, find_chromium, opened


# Not for the session: Playwright keeps an event loop running, which other tests would trip over.
@pytest.fixture(scope="module")
def browser_page():
    has_playwright = importlib.util.find_spec("playwright")
    if not (has_playwright and find_chromium()):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(MISSING if has_playwright else "playwright is not installed")
    with chromium() as browser, opened(browser, reduced_motion="reduce") as page:
        yield page


@pytest.fixture
def page(browser_page):
    """Fails a test in which the page logs an error, or asks another origin for anything."""
    page, seen = browser_page, SimpleNamespace(errors=[], urls=[])

    def log(message):
        # Chromium logs each refused call and each lost connection. Those are not the page's faults.
        from_api = "/api/" in message.location["url"] or "/api/live' failed" in message.text
        if message.type == "error" and not from_api:
            seen.errors.append(message.text)

    listeners = {
        "console": log,
        "pageerror": lambda error: seen.errors.append(error.stack),
        "request": lambda request: seen.urls.append(request.url),
        "websocket": lambda socket: seen.urls.append(socket.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    page.set_viewport_size(DESKTOP)
    yield page
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not seen.errors
    assert {_host(url) for url in seen.urls} <= {_host(page.url)}


def _host(url):
    return url.partition("://")[2].partition("/")[0]

"""The system's Chromium, driven by Playwright."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 740}
MISSING = "no chromium on PATH. On Debian: apt-get install chromium"

_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium() -> Iterator["Browser"]:
    """A headless browser with a profile of its own."""
    from playwright.sync_api import sync_playwright

    if (path := find_chromium()) is None:
        raise RuntimeError(MISSING)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=_FLAGS)) as browser,
    ):
        yield browser


@contextmanager
def opened(browser: "Browser", link: str = "", **options: Any) -> Iterator["Page"]:
    """A page that shares nothing with any other. `options` are those of `new_context`."""
    with closing(browser.new_context(**{"viewport": DESKTOP, **options})) as context:
        page = context.new_page()
        if link:
            page.goto(link)
        yield page

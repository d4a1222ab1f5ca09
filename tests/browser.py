"""Headless Chromium from PATH, driven by Playwright. Import the fixture `chromium`, or use `open_chromium()`."""

import os
import shutil
from contextlib import contextmanager

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome")
# The last flag leaves every name but loopback's unresolved, so that no test can reach another host.
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


@contextmanager
def open_chromium():
    """A Playwright `Browser`. Without one the test is skipped, or fails if CI is set."""
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@pytest.fixture
def chromium():
    """One for each test: while Playwright is open its event loop runs, and `asyncio.run` fails in this thread."""
    with open_chromium() as browser:
        yield browser

"""Drives TensorBoard's page in Chromium. `probe.js` takes the times."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Error, Page, Request, sync_playwright

from benchmarks.server import Server

ACTIONS = ("open", "select", "search")


@dataclass(frozen=True)
class Picture:
    seconds: float  # from the click on the tab
    since_launch: float  # from the start of TensorBoard's process
    transferred: int  # bytes of the tab's replies, as sent
    smallest_label: float | None  # pixels
    progress_shown: bool


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        executable = os.environ.get("SCOPES_CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=executable)


def open_page(browser: Browser, server: Server, plugin: str) -> Page:
    """TensorBoard with nothing cached, on a tab that does no work: left alone, it may open the Graphs tab."""
    page = browser.new_page(viewport={"width": 1600, "height": 1000})
    page.add_init_script(path=Path(__file__).with_name("probe.js"))
    page.goto(f"{server.url}#text")
    page.wait_for_selector(f'[data-plugin-id="{plugin}"]', state="attached")
    return page


def first_picture(page: Page, server: Server, plugin: str, timeout: float) -> Picture | None:
    """Clicks the tab. None if it crashes or has drawn nothing in time."""
    requests: list[Request] = []
    page.context.on("requestfinished", lambda request: requests.append(request))
    try:
        page.evaluate("([plugin, timeout]) => probe.show(plugin, timeout)", [plugin, timeout * 1000])
        times = page.wait_for_function("() => probe.picture", polling=100, timeout=timeout * 1000).json_value()
        page.wait_for_timeout(1000)  # the Graphs tab zooms to fit after it draws
        label = page.evaluate("plugin => probe.smallestLabel(plugin)", plugin)
    except Error:
        return None
    sizes = [
        request.sizes()
        for request in list(requests)
        if plugin in request.url.removeprefix(server.url) and request.timing["startTime"] <= times["drawn"]
    ]
    return Picture(
        seconds=(times["drawn"] - times["clicked"]) / 1000,
        since_launch=times["drawn"] / 1000 - server.launched,
        transferred=sum(size["responseHeadersSize"] + size["responseBodySize"] for size in sizes),
        smallest_label=label,
        progress_shown=times["progress"],
    )


def act(page: Page, action: str, timeout: float) -> tuple[float | None, float]:
    """Seconds until the result is painted, or None if there is none, and the longest task on the main thread."""
    result = page.evaluate("([action, timeout]) => probe.act(action, timeout)", [action, timeout * 1000])
    return result["took"] and result["took"] / 1000, result["longestTask"] / 1000

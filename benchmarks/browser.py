"""Run headless Chromium and the labelling page, for the pictures, the benchmarks and the tests."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def chromium() -> webdriver.Chrome:
    """A browser with a new profile, to use in a `with` block. It needs chromium and chromedriver on the PATH."""
    programs = {name: shutil.which(name) for name in ("chromium", "chromedriver")}
    if not all(programs.values()):
        raise FileNotFoundError("Install chromium and chromedriver.")
    options = webdriver.ChromeOptions()
    options.binary_location = programs["chromium"]
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars", *OFFLINE]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium refuses to start as root without it.
    for flag in flags:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(programs["chromedriver"]))


def set_screen(browser: webdriver.Chrome, width: int, height: int, *, dark: bool = False, scale: float = 1) -> None:
    """Give the page exactly this much room."""
    size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})


def until(browser: webdriver.Chrome, expression: str) -> Any:
    """Wait for a JavaScript expression to be true, and return its value."""
    wait = WebDriverWait(browser, 120, 0.02)
    return wait.until(lambda _: browser.execute_script(f"return {expression}"), f"Never true: {expression}")


@contextmanager
def labelling_page(*arguments: str | Path) -> Iterator[tuple[str, subprocess.Popen]]:
    """Run `propagule label` as a user does, and kill it afterwards. Gives the address and the process."""
    command = [sys.executable, "-m", "propagule", "label", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (address := process.stdout.readline().strip()):
                raise RuntimeError("The page did not start.")
            yield address, process
        finally:
            process.kill()

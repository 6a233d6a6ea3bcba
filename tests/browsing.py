"""The fixture that gives a module's tests one real browser."""

import os
import shutil

import pytest

from benchmarks.browser import chromium


@pytest.fixture(scope="module")
def browser():
    if not all(map(shutil.which, ["chromium", "chromedriver"])) and not os.environ.get("PROPAGULE_SKIP_NOTHING"):
        pytest.skip("needs chromium and chromedriver")
    with chromium() as driver:
        yield driver

"""Open a page in headless Chromium, for the reports' picture and tests."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def chromium(page: Path, *actions: str) -> str:
    """Load `page` with the flags `actions`, in a new profile, and return what the browser printed."""
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars", *OFFLINE]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium refuses to start as root without it.
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = ["chromium", *flags, f"--user-data-dir={profile}", *actions, page.resolve().as_uri()]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout

"""Finding a Chromium for the page's tests. As a script, it exits with 0 if there is one."""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
MISSING = (
    "no Chromium found: install chromium, set LUDI_CHROMIUM to a browser's path, "
    "or run `playwright install chromium`"
)


def find_chromium(playwright):
    """The path of LUDI_CHROMIUM, of a browser on PATH, or of Playwright's own build."""
    if chosen := os.environ.get("LUDI_CHROMIUM"):
        return shutil.which(chosen)
    on_path = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    own = playwright.chromium.executable_path
    return next(filter(None, on_path), own if Path(own).exists() else None)


if __name__ == "__main__":
    with sync_playwright() as started:
        found = find_chromium(started)
    print(found or MISSING)
    sys.exit(0 if found else 1)

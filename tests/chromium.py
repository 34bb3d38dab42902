"""Finds Chromium for the browser tests. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PACKAGE_MANAGERS = {
    "apt-get": [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", "chromium"]],
    "dnf": [["dnf", "install", "-y", "chromium"]],
    "pacman": [["pacman", "-S", "--noconfirm", "chromium"]],
}


def find(playwright):
    if setting := os.environ.get("TRACEPAGE_CHROMIUM"):
        return setting
    on_path = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    own = playwright.chromium.executable_path
    return next(filter(None, on_path), own if Path(own).exists() else None)


def launch(playwright):
    if not (path := find(playwright)):
        raise RuntimeError("No Chromium: run `make test`, or set TRACEPAGE_CHROMIUM.")
    return playwright.chromium.launch(executable_path=path, args=OFFLINE)


def works():
    with sync_playwright() as playwright:
        try:
            launch(playwright).close()
        except Exception as error:
            print(str(error).partition("\n")[0], file=sys.stderr)
            return False
    return True


def install():
    print("There is no working Chromium, so Playwright's is downloaded.", file=sys.stderr, flush=True)
    try:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], timeout=600, check=True)
        if works():
            return
    except subprocess.SubprocessError:
        print("Playwright's download failed.", file=sys.stderr)
    print("Installing Chromium with the system's package manager, under sudo if need be.", file=sys.stderr, flush=True)
    for command in next((steps for name, steps in PACKAGE_MANAGERS.items() if shutil.which(name)), []):
        subprocess.run(["sudo"] * (os.geteuid() != 0) + command, check=False)


if __name__ == "__main__" and not works():
    install()
    if not works():
        sys.exit("Could not install Chromium. Install it, and put it on PATH or in TRACEPAGE_CHROMIUM.")

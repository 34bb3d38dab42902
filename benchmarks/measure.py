"""Wall time, peak memory and page loads. Linux only, since memory is read from /proc."""

import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser

TRACEPAGE = [os.environ.get("TRACEPAGE") or str(Path(sys.executable).with_name("tracepage"))]
TLPARSE = [shutil.which("tlparse") or str(Path(sys.executable).with_name("tlparse"))]

_FINDING_OR_VERDICT = re.compile(rb"error:|warning:|info:|No problems found")
_SETTLED = """async () => {
  const pause = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const inner = () => document.querySelector("iframe")?.contentDocument ?? document;
  const loading = () => [...inner().querySelectorAll("[role=status]")].some((one) => one.textContent === "Loading…");
  do await pause(); while (!inner().querySelector("h1") || loading());
  await pause();
}"""
_ZOOM = """async () => {
  const canvas = document.querySelector("canvas"), frames = [];
  for (let step = 0; step < 120; step++) {
    const before = performance.now();
    canvas.dispatchEvent(new WheelEvent("wheel", {deltaY: step < 60 ? -50 : 50, clientX: 600, cancelable: true}));
    await new Promise(requestAnimationFrame);
    frames.push(performance.now() - before);
  }
  return frames.sort((a, b) => a - b)[113];
}"""


class Taken(NamedTuple):
    wall: float
    cpu: float
    """With the children's, and the system's on their behalf."""

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f})"


def _start(command: list[str], out: Path) -> subprocess.Popen[bytes]:
    arguments = command if "check" in command else [*command, "--no-browser", "-o", str(out)]
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _clear(out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    subprocess.run(["sync"], check=True)


def _finish(process: subprocess.Popen[bytes]) -> None:
    if process.wait() and "check" not in process.args:
        raise RuntimeError(f"{process.args} exited with {process.returncode}")


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(commands: list[list[str]], out: Path, rounds: int) -> list[Taken]:
    """The medians of each. They run in turns, so that a noisy moment hits all alike."""
    runs: list[list[Taken]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, its_runs in zip(commands, runs, strict=True):
            _clear(out)
            wall, cpu = time.perf_counter(), _cpu_seconds()
            _finish(_start(command, out))
            its_runs.append(Taken(time.perf_counter() - wall, _cpu_seconds() - cpu))
    return [Taken(*map(statistics.median, zip(*its_runs, strict=True))) for its_runs in runs]


def seconds_to_the_findings(command: list[str], out: Path) -> float:
    """Until the first of them is in the terminal."""
    _clear(out)
    began = time.perf_counter()
    arguments = [*command, "--no-browser", "-o", str(out)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        next(line for line in process.stdout if _FINDING_OR_VERDICT.match(line))
        taken = time.perf_counter() - began
        process.stdout.read()
    return taken


def megabytes_on_disk(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def _kilobytes(pid: str) -> int:
    with suppress(OSError):
        own = re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        children = (
            child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
        )
        return (int(own[1]) if own else 0) + sum(map(_kilobytes, children))
    return 0


def megabytes(command: list[str], out: Path) -> float:
    """The peak of the process and its children together, in a run of its own."""
    _clear(out)
    process, peak = _start(command, out), 0
    while process.poll() is None:
        peak = max(peak, _kilobytes(str(process.pid)))
        time.sleep(0.01)
    _finish(process)
    return peak * 1024 / 1e6


def load_seconds(browser: Browser, address: str) -> float:
    """Until the page has its data and has been painted."""
    with browser.new_page() as page:
        began = time.perf_counter()
        page.goto(address)
        page.evaluate(_SETTLED)
        return time.perf_counter() - began


def slowest_page(browser: Browser, report: Path) -> tuple[float, str]:
    """Of the largest page of each kind, and the viewer and the diff on the largest artifacts."""
    by_size = sorted(
        (file for file in report.glob("**/*.*") if "rank_" not in str(file.relative_to(report))),
        key=lambda file: file.stat().st_size,
    )
    names = [file.relative_to(report).as_posix() for file in by_size]
    pages = list({re.sub(r"[\w-]*\d[\w-]*", "", name): name for name in names if name.endswith(".html")}.values())
    if artifacts := [name for name in names if name.endswith(".txt")][-2:]:
        pages += [f"viewer.html#file={artifacts[-1]}", f"compare.html#a={artifacts[0]}&b={artifacts[-1]}"]
    return max((load_seconds(browser, f"{report.as_uri()}/{page}"), page.partition("#")[0]) for page in pages)


def frame_milliseconds(browser: Browser, report: Path) -> float:
    """The 95th percentile while zooming the timeline in and out."""
    with browser.new_page() as page:
        page.goto((report / "timeline.html").as_uri())
        page.evaluate(_SETTLED)
        return float(page.evaluate(_ZOOM))

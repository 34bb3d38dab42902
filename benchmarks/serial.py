"""How much of a build no other core can take over, and how quick that lets it be on many."""

import json
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any


class Stopwatch(Executor):
    """Runs each task at once, and times it."""

    def __init__(self) -> None:
        self.steps: dict[str, list[float]] = defaultdict(list)

    def submit(self, function: Callable[..., Any], /, *values: Any, **named: Any) -> Future[Any]:
        began, future = time.perf_counter(), Future[Any]()
        future.set_result(function(*values, **named))
        self.steps[getattr(function, "func", function).__name__].append(time.perf_counter() - began)
        return future


def measured(log: Path, out: Path) -> tuple[float, ...]:
    """Seconds on one core, their serial part, and the least on 8 and 64 cores, where no step beats its longest task."""
    shutil.rmtree(out, ignore_errors=True)
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, __file__, log, out])
    in_all, steps = time.perf_counter() - began, json.loads(printed)
    serial = in_all - sum(map(sum, steps))
    return in_all, serial, *(serial + sum(max(sum(step) / cores, *step) for step in steps) for cores in (8, 64))


if __name__ == "__main__":
    import gc

    gc.set_threshold(20_000)  # as the command does
    from tracepage import build
    from tracepage.options import Options
    from tracepage.output.staging import Target

    stopwatch = Stopwatch()
    build.report([sys.argv[1]], Target(Path(sys.argv[2]), overwrite=False), Options(executor=stopwatch))
    print(json.dumps(list(stopwatch.steps.values())))
    gc.freeze()

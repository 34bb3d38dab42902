"""What the command line or the API asks of a build."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from tracepage.inputs.runs import Choice


@dataclass(frozen=True)
class Options:
    choice: Choice = Choice.RUN
    redact: bool = False
    redact_code: bool = False
    redact_words: tuple[str, ...] = ()
    source_root: Path | None = None
    header_html: str = ""
    for_diff: bool = False


@dataclass(frozen=True)
class Workers:
    """Who reads the ranks, and who hears how far that has come. Unlike `Options`, this stays in the parent."""

    jobs: int | None = None
    executor: Executor | None = None
    progress: Callable[[int, int], object] | None = None
    """Called with the bytes just read and the bytes in all."""

    @property
    def count(self) -> int:
        return self.jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)

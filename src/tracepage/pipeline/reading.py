"""From the logs of one rank to its recording."""

import importlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tracepage.inputs.identify import formats_in
from tracepage.inputs.log import Log, blocks
from tracepage.model.recording import Format, Input, Problem, Recording
from tracepage.model.words import plural
from tracepage.pipeline.background import background
from tracepage.pipeline.job import Job
from tracepage.readers import FORMATS, MARKERS, Reader
from tracepage.readers.tools import Tap, Tools
from tracepage.store.artifacts import Store

Progress = Callable[[int], object] | None


class _Detacher:
    """Runs a reader's first stage on a second core, and keeps the store and the progress in step with it."""

    def __init__(self, store: Store, progress: Progress, enabled: bool) -> None:
        self._store, self._progress, self._enabled = store, progress, enabled
        self._unreported: list[int] | None = None

    def count(self, size: int) -> None:
        if self._unreported is not None:
            self._unreported.append(size)
        elif self._progress:
            self._progress(size)

    def _counted(self, work: Callable[[], Iterable[Any]]) -> Iterator[tuple[Any, int, tuple[int, int] | None]]:
        for item in work():
            size, self._unreported = sum(self._unreported or ()), []
            yield item, size, None
        yield None, 0, self._store.hand_over()

    def _received(self, items: Iterator[tuple[Any, int, tuple[int, int] | None]]) -> Iterator[Any]:
        for item, size, position in items:
            if self._progress:
                self._progress(size)
            if position:
                self._store.take_over(position)
            else:
                yield item

    @contextmanager
    def __call__(self, work: Callable[[], Iterable[Any]]) -> Iterator[Iterator[Any]]:
        self._store.hand_over()
        self._unreported = []
        with background(lambda: self._counted(work), self._enabled) as items:
            # These imports take a tenth of a large build, so they are done while the second core starts on the log.
            importlib.import_module("tracepage.pipeline.writing")
            yield self._received(items)
        self._unreported = None


def read_logs(job: Job, store: Store, tap: Tap | None, progress: Progress) -> Recording:
    recording = Recording(job.rank)
    readers: dict[Format, Reader] = {}
    detach = _Detacher(store, progress, job.second_core)
    for log in job.logs:
        formats = list(log.formats)
        for position, format in enumerate(formats):
            if format not in readers:
                readers[format] = FORMATS[format].reader(recording, Tools(store, tap, detach))
            source = Input(log.path, format, log.rank, repairs=[*log.repairs] if position == 0 else [])
            other_text = readers[format].read(blocks(log.file, None if position else detach.count, log.size), source)
            if other_text and len(formats) == 1:
                formats += [found for found in formats_in(log.file, MARKERS) if found is not format]
            for line, count in other_text if len(formats) == 1 else ():
                source.complain(line, f"skipped {plural(count, 'line')} of text that is no record")
            source.problems = sorted(_in_original(problem, log) for problem in source.problems)
            if log.damage and position == 0:
                source.complain(1 + sum(block.count(b"\n") for block in blocks(log.original)), log.damage)
            recording.inputs.append(source)
    for reader in readers.values():
        reader.finish()
    if job.rank is None:
        recording.rank = next((source.rank for source in recording.inputs if source.rank is not None), None)
    return recording


def _in_original(problem: Problem, log: Log) -> Problem:
    if not log.line_map or problem.line is None:
        return problem
    here, there = log.line_map[bisect_right(log.line_map, problem.line, key=lambda pair: pair[0]) - 1]
    return problem._replace(line=problem.line - here + there)

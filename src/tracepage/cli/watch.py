"""`--watch`: follows logs as they grow. It polls, since network file systems send no events."""

import os
import signal
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy

from msgspec.structs import replace

from tracepage import build
from tracepage.cli.common import options_of, show
from tracepage.cli.summary_text import tell_findings
from tracepage.cli.terminal import complain, say
from tracepage.compiles.titles import label_of
from tracepage.diagnosis.ranks.lag import LONG_LAG_SECONDS
from tracepage.model.analysis import Analysis
from tracepage.model.compile import Status
from tracepage.model.errors import TracepageError
from tracepage.model.finding import Kind, Severity
from tracepage.model.verdict import Doubt, Lack, Verdict
from tracepage.output.staging import Target
from tracepage.reporting.headline import doubt_in_words
from tracepage.spelling import duration, some, which_ranks

_POLL_SECONDS = 0.5
_REST_FOR_A_SECOND_OF_WORK = 3
"""Reading and writing each pause for this many times their duration, so together they use under half a core."""
_PATIENCE_WITH_RANKS = 5
_REMINDERS = (5, 15, 30)
_LATER_REMINDERS = 60

Stamp = dict[str, tuple[int, int]]


def _stamp_of(paths: list[str], report: str) -> Stamp:
    """The size and modification time of each file under the paths, leaving out the report's own files."""
    files = list(paths)
    for path in paths:
        for parent, folders, names in os.walk(path):
            folders[:] = [name for name in folders if name[0] != "." and os.path.realpath(f"{parent}/{name}") != report]
            files += (os.path.join(parent, name) for name in names)
    stamp = {}
    for file in filter(os.path.isfile, files):
        # Opening a file makes a network file system ask its server.
        with suppress(OSError), open(file, "rb") as opened:
            status = os.fstat(opened.fileno())
            stamp[file] = status.st_size, status.st_mtime_ns
    return stamp


class _Paced:
    """Work that is done again for each change, but never takes more than its share of the time."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._done_for: object = None
        self._due = 0.0

    def offer(self, state: object) -> None:
        began = time.monotonic()
        if state != self._done_for and began >= self._due:
            self._done_for = state
            self._work()
            self._due = time.monotonic() + _REST_FOR_A_SECOND_OF_WORK * (time.monotonic() - began)


class Watcher:
    def __init__(self, arguments: Namespace, target: Target) -> None:
        self._arguments = arguments
        self.target = target
        self._options = replace(options_of(arguments), processes=1, is_live=True, earlier_scans={})
        self._reading, self._writing = _Paced(self._read), _Paced(self._write)
        self._analysis: Analysis | None = None
        self._first_seen: dict[str, float] = {}
        self._compiling: tuple[str, float] = ("", 0)
        self._reminded = 0.0
        self._lag: Doubt | None = None
        self._showing: threading.Thread | None = None
        self.told: set[str] = set()

    def follow(self, has_ended: Callable[[], bool]) -> None:
        while not has_ended():
            stamp = self._stamp()
            try:
                self._catch_up(stamp)
            except Exception:
                # A log that is cut or written again during a build can break any step of it. The next one starts anew.
                if self._stamp() == stamp:
                    raise
                self._options = replace(self._options, earlier_scans={})
            time.sleep(_POLL_SECONDS)

    def _stamp(self) -> Stamp:
        return _stamp_of(self._arguments.paths, os.path.realpath(self.target.folder))

    def _catch_up(self, stamp: Stamp) -> None:
        # In a distributed job, a log that has been silent for long is a change too: its rank may now count as lagging.
        is_a_job = bool(self._analysis and self._analysis.is_job)
        long_ago = (time.time() - LONG_LAG_SECONDS) * 1e9
        state = stamp, sum(changed < long_ago for _, changed in stamp.values()) if is_a_job else 0
        self._reading.offer(state)
        self._tell_news(stamp)
        if self._analysis:
            self._writing.offer(state)
            self._tell_news(stamp)

    def _read(self) -> None:
        with suppress(TracepageError):  # there is no log yet
            self._analysis = build.load_redacted(self._arguments.paths, self._options)

    def _write(self) -> None:
        try:
            build.report(self._arguments.paths, self.target, self._options)
        except TracepageError as error:
            complain(f"the report is not up to date: {error}")
            return
        self.target = replace(self.target, overwrite=True)
        if not self._showing:
            say(("Report: ", "bold"), str(self.target.folder.absolute() / "index.html"))
            self._showing = threading.Thread(target=_show, args=(self.target, copy(self._arguments)), daemon=True)
            self._showing.start()

    def _tell_news(self, stamp: Stamp) -> None:
        if self._analysis is None:
            return
        now = time.monotonic()
        # A finding about a compile that is still running may change once the compile has ended, so it waits.
        running = {one.key for rank in self._analysis.ranks for one in rank.compiles if one.status is Status.RUNNING}
        grave = [
            finding
            for finding in self._analysis.findings
            if finding.severity is not Severity.INFO and not (finding.compiles and running.issuperset(finding.compiles))
        ]
        self._first_seen = {one.identity: self._first_seen.get(one.identity, now) for one in grave}
        # A rank that is only a moment behind looks as if it had diverged.
        settled = [
            finding
            for finding in grave
            if finding.kind is not Kind.RANK_DIVERGENCE
            or now - self._first_seen[finding.identity] > _PATIENCE_WITH_RANKS
        ]
        tell_findings(settled, told=self.told)
        self.told.update(finding.identity for finding in settled)
        self._tell_of_a_lag(self._analysis.verdict)
        self._tell_what_is_compiling(self._analysis, stamp)

    def _tell_of_a_lag(self, verdict: Verdict) -> None:
        lag = next((doubt for doubt in verdict.doubts if doubt.lack is Lack.LAGGING_RANKS), None)
        if lag and lag != self._lag:
            say((f"{doubt_in_words(lag).capitalize()}.", "warning"))
        self._lag = lag

    def _tell_what_is_compiling(self, analysis: Analysis, stamp: Stamp) -> None:
        running: dict[str, list[int]] = {}
        logged_seconds = 0.0
        for rank in analysis.ranks:
            for compile in (compile for compile in rank.compiles if compile.status is Status.RUNNING):
                ranks = running.setdefault(label_of(compile), [])
                ranks += [] if rank.number is None else [rank.number]
                logged_seconds = max(logged_seconds, compile.seconds or 0)
        what = some([f"{label} on {which_ranks(ranks)}" if ranks else label for label, ranks in running.items()], 3)
        if what != self._compiling[0]:
            quiet = time.time() - max((changed for _, changed in stamp.values()), default=0) / 1e9
            self._compiling, self._reminded = (what, time.monotonic() - logged_seconds - max(quiet, 0)), -1
        seconds = time.monotonic() - self._compiling[1]
        reminder = max((0, *(at for at in _REMINDERS if at <= seconds), seconds // _LATER_REMINDERS * _LATER_REMINDERS))
        if what and reminder > self._reminded:
            self._reminded = reminder
            say((f"Compiling {what} for {duration(seconds)}.", "dim"))

    def hand_over(self) -> None:
        """Keeps the final report from starting a second server or opening the browser again."""
        if self._showing:
            vars(self._arguments).update(serve=False, token=False, port=None, no_browser=True)

    def go_on_serving(self) -> None:
        with suppress(KeyboardInterrupt):
            if self._showing:
                self._showing.join()


def _show(target: Target, arguments: Namespace) -> None:
    try:
        show(target.folder, arguments)
    except TracepageError as error:
        complain(f"error: {error}")


@contextmanager
def until_stopped() -> Iterator[Callable[[], bool]]:
    """Makes Ctrl-C or SIGTERM end only the watch, so that the final report is still written."""
    stopped: list[int] = []
    earlier = {
        number: signal.signal(number, lambda number, frame: stopped.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield lambda: bool(stopped)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

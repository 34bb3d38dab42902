"""The one way to use more cores: chunks of a log, ranks and batches of files all go through `Workers.map`."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any

from msgspec import Struct

from tracepage.model.errors import TracepageError
from tracepage.model.mapping import Map, Result, Task, one_by_one

_TASKS_FOR_A_WORKER = 64
_TASKS_OF_ANOTHER_KIND = 6
_TASKS_FOR_A_CLUSTER = 1024


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Assignment(Struct, eq=False):
    function: Callable[[Any], Any]
    task: Any
    future: Future[Any] | None = None


class Workers:
    """Tasks wait here and not in the executor, so that the caller can take some without cancelling them."""

    def __init__(self, executor: Executor, *, at_once: int, caller_helps: bool) -> None:
        self._executor = executor
        self._at_once = at_once
        self._caller_helps = caller_helps
        self._waiting: deque[_Assignment] = deque()
        self._submitted: list[Future[Any]] = []
        self._last_sent: Callable[[Any], Any] | None = None

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task], /) -> Iterator[Result]:
        """The workers start at once, so the caller can do something else before it takes the results."""
        if len(tasks) < 2 and not self._last_sent:  # not worth starting a process
            return one_by_one(function, tasks)
        assignments = deque(_Assignment(function, task) for task in tasks)
        self._waiting += assignments
        self._submit()
        return self._results(assignments)

    def _submit(self) -> None:
        self._submitted = [future for future in self._submitted if not future.done()]
        while self._waiting and len(self._submitted) < self._room():
            assignment = self._waiting.popleft()
            assignment.future = self._executor.submit(assignment.function, assignment.task)
            self._submitted.append(assignment.future)
            self._last_sent = assignment.function

    def _room(self) -> int:
        """How many tasks may be with the executor.

        Toward the end that is about one for each worker, which leaves the caller its share.
        """
        if not self._caller_helps:
            return self._at_once
        workers = self._at_once // _TASKS_FOR_A_WORKER
        if self._last_sent not in (None, self._waiting[0].function):
            # If all were sent, the caller's next work might have to wait behind them.
            return _TASKS_OF_ANOTHER_KIND * workers
        return min(self._at_once, max(len(self._waiting), workers + 1))

    def _results(self, assignments: deque[_Assignment]) -> Iterator[Any]:
        while assignments:
            self._submit()
            future = assignments[0].future
            if future and future.done():
                assignments.popleft()
                yield future.result()
            elif self._caller_helps and self._waiting:
                taken = self._take()
                taken.future = Future()
                taken.future.set_result(taken.function(taken.task))
            else:
                wait(self._submitted, return_when=FIRST_COMPLETED)

    def _take(self) -> _Assignment:
        """A task for the caller.

        If two kinds of work are waiting it takes the later kind, whose results it needs first.
        """
        is_one_map = self._waiting[0].function is self._waiting[-1].function
        return self._waiting.popleft() if is_one_map else self._waiting.pop()

    def stop(self) -> None:
        """Waits for the tasks that have begun, so that none is writing when the caller clears the folder."""
        if self._caller_helps:
            # The pool is our own. Cancelling from here would race with it, if it is failing them all after a death.
            self._executor.shutdown(cancel_futures=True)
        else:
            wait([future for future in self._submitted if not future.cancel()])


@contextmanager
def working(*, processes: int, executor: Executor | None = None) -> Iterator[Map]:
    """A map that runs on `executor`, or else on so many processes, this one among them."""
    if executor is None and processes == 1:
        yield one_by_one
        return
    with ExitStack() as stack:
        if executor:
            workers = Workers(executor, at_once=_TASKS_FOR_A_CLUSTER, caller_helps=False)
        else:
            pool = stack.enter_context(_pool(processes - 1))
            workers = Workers(pool, at_once=_TASKS_FOR_A_WORKER * (processes - 1), caller_helps=True)
        stack.callback(workers.stop)
        try:
            yield workers.map
        except BrokenExecutor:
            remedy = "Give an `executor` with fewer workers" if executor else "Try a smaller -j"
            raise TracepageError(f"a worker died, perhaps for lack of memory. {remedy}.") from None


def _pool(processes: int) -> ProcessPoolExecutor:
    # A fork shares the imported modules, and so saves their time and memory. Only on Linux is it safe.
    method = multiprocessing.get_start_method(allow_none=True) or ("fork" if sys.platform == "linux" else "spawn")
    if sys.platform == "win32":
        processes = min(processes, 61)  # the most that Windows can wait for
    return ProcessPoolExecutor(processes, multiprocessing.get_context(method), _start_worker, (gc.get_threshold(),))


def _start_worker(gc_threshold: tuple[int, int, int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()  # or else a collection would copy every page that a fork shares
    gc.set_threshold(*gc_threshold)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

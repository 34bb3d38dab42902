"""The one way to use more cores: chunks of a log, ranks and batches of files all go through `Workers.map`."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from weakref import WeakSet

from msgspec import Struct

from tracepage.model.errors import TracepageError
from tracepage.model.mapping import Map, Result, Task, one_by_one


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Assignment(Struct, eq=False):
    work: Callable[[], Any]
    future: Future[Any]


class Workers:
    def __init__(self, executor: Executor, *, caller_helps: bool) -> None:
        self._executor = executor
        self._caller_helps = caller_helps
        self._futures: WeakSet[Future[Any]] = WeakSet()

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task], /) -> Iterator[Result]:
        """The workers start at once, so the caller can do something else before it takes the results."""
        if len(tasks) < 2:
            return one_by_one(function, tasks)
        assignments = deque(
            _Assignment(partial(function, task), self._executor.submit(function, task)) for task in tasks
        )
        self._futures.update(assignment.future for assignment in assignments)
        return self._results(assignments, spare=assignments.copy() if self._caller_helps else deque())

    @staticmethod
    def _results(assignments: deque[_Assignment], spare: deque[_Assignment]) -> Iterator[Any]:
        """While the next result is not there, the caller does a spare task that no worker has begun."""
        while assignments:
            while spare and not assignments[0].future.done():
                taken = spare.popleft()
                if taken.future.cancel():
                    taken.future = Future()
                    taken.future.set_result(taken.work())
            yield assignments.popleft().future.result()

    def stop(self) -> None:
        """Nothing may still be writing when the caller clears the folder."""
        wait([future for future in list(self._futures) if not future.cancel()])


@contextmanager
def working(*, processes: int, executor: Executor | None = None) -> Iterator[Map]:
    """A map that runs on `executor`, or else on so many processes, this one among them."""
    if executor is None and processes == 1:
        yield one_by_one
        return
    with ExitStack() as stack:
        workers = Workers(executor or stack.enter_context(_pool(processes - 1)), caller_helps=executor is None)
        stack.callback(workers.stop)
        try:
            yield workers.map
        except BrokenExecutor:
            raise TracepageError("a worker died, perhaps for lack of memory. Try a smaller -j.") from None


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

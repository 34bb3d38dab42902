"""Work on a second core. A thread would not do, since the work holds Python's lock."""

import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import BinaryIO, NoReturn, TypeVar

from tracepage.model.errors import TracepageError

Item = TypeVar("Item")

_PIPE_BYTES = 1 << 20
_ITEMS_AHEAD = 64


@contextmanager
def background(work: Callable[[], Iterable[Item] | None], enabled: bool) -> Iterator[Iterator[Item]]:
    """What `work` gives, and what it raises. Unless it runs in a fork, it runs as the result is iterated."""
    if not enabled or sys.platform != "linux":
        yield (item for job in (work,) for item in job() or ())
        return
    import fcntl

    reading, writing = os.pipe()
    with suppress(OSError):
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with open(reading, "rb") as source, open(writing, "wb") as target:
        if (child := os.fork()) == 0:
            source.close()
            _send(work, target)
        try:
            target.close()
            yield _receive(source)
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _send(work: Callable[[], Iterable[object] | None], target: BinaryIO) -> NoReturn:
    try:
        outcome = None
        # A thread does the writing, so that the work need not wait whenever the receiver is busy.
        sending: deque[Future[int]] = deque()
        with ThreadPoolExecutor(1) as sender:
            try:
                for item in work() or ():
                    sending.append(sender.submit(target.write, pickle.dumps((True, item))))
                    if len(sending) > _ITEMS_AHEAD:
                        sending.popleft().result()
            except Exception as error:
                outcome = error
        pickle.dump((False, outcome), target)
        target.flush()
    finally:
        os._exit(0)  # the parent's buffers and clean-up are not this process's to run


def _receive(source: BinaryIO) -> Iterator[Item]:
    while True:
        try:
            is_item, value = pickle.load(source)
        except (EOFError, pickle.UnpicklingError):
            raise TracepageError("a worker died, perhaps for lack of memory. Try -j 1.") from None
        if not is_item:
            if value:
                raise value
            return
        yield value

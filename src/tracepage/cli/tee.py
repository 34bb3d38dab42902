"""Reads what a command writes to standard error, wherever that does not change how the command behaves.

| Standard error is      | The command gets | Because                                                        |
|------------------------|------------------|----------------------------------------------------------------|
| A file                 | That file        | What it added can be read afterwards                           |
| A pipe, or thrown away | A pipe of ours   | One pipe is like another                                       |
| A terminal, or other   | The same         | Pagers, debuggers and curses set its modes and read keys there |

This module meets a terminal only where `pseudo_terminal.py` cannot stand in for it.
"""

import os
import select
import stat
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from tracepage.inputs.log import blocks
from tracepage.model.payload import Stretch
from tracepage.model.text import Public

Streams = dict[str, int]
Reader = Callable[[Iterable[bytes]], None]

_OUTPUT, _ERROR = 1, 2
_BLOCK = 1 << 16
_MOST_BLOCKS_IN_A_PIPE = 16


def pass_on(block: bytes) -> None:
    """Writes the block to our standard error, and raises only if its reader has gone.

    After any other error the block is lost, as it would have been if the command had written it.
    """
    while block:
        select.select([], [_ERROR], [])
        try:
            block = block[os.write(_ERROR, block) :]
        except BlockingIOError:
            continue
        except ConnectionError:
            raise
        except OSError:
            return


def leave_a_relay(source: int) -> None:
    """Starts a `cat` that goes on relaying `source`, for background processes that still write after we exit."""
    relay = ["/bin/sh", "-c", "exec 3<&0; cat <&3 2> /dev/null &"]
    subprocess.run(relay, stdin=source, stdout=_ERROR, start_new_session=True)


def _whenever_readable(pipe: int, has_ended: threading.Event) -> Iterator[None]:
    """Yields when the pipe has data. It stops with the command, since a leftover process may keep the pipe open."""
    while not has_ended.is_set():
        if select.select([pipe], [], [], 0.1)[0]:
            yield
    for _ in range(_MOST_BLOCKS_IN_A_PIPE):
        if select.select([pipe], [], [], 0)[0]:
            yield


def _relayed(pipe: int, has_ended: threading.Event) -> Iterator[bytes]:
    """Once our end is closed, the command's next write fails as it would have without us."""
    with suppress(OSError), open(pipe, "rb", buffering=0) as source:
        for _ in _whenever_readable(pipe, has_ended):
            if not (block := source.read(_BLOCK)):
                return
            pass_on(block)
            yield block
        leave_a_relay(pipe)


def read_to_the_end(output: Iterator[bytes], read: Reader) -> None:
    try:
        with suppress(OSError):  # a full disk must not cost the output
            read(output)
    finally:
        for _ in output:
            pass


@contextmanager
def _through_a_pipe(read: Reader, *, with_output: bool) -> Iterator[Streams]:
    ours, theirs = os.pipe()
    has_ended = threading.Event()
    thread = threading.Thread(target=read_to_the_end, args=(_relayed(ours, has_ended), read), daemon=True)
    thread.start()
    try:
        yield {"stdout": theirs, "stderr": theirs} if with_output else {"stderr": theirs}
    finally:
        os.close(theirs)
        has_ended.set()
        thread.join()


@contextmanager
def _from_the_file(read: Reader) -> Iterator[Streams]:
    start = os.fstat(_ERROR).st_size
    yield {}
    end = os.fstat(_ERROR).st_size
    # The descriptor is open only for writing. A file that has shrunk was rotated, and all in it is new.
    with suppress(OSError):
        read(blocks(Stretch(Public(f"/proc/self/fd/{_ERROR}"), start if start <= end else 0, end)))


def tapped(read: Reader) -> AbstractContextManager[Streams]:
    """Gives the streams to pass to `Popen`. By the end of the `with` block, `read` has had the command's text."""
    with suppress(OSError):
        error = os.fstat(_ERROR)
        if sys.platform == "linux" and stat.S_ISREG(error.st_mode):
            return _from_the_file(read)
        if sys.platform != "win32" and (stat.S_ISFIFO(error.st_mode) or stat.S_ISSOCK(error.st_mode)):
            # Where both streams go to one place both are taken, which keeps their order.
            return _through_a_pipe(read, with_output=os.path.sameopenfile(_OUTPUT, _ERROR))
        if sys.platform != "win32" and os.path.samestat(error, os.stat(os.devnull)):
            return _through_a_pipe(read, with_output=False)
    return nullcontext({})

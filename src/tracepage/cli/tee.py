"""Keeps a copy of what a command writes to standard error, which reaches the same place as without us."""

import os
import select
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

_OUTPUT, _ERROR = 1, 2
_BLOCK = 1 << 16
_MOST_LEFT_IN_THE_CHANNEL = 64


def _channel() -> tuple[int, int]:
    """Our end and the command's. The command sees a terminal if and only if we do."""
    if not os.isatty(_ERROR):
        return os.pipe()
    import termios

    ours, theirs = os.openpty()
    modes = termios.tcgetattr(_ERROR)
    modes[1] &= ~termios.OPOST  # the real terminal turns the line ends
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    _copy_the_size(ours)
    return ours, theirs


def _copy_the_size(terminal: int) -> None:
    import fcntl
    import termios

    with suppress(OSError):
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, fcntl.ioctl(_ERROR, termios.TIOCGWINSZ, bytes(8)))


def _whenever_readable(source: IO[bytes], has_ended: threading.Event) -> Iterator[None]:
    """Until the command has ended, since a process that it left behind may keep the channel open."""
    while not has_ended.is_set():
        if select.select([source], [], [], 0.1)[0]:
            yield
    for _ in range(_MOST_LEFT_IN_THE_CHANNEL):
        if select.select([source], [], [], 0)[0]:
            yield


def _pass_on(channel: int, copy: IO[bytes], has_ended: threading.Event) -> None:
    with suppress(OSError), open(channel, "rb", buffering=0) as source:
        for _ in _whenever_readable(source, has_ended):
            if not (block := source.read(_BLOCK)):
                return
            with suppress(OSError):  # a full disk must not cost the output
                copy.write(block)
            while block:
                select.select([], [_ERROR], [])
                block = block[os.write(_ERROR, block) :]


@contextmanager
def copied(copy: IO[bytes]) -> Iterator[dict[str, int]]:
    """Gives the streams for `Popen`. Where they go to one place both are taken, which keeps their order."""
    try:
        is_one_place = os.path.sameopenfile(_OUTPUT, _ERROR)
        ours, theirs = _channel() if sys.platform != "win32" else (None, None)
    except OSError:
        ours = theirs = None
    if ours is None or theirs is None:
        yield {}
        return
    has_ended = threading.Event()
    thread = threading.Thread(target=_pass_on, args=(ours, copy, has_ended), daemon=True)
    with ExitStack() as stack:
        stack.callback(os.close, theirs)
        if os.isatty(theirs):
            earlier = signal.signal(signal.SIGWINCH, lambda number, frame: _copy_the_size(theirs))
            stack.callback(signal.signal, signal.SIGWINCH, earlier)
        thread.start()
        stack.callback(thread.join)
        stack.callback(has_ended.set)
        yield {"stdout": theirs, "stderr": theirs} if is_one_place else {"stderr": theirs}

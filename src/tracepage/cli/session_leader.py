"""The process that stands where a shell would, between a pseudo-terminal and the command.

The command cannot lead the session itself: Ctrl-Z would not stop it, and its end would hang up on what it left behind.
"""

import fcntl
import os
import signal
import subprocess
import termios
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection


def _take_the_foreground(terminal: int) -> None:
    handler = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    with suppress(OSError):  # the terminal has closed
        os.tcsetpgrp(terminal, os.getpgrp())
    signal.signal(signal.SIGTTOU, handler)


def _hang_up_if_run_is_killed(run: Connection, group: int) -> None:
    run.poll(None)
    os.killpg(group, signal.SIGHUP)
    os.killpg(group, signal.SIGCONT)


def lead(terminal: int, start: Callable[..., subprocess.Popen[bytes]], run: Connection) -> None:
    """Sends `run` the command's pid or why it did not start, and then each of its wait statuses."""

    def become_a_job() -> None:
        os.setpgrp()
        _take_the_foreground(terminal)

    os.setsid()
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    try:
        command = start(preexec_fn=become_a_job)
    except OSError as error:
        run.send(error)
        return
    run.send(command.pid)
    threading.Thread(target=_hang_up_if_run_is_killed, args=(run, command.pid), daemon=True).start()
    while True:
        _, status = os.waitpid(command.pid, os.WUNTRACED | os.WCONTINUED)
        if os.WIFEXITED(status) or os.WIFSIGNALED(status):
            break
        run.send(status)
    # When a session leader exits, only the foreground job gets SIGHUP, so the leader takes the foreground first.
    _take_the_foreground(terminal)
    run.send(status)

"""The real terminal, while a command runs on a pseudo-terminal in its place."""

import fcntl
import os
import select
import stat
import termios
import tty
from contextlib import ExitStack, suppress
from typing import Any

from tracepage.cli.tee import pass_on

_INPUT, _OUTPUT, _ERROR = 0, 1, 2
_NEWLINES = termios.OPOST | termios.ONLCR


def is_our_terminal(descriptor: int) -> bool:
    """Whether it is the controlling terminal, with this process in its foreground."""
    with suppress(OSError):
        return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def is_alone_in_its_job() -> bool:
    return os.getpgrp() == os.getpid()


def _may_others_want_the_keys() -> bool:
    kinds = {stat.S_IFMT(os.fstat(descriptor).st_mode) for descriptor in (_INPUT, _OUTPUT)}
    is_in_a_pipeline = bool(kinds & {stat.S_IFIFO, stat.S_IFSOCK})
    # A script's background jobs share its process group, and must not take its keyboard input.
    return is_in_a_pipeline or not (is_alone_in_its_job() or is_our_terminal(_INPUT))


class Keyboard:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.modes = termios.tcgetattr(descriptor)
        self._raw: list[Any] | None = None

    @classmethod
    def if_free(cls, stack: ExitStack) -> "Keyboard | None":
        if not is_our_terminal(_ERROR) or _may_others_want_the_keys():
            return None
        descriptor = os.open(os.ttyname(_ERROR), os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        stack.callback(os.close, descriptor)
        # If two runs shared the terminal, the second would save the first one's raw modes and restore those.
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Input that is already waiting may be the next of several pasted commands, which the shell must get.
        return None if select.select([descriptor], [], [], 0)[0] else cls(descriptor)

    def _set(self, modes: list[Any]) -> None:
        termios.tcsetattr(self.descriptor, termios.TCSANOW, modes)

    def take(self) -> None:
        """Puts the terminal's input into raw mode.

        Its output stays as it was, so that the lines of `--watch` and of other jobs stay readable.
        """
        with suppress(termios.error):
            if termios.tcgetattr(self.descriptor) != self._raw:
                raw: list[Any] = [*self.modes[: tty.CC], list(self.modes[tty.CC])]
                raw[tty.IFLAG] &= ~(termios.ICRNL | termios.INLCR | termios.IGNCR | termios.IXON)
                raw[tty.LFLAG] &= ~(termios.ICANON | termios.ECHO | termios.ISIG | termios.IEXTEN)
                raw[tty.CC][termios.VMIN], raw[tty.CC][termios.VTIME] = 1, 0
                self._set(raw)
                self._raw = raw

    def release(self) -> None:
        if self._raw and is_our_terminal(self.descriptor):
            with suppress(termios.error):
                self._set(self.modes)
        self._raw = None

    def give_back(self, keys: bytes) -> None:
        """Puts unread keys back into the terminal's input for the shell, unless the system forbids that."""
        with suppress(OSError):
            for key in keys:
                fcntl.ioctl(self.descriptor, termios.TIOCSTI, bytes([key]))

    def show(self, block: bytes) -> None:
        """The pseudo-terminal has translated the line ends already, and this terminal must not do so again."""
        if self.modes[tty.OFLAG] & _NEWLINES != _NEWLINES:
            pass_on(block)
        elif self._raw and block.count(b"\n") != block.count(b"\r\n") and is_our_terminal(self.descriptor):
            # A full-screen program moves straight down with a bare line feed.
            with suppress(termios.error):
                self._set([self._raw[tty.IFLAG], 0, *self._raw[tty.CFLAG :]])
                pass_on(block)
                self._set(self._raw)
        else:
            pass_on(block.replace(b"\r\n", b"\n"))

"""Runs a command on a pseudo-terminal, as `script` does, so that it has a terminal and its text is still read."""

import fcntl
import os
import select
import signal
import subprocess
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing import Pipe

from tracepage.cli.keyboard import Keyboard, is_alone_in_its_job, is_our_terminal
from tracepage.cli.session_leader import lead
from tracepage.cli.tee import Reader, leave_a_relay, read_to_the_end
from tracepage.inputs.log import whole_lines

_STREAMS = ("stdin", "stdout", "stderr")
_BLOCK = 4096
_MOST_BLOCKS_IN_A_TERMINAL = 64
_POLL_SECONDS = 0.05
_SECONDS_FOR_A_SCRIPT_TO_END = 1
_SECONDS_FOR_A_PAGER_TO_STOP = 0.2
_SIZE = bytes(8)
_SIGNAL_KEYS = {termios.VINTR: signal.SIGINT, termios.VQUIT: signal.SIGQUIT}


def _stop_our_job() -> None:
    """Suspends our job as Ctrl-Z does, and returns after `fg` or `bg`.

    This thread gets a signal of its own, or it could run on before the others have stopped.
    """
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])
    signal.pthread_kill(threading.get_ident(), signal.SIGTSTP)
    os.killpg(os.getpgrp(), signal.SIGTSTP)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Job:
    """Stands in for the command's `Popen`."""

    def __init__(self, keyboard: Keyboard, read: Reader) -> None:
        self._keyboard, self._read = keyboard, read
        self._ours, self._theirs = os.openpty()
        os.set_blocking(self._ours, False)
        termios.tcsetattr(self._theirs, termios.TCSANOW, keyboard.modes)
        self._is_open = True
        self._size = self._keys = self._last_key = b""
        self._copy_the_size()
        self._stopped_by: int | None = None
        self._code: int | None = None
        self._typed_signals: set[int] = set()
        self._keys_rest_until = 0.0

    @classmethod
    def if_harmless(cls, read: Reader, stack: ExitStack) -> "Job | None":
        with suppress(OSError, termios.error):
            if keyboard := Keyboard.if_free(stack):
                return cls(keyboard, read)
        return None

    def start(self, popen: Callable[..., subprocess.Popen[bytes]]) -> "Job":
        """Starts the command under a session leader.

        The leader inherits our signal handlers, so it outlives a hang-up and can still tell the exit code.
        """
        streams = {name: self._theirs for descriptor, name in enumerate(_STREAMS) if is_our_terminal(descriptor)}
        self._news, theirs = Pipe()
        if not (leader := os.fork()):
            try:
                os.close(self._ours)
                self._news.close()
                lead(self._theirs, partial(popen, **streams), theirs)
            finally:
                os._exit(0)
        theirs.close()
        self._leader = leader
        if isinstance(answer := self._news.recv(), OSError):
            os.waitpid(leader, 0)
            raise answer
        self.pid: int = answer
        text = (lines.replace(b"\r\n", b"\n") for lines in whole_lines(self._output()))
        self._relay = threading.Thread(target=read_to_the_end, args=(text, self._read))
        self._relay.start()
        return self

    def poll(self) -> int | None:
        return None if self._relay.is_alive() else self.wait()

    def wait(self) -> int:
        while self._relay.is_alive():
            self._relay.join(_POLL_SECONDS)  # a signal that the other thread took is handled only when this one wakes
        return -signal.SIGHUP if self._code is None else self._code

    def send_signal(self, number: int) -> None:
        """What a terminal or `kill %1` sends to a whole job goes to the command's children too."""
        if number in self._typed_signals:
            self._typed_signals.remove(number)
        elif self._code is None:
            is_from_a_shell = number == signal.SIGTERM and not is_our_terminal(self._keyboard.descriptor)
            is_for_all = is_from_a_shell or number in (signal.SIGHUP, *_SIGNAL_KEYS.values())
            with suppress(OSError):
                os.kill(-self.pid if is_for_all else self.pid, number)

    def _output(self) -> Iterator[bytes]:
        try:
            while self._code is None:
                yield from self._step()
            if self._is_open:
                yield from self._last_output()
        finally:
            self._keyboard.release()
            self._close()
        os.waitpid(self._leader, 0)

    def _step(self) -> Iterator[bytes]:
        """The size and the foreground are polled, since `fg` sends no signal to a job that is running."""
        keys = self._keyboard.descriptor
        sources = [self._news.fileno(), *([self._ours] if self._is_open else [])]
        if self._has_the_keys():
            self._keyboard.take()
            sources += [] if self._keys else [keys]
        ready = select.select(sources, [], [], _POLL_SECONDS)[0]
        try:
            if self._is_open:
                self._copy_the_size()
            if self._ours in ready:
                yield self._shown_block()
            if keys in ready and self._has_the_keys():
                self._read_keys()
            if self._keys:
                self._keys = self._keys[os.write(self._ours, self._keys) :]
        except BlockingIOError:
            pass
        except OSError:
            self._close()  # the real terminal has closed, so the command's does too
        if self._news.fileno() in ready:
            self._take_news()
        # Whoever sent a SIGSTOP will resume only the command, so we must not stop along with it.
        if self._stopped_by == signal.SIGTSTP or (self._stopped_by and self._was_ctrl_z_typed()):
            time.sleep(_SECONDS_FOR_A_PAGER_TO_STOP)  # a pager restores the screen after its parent has stopped
            yield from self._waiting_output()
            self._suspend()

    def _has_the_keys(self) -> bool:
        is_resting = time.monotonic() < self._keys_rest_until
        return self._is_open and not is_resting and is_our_terminal(self._keyboard.descriptor)

    def _copy_the_size(self) -> None:
        if (size := fcntl.ioctl(self._keyboard.descriptor, termios.TIOCGWINSZ, _SIZE)) != self._size:
            fcntl.ioctl(self._ours, termios.TIOCSWINSZ, size)
            self._size = size

    def _shown_block(self) -> bytes:
        block = os.read(self._ours, _BLOCK)
        self._keyboard.show(block)
        return block

    def _read_keys(self) -> None:
        self._keys = os.read(self._keyboard.descriptor, _BLOCK)
        self._last_key = self._keys[-1:]
        modes = termios.tcgetattr(self._ours)
        for key, number in _SIGNAL_KEYS.items():
            if modes[tty.LFLAG] & termios.ISIG and modes[tty.CC][key] in self._keys and not is_alone_in_its_job():
                # Ctrl-C is also for the script that started us. If that ends, its shell must find the usual modes.
                self._keyboard.release()
                self._keys_rest_until = time.monotonic() + _SECONDS_FOR_A_SCRIPT_TO_END
                self._typed_signals.add(number)
                os.killpg(os.getpgrp(), number)

    def _was_ctrl_z_typed(self) -> bool:
        return bool(self._last_key == self._keyboard.modes[tty.CC][termios.VSUSP])

    def _take_news(self) -> None:
        try:
            status = self._news.recv()
        except EOFError:  # the leader was killed, which hangs up on the command
            status = signal.SIGHUP
        self._stopped_by = os.WSTOPSIG(status) if os.WIFSTOPPED(status) else None
        if os.WIFEXITED(status) or os.WIFSIGNALED(status):
            self._code = os.waitstatus_to_exitcode(status)

    def _suspend(self) -> None:
        self._stopped_by, self._last_key = None, b""
        self._keyboard.release()
        _stop_our_job()
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGCONT)

    def _waiting_output(self) -> Iterator[bytes]:
        with suppress(OSError):
            for _ in range(_MOST_BLOCKS_IN_A_TERMINAL if self._is_open else 0):
                yield self._shown_block()

    def _last_output(self) -> Iterator[bytes]:
        yield from self._waiting_output()
        with suppress(OSError, termios.error):
            # Raw modes free a line that is half typed, and leave later line ends to the real terminal.
            tty.setraw(self._theirs, termios.TCSANOW)
            unread = os.read(self._theirs, _BLOCK) if select.select([self._theirs], [], [], 0)[0] else b""
            if self._has_the_keys():
                self._keyboard.give_back(unread + self._keys)
        os.set_blocking(self._ours, True)
        leave_a_relay(self._ours)

    def _close(self) -> None:
        if self._is_open:
            self._is_open, self._keys = False, b""
            os.close(self._theirs)
            os.close(self._ours)

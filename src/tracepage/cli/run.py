"""`tracepage run -- COMMAND...`"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from tracepage.cli import report
from tracepage.cli.running import DETAILED, cannot_run, folders_for, tell_that_nothing_was_compiled
from tracepage.cli.tee import Reader, tapped
from tracepage.cli.terminal import complain, say
from tracepage.cli.watch import Watcher
from tracepage.formats.torch_console.passages import passages
from tracepage.inputs.command_file import COMMAND_FILE
from tracepage.model.command import SIGNALLED, Command, exit_code_of
from tracepage.model.errors import TracepageError
from tracepage.trials.run_folder import draft_export_logs, gather, has_logs, keep_exit_code

_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")
_PASSED_ON = (*_FROM_THE_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_TERMINAL_NOT_READ = "The terminal was not read. To have an error above explained, add `2>&1 | cat` and run again."


class _Child(Protocol):
    pid: int

    def poll(self) -> int | None: ...
    def wait(self) -> int: ...
    def send_signal(self, number: int, /) -> None: ...


def _is_in_foreground() -> bool:
    """In the foreground, the program gets Ctrl-C from the terminal. A second one would cut its clean-up short."""
    if not hasattr(os, "tcgetpgrp"):
        return True
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _starter(
    command: list[str], environment: dict[str, str], read: Reader, stack: ExitStack
) -> tuple[Callable[[], _Child], bool]:
    """Returns a function that starts the command, and whether the command gets a terminal of its own."""
    popen: partial[subprocess.Popen[Any]] = partial(subprocess.Popen, command, env=environment, close_fds=False)
    if sys.platform == "linux":
        from tracepage.cli.pseudo_terminal import Job

        if job := Job.if_harmless(read, stack):
            return partial(job.start, popen), True
    return partial(popen, **stack.enter_context(tapped(read))), False


def _execute(start: Callable[[], _Child], watcher: Watcher | None, *, has_own_terminal: bool) -> tuple[int, int]:
    """Gives the command's pid and its exit code."""
    child: _Child | None = None
    early: list[int] = []

    def pass_on(number: int, frame: object) -> None:
        if child is None:
            early.append(number)
        elif has_own_terminal or signal.Signals(number).name not in _FROM_THE_KEYBOARD or not _is_in_foreground():
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored for the program too.
    handlers = {
        number: signal.signal(number, pass_on) for number in numbers if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        child = start()
        for number in early:
            child.send_signal(number)
        if watcher:
            _watch(watcher, child)
        code = child.wait()
    finally:
        for number, handler in handlers.items():
            # A terminal that closes sends its hang-up twice, and the report is still wanted.
            signal.signal(number, signal.SIG_IGN if signal.Signals(number).name == "SIGHUP" else handler)
    return child.pid, exit_code_of(code)


def _watch(watcher: Watcher, child: _Child) -> None:
    try:
        watcher.follow(lambda: child.poll() is not None)
    except Exception as error:  # the program matters more than the watch
        complain(f"the watch has stopped: {error!r}")
    watcher.hand_over()


def run(arguments: Namespace) -> int:
    target, logs = folders_for(arguments)
    # TORCH_DTRACE wins over TORCH_TRACE, so it is pointed at the same folder.
    names = ["TORCH_TRACE", *(["TORCH_DTRACE"] if os.environ.get("TORCH_DTRACE") else [])]
    environment = os.environ | dict.fromkeys(names, str(logs.absolute())) | (DETAILED if arguments.detailed else {})
    watcher = Watcher(arguments, target) if arguments.watch else None
    earlier_drafts = draft_export_logs()
    keep_exit_code(logs, Command(None))
    with tempfile.NamedTemporaryFile(prefix="tracepage-", buffering=0) as console:
        try:
            with ExitStack() as stack:
                start, has_own_terminal = _starter(
                    arguments.command, environment, lambda text: console.writelines(passages(text)), stack
                )
                pid, code = _execute(start, watcher, has_own_terminal=has_own_terminal)
        except OSError as error:
            with suppress(OSError):
                (logs / COMMAND_FILE).unlink()
                logs.rmdir()  # only if nothing was logged
            return cannot_run(arguments.command, error)
        keep_exit_code(logs, Command(code))
        with suppress(OSError):
            gather(logs, Path(console.name), pid=pid, earlier_drafts=earlier_drafts)
    if not has_logs(logs):
        shutil.rmtree(logs, ignore_errors=True)
        tell_that_nothing_was_compiled(code)
        return code
    say()
    say(("Logs: ", "bold"), str(logs.absolute()))
    if code and code < SIGNALLED and os.isatty(2) and not has_own_terminal:
        say((_TERMINAL_NOT_READ, "dim"))
    try:
        report.finish(arguments, watcher.target if watcher else target, watcher.told if watcher else ())
        if watcher:
            watcher.go_on_serving()
    except Exception as error:  # whatever becomes of the report, the program's exit code stands
        complain(f"error: {error if isinstance(error, TracepageError) else repr(error)}")
    return code

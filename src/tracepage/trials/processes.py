"""One run of the command. However it ends, none of its processes is left."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from tracepage.model.command import Command, exit_code_of

VARIABLE = "TRACEPAGE_PROBE"
"""This environment variable holds the path of the plan, and so it also identifies every process of the run."""

_SECONDS_FOR_THE_OTHER_RANKS = 10
_SECONDS_TO_DIE = 5

Follow = Callable[[Callable[[], bool]], None]
"""A function that waits until the function that it is given says that the run has ended."""


def wait_for(has_ended: Callable[[], bool]) -> None:
    while not has_ended():
        time.sleep(0.05)


def pids_in_names(folder: Path, pattern: str) -> set[int]:
    """The processes that left these files. The probe ends the name of each file with its process id."""
    return {int(file.stem.rpartition("_")[2]) for file in folder.glob(pattern)}


class CannotStart(Exception):
    def __init__(self, error: OSError) -> None:
        self.error = error


class Execution:
    def __init__(self, folder: Path, deadline: float | None, input_start: int | None) -> None:
        """`input_start` is what `position_of_the_input` gave before the first run."""
        self._folder, self._deadline, self._input_start = folder, deadline, input_start
        self._first_stop: float | None = None
        self.ran_out_of_time = False

    def run(
        self,
        command: list[str],
        environment: dict[str, str],
        output: IO[bytes] | None,
        errors: IO[bytes],
        follow: Follow,
    ) -> Command:
        # In a session of its own, Ctrl-C reaches only tracepage, and the program does not save a half-trained model.
        try:
            child = subprocess.Popen(
                command, env=environment, stdin=self._input(), stdout=output, stderr=errors, start_new_session=True
            )
        except OSError as error:
            raise CannotStart(error) from error
        try:
            follow(lambda: child.poll() is not None or self._is_over())
            code = child.poll()
        finally:
            _kill_all(child.pid, environment[VARIABLE])
            child.wait()
        if code is None:
            return Command(None, was_stopped=not self.ran_out_of_time)
        return Command(exit_code_of(code))

    def _input(self) -> int | None:
        """Every run must read the same standard input. A file is rewound, and anything else is replaced by nothing."""
        if self._input_start is None:
            return subprocess.DEVNULL
        os.lseek(0, self._input_start, os.SEEK_SET)
        return None

    def _is_over(self) -> bool:
        """A rank that waits for one that has stopped will never stop by itself."""
        now = time.monotonic()
        if stopped := pids_in_names(self._folder, "stopped_*.mark"):
            self._first_stop = self._first_stop or now
            are_all = not any(map(psutil.pid_exists, pids_in_names(self._folder, "probe_*.jsonl") - stopped))
            return are_all or now > self._first_stop + _SECONDS_FOR_THE_OTHER_RANKS
        self.ran_out_of_time = self._deadline is not None and now > self._deadline
        return self.ran_out_of_time


def position_of_the_input() -> int | None:
    """How far standard input has been read, as by the script that started tracepage. None unless it is a file."""
    with suppress(OSError):
        if not os.isatty(0):
            return os.lseek(0, 0, os.SEEK_CUR)
    return None


def _kill_all(pid: int, plan: str) -> None:
    """Kills the run's processes, which are found by their environment as well as by their parent.

    `torchrun` gives each rank a session of its own, and a daemon has lost its parent, but both keep the variable.
    """
    doomed = [one for one in psutil.process_iter(["environ"]) if (one.info["environ"] or {}).get(VARIABLE) == plan]
    with suppress(psutil.Error):
        doomed += [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    # All are halted first, so that a script does not go on to its next line when its child dies.
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in doomed:
            with suppress(psutil.Error):
                act(process)
    patience = time.monotonic() + _SECONDS_TO_DIE
    wait_for(lambda: not any(map(_is_alive, doomed)) or time.monotonic() > patience)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False

"""`tracepage run -- COMMAND...`"""

import itertools
import os
import shutil
import signal
import subprocess
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from tracepage.cli import report
from tracepage.cli.common import target_of
from tracepage.cli.terminal import complain, say
from tracepage.inputs.discover import RUNS_MARKER
from tracepage.model.errors import TracepageError, explained
from tracepage.output.staging import real

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_DETAILED = {"INDUCTOR_PROVENANCE": "1", "LOG_TLPARSE": "1"}


def _fresh_folder(parent: Path) -> Path:
    if not parent.exists():
        parent.mkdir(parents=True, exist_ok=True)
        (parent / ".gitignore").write_text("*\n")
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (folder := parent / f"run_{number}").mkdir(0o700)
            break
    (parent / RUNS_MARKER).touch()
    return folder


def _is_in_foreground() -> bool:
    """Then the terminal sends Ctrl-C to the program itself, and a second one would cut its clean-up short."""
    if not hasattr(os, "tcgetpgrp"):
        return True
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _execute(command: list[str], environment: dict[str, str]) -> int:
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, frame: object) -> None:
        if child is None:
            early.append(number)
        elif signal.Signals(number).name not in _PASSED_ON[:2] or not _is_in_foreground():
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored for the program too.
    handlers = {
        number: signal.signal(number, pass_on) for number in numbers if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        child = subprocess.Popen(command, env=environment, close_fds=False)
        for number in early:
            child.send_signal(number)
        code = child.wait()
    finally:
        for number, handler in handlers.items():
            # A terminal that closes sends its hang-up twice, and the report is still wanted.
            signal.signal(number, signal.SIG_IGN if signal.Signals(number).name == "SIGHUP" else handler)
    return 128 - code if code < 0 else code


def run(arguments: Namespace) -> int:
    target = target_of(arguments, "tl_out")
    if real(arguments.log_dir).is_relative_to(real(target.folder)):
        raise TracepageError(f"{target.folder} would hold the logs; name another folder with -o or --log-dir.")
    with explained(f"make a folder in {arguments.log_dir}"):
        target.check([])
        logs = _fresh_folder(arguments.log_dir)
    # TORCH_DTRACE wins over TORCH_TRACE, so it is pointed at the same folder.
    names = ["TORCH_TRACE", *(["TORCH_DTRACE"] if os.environ.get("TORCH_DTRACE") else [])]
    environment = os.environ | dict.fromkeys(names, str(logs.absolute())) | (_DETAILED if arguments.detailed else {})
    try:
        code = _execute(arguments.command, environment)
    except OSError as error:
        shutil.rmtree(logs)
        complain(f"error: cannot run {arguments.command[0]}: {error.strerror}.")
        return 127 if isinstance(error, FileNotFoundError) else 126
    if not any(file.stat().st_size for file in logs.rglob("*")):
        shutil.rmtree(logs, ignore_errors=True)
        complain("nothing was compiled: the program wrote no TORCH_TRACE log, so there is no report.")
        return code
    say()
    say(("Logs: ", "bold"), str(logs.absolute()))
    arguments.paths, arguments.all_logs = [str(logs)], not (arguments.latest or arguments.all_ranks_html)
    try:
        report.run(arguments)
    except Exception as error:  # whatever becomes of the report, the program's exit code stands
        complain(f"error: {error if isinstance(error, TracepageError) else repr(error)}")
    return code

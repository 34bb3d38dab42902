"""The folder of one command's logs, and what is added to it."""

import getpass
import itertools
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from tracepage.formats import MARKERS
from tracepage.formats.torch_console.messages import excerpt, messages_in
from tracepage.formats.torch_trace.boundary import PREFIX
from tracepage.inputs.command_file import COMMAND_FILE, command_json
from tracepage.inputs.discover import RUNS_MARKER
from tracepage.inputs.log import blocks, head_of, whole, whole_lines
from tracepage.model.command import Command
from tracepage.model.recording import CONSOLE

_NAMED_IN_A_WARNING = re.compile(rb"`tlparse (.{1,1000}?) --export`")


def fresh_folder(parent: Path) -> Path:
    if not parent.exists():
        parent.mkdir(parents=True, exist_ok=True)
        (parent / ".gitignore").write_text("*\n")
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (folder := parent / f"run_{number}").mkdir(0o700)
            break
    (parent / RUNS_MARKER).touch()
    return folder


def has_logs(logs: Path) -> bool:
    return any(file.stat().st_size for file in logs.rglob("*") if file.name != COMMAND_FILE)


def draft_export_logs() -> set[Path]:
    """`draft_export` ignores TORCH_TRACE, and writes into a temporary folder that is named after the user."""
    with suppress(OSError, KeyError):
        user = re.sub(r'[\\/:*?"<>|]', "_", getpass.getuser())
        return set(Path(tempfile.gettempdir(), f"export_{user}").glob("*.log"))
    return set()


def keep_exit_code(logs: Path, command: Command) -> None:
    with suppress(OSError):  # a full disk must not cost the command its run or its exit code
        (logs / COMMAND_FILE).write_bytes(command_json(command))


def _pid_of(log: Path) -> int | None:
    prefix = PREFIX.search(head_of(whole(log), 2000))
    return int(prefix["pid"]) if prefix else None


def pids_in(logs: Path) -> set[int]:
    return {pid for log in logs.iterdir() if log.is_file() and (pid := _pid_of(log))}


def gather(logs: Path, console: Path, *, pid: int, earlier_drafts: set[Path]) -> None:
    """Adds to `logs` the command's `draft_export` logs, and torch's own messages from its console.

    The `draft_export` logs of other commands are left alone.
    """
    warnings = (path for text in whole_lines(blocks(whole(console))) for path in _NAMED_IN_A_WARNING.findall(text))
    named = {Path(os.fsdecode(path)) for path in warnings}
    pids = {pid, *pids_in(logs)}
    fresh = {log for log in draft_export_logs() - earlier_drafts if log in named or _pid_of(log) in pids}
    # The command may have had another temporary folder.
    elsewhere = {log for log in named if log.parent.name.startswith("export_") and log.is_file() and _pid_of(log)}
    for log in fresh | (elsewhere - earlier_drafts):
        shutil.copy(log, logs)
    keep_messages(logs, console)


def keep_messages(logs: Path, console: Path) -> None:
    if MARKERS[CONSOLE].search(messages := excerpt(messages_in(blocks(whole(console)))).encode()):
        (logs / "console.txt").write_bytes(messages)

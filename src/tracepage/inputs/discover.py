"""Finds the logs in the files, folders and archives that were named."""

import os
import re
import shutil
import sys
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath

from msgspec import Struct
from msgspec.structs import replace

from tracepage.inputs.command_file import COMMAND_FILE, command_in
from tracepage.inputs.containers import Unpacked, Unpacker
from tracepage.inputs.duplicates import copies_among
from tracepage.inputs.identify import EMPTY, identify
from tracepage.inputs.log import Log, Markers
from tracepage.inputs.runs import Choice, Glance, choose, glances_of
from tracepage.model.command import Command
from tracepage.model.errors import NoLog, TracepageError
from tracepage.model.recording import Input, Skipped
from tracepage.model.text import Public
from tracepage.spelling import plural
from tracepage.urls import PATCHED

HOW_TO_RECORD = """Expected a TORCH_TRACE log, torch's own warnings or errors from a terminal, a profile, a PyTorch/XLA
log or a dispatcher trace. To record a log:
    TORCH_TRACE=trace_dir python train.py
    tracepage trace_dir
Torch writes the log only once something compiles. `torch.compile(model).generate()`, for one, compiles nothing."""

RUNS_MARKER = ".tracepage-runs"
"""The name of a file that lies beside the folders that `tracepage run` made."""

RAW_CONSOLE = "raw.console.txt"
"""The file in a report that keeps the console text which was read along with `raw.log`."""

RAW_PROBE = "raw.probe.jsonl"
"""The file in a report that keeps what the probe wrote."""

WITH_THE_PATCH = PATCHED.strip("/")
"""The subfolder that holds the run with the patch, both among the logs of `fix` and in its report."""

_ONLY_AN_EXIT_CODE = "There is only an exit code, as in a report that was made with `--redact-code`."
_TORCHS_NAME = "dedicated_log_torch_trace"
_RAW = rf"(?:raw\.log(?:\.gz)?|{re.escape(RAW_CONSOLE)}|{re.escape(RAW_PROBE)})"
_RANK_IN_NAME = re.compile(rf"(?:^|/|trace_)rank_(\d{{1,9}})(?:[_.][^/]*|/{_RAW})?$")
"""Finds a rank in torch's name for a log, in a report's folder or at the start of a name, but not in `lora_rank_8`."""
_IN_A_REPORT = re.compile(rf"(.*?)(?:(?:^|/)(?:rank_\d+|no_rank))?(?:^|/){_RAW}")
_IN_A_RUN = re.compile(r"(?:.*/)?tl_logs/run_\d+(?=/)")
_REPORT_SIGNS = (".tracepage", "compile_directory.json")
_READ_AGAIN = re.compile(rf"(?:{PATCHED})?(?:(?:(?:rank_\d+|no_rank)/)?{_RAW}|{re.escape(COMMAND_FILE)})")
_NOT_LOGS = re.compile(
    r"(?:^|/)(?:\.[^./]|__pycache__/|__MACOSX/|node_modules/|site-packages/)|\.(?:pyc?|pth?|so|npy)$"
)


def _wanted_members(names: list[str]) -> set[str]:
    """Of a report, only the raw logs and the exit code count: its other files repeat them."""
    reports = {
        re.sub(r"(?:rank_\d+|no_rank)/$", "", name.removesuffix(sign))
        for name in names
        for sign in _REPORT_SIGNS
        if name.rpartition("/")[2] == sign
    }

    def wanted(name: str) -> bool:
        report = next((report for report in reports if name.startswith(report)), None)
        if report is None:
            return not _NOT_LOGS.search(name)
        return bool(_READ_AGAIN.fullmatch(name.removeprefix(report)))

    return set(filter(wanted, names))


def _is_report(folder: Path) -> bool:
    signs = (*_REPORT_SIGNS, "rank_*/compile_directory.json")
    return os.path.isfile(folder / "index.html") and any(any(folder.glob(sign)) for sign in signs)


def _log_first(file: Path) -> tuple[Path, bool]:
    return file.parent, file.name in (RAW_CONSOLE, RAW_PROBE)


def _files_in(folder: Path) -> Iterator[Path]:
    if _is_report(folder):
        patterns = ("raw.*", "*/raw.*", COMMAND_FILE, f"{PATCHED}*/raw.*", PATCHED + COMMAND_FILE)
        candidates = sorted((file for pattern in patterns for file in folder.glob(pattern)), key=_log_first)
        yield from (file for file in candidates if _READ_AGAIN.fullmatch(file.relative_to(folder).as_posix()))
        return
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if not (_NOT_LOGS.search(name + "/") or _is_report(here / name)))
        candidates = [here / name for name in sorted(files) if not _NOT_LOGS.search(name)]
        yield from (file for file in candidates if file.is_file() or (_TORCHS_NAME in file.name and not file.exists()))


def _rank_in(name: str) -> int | None:
    match = _RANK_IN_NAME.search(name.replace(os.sep, "/"))
    return int(match[1]) if match else None


def _run_of(name: str, source: Path) -> str | None:
    if report := _IN_A_REPORT.fullmatch(name):
        return f"{report[1]}/"
    for folder in source.parents:
        is_numbered = re.fullmatch(r"run_\d+", folder.name)
        if is_numbered and (folder.parent.name == "tl_logs" or (folder.parent / RUNS_MARKER).exists()):
            return str(folder)
    in_an_archive = _IN_A_RUN.match(name)
    return in_an_archive[0] if in_an_archive else None


def why_skipped(skipped: Skipped) -> str:
    return f"{skipped.reason} ({skipped.detail})" if skipped.detail else skipped.reason


class Inputs(Struct, frozen=True):
    """The logs of one run, and the files that were passed over."""

    logs: list[Log]
    left_out: list[str]
    """Logs of other runs."""
    skipped: list[Skipped]
    files: dict[Path, os.stat_result | None]
    """Each file that holds a log, with its `os.stat` if that log is read."""
    patched: list[Log] = []
    """The logs of the same command, run with the patch of `fix`."""


def find_logs(
    paths: Sequence[str], scratch: Path, choice: Choice, *, markers: Markers, glance: Callable[[Log], Glance | None]
) -> Inputs:
    """Unpacked and repaired copies go into `scratch`."""
    discovery = _Discovery(markers, scratch)
    found, patched = _without_patched_runs(discovery.find(paths))
    glances, copies = glances_of(found, glance), copies_among(found)
    logs, left_out = choose([log for log in found if log not in copies], choice, glances)
    repeats = [Skipped(log.path, Public("it repeats another log")) for log in found if log in copies]
    # A report whose logs were only copies of other logs may be replaced, so its files are not listed.
    files: dict[Path, os.stat_result | None] = dict.fromkeys(discovery.unread)
    files |= {log.source: None for log in found if not (log in copies and log.is_from_a_report)}
    files |= {log.source: log.stat for log in logs}
    newest = max(log.stat.st_mtime for log in logs)
    skipped = [replace(file, is_a_loss=True) if _is_a_later_log(file, newest) else file for file in discovery.skipped]
    folders = {folder for log in logs for folder in PurePath(log.path).parents[:2]}
    own = [log for folder in sorted(patched.keys() & folders)[-1:] for log in patched[folder]]
    files |= {log.source: log.stat for log in own}
    return Inputs(logs, [log.path for log in left_out], skipped + repeats, files, own)


def _without_patched_runs(found: list[Log]) -> tuple[list[Log], dict[PurePath, list[Log]]]:
    """Separates the logs that `fix` recorded with its patch, and groups them by the folder of their original run.

    If there are no other logs, they are read like those of any run.
    """
    others, patched = [], defaultdict(list)
    for log in found:
        if folder := next((one for one in PurePath(log.path).parents[:2] if one.name == WITH_THE_PATCH), None):
            patched[folder.parent].append(log)
        else:
            others.append(log)
    return (others, patched) if others else (found, {})


def _is_a_later_log(file: Skipped, newest: float) -> bool:
    """Whether a newer log was skipped. A run whose log is empty must not be judged by the run before it."""
    return _TORCHS_NAME in file.path and os.path.isfile(file.path) and os.path.getmtime(file.path) > newest + 1


def nothing_was_read(inputs: list[Input], skipped: list[Skipped]) -> TracepageError:
    reasons = [
        f"{source.path}:{line or 1}: {message}." for source in inputs for line, message, _ in source.problems[:3]
    ]
    reasons += [f"{file.path}: {why_skipped(file)}." for file in skipped[:5]]
    return TracepageError("\n".join(["no record could be read.", *reasons[:10], HOW_TO_RECORD]))


class _Discovery:
    def __init__(self, markers: Markers, scratch: Path) -> None:
        self._markers = markers
        self._scratch = scratch
        self._seen: set[Path] = set()
        self._commands: dict[PurePath, Command] = {}
        """What each `command.json` says, by the folder that it is in."""
        self.skipped: list[Skipped] = []
        self.unread: list[Path] = []
        """Other files that no output may replace: damaged ones, and the one behind standard input."""

    def new_file(self) -> Path:
        return self._scratch / uuid.uuid4().hex

    def find(self, paths: Sequence[str]) -> list[Log]:
        logs = [replace(log, given=path) for path in paths for log in self._in_path(path)]
        if not logs:
            reasons = [f"{file.path}: {why_skipped(file)}." for file in self.skipped]
            reasons = reasons or [_ONLY_AN_EXIT_CODE if self._commands else "No path was given."]
            if len(reasons) > 10:
                reasons[10:] = [f"Nor is there a log in {plural(len(reasons) - 10, 'other file')}."]
            raise TracepageError("\n".join(["no log to read.", *reasons, HOW_TO_RECORD]))
        return list(map(self._with_its_command, logs))

    def _with_its_command(self, log: Log) -> Log:
        """A `command.json` marks the folder of one run, even after that folder was copied elsewhere."""
        folder = next((folder for folder in PurePath(log.path).parents if folder in self._commands), None)
        if folder is None:
            return log
        return replace(log, command=self._commands[folder], run=log.run if log.is_from_a_report else str(folder))

    def _in_path(self, name: str) -> Iterator[Log]:
        path = Path(name)
        if not name:
            raise TracepageError("a path is empty. It may come from a shell variable that is not set.")
        if name != "-" and os.path.isdir(path):
            files = list(_files_in(path))
            if not files:
                self.skipped.append(Skipped(name, Public("the folder holds no log"), was_expected=True))
            for file in files:
                for log in self._in_file(str(file), named=False):
                    log.named = log.is_from_a_report and _is_report(path)
                    yield log
        else:
            yield from self._in_file(name, named=True)

    def _signs_of_a_log(self) -> list[bytes]:
        return [_TORCHS_NAME.encode(), *(hint for marker in self._markers.values() for hint in marker.hints)]

    def _in_file(self, name: str, *, named: bool) -> list[Log]:
        try:
            file = self._on_disk(name)
            if file in self._seen:
                return []
            self._seen.add(file)
            shown = "<stdin>" if name == "-" else os.fsencode(name).decode(errors="replace")
            signs = [] if named or _TORCHS_NAME in name else self._signs_of_a_log()
            items = list(Unpacker(file, self.new_file, _wanted_members, signs).unpack(Unpacked(shown, file)))
            return self._among(items, file, named)
        except NoLog as error:
            self._skip(
                name, error.reason, error.detail, is_a_loss=bool(error.detail and (named or _TORCHS_NAME in name))
            )
        except OSError as error:
            if error.filename is None and error.errno:  # a failed write, such as on a full disk
                raise
            reason = (error.strerror or "it cannot be read").lower()
            self._skip(name, reason, is_a_loss=_TORCHS_NAME in name, was_expected=named)
        return []

    def _skip(
        self, name: str, reason: str, detail: str | None = None, *, is_a_loss: bool, was_expected: bool = False
    ) -> None:
        self.skipped.append(
            Skipped(name, Public(reason), detail, rank=_rank_in(name), is_a_loss=is_a_loss, was_expected=was_expected)
        )
        if detail or is_a_loss:
            self.unread.append(Path(os.path.realpath(name)))

    def _among(self, items: list[Unpacked], source: Path, named: bool) -> list[Log]:
        logs, failed = list[Log](), list[tuple[Unpacked, str]]()
        for item in items:
            try:
                if command := command_in(item.file):
                    self._commands[PurePath(_printable(item.name)).parent] = command
                    continue
                logs += self._identified(item, source, named)
            except NoLog as error:
                failed.append((item, error.reason))
                if error.detail and PurePath(item.name).name == COMMAND_FILE:
                    self._commands[PurePath(_printable(item.name)).parent] = Command(None)
        should_be_logs = [item for item, _ in failed if item.damage or _TORCHS_NAME in item.name]
        if not (logs or should_be_logs) and len(items) != 1:
            raise NoLog("the archive holds no log")
        for item, reason in failed:
            # An empty file says only that its process logged nothing, which matters if it is a rank's.
            is_torchs = _TORCHS_NAME in item.name
            is_a_loss = bool(item.damage and (logs or named or is_torchs)) or (is_torchs and reason != EMPTY)
            self._skip(_printable(item.name), item.damage or reason, is_a_loss=is_a_loss)
        return logs

    def _on_disk(self, name: str) -> Path:
        if name == "-":
            if sys.stdin is None:
                raise TracepageError("standard input is closed.")
            self.unread.append(Path(os.path.realpath("/dev/stdin")))
        if name != "-" and os.path.isfile(name):
            return Path(name).resolve()
        copy = self.new_file()
        with sys.stdin.buffer if name == "-" else open(name, "rb") as pipe, copy.open("wb") as out:
            shutil.copyfileobj(pipe, out)
        copy.chmod(0o600)
        return copy

    def _identified(self, item: Unpacked, source: Path, named: bool) -> Iterator[Log]:
        name = _printable(item.name)
        path = name.replace(os.sep, "/")
        is_from_a_report = bool(_IN_A_REPORT.fullmatch(path))
        logs = identify(item.file, self._markers, self.new_file, named=named)
        for content, formats, repairs, original, tagged in logs:
            has_own_file = any(self._markers[format].has_own_file for format in formats)
            yield Log(
                path=name,
                content=content,
                original=original,
                source=source,
                stat=source.stat(),
                formats=formats,
                named=named and (is_from_a_report or not item.is_member),
                is_from_a_report=is_from_a_report,
                run=_run_of(path, source) or (path if tagged is not None and has_own_file else None),
                rank=_rank_in(name) if tagged is None and (is_from_a_report or has_own_file) else tagged,
                repairs=repairs,
                damage=item.damage,
            )


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()

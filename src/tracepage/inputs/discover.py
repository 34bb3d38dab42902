"""Finds the logs in the files, folders and archives that were named."""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from tracepage.inputs.containers import Unpacked, Unpacker
from tracepage.inputs.identify import identify
from tracepage.inputs.log import Log, Markers
from tracepage.inputs.runs import Choice, Glance, choose
from tracepage.model.errors import NoLog, TracepageError
from tracepage.model.recording import Input, Skipped
from tracepage.model.text import Own
from tracepage.spelling import plural

HOW_TO_RECORD = """Expected a TORCH_TRACE log, a PyTorch/XLA log or a dispatcher trace. To record one:
    TORCH_TRACE=trace_dir python train.py
    tracepage trace_dir"""

_RANK_IN_NAME = re.compile(r"(?:^|[/_])rank_(\d{1,9})(?:[_.][^/]*|/raw\.log(?:\.gz)?)?$")
_REPORT_SIGNS = (".tracepage", "compile_directory.json")
_RAW_LOG = re.compile(r"(?:(?:rank_\d+|no_rank)/)?raw\.log(?:\.gz)?")
_NOT_LOGS = re.compile(r"(?:^|/)(?:\.[^./]|__pycache__/|__MACOSX/|node_modules/|site-packages/)|\.(?:pyc?|pth?|so)$")


def _wanted_members(names: list[str]) -> set[str]:
    """Of a report, only the raw logs count: its other files repeat them."""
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
        return bool(_RAW_LOG.fullmatch(name.removeprefix(report)))

    return set(filter(wanted, names))


def _is_report(folder: Path) -> bool:
    signs = (*_REPORT_SIGNS, "rank_*/compile_directory.json")
    return os.path.isfile(folder / "index.html") and any(any(folder.glob(sign)) for sign in signs)


def _files_in(folder: Path) -> Iterator[Path]:
    if _is_report(folder):
        candidates = sorted([*folder.glob("raw.log*"), *folder.glob("*/raw.log*")])
        yield from (file for file in candidates if _RAW_LOG.fullmatch(file.relative_to(folder).as_posix()))
        return
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if not (_NOT_LOGS.search(name + "/") or _is_report(here / name)))
        yield from (here / name for name in sorted(files) if not _NOT_LOGS.search(name) and (here / name).is_file())


def why_skipped(skipped: Skipped) -> str:
    return f"{skipped.reason} ({skipped.detail})" if skipped.detail else skipped.reason


class Inputs(Struct, frozen=True):
    """One run."""

    logs: list[Log]
    left_out: list[str]
    """Logs of other runs."""
    skipped: list[Skipped]
    files: dict[Path, os.stat_result | None]
    """Each file that holds a log, with its status if that log is read."""


def find_logs(
    paths: Sequence[str], scratch: Path, choice: Choice, *, markers: Markers, glance: Callable[[Log], Glance | None]
) -> Inputs:
    """Unpacked and repaired copies go into `scratch`."""
    discovery = _Discovery(markers, scratch)
    logs, left_out = choose(discovery.find(paths), choice, glance)
    files = {log.source: None for log in left_out} | {log.source: log.stat for log in logs}
    return Inputs(logs, [log.path for log in left_out], discovery.skipped, files)


def nothing_was_read(inputs: list[Input], skipped: list[Skipped]) -> TracepageError:
    reasons = [f"{source.path}:{line}: {message}." for source in inputs for line, message in source.problems[:3]]
    reasons += [f"{file.path}: {why_skipped(file)}." for file in skipped[:5]]
    return TracepageError("\n".join(["no record could be read.", *reasons[:10], HOW_TO_RECORD]))


class _Discovery:
    def __init__(self, markers: Markers, scratch: Path) -> None:
        self._markers = markers
        self._scratch = scratch
        self._seen: set[Path] = set()
        self.skipped: list[Skipped] = []

    def new_file(self) -> Path:
        return self._scratch / uuid.uuid4().hex

    def find(self, paths: Sequence[str]) -> list[Log]:
        logs = [log for path in paths for log in self._in_path(path)]
        if not logs:
            reasons = [f"{file.path}: {why_skipped(file)}." for file in self.skipped] or ["No path was given."]
            if len(reasons) > 10:
                reasons[10:] = [f"Nor is there a log in {plural(len(reasons) - 10, 'other file')}."]
            raise TracepageError("\n".join(["no log to read.", *reasons, HOW_TO_RECORD]))
        return logs

    def _in_path(self, name: str) -> Iterator[Log]:
        path = Path(name)
        if name != "-" and os.path.isdir(path):
            files = list(_files_in(path))
            if not files:
                self.skipped.append(Skipped(name, Own("the folder holds no log")))
            for file in files:
                yield from self._in_file(str(file), named=False)
        else:
            yield from self._in_file(name, named=True)

    def _in_file(self, name: str, *, named: bool) -> list[Log]:
        try:
            file = self._on_disk(name)
            if file in self._seen:
                return []
            self._seen.add(file)
            shown = "<stdin>" if name == "-" else os.fsencode(name).decode(errors="replace")
            items = list(Unpacker(file, self.new_file, _wanted_members).unpack(Unpacked(shown, file)))
            if not items:
                raise NoLog("the archive holds no log")
            return [log for item in items if (log := self._identified(item, file, named))]
        except NoLog as error:
            self.skipped.append(Skipped(name, Own(error.reason), error.detail))
            return []
        except OSError as error:
            if error.filename is None and error.errno:  # a failed write, such as on a full disk
                raise
            self.skipped.append(Skipped(name, Own((error.strerror or "it cannot be read").lower())))
            return []

    def _on_disk(self, name: str) -> Path:
        if name != "-" and os.path.isfile(name):
            return Path(name).resolve()
        copy = self.new_file()
        with sys.stdin.buffer if name == "-" else open(name, "rb") as pipe, copy.open("wb") as out:
            shutil.copyfileobj(pipe, out)
        copy.chmod(0o600)
        return copy

    def _identified(self, item: Unpacked, source: Path, named: bool) -> Log | None:
        name = item.name.encode(errors="replace").decode()
        try:
            content, formats, repairs = identify(item.file, self._markers, self.new_file)
        except NoLog as error:
            reason = item.damage.replace(" here", "") if item.damage else error.reason
            self.skipped.append(Skipped(name, Own(reason)))
            return None
        rank_in_name = _RANK_IN_NAME.search(name.replace(os.sep, "/"))
        can_have_rank = any(self._markers[format].has_own_file for format in formats)
        # The logs of a report were chosen as one run when it was built.
        is_from_a_report = bool(re.search(r"(?:^|[/\\])raw\.log(?:\.gz)?$", name))
        return Log(
            path=name,
            content=content,
            original=item.file,
            source=source,
            stat=source.stat(),
            formats=formats,
            named=(named and not item.is_member) or is_from_a_report,
            rank=int(rank_in_name[1]) if rank_in_name and can_have_rank else None,
            repairs=repairs,
            damage=item.damage,
        )

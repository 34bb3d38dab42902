"""Finds the logs in the files, folders and archives that were named."""

import itertools
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tracepage.inputs.containers import Unpacked, Unpacker
from tracepage.inputs.identify import Markers, identify
from tracepage.inputs.log import Log
from tracepage.model.errors import TracepageError
from tracepage.model.recording import Format
from tracepage.model.words import plural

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
        home = next((report for report in reports if name.startswith(report)), None)
        return not _NOT_LOGS.search(name) if home is None else bool(_RAW_LOG.fullmatch(name[len(home) :]))

    return set(filter(wanted, names))


def _is_report(folder: Path) -> bool:
    signs = (*_REPORT_SIGNS, "rank_*/compile_directory.json")
    return os.path.isfile(folder / "index.html") and any(any(folder.glob(sign)) for sign in signs)


def _files_in(folder: Path) -> Iterator[Path]:
    if _is_report(folder):
        found = sorted([*folder.glob("raw.log*"), *folder.glob("*/raw.log*")])
        yield from (file for file in found if _RAW_LOG.fullmatch(file.relative_to(folder).as_posix()))
        return
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if not (_NOT_LOGS.search(name + "/") or _is_report(here / name)))
        yield from (here / name for name in sorted(files) if not _NOT_LOGS.search(name) and (here / name).is_file())


class Discovery:
    def __init__(self, markers: Markers, scratch: Path) -> None:
        self._markers = markers
        self._scratch = scratch
        self._numbers = itertools.count()
        self._seen: set[Path] = set()
        self.sources: list[Path] = []
        """The files that logs were found in."""
        self.skipped: list[tuple[str, str]] = []

    def new_file(self) -> Path:
        return self._scratch / f"{id(self)}-{next(self._numbers)}"

    def find(self, paths: Sequence[str]) -> list[Log]:
        logs = [log for path in paths for log in self._in_path(path)]
        if not logs:
            reasons = [f"{name}: {why}." for name, why in self.skipped] or ["No path was given."]
            if len(reasons) > 10:
                reasons[10:] = [f"Nor is there a log in {plural(len(reasons) - 10, 'other file')}."]
            raise TracepageError("\n".join(["no log to read.", *reasons, HOW_TO_RECORD]))
        return logs

    def _in_path(self, name: str) -> Iterator[Log]:
        path = Path(name)
        if name != "-" and os.path.isdir(path):
            files = list(_files_in(path))
            if not files:
                self.skipped.append((name, "the folder holds no log"))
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
                raise TracepageError("the archive holds no log")
            stat = file.stat()
            logs = [log for item in items if (log := self._identified(item, stat, named))]
        except TracepageError as error:
            self.skipped.append((name, str(error)))
            return []
        except OSError as error:
            if error.filename is None and error.errno:  # a failed write, such as on a full disk
                raise
            self.skipped.append((name, (error.strerror or str(error)).lower()))
            return []
        if logs:
            self.sources.append(file)
        return logs

    def _on_disk(self, name: str) -> Path:
        if name != "-" and os.path.isfile(name):
            return Path(name).resolve()
        with sys.stdin.buffer if name == "-" else open(name, "rb") as pipe, (copy := self.new_file()).open("wb") as out:
            shutil.copyfileobj(pipe, out)
        copy.chmod(0o600)
        return copy

    def _identified(self, item: Unpacked, stat: os.stat_result, named: bool) -> Log | None:
        name = item.name.encode(errors="replace").decode()
        try:
            file, formats, repairs = identify(item.file, self._markers, self.new_file)
        except TracepageError as error:
            self.skipped.append((name, item.damage.replace(" here", "") if item.damage else str(error)))
            return None
        found = _RANK_IN_NAME.search(name.replace(os.sep, "/"))
        rank = int(found[1]) if found and Format.TORCH_TRACE in formats else None
        # The logs of a report were chosen as one run when it was built.
        chosen = (named and not item.is_member) or bool(re.search(r"(?:^|[/\\])raw\.log(?:\.gz)?$", name))
        return Log(name, file, item.file, file.stat().st_size, stat, formats, chosen, rank, repairs, item.damage)

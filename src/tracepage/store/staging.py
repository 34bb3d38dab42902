"""Builds a report beside its target and swaps it in at the end, so that a failed build costs nothing."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tracepage.model.errors import TracepageError
from tracepage.store.sink import Sink, folder_mode

MARKER = ".tracepage"
_WORK = ".tracepage-build-"
_TLPARSE_ENTRY = re.compile(
    r"(?:(?:\d+|-)_){3}(?:\d+|-)|rank_\d+|payloads|dump_file|raw\.(?:log|jsonl)(?:\.gz)?|exported_program_\d+\.txt"
    r"|(?:index|failures_and_restarts|provenance_tracking_.*|symbolic_guard_information_\d+)\.html"
    r"|(?:chromium_events|compile_directory|collectives_parity|collective_schedules|runtime_estimations"
    r"|chromium_trace_with_runtime)\.json"
)


def report_entries(folder: Path) -> set[str]:
    """What at the top of a report belongs to it, as its marker lists. Anything else there is the user's."""
    present = set(os.listdir(folder))
    if MARKER in present:
        return present & {MARKER, *(folder / MARKER).read_text(errors="replace").split("\n")}
    return set(filter(_TLPARSE_ENTRY.fullmatch, present))


def report_files(folder: Path) -> list[str]:
    entries = (folder / name for name in report_entries(folder))
    files = (file for entry in entries for file in (entry.rglob("*") if entry.is_dir() else [entry]))
    return sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())


def _is_tlparse_report(folder: Path) -> bool:
    index = folder / "index.html"
    if not index.is_file():
        return False
    if (folder / "compile_directory.json").is_file() or any(folder.glob("rank_*/compile_directory.json")):
        return True
    with index.open("rb") as file:
        return b"Draft Export Report" in file.read(1 << 16)


class Target(NamedTuple):
    folder: Path
    overwrite: bool
    replace_ours: bool = False
    """A tracepage report there is replaced even without `overwrite`."""

    def check(self, inputs: Iterable[Path]) -> None:
        folder, hint = self.folder, "name another folder with -o."
        if not folder.exists():
            return
        if not folder.is_dir():
            raise TracepageError(f"{folder} is a file, not a folder; {hint}")
        if all(name.startswith(_WORK) for name in os.listdir(folder)):
            return
        for path in inputs:
            if path.resolve().is_relative_to(folder.resolve()):
                raise TracepageError(f"{folder} holds the input {path}, so it is not replaced; {hint}")
        ours = (folder / MARKER).is_file()
        if not ours and not _is_tlparse_report(folder):
            raise TracepageError(f"{folder} is not a tracepage or tlparse report, so it is not replaced; {hint}")
        if not self.overwrite and not (ours and self.replace_ours):
            raise TracepageError(f"{folder} already holds a report. Add --overwrite, or {hint}")


class Staging:
    def __init__(self, target: Path, work: Path) -> None:
        self._target = target
        self._work = work
        self.scratch = work / "scratch"
        """For unpacked inputs. It is beside the report so that workers on a shared file system can read it."""
        self.scratch.mkdir()

    def sink(self, inputs: Iterable[os.stat_result]) -> Sink:
        """The sink of the new report, which lets nobody read it who cannot read every input."""
        mode = 0o644
        group = self._work.stat().st_gid
        for stat in inputs:
            mode &= 0o600 | stat.st_mode
            if stat.st_gid != group and stat.st_mode & 0o044 != 0o044:
                mode = 0o600
        sink = Sink(self._work / "new", mode)
        sink.root.mkdir(folder_mode(mode))
        sink.write(".gitignore", b"*\n")
        return sink

    def swap(self, sink: Sink) -> None:
        new, old, target = sink.root, self._work / "old", self._target
        entries = sorted({*os.listdir(new), MARKER})
        sink.write(
            MARKER, "\n".join(["# A tracepage report. The next build replaces these entries.", *entries, ""]).encode()
        )
        with _locked(self._work.parent):
            ours = report_entries(target) if target.exists() else set()
            present = [name for name in os.listdir(target) if not name.startswith(_WORK)] if target.exists() else []
            theirs = {
                name: _free_name(name, {*entries, *present}) if name in entries else name
                for name in present
                if name not in ours
            }
            if self._work.parent == target:
                old.mkdir()
                with suppress(PermissionError):
                    target.chmod(target.stat().st_mode & (new.stat().st_mode | 0o7700))
                moves = [(target / name, old / name) for name in present]
                moves += [(new / name, target / name) for name in entries]
            else:
                moves = [(target, old)] * target.exists() + [(new, target)]
            _move_all(moves + [(old / name, target / kept) for name, kept in theirs.items()])


def _free_name(name: str, taken: set[str]) -> str:
    return _free_name(name + ".kept", taken) if name in taken else name


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if os.path.lexists(destination) and not os.path.lexists(source):
                destination.rename(source)
        raise


@contextmanager
def _locked(folder: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold an advisory lock on a folder, and tell whether it was to be had."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


def _remove_abandoned(home: Path) -> None:
    for work in home.glob(_WORK + "*"):
        # A build that was killed in mid-swap may hold the only copy of the old report.
        with suppress(OSError), _locked(work, wait=False) as abandoned:
            if abandoned and (work / "scratch").exists() and not (work / "old").exists():
                shutil.rmtree(work)


@contextmanager
def staged(target: Path) -> Iterator[Staging]:
    target = target.resolve()
    # Such a folder cannot be renamed, or a shell is in it, so its entries are swapped in place.
    pinned = target.is_dir() and (
        os.path.ismount(target) or Path.cwd() == target or not os.access(target.parent, os.W_OK)
    )
    home = target if pinned else target.parent
    home.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(home)
    work = Path(tempfile.mkdtemp(prefix=_WORK, dir=home))
    try:
        with _locked(work):
            yield Staging(target, work)
    finally:
        shutil.rmtree(work, ignore_errors=True)

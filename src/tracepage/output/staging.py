"""Builds a report beside its target and swaps it in at the end, so that a failed build costs nothing."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from tracepage.model.errors import TracepageError, explained
from tracepage.output.sink import Sink, folder_mode

MARKER = ".tracepage"
_WORK = ".tracepage-build-"
_MOST_TO_SEARCH = 100_000_000
_OPAQUE = rb"\A(?:PK\x03\x04|\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh)|tracepage bundle"
_TLPARSE_ENTRY = re.compile(
    r"(?:(?:\d+|-)_){3}(?:\d+|-)|rank_\d+|payloads|dump_file|raw\.(?:log|jsonl)(?:\.gz)?|exported_program_\d+\.txt"
    r"|(?:index|failures_and_restarts|provenance_tracking_.*|symbolic_guard_information_\d+)\.html"
    r"|(?:chromium_events|compile_directory|collectives_parity|collective_schedules|runtime_estimations"
    r"|chromium_trace_with_runtime)\.json"
)


def real(path: Path) -> Path:
    """Like `Path.resolve`, but it does not raise `RuntimeError` on a loop of links."""
    return Path(os.path.realpath(path))


def report_entries(folder: Path) -> set[str]:
    """The names at the top of the folder that belong to the report. Anything else there is the user's."""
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


class Remedies(Struct, frozen=True):
    """What an error asks for, in the terms of the command line or of the Python API."""

    other_folder: str = "name another folder with -o"
    overwrite: str = "Add --overwrite"


class Target(Struct, frozen=True):
    folder: Path
    overwrite: bool
    replace_ours: bool = False
    """A tracepage report there is replaced even without `overwrite`."""
    bundles: tuple[Path, ...] = ()
    """The files of `--bundle`, which are written after the report."""
    remedies: Remedies = Remedies()

    def check_what_is_kept(self, redacted: Callable[[bytes], bytes]) -> None:
        """The user's own files are carried over into the new report, and must not undo its redaction."""
        if not self.folder.is_dir():
            return
        ours, replaced = report_entries(self.folder), set(map(real, self.bundles))
        kept = [entry for entry in self.folder.iterdir() if entry.name not in ours and not entry.name.startswith(_WORK)]
        for file in (file for entry in kept for file in (entry, *entry.rglob("*")) if file.is_file()):
            if real(file) in replaced:
                continue
            data = file.read_bytes() if file.stat().st_size <= _MOST_TO_SEARCH else None
            if data is None or re.search(_OPAQUE, data) or redacted(data) != data:
                raise TracepageError(f"{file} would stay in the report without being redacted; move it out first.")

    def check(self, inputs: Iterable[Path]) -> None:
        folder, hint = self.folder, f"{self.remedies.other_folder}."
        inputs = list(map(real, inputs))
        for bundle in self.bundles:
            if real(bundle) in inputs:
                raise TracepageError(f"{bundle} is an input, so it is not replaced; name another bundle.")
        try:
            folder.stat()
        except FileNotFoundError:
            return
        if not folder.is_dir():
            raise TracepageError(f"{folder} is a file, not a folder; {hint}")
        if all(name.startswith(_WORK) for name in os.listdir(folder)):
            return
        for path in inputs:
            if path.is_relative_to(real(folder)):
                raise TracepageError(f"{folder} holds the input {path}, so it is not replaced; {hint}")
        is_ours = (folder / MARKER).is_file()
        if not is_ours and not _is_tlparse_report(folder):
            raise TracepageError(f"{folder} is not a tracepage or tlparse report, so it is not replaced; {hint}")
        if not self.overwrite and not (is_ours and self.replace_ours):
            raise TracepageError(f"{folder} already holds a report. {self.remedies.overwrite}, or {hint}")


class Staging:
    def __init__(self, target: Target, work: Path) -> None:
        self._target = target
        self._work = work
        self.scratch = work / "scratch"
        """For unpacked inputs. It is beside the report so that workers on a shared file system can read it."""
        self.scratch.mkdir()

    def sink(self, inputs: Mapping[Path, os.stat_result | None]) -> Sink:
        """The sink for the new report, whose files are readable only by those who can read every log that was used."""
        self._target.check(inputs)
        mode = 0o644
        group = self._work.stat().st_gid
        for stat in filter(None, inputs.values()):
            mode &= 0o600 | stat.st_mode
            if stat.st_gid != group and stat.st_mode & 0o044 != 0o044:
                mode = 0o600
        sink = Sink(self._work / "new", mode)
        sink.root.mkdir(folder_mode(mode))
        sink.write(".gitignore", b"*\n")
        return sink

    def swap(self, sink: Sink) -> None:
        new, old, target = sink.root, self._work / "old", real(self._target.folder)
        entries = sorted({*os.listdir(new), MARKER})
        heading = "# A tracepage report. The next build replaces these entries."
        sink.write(MARKER, "\n".join([heading, *entries, ""]).encode())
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
                moves = [(target, old), (new, target)] if target.exists() else [(new, target)]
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
    """Holds an advisory lock on a folder, and tells whether the lock was obtained."""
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


def _remove_abandoned(folder: Path) -> None:
    for work in folder.glob(_WORK + "*"):
        # A build that was killed in mid-swap may hold the only copy of the old report.
        with suppress(OSError), _locked(work, wait=False) as abandoned:
            if abandoned and (work / "scratch").exists() and not (work / "old").exists():
                shutil.rmtree(work)


@contextmanager
def staged(target: Target, paths: Iterable[str]) -> Iterator[Staging]:
    """`paths` are the inputs as they were named. Unless the block calls `swap`, the target stays as it was."""
    with explained(f"write the report to {target.folder}, which is left as it was"):
        target.check(Path(path) for path in paths if path not in ("-", ""))
        beside = _where_to_build(real(target.folder))
        beside.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(beside)
        work = Path(tempfile.mkdtemp(prefix=_WORK, dir=beside))
        try:
            with _locked(work):
                yield Staging(target, work)
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _where_to_build(target: Path) -> Path:
    """The folder to build in, which is normally the target's parent.

    If the target cannot be renamed, or is the working directory, it is the target, whose entries are then swapped.
    """
    if not target.is_dir():
        return target.parent
    is_pinned = os.path.ismount(target) or Path.cwd() == target or not os.access(target.parent, os.W_OK)
    return target if is_pinned else target.parent

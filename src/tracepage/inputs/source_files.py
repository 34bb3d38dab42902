"""`--source-root`: the user's files, read from under one folder and nowhere else."""

from pathlib import Path

_LARGEST_FILE = 5_000_000
_DEEPEST_PATH = 40


def read_source(root: Path, logged_path: str) -> str | None:
    """A file is looked for by the longest end of its logged path."""
    root = root.resolve()
    parts = [part for part in logged_path.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    texts = (_read(root, parts[start:]) for start in range(max(len(parts) - _DEEPEST_PATH, 0), len(parts)))
    return next(filter(None, texts), None)


def _read(root: Path, parts: list[str]) -> str | None:
    try:
        file = root.joinpath(*parts).resolve()
        is_source = file.suffix == ".py" and file.is_relative_to(root) and file.is_file()
        if is_source and file.stat().st_size < _LARGEST_FILE:
            return file.read_text(encoding="utf-8", errors="replace")
    except (OSError, ValueError, RuntimeError):
        pass
    return None

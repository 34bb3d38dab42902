"""Which source files may be read. A log can name any path, so for a log from elsewhere only files under a root are."""

import io
import linecache
import tokenize
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_LARGEST_FILE = 5_000_000
_DEEPEST_PATH = 40


class Source(NamedTuple):
    path: Path
    text: str
    """With its own line ends."""
    mark: str = ""
    """The byte order mark, which is no part of the text."""


FindSource = Callable[[str], Source | None]
"""From a path in a log to that file on this machine."""


class SourceAccess(NamedTuple):
    to_diagnose: FindSource | None = None
    to_show: FindSource | None = None


def find_under(root: Path, logged_path: str) -> Source | None:
    """For `/a/b/c.py` it tries `a/b/c.py`, then `b/c.py` and then `c.py`."""
    root = root.resolve()
    parts = [part for part in logged_path.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    starts = range(max(len(parts) - _DEEPEST_PATH, 0), len(parts))
    return next(filter(None, (_read(root.joinpath(*parts[start:]), root) for start in starts)), None)


def find_in_place(logged_path: str, otherwise: FindSource | None = None) -> Source | None:
    """Reads a file at the very path in the log, which is safe only for a log that this process has recorded.

    A notebook's cells are found in `linecache`, where Python keeps them.
    """
    if source := _read(Path(logged_path)):
        return source
    if logged_path in linecache.cache and (lines := linecache.getlines(logged_path)):
        return Source(Path(logged_path), "".join(lines))
    return otherwise(logged_path) if otherwise else None


def find_patched(texts: dict[str, str], find: FindSource, logged_path: str) -> Source | None:
    source = find(logged_path)
    return source._replace(text=texts.get(str(source.path), source.text)) if source else None


def _read(path: Path, root: Path | None = None) -> Source | None:
    try:
        file = path.resolve()
        is_source = file.suffix == ".py" and (root is None or file.is_relative_to(root)) and file.is_file()
        if is_source and 0 < file.stat().st_size < _LARGEST_FILE:
            data = file.read_bytes()
            encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
            return Source(file, data.decode(encoding, "replace"), "\ufeff" if encoding == "utf-8-sig" else "")
    except (OSError, ValueError, RuntimeError, SyntaxError):
        pass
    return None

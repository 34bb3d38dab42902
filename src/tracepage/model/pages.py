"""Where each page is, relative to the folder of its rank."""

import hashlib
from urllib.parse import quote

from tracepage.model.stack import Frame

INDEX = "index.html"
LOOSE = "other_records.html"
XLA = "xla.html"
DISPATCH = "dispatch.html"


def short_hash(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]


def function_page(place: Frame) -> str:
    return f"function/{short_hash(place.file, place.line, place.function)}.html"


def source_page(file: str, line: int | None = None) -> str:
    return f"source/{short_hash(file)}.html" + (f"#L{line}" if line else "")


def graph_page(graph_hash: str) -> str:
    return f"xla/{graph_hash}.html"


def viewer_page(path: str, line: int | None = None) -> str:
    return f"viewer.html#file={quote(path)}" + (f"&line={line}" if line else "")


def diff_page(before: str, after: str) -> str:
    return f"compare.html#a={quote(before)}&b={quote(after)}"

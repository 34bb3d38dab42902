"""The templates, the style sheet and the script."""

import hashlib
from functools import cache
from pathlib import Path

from msgspec import Struct

from tracepage.output.sink import Sink


def resource(folder: str) -> Path:
    """The folder of that name, which is inside the package in a wheel, and at the top of a checkout."""
    packaged = Path(__file__).parent / folder
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / folder


class Asset(Struct, frozen=True):
    path: str
    content: bytes


@cache
def asset(suffix: str) -> Asset:
    """Joins the files in `static/` that have this suffix, `base` first. The result's name changes with its content."""
    files = sorted(resource("static").glob(f"*.{suffix}"), key=lambda file: (file.stem != "base", file.name))
    files += sorted(resource("static").glob(f"views/*.{suffix}"))
    content = b"\n".join(file.read_bytes() for file in files)
    if suffix == "js":
        content = b'(() => {\n"use strict";\n' + content + b"})();\n"
    return Asset(f"static/tracepage-{hashlib.sha256(content).hexdigest()[:10]}.{suffix}", content)


def write_assets(sink: Sink) -> None:
    for suffix in ("css", "js"):
        sink.write(asset(suffix).path, asset(suffix).content)

"""Writes the files of a report."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
_UNSAFE = re.compile(r"[^\w.+-]|^\.|(?<=\.)\.")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)\.", re.IGNORECASE)


@lru_cache(maxsize=1024)
def safe_name(name: str) -> str:
    """Make text from a log the start of a file name that stays in its folder and is valid on Windows."""
    safe = _UNSAFE.sub("_", name[:120]).encode()[:120].decode(errors="ignore")
    return "_" + safe if _WINDOWS_DEVICE.match(safe) else safe


def folder_mode(file_mode: int) -> int:
    return file_mode | (file_mode & 0o444) >> 2


@dataclass
class Sink:
    root: Path
    mode: int = 0o600
    _folders: set[str] = field(default_factory=set)

    def within(self, folder: str) -> "Sink":
        (self.root / folder).mkdir(folder_mode(self.mode), exist_ok=True)
        return Sink(self.root / folder, self.mode)

    def _create(self, path: str) -> int:
        folder = path.rpartition("/")[0]
        if folder not in self._folders:
            os.makedirs(f"{self.root}/{folder}", folder_mode(self.mode), exist_ok=True)
            self._folders.add(folder)
        return os.open(f"{self.root}/{path}", _CREATE, self.mode)

    def open(self, path: str) -> BinaryIO:
        return open(self._create(path), "wb", buffering=1 << 18)

    def write(self, path: str, data: bytes) -> None:
        # A report has thousands of small files, and a file object would cost more than the write.
        descriptor = self._create(path)
        try:
            while data := data[os.write(descriptor, data) :]:
                pass
        finally:
            os.close(descriptor)

    def read(self, path: str) -> bytes:
        with open(f"{self.root}/{path}", "rb") as file:
            return file.read()


def append_file(source: Path, target: BinaryIO, size: int | None = None) -> None:
    with source.open("rb") as file:
        left = os.fstat(file.fileno()).st_size if size is None else size
        if sys.platform == "linux":
            target.flush()
            with suppress(OSError):
                while left and (sent := os.sendfile(target.fileno(), file.fileno(), None, left)):
                    left -= sent
        while left and (block := file.read(min(left, 1 << 20))):
            left -= target.write(block)

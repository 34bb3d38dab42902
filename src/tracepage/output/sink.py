"""Writes the files of a report."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from tracepage.model.payload import Stretch
from tracepage.model.text import Public

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


def folder_mode(file_mode: int) -> int:
    return file_mode | (file_mode & 0o444) >> 2


class Sink(Struct):
    root: Path
    mode: int = 0o600
    _folders: set[str] = set()

    def within(self, folder: str) -> "Sink":
        (self.root / folder).mkdir(folder_mode(self.mode), exist_ok=True)
        return Sink(self.root / folder, self.mode)

    def _create(self, path: str) -> int:
        folder = path.rpartition("/")[0]
        if folder not in self._folders:
            with suppress(FileExistsError):  # another worker may have made it
                os.mkdir(f"{self.root}/{folder}", folder_mode(self.mode))
            self._folders.add(folder)
        return os.open(f"{self.root}/{path}", _CREATE, self.mode)

    def open(self, path: str) -> BinaryIO:
        return open(self._create(path), "wb", buffering=1 << 18)

    def write(self, path: str, data: bytes) -> None:
        # A report has thousands of small files, and a file object would cost more than the write.
        descriptor = self._create(path)
        try:
            while data:
                written = os.write(descriptor, data)
                data = data[written:]
        finally:
            os.close(descriptor)

    def move_into(self, target: BinaryIO, part: str) -> None:
        """Append a part that a worker wrote, and remove it."""
        file = self.root / part
        append_stretch(target, Stretch(Public(file), 0, file.stat().st_size))
        file.unlink()


def append_stretch(target: BinaryIO, stretch: Stretch) -> None:
    with open(stretch.file, "rb") as file:
        left = stretch.end - stretch.start
        if sys.platform == "linux":
            target.flush()
            with suppress(OSError):  # not every file system supports `sendfile`
                while left and (sent := os.sendfile(target.fileno(), file.fileno(), stretch.end - left, left)):
                    left -= sent
        file.seek(stretch.end - left)
        while left and (block := file.read(min(left, 1 << 20))):
            left -= target.write(block)

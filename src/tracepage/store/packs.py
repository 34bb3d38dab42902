"""Text for the browser. A page opened from disk cannot fetch, so it loads text as a classic script."""

from collections.abc import Iterable
from typing import BinaryIO

from tracepage.store.sink import Sink

PACK_BYTES = 2_000_000


def _literal(data: bytes) -> bytes:
    # A template literal needs no decoding, and each search for one byte costs next to nothing.
    return data.replace(b"\\", b"\\\\").replace(b"`", b"\\`").replace(b"$", b"\\$").replace(b"\r", b"\\r")


def _entry(file: BinaryIO, name: str, pieces: Iterable[bytes]) -> None:
    file.write(b"tracepage.receive(`%b`, `" % _literal(name.encode()))
    file.writelines(map(_literal, pieces))
    file.write(b"`);\n")


def write_data(sink: Sink, name: str, pieces: Iterable[bytes]) -> None:
    """Write the text that a page gets from `tracepage.data(name)`."""
    with sink.open(f"data/{name}.js") as file:
        _entry(file, name, pieces)


class Packs:
    """Payloads in the order of the log, a few megabytes to a script."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._file: BinaryIO | None = None
        self.number = -1
        self._room = 0

    def add(self, path: str, data: bytes) -> int:
        if self._file is None or len(data) > self._room:
            self.close()
            self.number += 1
            self._room = PACK_BYTES
            self._file = self._sink.open(f"data/pack-{self.number}.js")
        self._room -= len(data)
        _entry(self._file, path, (data,))
        return self.number

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

"""Compressed files and archives, known by content. Members go to numbered scratch files, never to their own paths."""

import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from tracepage.inputs.log import BLOCK
from tracepage.inputs.repair import is_binary
from tracepage.model.errors import TracepageError
from tracepage.model.words import size

MOST_MEMBERS = 200_000
MOST_LAYERS = 4
EXPANSION_FLOOR = 1 << 30
EXPANSION_RATIO = 100

Wanted = Callable[[list[str]], set[str]]


class Unpacked(NamedTuple):
    name: str
    file: Path
    damage: str | None = None
    is_member: bool = False


def _decompressor(head: bytes) -> Callable[[Path], Any] | None:
    # Each library is imported only when it is needed, for a quick start.
    if head.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.open
    if head.startswith(b"\xfd7zXZ\0"):
        import lzma

        return lzma.open
    if head.startswith(b"BZh") and head[4:6] == b"1A":
        import bz2

        return bz2.open
    if head.startswith(b"\x28\xb5\x2f\xfd") or head[1:4] == b"\x2a\x4d\x18":
        import zstandard

        return lambda file: zstandard.ZstdDecompressor().stream_reader(file.open("rb"), read_across_frames=True)
    return None


def _is_zip(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04")


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" and head[262:263] in b"\0 " and b"\0" in head[:257]


class Unpacker:
    """Unpacks one file, within the limits. `wanted` picks from the names in an archive."""

    def __init__(self, file: Path, new_file: Callable[[], Path], wanted: Wanted) -> None:
        self._new_file = new_file
        self._wanted = wanted
        self._limit = self._room = EXPANSION_FLOOR + EXPANSION_RATIO * os.path.getsize(file)
        self._members = 0

    def unpack(self, item: Unpacked, layer: int = 0) -> Iterator[Unpacked]:
        with item.file.open("rb") as file:
            head = file.read(512)
        if decompress := _decompressor(head):
            inner = self._decompressed(item, decompress)
        elif _is_zip(head):
            inner = self._zip_members(item)
        elif _is_tar(head):
            inner = self._tar_members(item)
        else:
            yield item
            return
        if layer == MOST_LAYERS:
            raise TracepageError(f"it has more than {MOST_LAYERS} layers of archives")
        try:
            for member in inner:
                yield from self.unpack(member, layer + 1)
        except (TracepageError, OSError):
            raise
        except Exception as error:  # every library has errors of its own for bad data
            raise TracepageError(f"the archive is damaged or locked ({error})") from error

    def _decompressed(self, item: Unpacked, decompress: Callable[[Path], Any]) -> Iterator[Unpacked]:
        with decompress(item.file) as stream:
            yield self._spool(item, stream)

    def _zip_members(self, item: Unpacked) -> Iterator[Unpacked]:
        import zipfile

        with zipfile.ZipFile(item.file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            wanted = self._pick([member.filename for member in members])
            for member in members:
                if member.filename in wanted:
                    with archive.open(member) as stream:
                        yield self._spool(Unpacked(f"{item.name}/{member.filename}", item.file, None, True), stream)

    def _tar_members(self, item: Unpacked) -> Iterator[Unpacked]:
        import tarfile

        with tarfile.open(item.file, "r:") as archive:
            members = []
            try:
                for member in itertools.islice(archive, MOST_MEMBERS + 1):
                    members.append(member)  # noqa: PERF402 (those before a cut are kept)
            except tarfile.ReadError:
                if not members:
                    raise
            wanted = self._pick([member.name for member in members])
            for member in members:
                if member.isfile() and member.name in wanted and (stream := archive.extractfile(member)):
                    yield self._spool(Unpacked(f"{item.name}/{member.name}", item.file, None, True), stream)

    def _pick(self, names: list[str]) -> set[str]:
        self._members += len(names)
        if self._members > MOST_MEMBERS:
            raise TracepageError(f"it has more than {MOST_MEMBERS:,} members. Unpack it and name the logs")
        return self._wanted(names)

    def _spool(self, item: Unpacked, stream: IO[bytes]) -> Unpacked:
        file, damage = self._new_file(), item.damage
        read = getattr(stream, "read1", stream.read)
        with file.open("wb") as out:
            while True:
                try:
                    block = read(BLOCK // 16)
                except Exception as error:
                    damage = f"the packed data is cut off or damaged here ({type(error).__name__})"
                    break
                if not block:
                    break
                first = not out.tell()
                out.write(block)
                if first and is_binary(block) and not (_decompressor(block) or _is_zip(block) or _is_tar(block)):
                    break
                self._room -= len(block)
                if self._room < 0:
                    raise TracepageError(f"it expands to more than {size(self._limit)}. If that is right, unpack it")
        return item._replace(file=file, damage=damage)

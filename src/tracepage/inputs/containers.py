"""Compressed files and archives, known by content. Members go to numbered scratch files, never to their own paths."""

import bz2
import gzip
import itertools
import lzma
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from tracepage.inputs.log import BLOCK
from tracepage.inputs.repair import is_binary
from tracepage.model.errors import NoLog
from tracepage.model.pickled import zstd
from tracepage.model.text import Public
from tracepage.spelling import size

MOST_MEMBERS = 200_000
MOST_LAYERS = 4
EXPANSION_FLOOR = 1 << 30
EXPANSION_RATIO = 100
MOST_WITHOUT_A_SIGN = 16 << 20

# Libraries that pick the opener themselves read ahead, and lose the end of a file that is cut off.
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}

Wanted = Callable[[list[str]], set[str]]


class Unpacked(NamedTuple):
    name: str
    file: Path
    damage: Public | None = None
    is_member: bool = False


def _opener(head: bytes) -> Callable[[Path], Any] | None:
    return next((opener for signature, opener in _OPENERS.items() if re.match(signature, head)), None)


def _is_zip(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04")


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" and head[262:263] in b"\0 " and b"\0" in head[:257]


class Unpacker:
    """Unpacks one file, within the limits on size and depth. `wanted` picks from the names in an archive.

    `signs` are words that show a log. If any are given, unpacking gives up after `MOST_WITHOUT_A_SIGN` bytes that hold
    none of them.
    """

    def __init__(self, file: Path, new_file: Callable[[], Path], wanted: Wanted, signs: list[bytes]) -> None:
        self._signs = signs
        self._new_file = new_file
        self._wanted = wanted
        self._limit = self._room = EXPANSION_FLOOR + EXPANSION_RATIO * os.path.getsize(file)
        self._members = 0

    def unpack(self, item: Unpacked, layer: int = 0) -> Iterator[Unpacked]:
        try:
            contents = self._contents(item)
        except (NoLog, OSError):
            raise
        except Exception as error:  # every library has errors of its own for bad data
            raise NoLog("the archive is damaged or locked", str(error)) from error
        if contents is None:
            yield item
        elif layer == MOST_LAYERS:
            raise NoLog(f"it has more than {MOST_LAYERS} layers of archives")
        else:
            for content in contents:
                yield from self.unpack(content, layer + 1)

    def _contents(self, item: Unpacked) -> list[Unpacked] | None:
        """None for a file that is not packed."""
        with item.file.open("rb") as file:
            head = file.peek()
        if _is_zip(head):
            return list(self._zip_members(item))
        if _is_tar(head):
            return list(self._tar_members(item))
        if opener := _opener(head):
            with opener(item.file) as stream:
                return [self._spool(item, stream)]
        return None

    def _zip_members(self, item: Unpacked) -> Iterator[Unpacked]:
        with zipfile.ZipFile(item.file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if any(member.filename.endswith("/data.pkl") for member in members[:2]):
                if item.is_member:
                    return
                raise NoLog("it is a checkpoint")
            wanted = self._pick([member.filename for member in members])
            for member in members:
                if member.filename in wanted:
                    with archive.open(member) as stream:
                        yield self._spool(Unpacked(f"{item.name}/{member.filename}", item.file, is_member=True), stream)

    def _tar_members(self, item: Unpacked) -> Iterator[Unpacked]:
        with tarfile.open(item.file, "r:") as archive:
            members: list[tarfile.TarInfo] = []
            with suppress(tarfile.ReadError):  # the members before a cut are kept
                members.extend(itertools.islice(archive, MOST_MEMBERS + 1))
            wanted = self._pick([member.name for member in members])
            for member in members:
                if member.isfile() and member.name in wanted and (stream := archive.extractfile(member)):
                    yield self._spool(Unpacked(f"{item.name}/{member.name}", item.file, is_member=True), stream)
            lacks_its_end = item.file.stat().st_size < archive.offset + tarfile.BLOCKSIZE
        if item.damage or lacks_its_end:
            (rest := self._new_file()).touch()
            yield Unpacked(item.name, rest, Public("the archive is cut off, so logs may be missing"), is_member=True)

    def _pick(self, names: list[str]) -> set[str]:
        self._members += len(names)
        if self._members > MOST_MEMBERS:
            raise NoLog(f"it has more than {MOST_MEMBERS:,} members. Unpack it and name the logs")
        return self._wanted(names)

    def _spool(self, item: Unpacked, stream: IO[bytes]) -> Unpacked:
        file, damage = self._new_file(), item.damage
        # Unlike `read`, this gives what it has before it meets damage.
        read = getattr(stream, "read1", stream.read)
        with file.open("wb") as out:
            while True:
                try:
                    block = read(BLOCK // 16)
                except Exception as error:
                    damage = Public(f"the packed data is cut off or damaged ({type(error).__name__})")
                    break
                if not block:
                    break
                is_first = not out.tell()
                out.write(block)
                if is_first and _is_foreign(block):
                    break
                self._room -= len(block)
                if any(sign in block for sign in self._signs):
                    self._signs = []
                if self._signs and self._limit - self._room > MOST_WITHOUT_A_SIGN:
                    raise NoLog(
                        f"its first {size(MOST_WITHOUT_A_SIGN)} hold no log. "
                        "Name the file itself to have all of it searched"
                    )
                if self._room < 0:
                    raise NoLog(f"it expands to more than {size(self._limit)}. If that is right, unpack it")
        return item._replace(file=file, damage=damage)


def _is_foreign(head: bytes) -> bool:
    """Whether a file that starts like this is neither text nor an archive, as with a model's weights."""
    return is_binary(head) and not (_is_zip(head) or _is_tar(head) or _opener(head))

"""What the scan of a chunk hands on: its records for assembling, and their locations for copying."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from msgspec import Struct

from tracepage.model.compile import Artifact, CompileId
from tracepage.model.parcel import Parcel
from tracepage.model.payload import Stretch
from tracepage.model.text import Own

NAME = Own("torch-trace")


class Sort(IntEnum):
    STRING = 0
    EVENT = 1
    OTHER = 2
    UNREADABLE = 3
    """A string or an event that is JSON, but not what it should be."""


class Header(Struct, frozen=True):
    """Many records in a row have the same."""

    sort: Sort
    name: str
    """The artifact's name, or else the kind."""
    pid: bytes
    rank: int | None
    id: CompileId
    attempt: int | None


Record = tuple[Header, Any, Artifact | None]
"""Header, what the record's handler parsed, and its artifact."""

Location = tuple[int, int, int, int, int]
"""The record's sort, its start, the start and end of its JSON, and its payload's offset or else 0.

The JSON is an event's payload, or any other record's envelope.
"""
_LOCATION = struct.Struct("<Bqqqq")


class Locations(Struct):
    """One for each record. They are packed, since they are kept until the report is written."""

    packed: bytearray = bytearray()
    mended: dict[int, bytes] = {}
    """By the start of a record whose JSON cannot be copied as it stands, what to copy in its place."""

    def add(self, location: Location, mended: bytes | None = None) -> None:
        self.packed += _LOCATION.pack(*location)
        if mended:
            self.mended[location[1]] = mended

    def __iter__(self) -> Iterator[Location]:
        return _LOCATION.iter_unpack(self.packed)


class ScannedChunk(Struct, frozen=True):
    records: list[Record]
    locations: Parcel[Locations]


class StringEntry(Struct, frozen=True):
    process: int
    number: int
    text: str


class Excerpt(Struct):
    """A chunk after assembling, with what is needed to copy its records into tlparse's files."""

    chunk: Stretch
    locations: Parcel[Locations]
    processes: dict[bytes, int] = {}
    """For each pid, the number of its process."""
    strings: list[StringEntry] = []
    artifacts: list[Artifact] = []

"""What the scan of a chunk hands on: its records for assembling, and their locations for copying."""

from enum import IntEnum
from typing import Any

from msgspec import Struct, msgpack

from tracepage.model.compile import Artifact, CompileId
from tracepage.model.payload import Stretch
from tracepage.model.pickled import Pickled
from tracepage.model.text import Public

NAME = Public("torch-trace")


class Sort(IntEnum):
    STRING = 0
    EVENT = 1
    OTHER = 2
    UNREADABLE = 3
    """A string or an event that is JSON, but not what it should be."""


class Header(Struct, frozen=True):
    """What a record is and whose it is. Many records in a row share one header."""

    sort: Sort
    name: str
    """The artifact's name, or else the kind."""
    pid: bytes
    rank: int | None
    id: CompileId
    attempt: int | None


Record = tuple[Header, Any, Artifact | None]
"""Header, what the record's handler parsed, and its artifact."""


class Location(Struct, gc=False, array_like=True):
    """Where the parts of a record lie in its log. Its JSON is an event's payload, or any other record's envelope."""

    sort: Sort
    start: int
    json_start: int = 0
    json_end: int = 0
    payload_offset: int = 0
    """0 if it has no payload."""
    mended_json: bytes | None = None
    """Set if the JSON cannot be copied as it stands."""
    is_joined: bool = False
    """Whether the record's content was added to the `Record` before it."""


class Locations(Struct, frozen=True):
    """The locations of a chunk's records. They are packed, since they are not needed until the records are copied."""

    packed: Pickled[bytes]

    @classmethod
    def of(cls, locations: list[Location]) -> "Locations":
        return cls(Pickled(msgpack.encode(locations)))  # pickle is slow on so many small objects

    def open(self) -> list[Location]:
        return msgpack.decode(self.packed.open(), type=list[Location])


class ScannedChunk(Struct, frozen=True):
    records: list[Record]
    locations: Locations


class StringEntry(Struct, frozen=True):
    process: int
    number: int
    text: str


class Excerpt(Struct):
    """A chunk after assembling, with what is needed to copy its records into tlparse's files."""

    chunk: Stretch
    locations: Locations
    processes: dict[bytes, int] = {}
    """For each pid, the number of its process."""
    strings: list[StringEntry] = []
    artifacts: list[Artifact] = []

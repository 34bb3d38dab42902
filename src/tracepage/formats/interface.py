"""What a format's package provides, and what it is given."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from tracepage.inputs.log import Log, Marker
from tracepage.inputs.runs import Glance
from tracepage.model.payload import Read, Stretch
from tracepage.model.pickled import Pickled
from tracepage.model.recording import Input, Recording
from tracepage.model.text import Public

MOST_PROBLEMS = 10_000


class Complaint(NamedTuple):
    """A chunk does not know its first line, so a problem's line is worked out later, from its offset."""

    offset: int
    lines_further: int
    message: Public
    is_a_loss: bool = True


class OtherText(Struct, frozen=True):
    offset: int
    lines: int
    is_of_a_record: bool = False


class Notes(Struct):
    """What a scan notices besides the content. Its messages never quote the log, so no redaction changes them."""

    records: int = 0
    ranks: list[int] = []
    complaints: list[Complaint] = []
    repairs: list[Public] = []
    other_text: list[OtherText] = []
    """Text that is no record, in a log that should hold only records."""
    unproven: list[int] = []
    """The offsets of records whose payloads lost their indentation."""

    def complain(self, offset: int, message: str, *, lines_further: int = 0) -> None:
        if len(self.complaints) <= MOST_PROBLEMS:
            self.complaints.append(Complaint(offset, lines_further, Public(message)))

    def repaired(self, what: str) -> None:
        if what not in self.repairs:
            self.repairs.append(Public(what))


class Scan(Struct):
    """What one chunk holds."""

    chunk: Stretch
    notes: Notes
    content: Pickled[Any]
    error: Exception | None = None
    """A fault of tracepage's. It is raised when the rank is assembled, so that it costs only that rank."""


class Share(Struct, frozen=True):
    """One rank's part of a log in which ranks are interleaved."""

    scans: list[Scan]
    stretches: list[Stretch]


class Reading(Struct, frozen=True):
    """One log in one format, ready to be assembled."""

    input: Input
    scans: list[Scan]
    was_asked_for: bool
    """Whether the user named this log, or it is known to belong to the run."""

    def take_scans(self) -> Iterator[Scan]:
        """The scans in order. Each is let go once it is taken, which frees its memory."""
        self.scans.reverse()
        while self.scans:
            yield self.scans.pop()


class Reader(Struct, frozen=True, kw_only=True):
    """One kind of log."""

    name: Public
    """As `summary.json` gives it."""
    marker: Marker
    boundary: re.Pattern[bytes] | None
    """Matches at a line end after which a chunk may begin. None for a file that is scanned whole, as a stream."""
    scan: Callable[[Stretch, Notes], Any]
    """It may run in any process, and knows nothing of the other chunks."""
    glance: Callable[[Log], Glance] | None = None
    """Gives the period and the rank of a log that has a clock."""
    split: Callable[[list[Scan]], dict[int | None, Share]] | None = None
    """Deals the scans out to their ranks, for a log that may hold several."""
    settled_part: Callable[[Stretch], Stretch] | None = None
    """Gives the part that can be read of a log that is still being written."""


class Format(Struct, frozen=True, kw_only=True):
    readers: tuple[Reader, ...]
    """The kinds of log that are assembled together."""
    assemble: Callable[[Recording, list[Reading], Read], None]
    """Adds one rank's logs, oldest first, to its recording."""

"""One package a format: bytes to records to model. A new format needs one row in `FORMATS`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from tracepage.model.recording import Format, Input, Marker, Recording
from tracepage.readers import dispatch
from tracepage.readers.tools import Tools
from tracepage.readers.torch_trace import framing
from tracepage.readers.torch_trace.reader import TraceReader
from tracepage.readers.xla import debug, dumps


class Reader(Protocol):
    def read(self, blocks: Iterable[bytes], source: Input) -> list[tuple[int, int]]:
        """Read one log. Returns the first line and count of lines of any text that has no place in the format."""

    def finish(self) -> None: ...


class FormatEntry(NamedTuple):
    marker: Marker
    reader: Callable[[Recording, Tools], Reader]


FORMATS = {
    Format.TORCH_TRACE: FormatEntry(framing.MARKER, TraceReader),
    Format.XLA_DEBUG: FormatEntry(debug.MARKER, debug.DebugReader),
    Format.XLA_GRAPHS: FormatEntry(dumps.MARKER, dumps.DumpReader),
    Format.DISPATCH: FormatEntry(dispatch.MARKER, dispatch.DispatchReader),
}
MARKERS = {format: entry.marker for format, entry in FORMATS.items()}

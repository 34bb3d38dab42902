"""`raw.log`: the inputs, one after the other."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tracepage.store.sink import Sink, append_file


def write_raw_log(sink: Sink, logs: Iterable[Iterator[bytes] | tuple[Path, int]]) -> None:
    """Each log is its bytes, or a file and how much of it was read."""
    with sink.open("raw.log") as file:
        last = b"\n"
        for log in logs:
            file.write(b"" if last == b"\n" else b"\n")
            if isinstance(log, tuple):
                append_file(log[0], file, log[1])
                with log[0].open("rb") as source:
                    source.seek(max(log[1] - 1, 0))
                    last = source.read(1)
            else:
                for block in filter(None, log):
                    file.write(block)
                    last = block[-1:]

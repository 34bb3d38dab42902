"""The scan step: logs to the scans of their chunks, grouped by rank."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from tracepage.formats import MARKERS, READERS
from tracepage.formats.chunks import cut
from tracepage.formats.interface import Notes, Scan
from tracepage.inputs.identify import formats_in
from tracepage.inputs.log import Log
from tracepage.inputs.ranks import by_rank
from tracepage.inputs.runs import Glance
from tracepage.model.mapping import Map
from tracepage.model.parcel import Parcel
from tracepage.model.payload import Stretch
from tracepage.model.text import Own


class ScannedLog(Struct):
    log: Log
    rank: int | None
    scans: dict[Own, list[Scan]]
    """By the name of the format."""
    stretches: list[Stretch]
    """Its chunks, or this rank's records of a log in which ranks are interleaved."""
    is_whole: bool = True


def glance(log: Log) -> Glance | None:
    glances = (READERS[format].glance for format in log.formats)
    look = next(filter(None, glances), None)
    return look(log) if look else None


def scan(logs: list[Log], map: Map, on_read: Callable[[int], object]) -> dict[int | None, list[ScannedLog]]:
    """`on_read` is told the size of each chunk that is done."""
    scanned = [ScannedLog(log, log.rank, {}, []) for log in logs]
    _scan_formats([(log, format) for log in scanned for format in log.log.formats], map, on_read)
    _scan_formats([(log, format) for log in scanned for format in _overlooked_formats(log)], map, on_read)
    return by_rank([share for log in scanned for share in _shares(log)], lambda log: log.rank)


def _scan_formats(wanted: list[tuple[ScannedLog, Own]], map: Map, on_read: Callable[[int], object]) -> None:
    chunks = [
        (log, format, chunk) for log, format in wanted for chunk in cut(log.log.content, READERS[format].boundary)
    ]
    scans = map(_scan_chunk, [(format, chunk) for _, format, chunk in chunks])
    for (log, format, chunk), result in zip(chunks, scans, strict=True):
        log.scans.setdefault(format, []).append(result)
        if format == log.log.formats[0]:
            on_read(chunk.end - chunk.start)


def _scan_chunk(task: tuple[Own, Stretch]) -> Scan:
    format, chunk = task
    notes = Notes()
    try:
        return Scan(chunk, notes, Parcel(READERS[format].scan(chunk, notes)))
    except (OSError, MemoryError):
        raise
    except Exception as error:
        return Scan(chunk, Notes(), Parcel(None), error)


def _overlooked_formats(log: ScannedLog) -> list[Own]:
    """A log with a file of its own is searched for other formats only once it has shown other text."""
    if len(log.scans) != 1 or not any(scan.notes.other_text for scans in log.scans.values() for scan in scans):
        return []
    return [format for format in formats_in(log.log.content, MARKERS) if format not in log.scans]


def _shares(log: ScannedLog) -> list[ScannedLog]:
    for format, scans in log.scans.items():
        split = READERS[format].split
        if split and len({rank for scan in scans for rank in scan.notes.ranks}) > 1:
            shares = [
                replace(log, rank=rank, scans={format: share.scans}, stretches=share.stretches, is_whole=False)
                for rank, share in split(scans).items()
            ]
            # Other formats in the same file name no rank, and go with the first.
            shares[0].scans = log.scans | shares[0].scans
            return shares
    # Any format's chunks cover the log, but those of a format with framed records must not be cut elsewhere.
    framed_first = sorted(log.scans, key=lambda format: not MARKERS[format].has_own_file)
    scans = log.scans[framed_first[0]]
    rank = next((rank for scan in scans for rank in scan.notes.ranks), log.rank)
    return [replace(log, rank=rank, stretches=[scan.chunk for scan in scans])]

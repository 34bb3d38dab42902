"""The scan step: logs to the scans of their chunks, grouped by rank."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tracepage.formats import MARKERS, reader_of, torch_trace
from tracepage.formats.chunks import cut
from tracepage.formats.interface import Notes, Scan
from tracepage.inputs.identify import formats_in
from tracepage.inputs.log import Log, head_of
from tracepage.inputs.ranks import by_rank
from tracepage.inputs.runs import Glance
from tracepage.model.mapping import Map
from tracepage.model.payload import Stretch
from tracepage.model.pickled import Pickled
from tracepage.model.recording import CONSOLE, PROFILE
from tracepage.model.text import Public

_OPENING = 200

EarlierScans = dict[Any, Scan]


class ScannedLog(Struct):
    log: Log
    rank: int | None
    scans: dict[Public, list[Scan]]
    """By the name of the format."""
    stretches: list[Stretch]
    """Its chunks, or this rank's records of a log in which ranks are interleaved."""
    is_whole: bool = True


def glance(log: Log) -> Glance | None:
    glances = (reader_of(format).glance for format in log.formats)
    look = next(filter(None, glances), None)
    return look(log) if look else None


def scan(
    logs: list[Log],
    map: Map,
    on_read: Callable[[int], object],
    *,
    is_live: bool = False,
    earlier: EarlierScans | None = None,
) -> dict[int | None, list[ScannedLog]]:
    """`on_read` is told the size of each chunk that is done."""
    if is_live:
        for log in logs:
            settled_part = reader_of(log.formats[0]).settled_part
            log.content = settled_part(log.content) if settled_part and not log.repairs else log.content
        logs = [log for log in logs if log.size]
    if earlier is not None:
        map = _remembering(map, earlier, logs)
    scanned = [ScannedLog(log, log.rank, {}, []) for log in logs]
    _scan_formats([(log, format) for log in scanned for format in log.log.formats], map, on_read)
    _scan_formats([(log, format) for log in scanned for format in _overlooked_formats(log)], map, on_read)
    return _by_rank([share for log in scanned for share in _shares(log)])


def _remembering(map: Map, earlier: EarlierScans, logs: list[Log]) -> Map:
    """A map that scans only new chunks.

    The cuts depend on the log alone, so a log that grew has the same chunks but for its last.
    """
    openings = {log.content.file: (log.stat.st_ino, head_of(log.content, _OPENING)) for log in logs}

    def scan_the_new(function: Callable[[Any], Any], tasks: Sequence[Any], /) -> Iterator[Any]:
        keys = [(format, chunk, openings[chunk.file], _end_of(chunk)) for format, chunk in tasks]
        new = [key for key in keys if key not in earlier]
        known = earlier | dict(zip(new, map(function, [key[:2] for key in new]), strict=True))
        formats = {format for format, _ in tasks}
        for key in [key for key in earlier if key[0] in formats]:
            del earlier[key]
        earlier.update((key, known[key]) for key in keys)
        return (known[key] for key in keys)

    return scan_the_new


def _end_of(chunk: Stretch) -> bytes:
    """The last bytes of the chunk. They tell a log that was written again from one that has only grown."""
    return head_of(chunk._replace(start=max(chunk.end - _OPENING, chunk.start)), _OPENING)


def _by_rank(logs: list[ScannedLog]) -> dict[int | None, list[ScannedLog]]:
    """Groups the logs by rank.

    A profile, or console text that names no rank, joins a rank and makes none of its own.
    """
    has_records = any(torch_trace.READER.name in log.scans for log in logs)

    def is_an_addition(log: ScannedLog) -> bool:
        """Console text that merely lies in the folder may be of another job, with other ranks."""
        return PROFILE in log.scans or (has_records and log.log.formats == (CONSOLE,) and not log.log.was_asked_for)

    additions = list(filter(is_an_addition, logs))
    if len(additions) == len(logs):
        return by_rank(logs, lambda log: log.rank)
    ranks = by_rank([log for log in logs if not is_an_addition(log)], lambda log: log.rank)
    first = next(iter(ranks.values()))
    if len(ranks) > 1 and None in ranks and all(log.log.formats == (CONSOLE,) for log in ranks[None]):
        first += ranks.pop(None)
    for addition in additions:
        ranks.get(addition.rank, first).append(addition)
    return ranks


def _scan_formats(wanted: list[tuple[ScannedLog, Public]], map: Map, on_read: Callable[[int], object]) -> None:
    chunks = [
        (log, format, chunk) for log, format in wanted for chunk in cut(log.log.content, reader_of(format).boundary)
    ]
    scans = map(_scan_chunk, [(format, chunk) for _, format, chunk in chunks])
    for (log, format, chunk), result in zip(chunks, scans, strict=True):
        log.scans.setdefault(format, []).append(result)
        if format == log.log.formats[0]:
            on_read(chunk.end - chunk.start)


def _scan_chunk(task: tuple[Public, Stretch]) -> Scan:
    format, chunk = task
    notes = Notes()
    try:
        return Scan(chunk, notes, Pickled(reader_of(format).scan(chunk, notes)))
    except (OSError, MemoryError):
        raise
    except Exception as error:
        return Scan(chunk, Notes(), Pickled(None), error)


def _overlooked_formats(log: ScannedLog) -> list[Public]:
    """A log with a file of its own is searched for other formats only once it has shown other text."""
    if len(log.scans) != 1 or not any(scan.notes.other_text for scans in log.scans.values() for scan in scans):
        return []
    return [format for format in formats_in(log.log.content, MARKERS) if format not in log.scans]


def _shares(log: ScannedLog) -> list[ScannedLog]:
    for format, scans in log.scans.items():
        split = reader_of(format).split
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

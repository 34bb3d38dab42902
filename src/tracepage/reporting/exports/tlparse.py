"""The files that tlparse writes for one rank, with its names and shapes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

import orjson
from msgspec import Struct

from tracepage.formats.chunks import bytes_of
from tracepage.formats.torch_trace import clock
from tracepage.formats.torch_trace.boundary import PREFIX
from tracepage.formats.torch_trace.scanned import NAME, Excerpt, Locations, Sort, StringEntry
from tracepage.inputs.log import BLOCK, head_of
from tracepage.model.compile import NO_ID, Compile
from tracepage.model.parcel import Parcel
from tracepage.model.payload import Stretch
from tracepage.model.recording import Recording
from tracepage.output.sink import Sink
from tracepage.redaction.words import WordRedactor
from tracepage.reporting import urls

RANK_EVENTS = "data/rank-events"
"""A rank's events with its rank for their pid, until they are joined with the others'."""

_FILENAME = re.compile(rb'(?<="filename": )\d{1,9}\b')
_PID = re.compile(rb'"pid": ?\d+')
_WIDEST_GAP = 10_000
_SUFFIXES = {"cache_hit": "✅", "cache_miss": "❌", "cache_bypass": "❓"}

Moved = dict[int, dict[bytes, bytes]]
"""For each process, the strings whose index in `raw.jsonl` is not the logged one."""


class _StringTable:
    """`raw.jsonl` has one table, so a string whose index another process took is moved."""

    def __init__(self) -> None:
        self.texts: list[str | None] = []

    def add(self, entry: StringEntry) -> int:
        if 0 <= entry.number < len(self.texts) + _WIDEST_GAP:
            self.texts += [None] * (entry.number + 1 - len(self.texts))
            if self.texts[entry.number] in (None, entry.text):
                self.texts[entry.number] = entry.text
                return entry.number
        self.texts.append(entry.text)
        return len(self.texts) - 1


def _note_move(moved: Moved, process: int, logged: int, listed: int) -> None:
    if logged == listed:
        moved.get(process, {}).pop(b"%d" % logged, None)
    else:
        moved.setdefault(process, {})[b"%d" % logged] = b"%d" % listed


@lru_cache(maxsize=1024)
def _emitter(pid: bytes, path: bytes, line: bytes) -> bytes:
    pathname = orjson.dumps(" " + path.decode(errors="replace"))  # tlparse keeps the space before the path
    return b'"thread": %d, "pathname": %b, "lineno": %d' % (int(pid), pathname, int(line))


@lru_cache(maxsize=16)
def _year(epoch: int | None, month: bytes) -> int:
    return clock.year_near(epoch, int(month))


class _ChunkCopy(Struct, kw_only=True):
    """Writes one chunk's part of `raw.jsonl` and of `chromium_events.json`."""

    sink: Sink
    number: int
    chunk: Stretch
    locations: Parcel[Locations]
    processes: dict[bytes, int]
    moved: Moved
    """As it is at the start of the chunk."""
    strings: list[tuple[int, int, int]]
    """For each of its strings: the process, the logged index, and the index in the table."""
    payload_files: dict[int, str]
    """By the offset of the payload."""
    epoch: int | None
    rank: int | None
    cleaner: WordRedactor | None

    def __call__(self) -> None:
        data, base, strings = bytes_of(self.chunk), self.chunk.start, iter(self.strings)
        lines: list[bytes] = []
        events: list[bytes] = []
        locations = self.locations.open()
        for sort, record_start, start, end, payload_offset in locations:
            json = locations.mended.get(record_start) or data[start - base : end - base]
            if sort == Sort.EVENT:
                events.append(json)  # to JSON, the tabs that frame it are white space
            elif sort == Sort.STRING:
                _note_move(self.moved, *next(strings))
            elif sort == Sort.OTHER and (prefix := PREFIX.match(data, record_start - base)):
                lines.append(self._line(prefix, json, payload_offset))
        if self.cleaner:
            events = list(map(self.cleaner.json, events))
        self.sink.write(f"data/lines-{self.number}", b"".join(lines))
        self.sink.write(f"data/events-{self.number}", b",\n".join(events))
        if self.rank is not None:
            self.sink.write(f"{RANK_EVENTS}-{self.number}", b",\n".join(map(self._with_rank_for_pid, events)))

    def _line(self, prefix: re.Match[bytes], envelope: bytes, payload_offset: int) -> bytes:
        month, day, time, pid, path, line = prefix.groups()
        if moved := self.moved.get(self.processes[pid]):
            envelope = _FILENAME.sub(lambda index: moved.get(index[0], index[0]), envelope)
        timestamp = b"%d-%b-%bT%bZ" % (_year(self.epoch, month), month, day, time)
        fields = b'%b, "timestamp": "%b", %b' % (envelope.rstrip()[:-1], timestamp, _emitter(pid, path, line))
        if self.cleaner:
            fields = self.cleaner.json(fields)
        if not payload_offset:
            return fields + b"}\n"
        return b'%b, "payload_filename": "%b"}\n' % (fields, self.payload_files[payload_offset].encode())

    def _with_rank_for_pid(self, event: bytes) -> bytes:
        start = max(event.rfind(b'"pid"'), 0)
        return event[:start] + _PID.sub(b'"pid": %d' % (self.rank or 0), event[start:], 1)


class RecordFiles:
    """`raw.jsonl` and `chromium_events.json`. Each chunk is copied apart, and the parts are then joined."""

    def __init__(self, sink: Sink, recording: Recording, cleaner: WordRedactor | None, *, is_in_a_job: bool) -> None:
        self._sink = sink
        self._recording = recording
        self._excerpts: list[Excerpt] = recording.by_format.get(NAME, [])
        self._cleaner = cleaner
        self._rank = recording.rank if is_in_a_job else None
        self._table = _StringTable()

    def tasks(self) -> Iterator[Callable[[], None]]:
        newest_log = self._recording.raw_logs[-1].stretches[-1]._replace(start=0)
        epoch = clock.epoch_in(head_of(newest_log, BLOCK))
        moved: Moved = {}
        for number, excerpt in enumerate(self._excerpts):
            strings = [(entry.process, entry.number, self._table.add(entry)) for entry in excerpt.strings]
            yield _ChunkCopy(
                sink=self._sink,
                number=number,
                chunk=excerpt.chunk,
                locations=excerpt.locations,
                processes=excerpt.processes,
                moved={process: dict(moved.get(process, {})) for process in set(excerpt.processes.values())},
                strings=strings,
                payload_files={artifact.payload.offset: urls.artifact_path(artifact) for artifact in excerpt.artifacts},
                epoch=epoch,
                rank=self._rank,
                cleaner=self._cleaner,
            )
            for string in strings:
                _note_move(moved, *string)

    def finish(self) -> None:
        numbers = range(len(self._excerpts))
        with self._sink.open("raw.jsonl") as file:
            file.write(orjson.dumps({"string_table": self._table.texts}) + b"\n")
            for number in numbers:
                self._sink.move_into(file, f"data/lines-{number}")
        with self._sink.open("chromium_events.json") as file:
            file.write(b"[\n")
            self._sink.move_items_into(file, [f"data/events-{number}" for number in numbers])
            file.write(b"\n]\n")
        if self._rank is not None:
            with self._sink.open(RANK_EVENTS) as file:
                self._sink.move_items_into(file, [f"{RANK_EVENTS}-{number}" for number in numbers])


def write_directory(sink: Sink, recording: Recording) -> None:
    directory: dict[str, dict[str, list[dict[str, object]]]] = defaultdict(lambda: {"artifacts": []})

    def add(label: str, url: str, number: int) -> None:
        name = url.rpartition("/")[2]
        suffix = next((sign for word, sign in _SUFFIXES.items() if word in name), "")
        entry = {"url": url, "name": name, "number": number, "suffix": suffix, "readable_url": None}
        directory[label]["artifacts"].append(entry)

    for owner in recording.owners():
        for artifact in owner.artifacts:
            id = NO_ID if artifact.shelf and not isinstance(owner, Compile) else artifact.id
            add(urls.attempt_label(id, artifact.attempt), urls.artifact_path(artifact), artifact.number)
        if isinstance(owner, Compile):
            add(urls.attempt_label(owner.id, owner.attempt), urls.compile_page(owner), owner.number)
    sink.write("compile_directory.json", orjson.dumps(directory, option=orjson.OPT_INDENT_2))

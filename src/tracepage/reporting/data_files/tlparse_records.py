"""`raw.jsonl` and `chromium_events.json`, as tlparse writes them for one rank."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from typing import BinaryIO

import orjson
from msgspec import Struct

from tracepage import urls
from tracepage.formats.chunks import bytes_of
from tracepage.formats.torch_trace import clock
from tracepage.formats.torch_trace.boundary import PREFIX
from tracepage.formats.torch_trace.scanned import Excerpt, Sort, StringEntry
from tracepage.inputs.log import BLOCK, head_of
from tracepage.model.pickled import Pickled
from tracepage.model.recording import Recording
from tracepage.output.sink import Sink
from tracepage.redaction.words import WordRedactor

RANK_EVENTS = "data/rank-events"
"""A temporary file with one rank's events, whose pid is the rank, until they are joined with the other ranks'."""

_FILENAME = re.compile(rb'(?<="filename": )\d{1,9}\b')
_PID = re.compile(rb'"pid": ?\d+')
_WIDEST_GAP = 10_000


class _StringTable:
    """`raw.jsonl` has one table of strings, so a string whose index another process has taken gets a new index."""

    def __init__(self, entries: list[StringEntry]) -> None:
        self.texts: list[str | None] = []
        self._placed = iter([(entry, self._place(entry)) for entry in entries])
        self._moved: dict[int, dict[bytes, bytes]] = defaultdict(dict)

    def _place(self, entry: StringEntry) -> int:
        if 0 <= entry.number < len(self.texts) + _WIDEST_GAP:
            self.texts += [None] * (entry.number + 1 - len(self.texts))
            if self.texts[entry.number] in (None, entry.text):
                self.texts[entry.number] = entry.text
                return entry.number
        self.texts.append(entry.text)
        return len(self.texts) - 1

    def pass_a_string(self) -> None:
        """Takes in the next string record. From that record on, its process means this string by that index."""
        entry, index = next(self._placed)
        if index == entry.number:
            self._moved[entry.process].pop(b"%d" % index, None)
        else:
            self._moved[entry.process][b"%d" % entry.number] = b"%d" % index

    def renumbered(self, envelope: bytes, process: int) -> bytes:
        moved = self._moved[process]
        return _FILENAME.sub(lambda index: moved.get(index[0], index[0]), envelope) if moved else envelope


@lru_cache(maxsize=1024)
def _around_the_time(date: bytes, emitter: bytes, epoch: int | None) -> tuple[bytes, bytes, bytes]:
    """The pid, and the JSON that goes before and after a record's time of day.

    It is cached, since only the time of day differs between most prefixes.
    """
    prefix = PREFIX.match(b'%b 00:00:00 %b{"' % (date, emitter))
    assert prefix
    month, day, _, pid, path, line = prefix.groups()
    pathname = orjson.dumps(" " + path.decode(errors="replace"))  # tlparse keeps the space before the path
    before = b', "timestamp": "%d-%b-%bT' % (clock.year_near(epoch, int(month)), month, day)
    return pid, before, b'Z", "thread": %d, "pathname": %b, "lineno": %d}\n' % (int(pid), pathname, int(line))


class RecordCopy(Struct, kw_only=True):
    """A task for a worker, which writes `raw.jsonl` and `chromium_events.json`."""

    sink: Sink
    excerpts: list[Excerpt]
    payload_files: list[Pickled[dict[int, str]]]
    """For each excerpt, the path of each payload's file, by the payload's offset in the log."""
    epoch: int | None
    rank: int | None
    """It is set only if the rank is one of a job's."""
    cleaner: WordRedactor | None

    def __call__(self) -> None:
        table = _StringTable([entry for excerpt in self.excerpts for entry in excerpt.strings])
        with ExitStack() as stack:
            lines = stack.enter_context(self.sink.open("raw.jsonl"))
            events = stack.enter_context(self.sink.open("chromium_events.json"))
            for_the_job = None if self.rank is None else stack.enter_context(self.sink.open(RANK_EVENTS))
            lines.write(orjson.dumps({"string_table": table.texts}) + b"\n")
            events.write(b"[\n")
            for excerpt, files in zip(self.excerpts, self.payload_files, strict=True):
                own_events: list[bytes] = []
                lines.writelines(self._lines(excerpt, files.open(), table, own_events))
                if self.cleaner:
                    own_events = list(map(self.cleaner.json, own_events))
                _add_items(events, own_events, first_at=len(b"[\n"))
                if for_the_job:
                    _add_items(for_the_job, list(map(self._with_rank_for_pid, own_events)), first_at=0)
            events.write(b"\n]\n")

    def _lines(
        self, excerpt: Excerpt, files: dict[int, str], table: _StringTable, events: list[bytes]
    ) -> Iterator[bytes]:
        """The lines of `raw.jsonl` for one chunk. The chunk's Chromium events are added to `events`."""
        data, base = bytes_of(excerpt.chunk), excerpt.chunk.start
        for location in excerpt.locations.open():
            sort, json_start = location.sort, location.json_start - base
            json = location.mended_json or data[json_start : location.json_end - base]
            if sort is Sort.EVENT:
                events.append(json)  # to JSON, the tabs that frame it are white space
            elif sort is Sort.OTHER:
                date, time, emitter = data[location.start - base : json_start].split(b" ", 2)
                pid, before, after = _around_the_time(date, emitter, self.epoch)
                whole = b"".join((table.renumbered(json, excerpt.processes[pid])[:-1], before, time, after))
                if self.cleaner:
                    whole = self.cleaner.json(whole)
                if location.payload_offset:
                    whole = b'%b, "payload_filename": "%b"}\n' % (whole[:-2], files[location.payload_offset].encode())
                yield whole
            elif sort is Sort.STRING:
                table.pass_a_string()

    def _with_rank_for_pid(self, event: bytes) -> bytes:
        start = max(event.rfind(b'"pid"'), 0)
        return event[:start] + _PID.sub(b'"pid": %d' % (self.rank or 0), event[start:], 1)


def _add_items(array: BinaryIO, items: list[bytes], *, first_at: int) -> None:
    if items and array.tell() > first_at:
        array.write(b",\n")
    array.write(b",\n".join(items))


def _payload_files(excerpt: Excerpt) -> Pickled[dict[int, str]]:
    return Pickled({artifact.payload.offset: urls.artifact_path(artifact) for artifact in excerpt.artifacts})


def record_copy(sink: Sink, recording: Recording, cleaner: WordRedactor | None, *, is_in_a_job: bool) -> RecordCopy:
    excerpts = recording.extras_of(Excerpt)
    newest_log = recording.raw_logs[-1].stretches[-1]._replace(start=0)
    return RecordCopy(
        sink=sink,
        excerpts=[Excerpt(one.chunk, one.locations, one.processes, one.strings) for one in excerpts],
        payload_files=list(map(_payload_files, excerpts)),
        epoch=clock.epoch_in(head_of(newest_log, BLOCK)),
        rank=recording.rank if is_in_a_job else None,
        cleaner=cleaner,
    )

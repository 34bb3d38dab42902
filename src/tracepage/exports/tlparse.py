"""The files that tlparse writes for one rank, with its names and shapes."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache

import orjson

from tracepage.model import clock
from tracepage.model.compile import Compile
from tracepage.model.recording import Recording
from tracepage.store.sink import Sink, append_file

RANK_EVENTS = "data/rank-events"
"""A rank's events with its rank for their pid, until they are joined with the others'."""

_BODY = "data/raw-body"
_FILENAME = re.compile(rb'(?<="filename": )\d{1,9}\b')
_PID = re.compile(rb'"pid": ?\d+')
_WIDEST_GAP = 10_000
_SUFFIXES = (("cache_hit", "✅"), ("cache_miss", "❌"), ("cache_bypass", "❓"))


@lru_cache(maxsize=1024)
def _emitter(pid: bytes, path: bytes, line: bytes) -> bytes:
    # tlparse keeps the space before the path.
    pathname = orjson.dumps(" " + path.decode(errors="replace"))
    return b'Z", "thread": %d, "pathname": %b, "lineno": %d' % (int(pid), pathname, int(line))


class RecordFiles:
    """Writes `raw.jsonl` and `chromium_events.json` while the log is read. `clean` takes and gives JSON."""

    def __init__(self, sink: Sink, rank: int | None, epoch: int | None, clean: Callable[[bytes], bytes] | None) -> None:
        self._sink = sink
        self._clean = clean
        self._files = ExitStack()
        self._body = self._files.enter_context(sink.open(_BODY))
        self._events = self._files.enter_context(sink.open("chromium_events.json"))
        self._rank_events = None if rank is None else self._files.enter_context(sink.open(RANK_EVENTS))
        self._pid = b'"pid": %d' % (rank or 0)
        self._separator = b"[\n"
        self._years = {b"%02d" % month: b"%d" % clock.year_near(epoch, month) for month in range(100)}
        self._table: list[str | None] = []
        self._moved: dict[object, dict[bytes, bytes]] = defaultdict(dict)

    def string(self, process: object, index: int, text: str) -> None:
        """There is one table, so a string whose index another process took is moved."""
        if 0 <= index < len(self._table) + _WIDEST_GAP:
            self._table += [None] * (index + 1 - len(self._table))
            if self._table[index] in (None, text):
                self._table[index] = text
                self._moved[process].pop(b"%d" % index, None)
                return
        self._moved[process][b"%d" % index] = b"%d" % len(self._table)
        self._table.append(text)

    def event(self, payload: bytes) -> None:
        payload = self._clean(payload) if self._clean else payload
        self._events.write(self._separator)
        self._events.write(payload)
        if self._rank_events:
            at = max(payload.rfind(b'"pid"'), 0)
            self._rank_events.write(self._separator.lstrip(b"[") + payload[:at] + _PID.sub(self._pid, payload[at:], 1))
        self._separator = b",\n"

    def record(self, process: object, prefix: tuple[bytes, ...], envelope: bytes, payload_file: str | None) -> None:
        if moved := self._moved.get(process):
            envelope = _FILENAME.sub(lambda index: moved.get(index[0], index[0]), envelope)
        month, day, time, pid, path, line = prefix
        rest = b', "timestamp": "%b-%b-%bT%b%b' % (self._years[month], month, day, time, _emitter(pid, path, line))
        if self._clean:
            envelope, rest = self._clean(envelope.rstrip()[:-1] + rest + b"}"), b""
        if payload_file:
            rest += b', "payload_filename": "%b"' % payload_file.encode()
        self._body.write(envelope.rstrip()[:-1] + rest + b"}\n")

    def finish(self) -> None:
        self._events.write(b"[]\n" if self._separator == b"[\n" else b"\n]\n")
        self.close()
        table = orjson.dumps({"string_table": self._table})
        with self._sink.open("raw.jsonl") as file:
            file.write((self._clean(table) if self._clean else table) + b"\n")
            append_file(self._sink.root / _BODY, file)
        (self._sink.root / _BODY).unlink()

    def close(self) -> None:
        self._files.close()


def label_of(folder: str) -> str:
    """Such as "[1/2_1]" for the folder "-_1_2_1"."""
    autograd, frame, number, attempt = folder.split("_") if folder.count("_") == 3 else "----"
    return f"[{'' if autograd == '-' else f'!{autograd}/'}{frame}/{number}{'' if attempt in '-0' else f'_{attempt}'}]"


def write_directory(sink: Sink, recording: Recording) -> None:
    directory: dict[str, dict[str, list[dict[str, object]]]] = defaultdict(lambda: {"artifacts": []})

    def add(folder: str, url: str, number: int) -> None:
        name = url.rpartition("/")[2]
        suffix = next((sign for word, sign in _SUFFIXES if word in name), "")
        entry = {"url": url, "name": name, "number": number, "suffix": suffix, "readable_url": None}
        directory[label_of(folder)]["artifacts"].append(entry)

    for owner in recording.owners():
        for artifact in owner.artifacts:
            folder = (
                owner.id.folder(artifact.attempt) if isinstance(owner, Compile) else artifact.path.partition("/")[0]
            )
            add(folder, artifact.path, artifact.number)
        if isinstance(owner, Compile):
            add(owner.id.folder(owner.attempt), owner.page, int(owner.page.rpartition("_")[2].partition(".")[0]))
    sink.write("compile_directory.json", orjson.dumps(directory, option=orjson.OPT_INDENT_2))

"""The second stage: gives each record to its process and compile, and calls its handler."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tracepage.model.compile import Compile, CompileId
from tracepage.model.recording import Input, Process, Recording
from tracepage.model.stack import Stack
from tracepage.readers.tools import Tools
from tracepage.readers.torch_trace.context import Progress, Record, Shared, Writer
from tracepage.readers.torch_trace.decoding import MetricsDecoder, decode
from tracepage.readers.torch_trace.events import add_event
from tracepage.readers.torch_trace.filing import EVENT, Ending, Filed, file_records, identify, keep, kind_and_name
from tracepage.readers.torch_trace.handlers import HANDLERS
from tracepage.readers.torch_trace.outcome import conclude
from tracepage.readers.torch_trace.schemas import Event, typed
from tracepage.readers.torch_trace.strings import Strings

# A compile passes these once each, in this order. Meeting one again means that its id has come again.
_STAGES = {"dynamo": 1, "compiled_autograd": 1, "recompile_reasons": 2, "dynamo_start": 3, "compilation_metrics": 4}
_NO_ID = CompileId()
_THREAD_ID_DIGITS = 10
_HASH_AND_END = 34

_Named = tuple[dict[str, Any], CompileId, int | None]
"""An envelope, with its compile id and attempt."""


class SeveralRanks(Exception):
    """The log holds the records of more than one rank, and must be taken apart first."""


class TraceReader:
    """Reads the logs of one rank, oldest first, into a recording."""

    def __init__(self, recording: Recording, tools: Tools) -> None:
        self._shared = Shared(recording)
        self._store, self._tap, self._detach = tools
        self._decode_metrics = MetricsDecoder()
        self._stacks: dict[Stack, Stack] = {}
        self._writers: list[Writer] = []
        self._by_pid: dict[bytes, Writer] = {}
        self._ranks_seen: set[int] = set()
        self._bad_events: list[tuple[Progress, dict[str, Any], bytes, bytes | None]] = []

    def read(self, blocks: Iterable[bytes], source: Input) -> list[tuple[int, int]]:
        self._by_pid, self._ranks_seen = {}, set()
        self._last_event: tuple[bytes | None, _Named] = None, ({}, _NO_ID, None)
        framing = replace(source, problems=[], repairs=[])
        with self._detach(lambda: file_records(blocks, framing, self._store)) as batches:
            for batch in batches:
                if isinstance(batch, Ending):
                    framing, other_text = batch
                    continue
                for filed in batch:
                    self._record(filed, source)
        # One complaint a record is enough.
        source.problems = list({problem.line: problem for problem in source.problems + framing.problems}.values())
        source.repairs += framing.repairs
        if source.rank is None:
            source.rank = next(iter(self._ranks_seen), None)
        return other_text

    def finish(self) -> None:
        for progress, envelope, text, payload in self._bad_events:
            progress.records.artifacts.append(keep(self._store, envelope, text, payload, intact=False))
        conclude(self._shared.recording, self._writers, self._store)

    def _writer(self, number: bytes) -> Writer:
        # Up to torch 2.4 the number is a thread's, and threads share their process's strings.
        pid = int(number) if len(number) < _THREAD_ID_DIGITS else None
        writer = None if pid is not None else self._by_pid.get(b"")
        if writer is None:
            process = Process(pid)
            strings = Strings(self._stacks, self._writers[-1].strings if self._writers else None)
            writer = self._by_pid[b"" if pid is None else number] = Writer(
                process, strings, self._shared, Progress(process.loose)
            )
            self._writers.append(writer)
        self._by_pid[number] = writer
        return writer

    def _progress(self, writer: Writer, id: CompileId, attempt: int | None, stage: int) -> Progress:
        if id == _NO_ID:
            return writer.loose
        progress = writer.current.get(id)
        if progress is None or 0 < stage <= progress.stage:
            progress = writer.current[id] = writer.by_label[str(id)] = Progress(Compile(id=id), writer.count)
            writer.all.append(progress)
            writer.loose.piece = None
        if stage:
            progress.stage = stage
        if attempt and isinstance(progress.records, Compile):
            progress.records.attempt = max(attempt, progress.records.attempt)
        return progress

    def _record(self, filed: Filed, source: Input) -> None:
        line, prefix, text, payload, artifact = filed
        writer = self._by_pid.get(prefix[3])
        # Half the records are events, whose envelopes differ within a compile only in the hash at their end.
        if writer and text[:-_HASH_AND_END] == self._last_event[0] and text.endswith(b'"}'):
            source.records += 1
            writer.count += 1
            self._event(writer, self._last_event[1], filed, source)
            return
        try:
            envelope, text = self._decode_metrics(text) if b'_metrics"' in text[:40] else decode(text)
        except ValueError as error:
            why = "is nested too deeply" if "deep" in str(error) else "is not valid JSON"
            source.complain(line, f"the record {why if text.endswith(b'}') else 'is cut off'}")
            return
        source.records += 1
        writer = writer or self._writer(prefix[3])
        writer.count += 1
        kind, name = kind_and_name(envelope)
        if kind == "str":
            self._string(writer, envelope[kind], line, source)
            return
        if type(rank := envelope.get("rank")) is int and rank not in self._ranks_seen and 0 <= rank < 10**9:
            self._ranks_seen.add(rank)
            if len(self._ranks_seen) > 1:
                raise SeveralRanks
        id, attempt, folder = identify(envelope)
        if kind == EVENT:
            head = text[:-_HASH_AND_END]
            self._last_event = head if head.endswith(b'"has_payload": "') else None, (envelope, id, attempt)
            self._event(writer, self._last_event[1], filed, source)
            return
        progress = self._progress(writer, id, attempt, _STAGES.get(name, 0))
        if progress is writer.loose and name.endswith(("_graph", "_code", "_metrics")):
            source.without_id += 1
        if handler := HANDLERS.get(name):
            handler(Record(name, envelope[kind], payload, attempt or 0, folder, writer, progress))
        if artifact:
            artifact.backward, artifact.piece = progress.in_backward, progress.piece
            progress.records.artifacts.append(artifact)
        if self._tap:
            self._tap.record(writer, prefix, text, artifact.path if artifact and payload is not None else None)

    def _string(self, writer: Writer, entry: Any, line: int, source: Input) -> None:
        match entry:
            case [str(text), int(index), *_]:
                writer.strings.define(index, text)
                if self._tap:
                    self._tap.string(writer, index, text)
            case _:
                source.complain(line, "the string table entry is not a text and a number")

    def _event(self, writer: Writer, named: _Named, filed: Filed, source: Input) -> None:
        (envelope, id, attempt), (line, _, text, payload, _) = named, filed
        try:
            logged, valid_json = decode(payload or b"", exact=False)
        except ValueError:
            logged = None
        event = typed(Event, logged)
        if "name" not in event or "ts" not in event or "ph" not in event:
            source.complain(line, "the event has no readable name, time or phase; kept as a file")
            self._bad_events.append((self._progress(writer, id, attempt, 0), envelope, text, payload))
            return
        stage = _STAGES.get(event["name"], 0) if event["ph"] == "B" else 0
        if stage and event["name"] == "compiled_autograd" and id.frame is not None:
            stage = 0
        add_event(writer, self._progress(writer, id, attempt, stage), event)
        if self._tap:
            self._tap.event(valid_json)

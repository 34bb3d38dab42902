"""Gives each record to its process and compile, stores its payload and calls its handler."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from tracepage.model.compile import Artifact, Compile, CompileId
from tracepage.model.recording import Input, Process, Recording
from tracepage.model.stack import Stack
from tracepage.readers.torch_trace.context import Progress, Record, Shared, Tap, Writer
from tracepage.readers.torch_trace.decoding import decode
from tracepage.readers.torch_trace.events import add_event
from tracepage.readers.torch_trace.framing import Framer, RawRecord
from tracepage.readers.torch_trace.handlers import HANDLERS
from tracepage.readers.torch_trace.outcome import conclude
from tracepage.readers.torch_trace.schemas import Event, Ids, Named, typed
from tracepage.readers.torch_trace.strings import Strings
from tracepage.store.artifacts import Store

_ID_KEYS = ("compiled_autograd_id", "frame_id", "frame_compile_id", "attempt")
_NOT_KINDS = frozenset((*_ID_KEYS, "rank", "stack", "subgraph_name", "has_payload"))
_NAMED_KINDS = frozenset(("artifact", "graph_dump"))
# A compile passes these once each, in this order. Meeting one again means that its id has come again.
_STAGES = {"dynamo": 1, "compiled_autograd": 1, "recompile_reasons": 2, "dynamo_start": 3, "compilation_metrics": 4}
_NO_ID = CompileId()
_THREAD_ID_DIGITS = 10


class SeveralRanks(Exception):
    """The log holds the records of more than one rank, and must be taken apart first."""


@lru_cache(maxsize=256)
def _identify(*logged: Any) -> tuple[CompileId, int | None, str]:
    ids = typed(Ids, dict(zip(_ID_KEYS, logged, strict=True)))
    id = CompileId(ids.get("compiled_autograd_id"), ids.get("frame_id"), ids.get("frame_compile_id"))
    return id, ids.get("attempt"), id.folder(ids.get("attempt"))


class TraceReader:
    """Reads the logs of one rank, oldest first, into a recording."""

    def __init__(self, recording: Recording, store: Store, tap: Tap | None) -> None:
        self._shared = Shared(recording)
        self._store = store
        self._tap = tap
        self._stacks: dict[Stack, Stack] = {}
        self._writers: list[Writer] = []
        self._by_pid: dict[bytes, Writer] = {}
        self._ranks_seen: set[int] = set()

    def read(self, blocks: Iterable[bytes], source: Input) -> list[tuple[int, int]]:
        """Returns where the log holds other text, as `Framer.other_text`."""
        self._by_pid, self._ranks_seen = {}, set()
        framer = Framer(source)
        for raw in framer.records(blocks):
            try:
                self._record(raw, source)
                source.records += 1
            except ValueError as error:
                cut = not raw.envelope.endswith(b"}")
                why = "is cut off" if cut else "is nested too deeply" if "deep" in str(error) else "is not valid JSON"
                if raw.intact or not source.problems or source.problems[-1].line != raw.line:
                    source.complain(raw.line, f"the record {why}")
        if source.rank is None:
            source.rank = next(iter(self._ranks_seen), None)
        return framer.other_text

    def finish(self) -> None:
        conclude(self._shared.recording, self._writers)

    def _writer(self, number: bytes) -> Writer:
        # Up to torch 2.4 the number is a thread's, and threads share their process's strings.
        pid = int(number) if len(number) < _THREAD_ID_DIGITS else None
        writer = next((known for known in self._by_pid.values() if pid is None and known.process.pid is None), None)
        if writer is None:
            process = Process(pid)
            strings = Strings(self._stacks, self._writers[-1].strings if self._writers else None)
            writer = Writer(process, strings, self._shared, Progress(process.loose))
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

    def _record(self, raw: RawRecord, source: Input) -> None:
        envelope, valid_json = decode(raw.envelope)
        writer = self._by_pid.get(raw.prefix[4]) or self._writer(raw.prefix[4])
        writer.count += 1
        kind = next(iter(envelope))
        if kind in _NOT_KINDS:
            kind = next((key for key in envelope if key not in _NOT_KINDS), kind)
        metadata = envelope[kind]
        if kind == "str":
            self._string(writer, metadata, raw.line, source)
            return
        if type(rank := envelope.get("rank")) is int and rank not in self._ranks_seen and 0 <= rank < 10**9:
            self._ranks_seen.add(rank)
            if len(self._ranks_seen) > 1:
                raise SeveralRanks
        try:
            id, attempt, folder = _identify(*map(envelope.get, _ID_KEYS))
        except TypeError:
            id, attempt, folder = _identify(*map(typed(Ids, envelope).get, _ID_KEYS))
        if kind == "chromium_event" and self._event(writer, id, attempt, raw, source):
            return
        name = typed(Named, metadata).get("name", kind) if kind in _NAMED_KINDS else kind
        progress = self._progress(writer, id, attempt, _STAGES.get(name, 0))
        if progress is writer.loose and name.endswith(("_graph", "_code", "_metrics")):
            source.without_id += 1
        handler = HANDLERS.get(name)
        if handler:
            handler(Record(name, metadata, raw.payload, attempt or 0, folder, writer, progress))
        artifact = None
        if raw.payload is not None or not handler:
            artifact = self._keep(kind, name, metadata, folder, raw)
            artifact.attempt, artifact.damaged = attempt, not raw.intact
            artifact.backward, artifact.piece = progress.in_backward, progress.piece
            progress.records.artifacts.append(artifact)
        if self._tap:
            has_file = artifact and raw.payload is not None
            self._tap.record(writer, raw.prefix, valid_json, artifact.path if artifact and has_file else None)

    def _string(self, writer: Writer, entry: Any, line: int, source: Input) -> None:
        match entry:
            case [str(text), int(index), *_]:
                writer.strings.define(index, text)
                if self._tap:
                    self._tap.string(writer, index, text)
            case _:
                source.complain(line, "the string table entry is not a text and a number")

    def _event(self, writer: Writer, id: CompileId, attempt: int | None, raw: RawRecord, source: Input) -> bool:
        """Whether the payload was an event. If not, it is kept like any other."""
        try:
            logged, valid_json = decode(raw.payload or b"")
        except ValueError:
            logged = None
        event = typed(Event, logged)
        if "name" not in event or "ts" not in event or "ph" not in event:
            if raw.intact or not source.problems or source.problems[-1].line != raw.line:
                source.complain(raw.line, "the event has no readable name, time or phase; kept as a file")
            return False
        stage = _STAGES.get(event["name"], 0) if event["ph"] == "B" else 0
        if event["name"] == "compiled_autograd" and id.frame is not None:
            stage = 0
        add_event(writer, self._progress(writer, id, attempt, stage), event)
        if self._tap:
            self._tap.event(valid_json)
        return True

    def _keep(self, kind: str, name: str, metadata: Any, folder: str, raw: RawRecord) -> Artifact:
        """Store the payload under tlparse's name for it, or the envelope if there is no payload."""
        if raw.payload is None:
            return self._store.put(folder, name, ".json", raw.envelope)
        fields, stem = typed(Named, metadata), name
        if kind == "inductor_output_code" and "filename" in fields:
            stem += "_" + re.split(r"[/\\]", fields["filename"])[-1].rsplit(".", 1)[0]
        elif kind == "optimize_ddp_split_child" and "name" in fields:
            stem += "_" + fields["name"]
        elif kind == "dump_file" and "name" in fields:
            folder, name = "dump_file", fields["name"]
            stem = name.replace("<eval_with_key>.", "eval_with_key_")
        is_json = fields.get("encoding") == "json" or kind == "dynamo_guards"
        return self._store.put(folder, name, ".json" if is_json else ".txt", raw.payload, stem)

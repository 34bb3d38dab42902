"""One chunk to its records. Most of the work of reading is here, since any worker can do it."""

import re
from functools import lru_cache
from typing import Any

from tracepage.formats.interface import Notes
from tracepage.formats.torch_trace.context import Logged
from tracepage.formats.torch_trace.decoding import TooDeep, decode
from tracepage.formats.torch_trace.events import parse_event
from tracepage.formats.torch_trace.framing import Framer, RawRecord
from tracepage.formats.torch_trace.handlers import HANDLERS
from tracepage.formats.torch_trace.scanned import Header, Locations, Record, ScannedChunk, Sort
from tracepage.formats.torch_trace.schemas import Ids, typed
from tracepage.model.compile import Artifact, CompileId
from tracepage.model.parcel import Parcel
from tracepage.model.payload import VERBATIM, Payload, Stretch, Tabs
from tracepage.model.text import Own

_ID_KEYS = ("compiled_autograd_id", "frame_id", "frame_compile_id", "attempt")
_NOT_KINDS = frozenset((*_ID_KEYS, "rank", "stack", "subgraph_name", "has_payload"))
_RANKS = range(10**9)


def scan(chunk: Stretch, notes: Notes) -> ScannedChunk:
    scanner = _Scanner(chunk, notes)
    for record in Framer(chunk, notes).records():
        scanner.add(record)
    notes.records = len(scanner.records)
    notes.ranks = list(dict.fromkeys(header.rank for header, _, _ in scanner.records if header.rank is not None))
    return ScannedChunk(scanner.records, Parcel(scanner.locations))


class _Scanner:
    def __init__(self, chunk: Stretch, notes: Notes) -> None:
        self._chunk = chunk
        self._notes = notes
        self._shared: dict[Any, Any] = {}
        self.records: list[Record] = []
        self.locations = Locations()

    def add(self, raw: RawRecord) -> None:
        try:
            envelope, valid_json = decode(raw.envelope)
        except ValueError as error:
            fault = "is nested too deeply" if isinstance(error, TooDeep) else "is not valid JSON"
            self._complain(raw, f"the record {fault if raw.envelope.endswith(b'}') else 'is cut off'}")
            return
        kind = _kind_of(envelope)
        if kind == "chromium_event":
            self._event(raw, envelope)
        elif kind == "str":
            self._string(raw, envelope[kind])
        else:
            self._other(raw, envelope, kind, None if valid_json is raw.envelope else valid_json)

    def _complain(self, raw: RawRecord, message: str) -> None:
        """What the framer has said of this record is the cause, and stands."""
        complaints = self._notes.complaints
        if not complaints or complaints[-1].offset != raw.start:
            self._notes.complain(raw.start, message)

    def _keep(self, raw: RawRecord, header: Header, value: Any, artifact: Artifact | None = None) -> None:
        self.records.append((header, value, artifact))
        self.locations.add((header.sort, raw.start, 0, 0, 0))

    def _string(self, raw: RawRecord, entry: Any) -> None:
        match entry:
            case [str(text), int(index), *_]:
                self._keep(raw, _header(Sort.STRING, "str", raw.pid, {}), (index, text))
            case _:
                self._complain(raw, "the string table entry is not a text and a number")
                self._keep(raw, _header(Sort.UNREADABLE, "str", raw.pid, {}), None)

    def _event(self, raw: RawRecord, envelope: dict[str, Any]) -> None:
        body = raw.body
        try:
            logged, valid_json = decode(body.data if body else b"", exact=False)
        except ValueError:
            logged, valid_json = None, b""
        event = parse_event(logged, self._shared.setdefault)
        if not (event and body):
            self._complain(raw, "the event has no readable name, time or phase; kept as a file")
            header = _header(Sort.UNREADABLE, "chromium_event", raw.pid, envelope)
            artifact = self._artifact(raw, header, "chromium_event", {})
            artifact.damaged = True
            self._keep(raw, header, None, artifact)
            return
        handle = body.handle
        is_as_logged = valid_json is body.data and handle.layout.tabs is not Tabs.KEPT
        self.records.append((_header(Sort.EVENT, "chromium_event", raw.pid, envelope), event, None))
        location = Sort.EVENT, raw.start, handle.offset, handle.offset + handle.length, handle.offset
        self.locations.add(location, None if is_as_logged else valid_json)

    def _other(self, raw: RawRecord, envelope: dict[str, Any], kind: str, mended: bytes | None) -> None:
        metadata, body = envelope[kind], raw.body
        name = _texts(metadata).get("name", kind) if kind in ("artifact", "graph_dump") else kind
        header, handler = _header(Sort.OTHER, name, raw.pid, envelope), HANDLERS.get(name)
        logged = Logged(name, metadata, body.data if body else b"", seen=self._shared, envelope=envelope)
        value = handler.parse(logged) if handler else None
        artifact = self._artifact(raw, header, kind, _texts(metadata)) if body or not handler else None
        self.records.append((header, value, artifact))
        start, end = raw.envelope_start, raw.envelope_start + len(raw.envelope)
        self.locations.add((Sort.OTHER, raw.start, start, end, body.handle.offset if body else 0), mended)

    def _artifact(self, raw: RawRecord, header: Header, kind: str, fields: dict[str, str]) -> Artifact:
        """The payload under tlparse's name for it, or the envelope if there is no payload."""
        name = stem = header.name
        shelf = None
        if kind == "inductor_output_code" and "filename" in fields:
            stem += "_" + re.split(r"[/\\]", fields["filename"])[-1].rsplit(".", 1)[0]
        elif kind == "optimize_ddp_split_child" and "name" in fields:
            stem += "_" + fields["name"]
        elif kind == "dump_file" and "name" in fields:
            shelf, name = Own("dump_file"), fields["name"]
            stem = name.replace("<eval_with_key>.", "eval_with_key_")
        body = raw.body
        return Artifact(
            name=name,
            stem=stem,
            payload=body.handle if body else Payload(self._chunk.file, raw.envelope_start, len(raw.envelope), VERBATIM),
            size=len(body.data if body else raw.envelope),
            id=header.id,
            attempt=header.attempt,
            shelf=shelf,
            is_json=not body or fields.get("encoding") == "json" or kind == "dynamo_guards",
            damaged=bool(body and not body.is_intact),
        )


def _kind_of(envelope: dict[str, Any]) -> str:
    first = next(iter(envelope))
    return next((key for key in envelope if key not in _NOT_KINDS), first) if first in _NOT_KINDS else first


def _texts(metadata: Any) -> dict[str, str]:
    return {key: text for key, text in metadata.items() if type(text) is str} if type(metadata) is dict else {}


def _header(sort: Sort, name: str, pid: bytes, envelope: dict[str, Any]) -> Header:
    rank = envelope.get("rank")
    if type(rank) is not int or rank not in _RANKS:
        rank = None
    try:
        id, attempt = _ids(*map(envelope.get, _ID_KEYS))
    except TypeError:  # an id that is a list or a dict
        id, attempt = _ids(*map(typed(Ids, envelope).get, _ID_KEYS))
    return _shared_header(sort, name, pid, rank, id, attempt)


_shared_header = lru_cache(maxsize=256)(Header)


@lru_cache(maxsize=256)
def _ids(*logged: Any) -> tuple[CompileId, int | None]:
    ids = typed(Ids, dict(zip(_ID_KEYS, logged, strict=True)))
    id = CompileId(ids.get("compiled_autograd_id"), ids.get("frame_id"), ids.get("frame_compile_id"))
    return id, ids.get("attempt")

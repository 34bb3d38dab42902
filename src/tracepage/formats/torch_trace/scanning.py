"""One chunk to its records. Most of the work of reading is here, since any worker can do it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from tracepage.formats.interface import Notes
from tracepage.formats.torch_trace.context import Logged
from tracepage.formats.torch_trace.decoding import TooDeep, decode
from tracepage.formats.torch_trace.descriptions import RECORD_NAMES, Descriptions, flawless_envelope
from tracepage.formats.torch_trace.events import parse_event
from tracepage.formats.torch_trace.framing import Framer, RawRecord
from tracepage.formats.torch_trace.handlers import HANDLERS
from tracepage.formats.torch_trace.scanned import Header, Location, Locations, Record, ScannedChunk, Sort
from tracepage.formats.torch_trace.schemas import DescribingEnvelope, EventFields, Ids, flawless, typed
from tracepage.model.compile import Artifact, CompileId
from tracepage.model.payload import VERBATIM, Payload, Stretch, Tabs
from tracepage.model.text import Public

_ID_KEYS = ("compiled_autograd_id", "frame_id", "frame_compile_id", "attempt")
_NOT_KINDS = frozenset((*_ID_KEYS, "rank", "stack", "subgraph_name", "has_payload"))
_RANKS = range(10**9)
_EVENT = re.compile(rb'(\{"chromium_event": \{\}.* "has_payload": ")[0-9a-f]{32}"\}')


def scan(chunk: Stretch, notes: Notes) -> ScannedChunk:
    scanner = _Scanner(chunk, notes)
    for record in Framer(chunk, notes).records():
        scanner.add(record)
    notes.records = len(scanner.locations)
    notes.ranks = list(dict.fromkeys(header.rank for header, _, _ in scanner.records if header.rank is not None))
    return ScannedChunk(scanner.records, Locations.of(scanner.locations))


class _Scanner:
    def __init__(self, chunk: Stretch, notes: Notes) -> None:
        self._chunk = chunk
        self._notes = notes
        self._shared: dict[Any, Any] = {}
        self._event_headers: dict[tuple[bytes, bytes], Header] = {}
        self.records: list[Record] = []
        self.locations: list[Location] = []

    def add(self, raw: RawRecord) -> None:
        # Half of all records are events, whose envelopes differ only in their hashes.
        event = raw.body and _EVENT.fullmatch(raw.envelope)
        opening = (raw.pid, event[1]) if event else None
        if opening and (header := self._event_headers.get(opening)):
            self._event(raw, header)
            return
        if not raw.body and (description := flawless_envelope(raw.envelope)):
            self._description(raw, description)
            return
        try:
            envelope, valid_json = decode(raw.envelope)
        except ValueError as error:
            fault = "is nested too deeply" if isinstance(error, TooDeep) else "is not valid JSON"
            self._complain(raw, f"the record {fault if raw.envelope.endswith(b'}') else 'is cut off'}")
            return
        kind = next(iter(envelope))
        if kind in _NOT_KINDS:
            kind = next((key for key in envelope if key not in _NOT_KINDS), kind)
        if kind == "chromium_event":
            header = _header(Sort.EVENT, kind, raw.pid, envelope)
            if opening:
                self._event_headers[opening] = header
            self._event(raw, header)
        elif kind == "str":
            self._string(raw, envelope[kind])
        else:
            self._other(raw, envelope, kind, None if valid_json is raw.envelope else valid_json)

    def _complain(self, raw: RawRecord, message: str) -> None:
        """If the framer has complained of this record already, its complaint names the cause, and no other is added."""
        complaints = self._notes.complaints
        if not complaints or complaints[-1].offset != raw.start:
            self._notes.complain(raw.start, message)

    def _keep(self, raw: RawRecord, header: Header, value: Any, artifact: Artifact | None = None) -> None:
        self.records.append((header, value, artifact))
        self.locations.append(Location(header.sort, raw.start))

    def _string(self, raw: RawRecord, entry: Any) -> None:
        match entry:
            case [str(text), int(index), *_]:
                self._keep(raw, _header(Sort.STRING, "str", raw.pid, {}), (index, text))
            case _:
                self._complain(raw, "the string table entry is not a text and a number")
                self._keep(raw, _header(Sort.UNREADABLE, "str", raw.pid, {}), None)

    def _event(self, raw: RawRecord, header: Header) -> None:
        body = raw.body
        fields, valid_json = _event_fields(body.data if body else b"")
        event = parse_event(fields, self._shared.setdefault)
        if not (event and body):
            self._complain(raw, "the event has no readable name, time or phase; kept as a file")
            header = replace(header, sort=Sort.UNREADABLE)
            artifact = self._artifact(raw, header, "chromium_event", {})
            artifact.damaged = True
            self._keep(raw, header, None, artifact)
            return
        handle = body.handle
        is_as_logged = valid_json is body.data and handle.layout.tabs is not Tabs.KEPT
        start, end = handle.offset, handle.offset + handle.length
        self.records.append((header, event, None))
        self.locations.append(Location(header.sort, raw.start, start, end, start, None if is_as_logged else valid_json))

    def _description(self, raw: RawRecord, envelope: DescribingEnvelope) -> None:
        header = _header(Sort.OTHER, RECORD_NAMES[0], raw.pid, envelope)
        is_joined = bool(self.records) and self.records[-1][0] is header
        if not is_joined:
            self.records.append((header, Descriptions(), None))
        self.records[-1][1].add(envelope, self._shared)
        self.locations.append(Location(header.sort, raw.start, raw.envelope_start, raw.end, is_joined=is_joined))

    def _other(self, raw: RawRecord, envelope: dict[str, Any], kind: str, mended: bytes | None) -> None:
        metadata, body = envelope[kind], raw.body
        name = _texts(metadata).get("name", kind) if kind in ("artifact", "graph_dump") else kind
        header, handler = _header(Sort.OTHER, name, raw.pid, envelope), HANDLERS.get(name)
        value = None
        if handler:
            value = handler.parse(Logged(name, metadata, body.data if body else b"", self._shared, envelope))
        artifact = self._artifact(raw, header, kind, _texts(metadata)) if body or not handler else None
        if artifact and type(region := envelope.get("subgraph_name")) is str:
            artifact.region = region
        self.records.append((header, value, artifact))
        start, end = raw.envelope_start, raw.envelope_start + len(raw.envelope)
        self.locations.append(Location(header.sort, raw.start, start, end, body.handle.offset if body else 0, mended))

    def _artifact(self, raw: RawRecord, header: Header, kind: str, fields: dict[str, str]) -> Artifact:
        """The payload under tlparse's name for it, or the envelope if there is no payload."""
        name = stem = header.name
        shelf = None
        if kind == "inductor_output_code" and "filename" in fields:
            stem += "_" + re.split(r"[/\\]", fields["filename"])[-1].rsplit(".", 1)[0]
        elif kind == "optimize_ddp_split_child" and "name" in fields:
            stem += "_" + fields["name"]
        elif kind == "dump_file" and "name" in fields:
            shelf, name = Public("dump_file"), fields["name"]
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


def _event_fields(payload: bytes) -> tuple[EventFields, bytes]:
    """The event's fields, and bytes for the event that any JSON reader takes."""
    if fields := flawless(EventFields, payload):
        return fields, payload
    try:
        logged, valid_json = decode(payload, exact=False)
    except ValueError:
        return {}, b""
    return typed(EventFields, logged), valid_json


def _texts(metadata: Any) -> dict[str, str]:
    return {key: text for key, text in metadata.items() if type(text) is str} if type(metadata) is dict else {}


def _header(sort: Sort, name: str, pid: bytes, envelope: Mapping[str, Any]) -> Header:
    get = envelope.get
    logged = get("rank"), get("compiled_autograd_id"), get("frame_id"), get("frame_compile_id"), get("attempt")
    try:
        return _shared_header(sort, name, pid, logged)
    except TypeError:  # an id that is a list or a dict
        return Header(sort, name, pid, *_checked_ids.__wrapped__(logged))


@lru_cache(maxsize=256)
def _shared_header(sort: Sort, name: str, pid: bytes, logged: tuple[Any, ...]) -> Header:
    return Header(sort, name, pid, *_checked_ids(logged))


@lru_cache(maxsize=256)
def _checked_ids(logged: tuple[Any, ...]) -> tuple[int | None, CompileId, int | None]:
    """The rank, the compile id and the attempt."""
    rank = logged[0] if type(logged[0]) is int and logged[0] in _RANKS else None
    ids = typed(Ids, dict(zip(_ID_KEYS, logged[1:], strict=True)))
    id = CompileId(ids.get("compiled_autograd_id"), ids.get("frame_id"), ids.get("frame_compile_id"))
    return rank, id, ids.get("attempt")

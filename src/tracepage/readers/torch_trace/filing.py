"""The first stage, which handles the bulk of the bytes: it frames records and stores their payloads.

It needs nothing from the model, so it can run ahead of the second stage on another core.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from tracepage.model.compile import Artifact, CompileId
from tracepage.model.recording import Input
from tracepage.readers.torch_trace.decoding import decode_or_none
from tracepage.readers.torch_trace.framing import Framer
from tracepage.readers.torch_trace.handlers import HANDLERS
from tracepage.readers.torch_trace.schemas import Ids, typed
from tracepage.store.artifacts import Store

Filed = tuple[int, tuple[bytes, ...], bytes, bytes | None, Artifact | None]
"""Line, prefix, envelope, the payload if it is to be interpreted, and the artifact if one was stored."""

EVENT = "chromium_event"

_ID_KEYS = ("compiled_autograd_id", "frame_id", "frame_compile_id", "attempt")
_NOT_KINDS = frozenset((*_ID_KEYS, "rank", "stack", "subgraph_name", "has_payload"))
_INTERPRETED = frozenset(kind.encode() for kind in ("str", *HANDLERS))
_BATCH_BYTES = 200_000


class Ending(NamedTuple):
    source: Input
    other_text: list[tuple[int, int]]


@lru_cache(maxsize=256)
def _identify(*logged: Any) -> tuple[CompileId, int | None, str]:
    ids: Any = dict(zip(_ID_KEYS, logged, strict=True))
    if not all(part is None or (type(part) is int and 0 <= part < 2**63) for part in logged):
        ids = typed(Ids, ids)
    id = CompileId(ids.get("compiled_autograd_id"), ids.get("frame_id"), ids.get("frame_compile_id"))
    return id, ids.get("attempt"), id.folder(ids.get("attempt"))


def identify(envelope: dict[str, Any]) -> tuple[CompileId, int | None, str]:
    """The compile id, the attempt, and tlparse's folder for them."""
    get = envelope.get
    try:
        return _identify(get("compiled_autograd_id"), get("frame_id"), get("frame_compile_id"), get("attempt"))
    except TypeError:
        return _identify(*map(typed(Ids, envelope).get, _ID_KEYS))


def _texts(metadata: Any) -> dict[str, str]:
    return {key: text for key, text in metadata.items() if type(text) is str} if type(metadata) is dict else {}


def kind_and_name(envelope: dict[str, Any]) -> tuple[str, str]:
    """The name is the artifact's, or else the kind."""
    kind = next(iter(envelope))
    if kind in _NOT_KINDS:
        kind = next((key for key in envelope if key not in _NOT_KINDS), kind)
    return kind, _texts(envelope[kind]).get("name", kind) if kind in ("artifact", "graph_dump") else kind


def file_records(blocks: Iterable[bytes], source: Input, store: Store) -> Iterator[list[Filed] | Ending]:
    framer = Framer(source)
    batch: list[Filed] = []
    size = 0
    for line, prefix, envelope, payload, intact in framer.records(blocks):
        artifact = None
        first_key = envelope[2 : envelope.find(b'"', 2)]
        needs_no_file = first_key in _INTERPRETED if payload is None else first_key == b"chromium_event"
        if not needs_no_file and (decoded := decode_or_none(envelope)):
            kind, name = kind_and_name(decoded)
            if kind not in (EVENT, "str") and (payload is not None or name not in HANDLERS):
                artifact = keep(store, decoded, envelope, payload, intact)
                payload = payload if name in HANDLERS or payload is None else b""
        batch.append((line, prefix, envelope, payload, artifact))
        size += len(envelope) + len(payload or b"")
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
    yield Ending(source, framer.other_text)


def keep(store: Store, envelope: dict[str, Any], text: bytes, payload: bytes | None, intact: bool) -> Artifact:
    """Store the payload under tlparse's name for it, or the envelope's `text` if there is no payload."""
    (kind, name), (_, attempt, folder) = kind_and_name(envelope), identify(envelope)
    fields, stem = _texts(envelope[kind]), name
    if kind == "inductor_output_code" and "filename" in fields:
        stem += "_" + re.split(r"[/\\]", fields["filename"])[-1].rsplit(".", 1)[0]
    elif kind == "optimize_ddp_split_child" and "name" in fields:
        stem += "_" + fields["name"]
    elif kind == "dump_file" and "name" in fields:
        folder, name = "dump_file", fields["name"]
        stem = name.replace("<eval_with_key>.", "eval_with_key_")
    is_json = payload is None or fields.get("encoding") == "json" or kind == "dynamo_guards"
    artifact = store.put(folder, name, ".json" if is_json else ".txt", text if payload is None else payload, stem)
    artifact.attempt, artifact.damaged = attempt, not intact
    return artifact

"""Indented JSON in pieces, for a value whose long lists are iterators."""

from collections.abc import Iterator
from typing import Any

from msgspec import json

from tracepage.model.mapping import in_lazy_batches

JsonObject = dict[str, Any]

_ITEMS_AT_A_TIME = 200
_ENCODER = json.Encoder(enc_hook=str)  # for the subclasses of `str`


def json_pieces(value: object, margin: bytes = b"\n") -> Iterator[bytes]:
    """`margin` begins a line at the depth of the value."""
    if isinstance(value, dict) and value:
        for position, (key, item) in enumerate(value.items()):
            yield b"%b%b %b: " % (b"," if position else b"{", margin, _ENCODER.encode(key))
            yield from json_pieces(item, margin + b" ")
        yield margin + b"}"
    elif isinstance(value, Iterator):
        yield from _list_pieces(value, margin)
    else:
        yield _indented(value).replace(b"\n", margin)


def _list_pieces(items: Iterator[object], margin: bytes) -> Iterator[bytes]:
    opening = b"["
    for batch in in_lazy_batches(items, _ITEMS_AT_A_TIME):
        without_brackets = _indented(batch).removeprefix(b"[").removesuffix(b"\n]")
        yield opening + without_brackets.replace(b"\n", margin)
        opening = b","
    yield b"[]" if opening == b"[" else margin + b"]"


def _indented(value: object) -> bytes:
    return json.format(_ENCODER.encode(value), indent=1)

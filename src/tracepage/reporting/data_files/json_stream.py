"""Indented JSON in pieces, for a value whose long lists are iterators."""

from collections.abc import Iterator
from itertools import islice

from pydantic_core import to_json

_ITEMS_AT_A_TIME = 200


def json_pieces(value: object, margin: bytes = b"\n") -> Iterator[bytes]:
    """`margin` begins a line at the depth of the value."""
    if isinstance(value, dict) and value:
        for position, (key, item) in enumerate(value.items()):
            yield b"%b%b %b: " % (b"," if position else b"{", margin, to_json(key))
            yield from json_pieces(item, margin + b" ")
        yield margin + b"}"
    elif isinstance(value, Iterator):
        yield from _list_pieces(value, margin)
    else:
        yield to_json(value, indent=1).replace(b"\n", margin)


def _list_pieces(items: Iterator[object], margin: bytes) -> Iterator[bytes]:
    opening = b"["
    while batch := list(islice(items, _ITEMS_AT_A_TIME)):
        without_brackets = to_json(batch, indent=1).removeprefix(b"[").removesuffix(b"\n]")
        yield opening + without_brackets.replace(b"\n", margin)
        opening = b","
    yield b"[]" if opening == b"[" else margin + b"]"

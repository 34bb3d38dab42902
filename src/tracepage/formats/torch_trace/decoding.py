"""Reads JSON as Python writes it. That may hold NaN and huge integers, which orjson refuses or changes."""

import json
import math
from typing import Any

import orjson

from tracepage.model.text import DIGITS_TO_ZEROS

MOST_NESTING = 200

_BEYOND_64_BITS = b"0" * 20
_SHORT = 4096


class TooDeep(ValueError):
    pass


def decode(data: bytes, *, exact: bool = True) -> tuple[Any, bytes]:
    """The value, and bytes for it that any JSON reader takes: `data` itself if it is such. Raises ValueError.

    Unless `exact`, huge integers may come as floats, as orjson makes them.
    """
    # Long texts are configs and stacks, and searching them would be slow.
    if not exact or len(data) > _SHORT or data.translate(DIGITS_TO_ZEROS).find(_BEYOND_64_BITS) < 0:
        try:
            return orjson.loads(data), data
        except orjson.JSONDecodeError:
            pass
    try:
        value = _tidy(json.loads(data.decode(errors="replace")), 0)
    except RecursionError:
        raise TooDeep from None
    return value, json.dumps(value).encode()


def decode_or_none(data: bytes | None) -> Any:
    try:
        return decode(data)[0] if data else None
    except ValueError:
        return None


def _tidy(value: Any, depth: int) -> Any:
    """The value without NaN, infinities and lone surrogates."""
    if depth > MOST_NESTING:
        raise TooDeep
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, list):
        return [_tidy(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {_tidy(key, depth): _tidy(item, depth + 1) for key, item in value.items()}
    return value


def as_text(value: Any) -> str:
    """Any decoded value, to be shown."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return "(nested too deeply)"

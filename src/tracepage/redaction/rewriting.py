"""Copies any part of the model with its texts changed. `model/text.py` says which texts may change."""

from array import array
from enum import Enum
from functools import cache
from types import NoneType
from typing import Any, TypeVar, cast, get_args, get_type_hints

from msgspec import Struct

from tracepage.model.pickled import Pickled
from tracepage.model.text import Holds, Public

Value = TypeVar("Value")


class Field(Struct, frozen=True):
    name: str
    holds: Holds | None
    may_be_none: bool


@cache
def fields_of(kind: type) -> list[Field] | None:
    """The fields of a struct or a named tuple. None for any other type."""
    names = getattr(kind, "__struct_fields__", getattr(kind, "_fields", None))
    if names is None:
        return None
    hints = get_type_hints(kind, include_extras=True)
    plain = get_type_hints(kind)
    return [Field(name, _holds(hints[name]), NoneType in get_args(plain[name])) for name in names]


def _holds(hint: object) -> Holds | None:
    """The outermost mark anywhere in a type such as `tuple[Variable, ...] | None`."""
    own = (mark for mark in getattr(hint, "__metadata__", ()) if isinstance(mark, Holds))
    inner = (holds for part in get_args(hint) if (holds := _holds(part)))
    return next(own, None) or next(inner, None)


class Rewriter:
    def __init__(self) -> None:
        self._texts: dict[tuple[str, Holds | None], str] = {}
        # What is shared stays shared. The original is held so that its id is not used again.
        self._copies: dict[tuple[int, Holds | None], tuple[Any, Any]] = {}

    def text(self, text: str, holds: Holds | None) -> str:
        raise NotImplementedError

    def field(self, value: Any, field: Field) -> Any:
        return self._copy(value, field.holds)

    def record(self, record: Any, its_fields: list[Field]) -> Any:
        return type(record)(**{field.name: self.field(getattr(record, field.name), field) for field in its_fields})

    def rewrite(self, value: Value, holds: Holds | None = None) -> Value:
        return cast(Value, self._copy(value, holds))

    def _copy(self, value: Any, holds: Holds | None) -> Any:
        if type(value) is str:
            if (value, holds) not in self._texts:
                self._texts[value, holds] = self.text(value, holds)
            return self._texts[value, holds]
        if value is None or isinstance(value, (int, float, Public, Enum, Pickled, bytes, array)):
            return value
        kind: type = type(value)
        its_fields = fields_of(kind)
        key = id(value), None if its_fields else holds
        if key not in self._copies:
            copy = self._items(value, holds) if its_fields is None else self.record(value, its_fields)
            self._copies[key] = value, copy
        return self._copies[key][1]

    def _items(self, container: Any, holds: Holds | None) -> Any:
        if isinstance(container, dict):
            return {self._copy(key, holds): self._copy(item, holds) for key, item in container.items()}
        if isinstance(container, (tuple, list, set, frozenset)):
            return type(container)([self._copy(item, holds) for item in container])
        raise TypeError(f"redaction does not know what a {type(container).__name__} holds")

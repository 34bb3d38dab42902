"""Finds the backend inside the wrappers that Dynamo puts around it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any


def _layers(backend: Any) -> Iterator[Any]:
    """The backend as it was given, and then each thing that it wraps. Older torch has the second attribute."""
    while backend:
        yield backend
        backend = getattr(backend, "_torchdynamo_orig_backend", getattr(backend, "_torchdynamo_orig_callable", None))


def name_of(backend: Any) -> str | None:
    names = (getattr(one, "compiler_name", None) or getattr(one, "_compiler_name", None) for one in _layers(backend))
    return next(map(str, filter(None, names)), None)


def inductor_options(backend: Any) -> dict[str, Any] | None:
    """The options with which the backend compiles, or None if it is not Inductor."""
    *_, innermost = _layers(backend)
    return dict(innermost.config) if getattr(innermost, "compiler_name", None) == "inductor" else None

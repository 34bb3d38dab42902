"""Finds the tensors and the numbers in what a call takes and gives."""

from __future__ import annotations

import dataclasses
import sys
import zlib
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import torch

_DEEPEST = 5
_MOST_VALUES = 2000


def tensors_in(name: str, value: Any, *, with_numbers: bool) -> list[tuple[str, Any]]:
    """Arrays become tensors. So do Python's numbers and texts, if they are asked for."""
    found = islice(_leaves(name, value, depth=0, may_open=True), _MOST_VALUES)
    converted = ((path, _as_a_tensor(leaf, with_numbers)) for path, leaf in found)
    return [(path, tensor) for path, tensor in converted if tensor is not None]


def _leaves(name: str, value: Any, depth: int, may_open: bool) -> Iterator[tuple[str, Any]]:
    """The values inside a container.

    An object of an unknown class is opened only at the top, since further down it may lead anywhere.
    """
    if isinstance(value, (torch.Tensor, str)) or depth > _DEEPEST:
        yield name, value
    elif isinstance(value, Mapping):
        for key, item in islice(value.items(), _MOST_VALUES):
            if isinstance(key, (str, int)):
                yield from _leaves(f"{name}[{key!r}]", item, depth + 1, may_open=False)
    elif isinstance(value, (list, tuple)):
        for position, item in enumerate(value[:_MOST_VALUES]):
            yield from _leaves(f"{name}[{position}]", item, depth + 1, may_open=may_open and depth == 0)
    elif _has_fields(value, may_open):
        for attribute, item in list(vars(value).items()):
            yield from _leaves(f"{name}.{attribute}", item, depth + 1, may_open=False)
    else:
        yield name, value


def _has_fields(value: Any, may_open: bool) -> bool:
    if callable(value) or isinstance(value, torch.optim.Optimizer) or not hasattr(value, "__dict__"):
        return False
    return may_open or dataclasses.is_dataclass(value)


def _as_a_tensor(value: Any, with_numbers: bool) -> Any:
    if isinstance(value, torch.Tensor):
        return value
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and value.dtype.kind in "biufc":
        return torch.from_numpy(numpy.array(value))
    if with_numbers and isinstance(value, str):
        return torch.tensor(zlib.crc32(value.encode(errors="replace")), device="cpu")
    if with_numbers and isinstance(value, float):
        # Most such numbers were read from a float32 tensor, and are no more exact than that.
        return torch.tensor(value, dtype=torch.float32, device="cpu")
    if with_numbers and isinstance(value, int):
        return torch.tensor(value % 2**53, device="cpu")
    return None

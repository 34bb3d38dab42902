"""A few numbers that stand for a tensor, from which the distance between two tensors can be estimated.

Each element is multiplied by a fixed random weight, and added to one of eight sums. The distance between two such
sketches is about the distance between the tensors. It works piece by piece, so its memory does not grow with theirs.
"""

from __future__ import annotations

import base64
import math
import struct
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import torch

_SUMS = 8
_STRIDE = 104_729
"""A prime, by which each piece moves on in the table of weights."""
_LARGEST = 1e150
"""A number whose square is still finite."""
_MOST_GROUPS = 48


def _piece_size(device: Any) -> int:
    """In elements. On the CPU, a larger piece would push the program's data out of the processor's cache."""
    return 1 << 20 if device.type == "cuda" else 1 << 13


@cache
def _weights(device: Any) -> Any:
    generator = torch.Generator().manual_seed(0)
    return torch.randn(2 * _piece_size(device), generator=generator, dtype=torch.float64, device="cpu").to(device)


def _pieces(tensor: Any) -> Iterator[Any]:
    """The tensor in pieces. The cuts depend on its shape alone, since compiling may change its layout in memory."""
    most = _piece_size(tensor.device)
    if tensor.numel() <= most:
        yield tensor.reshape(-1)
    elif len(tensor) == 1:
        yield from _pieces(tensor[0])
    else:
        rows = max(most // tensor[0].numel(), 1)
        for start in range(0, len(tensor), rows):
            yield from _pieces(tensor[start : start + rows])


def plain(tensor: Any) -> Any:
    """Its numbers as an ordinary tensor, or None if they cannot be read."""
    tensor = tensor.detach()
    if hasattr(tensor, "to_local"):  # this rank's shard
        tensor = tensor.to_local()
    if tensor.is_nested:
        tensor = tensor.values()
    elif tensor.layout != torch.strided:
        tensor = tensor.to_sparse_coo().coalesce().values()
    is_a_subclass = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if is_a_subclass or tensor.is_meta or torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return None
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.as_subclass(torch.Tensor)
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def _totals(tensor: Any, first_piece: int) -> list[float]:
    """The sums, the sum of squares, and the counts of NaNs and of infinities."""
    device = tensor.device if tensor.device.type == "cuda" else torch.device("cpu")  # not every device has float64
    totals = torch.zeros(_SUMS + 3, dtype=torch.float64, device=device)
    for number, piece in enumerate(_pieces(tensor), first_piece):
        numbers = torch.nn.functional.pad(piece.to(device).double(), (0, -len(piece) % _SUMS))
        counts = numbers.isnan().sum(), numbers.isinf().sum()
        numbers = numbers.nan_to_num(0, 0, 0).clamp(-_LARGEST, _LARGEST)
        start = number * _STRIDE % _piece_size(device)
        sums = (numbers * _weights(device)[start : start + len(numbers)]).view(-1, _SUMS).sum(0)
        totals = totals + torch.cat([sums, torch.stack([numbers.square().sum(), *counts])])
    return list(totals.tolist())


def digest(part: str, name: str, tensors: Sequence[Any]) -> dict[str, object] | None:
    """One digest for all of them. A tensor that is None counts as zeros."""
    totals = [0.0] * (_SUMS + 3)
    readable = [
        (position, numbers)
        for position, tensor in enumerate(tensors)
        if tensor is not None and (numbers := plain(tensor)) is not None
    ]
    if not readable:
        return digest(part, name, [torch.zeros((), device="cpu")]) if all(one is None for one in tensors) else None
    for position, numbers in readable:
        totals = [total + own for total, own in zip(totals, _totals(numbers, position))]
    *sums, squares, nans, infinities = totals
    _, first = readable[0]
    return {
        "part": part,
        "name": name,
        "shape": list(first.shape) if len(tensors) == 1 else [],
        "dtype": str(first.dtype).removeprefix("torch."),
        "norm": min(math.sqrt(squares), _LARGEST),
        "sketch": base64.b64encode(struct.pack(f"<{_SUMS}d", *sums)).decode(),
        "nans": int(nans),
        "infinities": int(infinities),
    }


def digests(part: str, named: Sequence[tuple[str, Any]]) -> list[dict[str, object]]:
    """Where there are many tensors, neighbours share a digest, so the journal does not grow with the model."""
    size = max(math.ceil(len(named) / _MOST_GROUPS), 1)
    groups = (named[start : start + size] for start in range(0, len(named), size))
    made = (digest(part, _name_of(group), [tensor for _, tensor in group]) for group in groups)
    return list(filter(None, made))


def _name_of(group: Sequence[tuple[str, Any]]) -> str:
    return group[0][0] if len(group) == 1 else f"{group[0][0]} ... {group[-1][0]}"

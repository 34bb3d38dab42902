"""Runs a graph on copies of its inputs, so that the program notices nothing, and gathers all that it gave."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from .. import randomness
from ..digests import plain

Change = Callable[[Any], Any]


class Outcome(NamedTuple):
    values: dict[tuple[str, int], Any]
    """By their part and their position: outputs, inputs as the call left them, and gradients."""
    sharing: list[int]
    """For each input and output, the position of the first one that shares its memory."""
    drew: bool


def copies_of(inputs: Sequence[Any], change: Change | None = None) -> list[Any]:
    """Copies that have the inputs' strides, and that share memory where the inputs do."""
    storages: dict[tuple[int, Any], Any] = {}

    def copy(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if type(value) not in (torch.Tensor, torch.nn.Parameter) or value.layout != torch.strided or value.is_nested:
            return value.detach().clone().requires_grad_(value.requires_grad)
        storage = value.untyped_storage()
        key = storage.data_ptr(), value.dtype
        if key not in storages:
            whole = torch.empty(0, dtype=value.dtype, device=value.device).set_(storage.clone())
            storages[key] = change(whole) if change and whole.is_floating_point() else whole
        view = storages[key].as_strided(value.shape, value.stride(), value.storage_offset())
        return view.detach().requires_grad_(value.requires_grad)

    return list(map(copy, inputs))


def _as_given(copy: Any, given: Any) -> Any:
    """Torch lets a graph write to an input that needs a gradient only if that input is not a leaf."""
    if isinstance(given, torch.Tensor) and not given.is_leaf and (clone := copy.clone()).stride() == copy.stride():
        return clone
    return copy


def outcome_of(graph: Callable[..., Any], inputs: Sequence[Any], change: Change | None = None) -> Outcome:
    leaves = copies_of(inputs, change)
    with randomness.undone(), torch.set_grad_enabled(torch.is_grad_enabled()):
        copies = [_as_given(copy, given) for copy, given in zip(leaves, inputs)]
        generators = randomness.states()
        outputs = list(graph(*copies))
        drew = bool(randomness.drawn_since(generators))
        sharing = _sharing([*copies, *outputs])
        parts = {"output": [_kept(one) for one in outputs], "mutated": copies, "gradient": _gradients(outputs, leaves)}
    values = {(part, position): _numbers(one) for part, own in parts.items() for position, one in enumerate(own)}
    return Outcome({key: value for key, value in values.items() if value is not None}, sharing, drew)


def _kept(output: Any) -> Any:
    """A copy of the output, since the next call of a CUDA graph overwrites its outputs."""
    return output.detach().clone() if isinstance(output, torch.Tensor) else output


def _numbers(value: Any) -> Any:
    if isinstance(value, (int, float)):
        return torch.tensor(value)
    return plain(value) if isinstance(value, torch.Tensor) else None


def _sharing(values: list[Any]) -> list[int]:
    def address(position: int, value: Any) -> object:
        has_memory = type(value) is torch.Tensor and value.layout == torch.strided and value.numel()
        return value.untyped_storage().data_ptr() if has_memory else ("none", position)

    firsts: dict[object, int] = {}
    return [firsts.setdefault(address(position, value), position) for position, value in enumerate(values)]


def _needs_a_gradient(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.requires_grad


def _gradients(outputs: list[Any], leaves: list[Any]) -> list[Any]:
    """The gradients of a randomly weighted sum of the outputs. A plain sum is often constant, as after a softmax."""
    weighted = [(position, one) for position, one in enumerate(outputs) if _needs_a_gradient(one)]
    wanted = list(filter(_needs_a_gradient, leaves))
    if not (weighted and wanted):
        return []
    weights = [
        torch.randn(one.shape, generator=torch.Generator().manual_seed(position), device="cpu").to(one.detach())
        for position, one in weighted
    ]
    found = iter(torch.autograd.grad([one for _, one in weighted], wanted, weights, allow_unused=True))
    return [next(found) if _needs_a_gradient(leaf) else None for leaf in leaves]

"""Tells a fault from rounding, by how far rounding can move the plain graph's own results.

The plain graph is run again with the last digits of its inputs changed, and in float64. A compiled result that is no
further off than those is rounding, however large the gap: a difference of large numbers, or a flipped comparison.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from .checkpoints import keeping_their_draws
from .outcomes import Change, Outcome, outcome_of

_MARGIN = 3
_FINE_NUDGES = (4, 16, 64, 64, 64, 64, 64, 64)
"""How far the inputs are moved in each further run, in units of their last digit."""
_COARSE_NUDGES = (1,) * len(_FINE_NUDGES)
"""A type of 16 bits has no digits to spare."""
_COARSE = 1e-4
_FINE_FLOOR = 800
"""In units of the last digit. A long sum in another order is off by this much, which moving its terms does not show."""
_SMALL_GRADIENT = 0.01
"""A gradient that is zero but for rounding is measured against this share of all the gradients."""
_TF32 = 2**-10

Key = tuple[str, int]


class Gap(NamedTuple):
    part: str
    position: int
    size: float
    """Relative to the plain value. It is infinite if the shapes, the types or the NaNs differ."""


def precision_of(graph: Any) -> float:
    """The size of the last digit of the least precise type that the graph computes in."""
    modules = (module for module in graph.modules() if isinstance(module, torch.fx.GraphModule))
    examples = (node.meta.get("example_value") for module in modules for node in module.graph.nodes)
    floats = [
        one for one in examples if isinstance(one, torch.Tensor) and (one.is_floating_point() or one.is_complex())
    ]
    digits = [torch.finfo(one.dtype).eps for one in floats] or [torch.finfo(torch.float32).eps]
    # Convolutions use TF32 by default.
    may_use_tf32 = any(one.is_cuda and one.dtype == torch.float32 for one in floats)
    return float(max(*digits, _TF32 if may_use_tf32 else 0))


def _distance(plain: Any, other: Any, *, is_coarse: bool) -> float:
    if other is None:
        other = torch.zeros_like(plain)
    if plain.shape != other.shape:
        return math.inf
    plain, other = plain.cpu().double(), other.cpu().double()
    is_equal = (plain == other) | (plain.isnan() & other.isnan())
    # Compiled code keeps intermediate values in float32, where they do not overflow.
    is_ignored = is_equal | (~plain.isfinite() & other.isfinite() & is_coarse)
    distance = float((plain - other).masked_fill(is_ignored, 0).norm())
    return math.inf if math.isnan(distance) else distance


def _norm(value: Any) -> float:
    return float(value.cpu().double().nan_to_num(0, 0, 0).norm())


def _relative(distance: float, scale: float) -> float:
    """Any difference from a value of zero counts as a whole one."""
    if distance == 0 or math.isinf(distance):
        return distance
    return distance / scale if scale else 1.0


class Reference:
    """The plain outcome of one call, and what rounding may make of it."""

    def __init__(self, graph: Callable[..., Any], inputs: Sequence[Any], precision: float) -> None:
        self._graph, self._inputs, self._precision = keeping_their_draws(graph), inputs, precision
        self._is_coarse = precision > _COARSE
        self.outcome = outcome_of(self._graph, inputs)
        norms = {key: _norm(value) for key, value in self.outcome.values.items()}
        gradients = math.hypot(*(norm for (part, _), norm in norms.items() if part == "gradient"))
        self._scales = {
            key: max(norm, _SMALL_GRADIENT * gradients if key[0] == "gradient" else 0) for key, norm in norms.items()
        }
        floor = precision * (1 if self._is_coarse else _FINE_FLOOR)
        self._allowed = {
            key: floor * self._scales[key] if value.is_floating_point() else 0.0
            for key, value in self.outcome.values.items()
        }
        self._witnesses = self._other_outcomes()

    def gaps(self, other: Outcome) -> tuple[list[Gap], float]:
        """The differences that rounding does not explain, in the order of the values.

        Also the size of the largest difference.
        """
        distances = self._distances(other)
        for key, value in self.outcome.values.items():
            if key in other.values and other.values[key].dtype != value.dtype:
                distances[key] = math.inf
        while self._unexplained(distances) and (witness := next(self._witnesses, None)):
            self._allow_as_much_as(witness)
        sizes = {key: _relative(distance, self._scales[key]) for key, distance in distances.items()}
        return [Gap(*key, sizes[key]) for key in self._unexplained(distances)], max(sizes.values(), default=0)

    def _unexplained(self, distances: dict[Key, float]) -> list[Key]:
        return [key for key, distance in distances.items() if distance > self._allowed[key]]

    def _distances(self, other: Outcome) -> dict[Key, float]:
        values = self.outcome.values.items()
        return {key: _distance(value, other.values.get(key), is_coarse=self._is_coarse) for key, value in values}

    def _allow_as_much_as(self, witness: Outcome) -> None:
        for key, distance in self._distances(witness).items():
            if math.isfinite(distance):
                self._allowed[key] = max(self._allowed[key], _MARGIN * distance)

    def _other_outcomes(self) -> Iterator[Outcome]:
        digits = _COARSE_NUDGES if self._is_coarse else _FINE_NUDGES
        changes = [_nudge(seed, count * self._precision) for seed, count in enumerate(digits)]
        # Random operators draw other numbers for another type.
        for change in changes if self.outcome.drew else [*changes, torch.Tensor.double]:
            try:
                yield outcome_of(self._graph, self._inputs, change)
            except Exception:  # the graph may fix a type, or check its inputs
                continue


def _nudge(seed: int, size: float) -> Change:
    def nudge(values: Any) -> Any:
        generator = torch.Generator().manual_seed(seed)
        signs = torch.randint(-1, 2, values.shape, generator=generator, dtype=torch.int8, device="cpu")
        nudged = values + values * (signs.to(values) * size)
        # A small whole number is exact, and may be an index or a mask.
        is_exact = (values == values.round()) & (values.abs() * size < 0.1)
        return torch.where(is_exact | ~nudged.isfinite(), values, nudged)

    return nudge

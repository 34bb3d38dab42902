"""One graph, of which every call is checked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ..journal import finite
from ..observer import Observer
from .blame import Blame, first_random_node
from .checkpoints import keeping_their_draws
from .held_tensors import HeldTensors
from .nodes import calls_other_code, stack_of
from .outcomes import outcome_of
from .rounding import Reference, precision_of


class CheckedGraph:
    has_found_a_fault = False
    """One fault is enough, since finding its line takes many compiles."""

    def __init__(self, observer: Observer, plain: Any, compiled: Callable[..., Any], backend: Any) -> None:
        self._observer, self._plain, self._compiled, self._backend = observer, plain, compiled, backend
        self._precision = precision_of(plain)
        self._calls_other_code = calls_other_code(plain)
        self._held = HeldTensors(plain)
        self._has_drawn = False

    def run(self, *inputs: Any) -> Any:
        if not CheckedGraph.has_found_a_fault:
            self._observer.clock.unseen("check", self._check, inputs)
        return keeping_their_draws(self._plain.forward)(*inputs)

    def _check(self, inputs: tuple[Any, ...]) -> None:
        journal, step = self._observer.journal, self._observer.steps.number
        if not all(isinstance(one, (torch.Tensor, int, float)) or one is None for one in inputs):
            raise TypeError("a graph takes an object that cannot be copied")
        reference = Reference(self._held.left_alone_by(self._plain.forward), inputs, self._precision)
        outcome = outcome_of(self._held.left_alone_by(self._compiled), inputs)
        gaps, largest = reference.gaps(outcome)
        if gaps and self._held.were_written:
            raise RuntimeError("a graph that writes to its own tensors differs, and cannot be taken apart")
        if reference.outcome.drew and not (self._has_drawn or self._held.were_written):
            self._has_drawn = True
            journal.write("draw", step=step, stack=stack_of(first_random_node(self._plain, inputs)))
        if gaps and (fault := Blame(self._plain, inputs, self._backend, self._precision).find(gaps[0], self._compiled)):
            CheckedGraph.has_found_a_fault = True
            journal.write("fault", step=step, **fault)
        else:
            journal.write(
                "check",
                step=step,
                largest=finite(largest),
                shares_otherwise=outcome.sharing != reference.outcome.sharing,
                calls_other_code=self._calls_other_code,
            )

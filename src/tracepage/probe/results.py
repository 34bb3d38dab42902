"""Writes down the results of each call: its outputs, what it changed, and the gradients that follow."""

from __future__ import annotations

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType
from typing import Any, NamedTuple

import torch

from . import randomness
from .digests import digests
from .journal import Journal
from .names import Names
from .places import place_of_function
from .skipped_hooks import KINDS_OF_HOOKS
from .values import tensors_in


class Before(NamedTuple):
    """How things stood when a call began."""

    callee: str
    module: Any
    inputs: list[tuple[str, Any]]
    digests: list[dict[str, object]]
    generators: dict[str, object]


@contextmanager
def _out_of_sight() -> Iterator[None]:
    """Hides the probe's operations from the program's modes, such as one that counts operations."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        yield


def _by_name(code: CodeType | None, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    names = [name for name in code.co_varnames[: code.co_argcount] if name != "self"] if code else []
    names += [f"args[{position}]" for position in range(len(names), len(arguments))]
    return dict(zip(names, arguments)) | keywords


class Results:
    def __init__(self, journal: Journal, names: Names) -> None:
        self._journal, self._names = journal, names
        self._hooks: dict[str, set[int]] = {}

    def begin(
        self, callee: str, module: Any, code: CodeType | None, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Before:
        with _out_of_sight():
            given = _by_name(code, arguments, keywords).items()
            inputs = [found for name, value in given for found in tensors_in(name, value, with_numbers=False)]
            for name, tensor in inputs:
                self._names.note_a_tensor(name, tensor)
            return Before(callee, module, inputs, digests("input", inputs), randomness.states())

    def end(self, before: Before, step: int, output: Any, error: BaseException | None) -> None:
        callee = before.callee
        # Threads take their turns in any order, so there a call is known by its inputs.
        if threading.current_thread() is not threading.main_thread():
            callee += f"\0{zlib.crc32(str(before.digests).encode())}"
        with _out_of_sight():
            outputs = [] if error else digests("output", tensors_in("output", output, with_numbers=True))
            after = digests("input", before.inputs)
            mutated = [now | {"part": "mutated"} for was, now in zip(before.digests, after) if was != now]
            state = self._names.tensors("_buffers", within=before.module)
            # A function may hold the optimizer's step.
            if before.module is None and torch.is_grad_enabled():
                state += self._names.tensors("_parameters")
            self._journal.write(
                "call",
                callee=callee,
                step=step,
                digests=[*before.digests, *outputs, *mutated, *digests("state", state)],
                drew=randomness.drawn_since(before.generators),
                raised=type(error).__name__ if error else None,
            )

    def after_a_backward(self, step: int, returned: Any) -> None:
        """`returned` is what `torch.autograd.grad` gave."""
        with _out_of_sight():
            if returned:
                gradients = tensors_in("gradients", returned, with_numbers=False)
            else:
                leaves = [item for item in self._names.tensors("_parameters") if item[1].is_leaf]
                gradients = [(name, tensor.grad) for name, tensor in leaves if tensor.requires_grad]
            callee = "torch.autograd.grad" if returned else "backward"
            self._journal.write("call", callee=callee, step=step, digests=digests("gradient", gradients))

    def note_new_hooks(self, step: int) -> None:
        for name, module in self._names.modules():
            hooks = {number: hook for kind in KINDS_OF_HOOKS for number, hook in getattr(module, kind).items()}
            for number in hooks.keys() - self._hooks.get(name, hooks.keys()):
                self._journal.write(
                    "suspect", kind="hook", step=step, name=name, place=place_of_function(hooks[number])
                )
            self._hooks[name] = set(hooks)

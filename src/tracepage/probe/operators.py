"""From a profile's tree of events to where each operator ran: in which module, and in a compiled graph or not."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from torch._C._profiler import _EventType
from torch._dynamo.eval_frame import DisableContext

from .names import Names
from .places import PROBE, TORCH, is_plumbing, place

_BACKWARD = "autograd::engine::evaluate_function"
_ENTRY = "compiled_"
"""Each entry's wrapper has a name of its own, since a profile shows nothing of a call but its name."""
_MOST_FUNCTIONS = 40
_NOT_THE_MODELS = ("_as_tensor_fullprec", "_pre_forward", "_post_forward")
"""Functions of torch that do none of the model's work.

Dynamo passes a float to a graph with the first, and DDP and FSDP keep their records with the others.
"""
_LINES_THAT_EXCLUDE = {
    code.co_firstlineno for code in DisableContext.__call__.__code__.co_consts if getattr(code, "co_name", "") == "_fn"
}
"""In older versions of torch, the wrapper that compiles has the same name as the one that excludes."""
_EXCLUDED_BY_TORCH = TORCH + "_compile.py"
_BY_TORCH = "excluded by torch"
"""Torch excludes functions such as `checkpoint`, which run only after a break. That is not the user's doing."""


def wrapper_name(entry: int) -> str:
    return f"{_ENTRY}{entry}"


class _Where(NamedTuple):
    modules: tuple[str, ...] = ()
    functions: tuple[tuple[str, int, str], ...] = ()
    """The functions around the operator, outermost first. Each is given by its first line."""
    entry: int | None = None
    manner: str = "eager"


@dataclass
class _Totals:
    operators: int = 0
    host_seconds: float = 0
    device_seconds: float = 0


class Tally:
    """The operators of one call and of its backward."""

    def __init__(
        self, names: Names, entry_modules: dict[int, str], cache: str, entry: int | None, module: str | None
    ) -> None:
        # A profile that begins deep inside the call has only the nearest of the frames around it.
        self._call = _Where(modules=(module,) if module else (), entry=entry)
        self._names, self._entry_modules, self._cache = names, entry_modules, cache
        self._rows: dict[_Where, _Totals] = defaultdict(_Totals)
        self._forwards: dict[int, _Where] = {}
        self._full_paths: dict[str, str] = {}

    def knows(self, sequence_number: int) -> bool:
        return sequence_number in self._forwards

    def add_a_call(self, roots: list[Any]) -> None:
        waiting = [(event, self._call) for event in reversed(roots)]
        while waiting:
            event, where = waiting.pop()
            if inner := self._enter(event, where):
                waiting += [(child, inner) for child in reversed(event.children)]

    def add_a_backward(self, event: Any) -> None:
        self._add_within(event, self._forwards[event.extra_fields.sequence_number])

    def _add_within(self, event: Any, where: _Where) -> None:
        waiting = list(event.children)
        while waiting:
            child = waiting.pop()
            if self._is_work(child):
                self._count(child, where)
            else:
                waiting += child.children

    def _is_work(self, event: Any) -> bool:
        if event.tag == _EventType.PyCall:
            # Inductor's kernels do not show as operators, so the whole time of the function that launches them counts.
            called = event.extra_fields.callsite
            return bool(called.function_name == "call" and self._path(called.file_name).startswith(self._cache))
        is_an_operator = event.tag == _EventType.TorchOp and "::" in event.name
        return bool(is_an_operator and not event.name.startswith(("autograd::", "torch::", "profiler::", "c10d::")))

    def _enter(self, event: Any, where: _Where) -> _Where | None:
        """None if what is inside the event is not to be looked at."""
        if event.tag == _EventType.TorchOp:
            if event.name.startswith(_BACKWARD):
                number = event.extra_fields.sequence_number
                self._add_within(event, self._forwards.get(number, where))
                return None
            self._note_forwards(event, where, is_deep=self._is_work(event))
        if self._is_work(event):
            self._count(event, where)
            return None
        if event.tag != _EventType.PyCall or where.manner == "graph":
            return where
        if where.manner == "optimizer":
            # An optimizer may call the model, through a closure. Lightning always has it do so.
            call = event.extra_fields
            is_the_models = call.module or call.callsite.function_name.startswith(_ENTRY)
            return self._enter_python(call, where._replace(manner="eager")) if is_the_models else where
        return self._enter_python(event.extra_fields, where)

    def _enter_python(self, call: Any, where: _Where) -> _Where | None:
        file, function = self._path(call.callsite.file_name), call.callsite.function_name
        if call.module:
            name = self._names.by_address(call.module.self_ptr)
            is_the_call = self._call.entry is None and where.modules == (name,)
            return self._call if is_the_call else _in_module(where, name)
        if file.startswith(PROBE):
            if function.startswith(_ENTRY):
                entry = int(function.removeprefix(_ENTRY))
                inner = _in_module(where, self._entry_modules.get(entry))._replace(entry=entry, manner="eager")
                return self._call if entry == self._call.entry else inner
            if function == "unseen":
                return None
            return where._replace(manner="graph") if function == "run_graph" else where
        if is_plumbing(file):
            if function in _NOT_THE_MODELS:
                return None
            if file == _EXCLUDED_BY_TORCH:
                return where._replace(manner=_BY_TORCH)
            excludes = file.endswith("eval_frame.py") and call.callsite.line_number in _LINES_THAT_EXCLUDE
            if excludes and where.manner != _BY_TORCH:
                return where._replace(manner="excluded")
            return where._replace(manner="optimizer") if function == "_use_grad" else where
        key = file, call.callsite.line_number, function
        return where._replace(functions=(*where.functions, key))

    def _path(self, file: str) -> str:
        """The profiler takes the folders of `sys.path` off the start of a path."""
        if file not in self._full_paths:
            self._full_paths[file] = _full_path(file)
        return self._full_paths[file]

    def _note_forwards(self, event: Any, where: _Where, *, is_deep: bool) -> None:
        """Notes where each forward operator ran.

        A node of the backward has the sequence number of the operator that made it.
        """
        if event.tag == _EventType.TorchOp and event.extra_fields.sequence_number >= 0:
            self._forwards[event.extra_fields.sequence_number] = where
        for child in event.children if is_deep else ():
            self._note_forwards(child, where, is_deep=True)

    def _count(self, event: Any, where: _Where) -> None:
        row = self._rows[where._replace(functions=()) if where.manner == "optimizer" else where]
        row.operators += 1
        row.host_seconds += event.duration_time_ns / 1e9
        row.device_seconds += _device_seconds(event)

    def rows(self) -> list[dict[str, object]]:
        """The rows for the journal. Where a device did the work, the device's time counts."""
        is_on_a_device = any(row.device_seconds for row in self._rows.values())
        return [
            {
                "modules": where.modules,
                "functions": [place(*function) for function in where.functions[-_MOST_FUNCTIONS:]],
                "entry": where.entry,
                "manner": "eager" if where.manner == _BY_TORCH else where.manner,
                "operators": row.operators,
                "seconds": row.device_seconds if is_on_a_device else row.host_seconds,
            }
            for where, row in self._rows.items()
        ]


def _in_module(where: _Where, name: str | None) -> _Where:
    return where if name is None or where.modules[-1:] == (name,) else where._replace(modules=(*where.modules, name))


def _full_path(file: str) -> str:
    folders = [os.path.dirname(PROBE.rstrip(os.sep)), *sys.path]
    candidates = (os.path.abspath(os.path.join(folder, file)) for folder in folders)
    return next(filter(os.path.isfile, candidates), file)


def _device_seconds(event: Any) -> float:
    """A kernel stands beneath the call that launched it, such as `cudaLaunchKernel`."""
    is_a_launch = event.tag == _EventType.Kineto
    own = sum(child.duration_time_ns for child in event.children if is_a_launch and child.tag == _EventType.Kineto)
    return float(own / 1e9 or sum(map(_device_seconds, event.children)))


def backward_nodes(roots: list[Any]) -> list[Any]:
    found, waiting = [], list(roots)
    while waiting:
        event = waiting.pop()
        if event.tag == _EventType.TorchOp and event.name.startswith(_BACKWARD):
            found.append(event)
        else:
            waiting += event.children
    return found

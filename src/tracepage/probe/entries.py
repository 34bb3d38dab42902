"""An entry is what one call of `torch.compile` returned: a way into compiled code."""

from __future__ import annotations

import os
import weakref
from types import FunctionType
from typing import Any

import torch

from . import backends
from .journal import Journal
from .names import Names
from .places import PROBE, TORCH, frames, place_of_function, stack

_ON_THE_WAY = tuple(
    TORCH + name for name in ("__init__.py", "_dynamo" + os.sep, os.path.join("nn", "modules", "module.py"))
)
_CALLS_OF_A_MODULE = ("forward", "_call_impl", "_wrapped_call_impl")


def is_the_programs_own() -> bool:
    """Whether the program asked for this compile.

    Torch also compiles for itself, as in `torch.cond`, even in an uncompiled run.
    """
    callers = (frame.f_code.co_filename for frame in frames())
    return not next((file for file in callers if not file.startswith((PROBE, *_ON_THE_WAY))), "").startswith(TORCH)


def _wrapped_module() -> Any:
    """The module that `torch.compile` is wrapping at this moment, if there is one."""
    maker = next((frame for frame in frames() if not frame.f_code.co_filename.startswith(PROBE)), None)
    while maker and maker.f_code.co_name == "__call__":
        maker = maker.f_back
    is_a_wrapper = maker and maker.f_code.co_name == "_initialize" and maker.f_code.co_filename.startswith(TORCH)
    return maker.f_locals["self"]._orig_mod if maker and is_a_wrapper else None


def _module_behind(function: Any, wrapped: Any) -> Any:
    """The module that is compiled, or whose method is. It is None for a plain function."""
    candidates = (wrapped, function, getattr(function, "__self__", None))
    return next((one for one in candidates if isinstance(one, torch.nn.Module)), None)


class Entry:
    def __init__(self, number: int, function: Any, context: Any) -> None:
        name, wrapped = getattr(function, "__name__", "function"), _wrapped_module()
        owner = _module_behind(function, wrapped)
        is_the_module = owner is not None and (owner is wrapped or owner is function or name in _CALLS_OF_A_MODULE)
        target = type(owner).forward if is_the_module else function

        self.number = number
        self.function = weakref.ref(function) if isinstance(function, FunctionType) else lambda: None
        self.code = getattr(target, "__code__", None)
        self._owner = (lambda: None) if owner is None else weakref.ref(owner)
        self._method = None if is_the_module else name
        self._facts = {
            "number": number,
            "stack": stack(),
            "target": place_of_function(target),
            "is_a_wrapper": wrapped is not None,
            "is_in_place": wrapped is None and name == "_call_impl",
            "backend": backends.name_of(getattr(context, "callback", None)),
            "filters_guards": bool(getattr(getattr(context, "_hooks", None), "guard_filter_fn", None)),
        }

    @property
    def module(self) -> Any:
        """The module that was compiled. It is None for a function, and for a method other than `forward`."""
        return None if self._method else self._owner()

    def name(self, names: Names) -> str:
        owner = self._owner()
        parts = [None if owner is None else names.of(owner), self._method]
        return ".".join(filter(None, parts)) or "module"

    def write(self, journal: Journal, names: Names) -> None:
        owner = self._owner()
        its_name = None if owner is None else names.of(owner)
        journal.write("entry", name=self.name(names), owner=its_name, is_a_module=not self._method, **self._facts)

"""Sees the modules that the program calls outside compiled code.

A global hook would be traced by Dynamo, and would slow down every layer. So it is in place only between calls.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.modules import module as modules

Begin = Callable[[Any, "tuple[Any, ...]", "dict[str, Any]"], "End | None"]
End = Callable[[Any, "BaseException | None"], None]

_HOOK = -1
"""The key of the probe's hook. Torch numbers its own hooks from 0."""
_GLOBAL_HOOKS = (
    "_global_forward_pre_hooks",
    "_global_forward_hooks",
    "_global_backward_pre_hooks",
    "_global_backward_hooks",
)


def _has_any_other_global_hook() -> bool:
    return any(number != _HOOK for kind in _GLOBAL_HOOKS for number in getattr(modules, kind))


def _is_being_traced() -> bool:
    return bool(torch._C._get_tracing_state() or torch.fx._symbolic_trace._is_fx_tracing_flag)


class ModuleCalls:
    def __init__(self, begin: Begin) -> None:
        self._begin = begin
        self._absences = 1
        self._lock = threading.Lock()
        # Or else each call of a compiled module would print a warning about this hook.
        modules._has_any_global_hook = _has_any_other_global_hook

    def look_away(self) -> None:
        with self._lock:
            self._absences += 1
            modules._global_forward_pre_hooks.pop(_HOOK, None)

    def look_again(self) -> None:
        with self._lock:
            self._absences -= 1
            if not self._absences:
                modules._global_forward_pre_hooks[_HOOK] = self._before

    def _before(self, module: Any, arguments: tuple[Any, ...]) -> None:
        if torch.compiler.is_compiling() or _is_being_traced():
            return
        # The first leads straight to an entry. A hook would take the second off its fast path.
        if "_orig_mod" in module._modules or type(module) is torch.nn.TransformerEncoderLayer:
            return
        if isinstance(module, torch.jit.ScriptModule):  # it takes no hooks
            return
        # A global hook is not given the keywords.
        end = self._begin(module, arguments, sys._getframe(1).f_locals.get("kwargs", {}))
        if end is None:
            return
        earlier_error = sys.exc_info()[1]

        def after(module: Any, arguments: tuple[Any, ...], output: Any) -> None:
            del module._forward_hooks[_HOOK], module._forward_hooks_always_called[_HOOK]
            error = sys.exc_info()[1]
            end(output, None if error is earlier_error else error)
            self.look_again()

        self.look_away()
        module._forward_hooks[_HOOK] = after
        module._forward_hooks_always_called[_HOOK] = True

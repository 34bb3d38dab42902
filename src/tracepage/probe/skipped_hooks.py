"""Sees a graph run a module without a hook that the module has. Torch does not check for hooks where it traced none.

A hook that only collects values changes no result that is compared, so nothing else would show this.
"""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch.utils.hooks import RemovableHandle

from .journal import Journal
from .names import Names
from .places import Place, is_the_users, place_of_function

KINDS_OF_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


class Hook(NamedTuple):
    module: weakref.ref[Any]
    name: str
    kind: str
    number: int
    place: Place


class _TracedCall(NamedTuple):
    """A call of a module in a graph. Other modules of its class may share that graph."""

    module: weakref.ref[Any]
    parameter: str | None
    """The name of one of its parameters, if it has one that the graph takes."""
    position: int
    """The position of that parameter among the graph's inputs."""


class GraphCalls:
    """The calls in one graph of modules that had no hook of some kind."""

    def __init__(self, modules: Sequence[Any], inputs: Sequence[Any]) -> None:
        self.next_hook = RemovableHandle.next_id
        self._calls: dict[tuple[type, str], list[_TracedCall]] = defaultdict(list)
        self._owner: _TracedCall | None = None
        """The first call that has a parameter, which stands for the whole model."""
        positions = {id(value): position for position, value in enumerate(inputs)}
        for module in modules:
            taken = ((name, positions[id(one)]) for name, one in module.named_parameters() if id(one) in positions)
            call = _TracedCall(weakref.ref(module), *next(taken, (None, 0)))
            self._owner = self._owner or (call if call.parameter else None)
            for kind in KINDS_OF_HOOKS:
                if not getattr(module, kind):
                    self._calls[type(module), kind].append(call)

    def model_in(self, inputs: Sequence[Any]) -> int | None:
        """Tells apart the models that share this graph, by one of their parameters."""
        return id(inputs[self._owner.position]) if self._owner else None

    def skips(self, hook: Hook, inputs: Sequence[Any]) -> bool:
        module = hook.module()
        if module is None or hook.number not in getattr(module, hook.kind):
            return False
        return any(self._is_of(call, module, inputs) for call in self._calls.get((type(module), hook.kind), ()))

    def _is_of(self, call: _TracedCall, module: Any, inputs: Sequence[Any]) -> bool:
        """Whether the call is of this very module, in this run of the graph. Its parameters tell."""
        if call.parameter:
            return _parameter_of(module, call.parameter) is inputs[call.position]
        # A module without parameters is known only while the graph runs for the model that it was traced with.
        return call.module() is module and (not self._owner or self._is_of(self._owner, self._owner.module(), inputs))


def _parameter_of(module: Any, name: str) -> Any:
    for attribute in name.split("."):
        module = getattr(module, attribute, None)
    return module


class SkippedHooks:
    """Only hooks in the user's own files count. A library's may well do nothing until it is asked to."""

    def __init__(self, journal: Journal, names: Names) -> None:
        self._journal, self._names = journal, names
        self._hooks: list[Hook] = []
        self._state: tuple[int, int] | None = None
        self._looked_at: set[tuple[GraphCalls, int | None]] = set()
        self._has_found_one = False

    def is_due(self, calls: GraphCalls, inputs: Sequence[Any]) -> bool:
        """This is asked in every call of a graph, so each graph and model is looked at only once for the same hooks."""
        if self._has_found_one:
            return False
        is_new = bool(self._hooks) and (calls, calls.model_in(inputs)) not in self._looked_at
        return is_new or self._state != self._state_now()

    def _state_now(self) -> tuple[int, int]:
        """Torch numbers all hooks with one counter."""
        return RemovableHandle.next_id, self._names.count

    def look(self, calls: GraphCalls, inputs: Sequence[Any], step: int) -> None:
        if self._state != self._state_now():
            self._state, self._hooks = self._state_now(), self._users_hooks()
            self._looked_at.clear()
        self._looked_at.add((calls, calls.model_in(inputs)))
        if hook := next((hook for hook in self._hooks if calls.skips(hook, inputs)), None):
            self._has_found_one = True
            is_late = hook.number >= calls.next_hook
            self._journal.write("skippedhook", step=step, name=hook.name, place=hook.place, is_late=is_late)

    def _users_hooks(self) -> list[Hook]:
        return [
            Hook(weakref.ref(module), name, kind, number, place)
            for name, module in self._names.modules()
            for kind in KINDS_OF_HOOKS
            for number, hook in getattr(module, kind).items()
            if (place := _place_of(hook)) and is_the_users(place[0])
        ]


def _place_of(hook: Any) -> Place | None:
    """Torch wraps some hooks in an object that has them as `hook`. Others are objects that can be called."""
    return place_of_function(getattr(hook, "hook", hook)) or place_of_function(type(hook).__call__)

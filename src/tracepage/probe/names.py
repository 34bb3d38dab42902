"""Calls modules and tensors what the user would: `model.backbone`, from the variables of the running program."""

from __future__ import annotations

import inspect
import sys
import weakref
from collections.abc import Iterator
from itertools import chain, count, islice
from types import FrameType, FunctionType, ModuleType
from typing import Any

import torch

from .journal import Journal
from .places import frames, is_plumbing, is_the_users, place_of_function

_DEEPEST = 2
"""How far a module may be from a variable, as in `trainer.pipeline.unet`."""
_MOST_ITEMS = 200

_Variable = tuple[str, Any, Any]
"""A name, its value, and the function that it belongs to."""


def unwrapped(module: Any) -> Any:
    while "_orig_mod" in module._modules:
        module = module._modules["_orig_mod"]
    return module


def _is_a(value: object, kind: type) -> bool:
    """`isinstance` would ask a lazy object for its class, which may load it."""
    return issubclass(type(value), kind)


def child_name(parent: str, attribute: str) -> str:
    return f"{parent}[{attribute}]" if attribute.isdecimal() else f"{parent}.{attribute}"


def _parts_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if type(value) in (list, tuple):
        yield from ((f"{name}[{position}]", item) for position, item in enumerate(value[:_MOST_ITEMS]))
    elif type(value) is dict:
        yield from ((f"{name}[{key!r}]", item) for key, item in islice(value.items(), _MOST_ITEMS) if type(key) is str)
    elif not any(_is_a(value, kind) for kind in (ModuleType, FunctionType, type, torch.Tensor, torch.nn.Module)):
        try:
            attributes = object.__getattribute__(value, "__dict__")
        except AttributeError:
            return
        public = ((key, item) for key, item in list(attributes.items()) if type(key) is str and key[:1] != "_")
        yield from ((f"{name}.{key}", item) for key, item in islice(public, _MOST_ITEMS))


def _first_free(name: str, in_use: set[str]) -> str:
    candidates = chain([name], (f"{name}#{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in in_use)


def _drawbacks(variable: _Variable, parts: set[int]) -> tuple[bool, bool, bool]:
    """What speaks against calling a module by this variable, the gravest first.

    A loop's variable may hold a layer, which is better known by its place in the model.
    """
    name, module, _ = variable
    inner = unwrapped(module)
    return id(inner) in parts, name == "self", inner is not module


class Names:
    """The names of modules and tensors.

    Its references are weak, so nothing lives longer than it would without the probe.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._modules: dict[int, tuple[weakref.ref[Any], str]] = {}
        self._taken: set[str] = set()
        self._tensors: dict[str, weakref.ref[Any]] = {}
        self.is_inside_a_call = False
        self._found_inside: set[str] = set()
        """Names that were found inside a function that is compiled.

        A compiled run cannot look there, and both runs must compare the same tensors.
        """

    @property
    def count(self) -> int:
        return len(self._modules)

    def by_address(self, address: int) -> str | None:
        reference, name = self._modules.get(address, (None, None))
        return name if reference and reference() is not None else None

    def of(self, module: Any) -> str:
        module = unwrapped(module)
        if not self.by_address(id(module)):
            self.look_around()
            self._add(module, type(module).__name__, scope=None)
        return self._modules[id(module)][1]

    def modules(self) -> Iterator[tuple[str, Any]]:
        for reference, name in list(self._modules.values()):
            if (module := reference()) is not None:
                yield name, module

    def tensors(self, kind: str, within: Any = None) -> list[tuple[str, Any]]:
        """The `_parameters` or the `_buffers`, in the order of their names."""
        inside = None if within is None else set(map(id, within.modules()))
        named = {
            id(tensor): (child_name(name, attribute), tensor)
            for name, module in reversed(list(self.modules()))
            if (name not in self._found_inside if inside is None else id(module) in inside)
            for attribute, tensor in getattr(module, kind).items()
            if tensor is not None
        }
        if kind == "_parameters" and within is None:
            loose = ((name, reference()) for name, reference in self._tensors.items())
            named = {id(tensor): (name, tensor) for name, tensor in loose if tensor is not None} | named
        return sorted(named.values(), key=lambda item: item[0])

    def note_a_tensor(self, name: str, tensor: Any) -> None:
        """Notes a tensor whose gradient is to be compared, like that of a parameter."""
        is_wanted = tensor.requires_grad and tensor.is_leaf and not self.is_inside_a_call
        if is_wanted and not any(one() is tensor for one in self._tensors.values()):
            self._tensors[name] = weakref.ref(tensor)

    def look_around(self, function: Any = None) -> None:
        """Finds names in the running frames.

        The user's own variables come first, and among them those of the outermost function.
        """
        running = [frame for frame in frames() if not is_plumbing(frame.f_code.co_filename)][::-1]
        own = [frame for frame in running if is_the_users(frame.f_code.co_filename)]
        variables = [variable for frame in own for variable in _variables_in(frame)]
        if isinstance(function, FunctionType) and is_the_users(function.__code__.co_filename):
            seen = inspect.getclosurevars(function)
            variables += [(name, value, None) for name, value in (*seen.globals.items(), *seen.nonlocals.items())]
        if not running:  # the program has ended
            variables = [(name, value, None) for name, value in vars(sys.modules["__main__"]).items()]
        for _ in range(_DEEPEST + 1):
            self._take(variables)
            variables = [(*part, scope) for name, value, scope in variables for part in _parts_of(name, value)]

    def _take(self, variables: list[_Variable]) -> None:
        modules = [variable for variable in variables if _is_a(variable[1], torch.nn.Module)]
        modules = [variable for variable in modules if "_modules" in vars(variable[1])]
        parts = {id(part) for _, module, _ in modules for part in list(unwrapped(module).modules())[1:]}
        for name, module, scope in sorted(modules, key=lambda variable: _drawbacks(variable, parts)):
            self._add(unwrapped(module), name, scope)
        for name, value, _ in variables:
            if _is_a(value, torch.Tensor):
                self.note_a_tensor(name, value)

    def _add(self, module: Any, name: str, scope: Any, parent: str | None = None) -> None:
        if not self.by_address(id(module)):
            # A module that is made anew in each step takes the name of the one before.
            if name in self._taken:
                name = _first_free(name, {known for known, _ in self.modules()})
            self._modules[id(module)] = weakref.ref(module), name
            if name not in self._taken:
                self._taken.add(name)
                if self.is_inside_a_call:
                    self._found_inside.add(name)
                forward = place_of_function(type(module).forward)
                self._journal.write(
                    "module",
                    name=name,
                    type=type(module).__name__,
                    parent=parent,
                    forward=forward,
                    scope=scope,
                    has_parameters=next(module.parameters(), None) is not None,
                )
        name = self._modules[id(module)][1]
        for attribute, child in module._modules.items():
            if child is not None and not self.by_address(id(unwrapped(child))):
                is_a_key = _is_a(module, torch.nn.ModuleDict) or not (attribute.isidentifier() or attribute.isdecimal())
                its_name = f"{name}[{attribute!r}]" if is_a_key else child_name(name, attribute)
                self._add(unwrapped(child), its_name, scope, parent=name)


def _variables_in(frame: FrameType) -> Iterator[_Variable]:
    code = frame.f_code
    scopes = [(frame.f_globals, (code.co_filename, 1, "<module>"))]
    if code.co_name != "<module>":
        scopes.append((frame.f_locals, (code.co_filename, code.co_firstlineno, code.co_name)))
    for variables, scope in scopes:
        # Dynamo puts globals of its own into the user's module.
        yield from ((name, value, scope) for name, value in list(variables.items()) if not name.startswith("__"))

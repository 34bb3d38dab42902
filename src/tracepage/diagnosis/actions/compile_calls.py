"""Finds the `torch.compile` that a finding is about. No log says where that was called."""

import ast
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from tracepage.diagnosis.actions.action import Site
from tracepage.model.compile import Function as Compiled
from tracepage.model.stack import Frame
from tracepage.source_code.files import File, SourceCode
from tracepage.source_code.trees import Function, dotted, last_name, targets_of

_COMPILE = "torch.compile"
_KEYWORDS = {None, "backend", "mode", "options", "dynamic", "fullgraph", "disable", "name", "recompile_limit"}
"""The keywords that `torch.compile` takes. They tell it apart from the `compile` methods of other libraries."""


class CompileCall(NamedTuple):
    file: File
    node: ast.expr
    """A call, or a bare `@torch.compile`."""
    target: Function | ast.expr | None
    """What the call compiles, if the source shows that."""

    @property
    def names(self) -> list[str]:
        """The names by which the program calls the compiled code."""
        if isinstance(self.target, Function):
            return [self.target.name]
        assigned = [dotted(target) for target in targets_of(self.file.tree.statement_of(self.node))]
        return list(filter(None, assigned or [dotted(self.target or self.node)]))


@lru_cache(maxsize=64)
def compile_calls_in(file: File) -> list[CompileCall]:
    return list(_compile_calls(file))


def _compile_calls(file: File) -> Iterator[CompileCall]:
    for node in ast.walk(file.tree.root):
        parent = file.tree.parent(node)
        decorated = parent if isinstance(parent, Function) and node in parent.decorator_list else None
        match node:
            case ast.Name() | ast.Attribute() if decorated and file.full_name(node) == _COMPILE:
                yield CompileCall(file, node, decorated)
            case ast.Call(func=function, args=arguments) if file.full_name(function) == _COMPILE:
                yield CompileCall(file, node, arguments[0] if arguments else decorated)
            case ast.Call(func=function, args=[first]) if file.full_name(function) == "functools.partial":
                if file.full_name(first) == _COMPILE:
                    yield CompileCall(file, node, decorated)
            case ast.Call(func=ast.Attribute(value=module, attr="compile"), args=[], keywords=keywords):
                if _KEYWORDS.issuperset(given.arg for given in keywords):
                    yield CompileCall(file, node, module)


def compile_calls_at(code: SourceCode, place: Frame | None) -> list[CompileCall]:
    """The calls at a line where the probe saw `torch.compile` run. For a decorator, Python may report either the
    decorator's line or the line of the `def`.
    """
    file = code.own_file(place)
    if not (file and place and place.line):
        return []
    calls = compile_calls_in(file)
    spanning = [call for call in calls if call.node.lineno <= place.line <= (call.node.end_lineno or 0)]
    return spanning or [
        call for call in calls if isinstance(call.target, Function) and call.target.lineno == place.line
    ]


def every_compile_call(site: Site) -> list[CompileCall]:
    return [call for file in site.code.own_files for call in compile_calls_in(file)]


def compile_calls_for(site: Site, fits: Callable[[CompileCall], object] = lambda call: True) -> list[CompileCall]:
    """The calls that compile the finding's function, or else the program's only call that fits."""
    calls = every_compile_call(site)
    if named := [call for call in calls if site.function and _compiles(call, site.function, site)]:
        return list(filter(fits, named))
    fitting = list(filter(fits, calls))
    return fitting if len(fitting) == 1 else []


def _compiles(call: CompileCall, function: Compiled, site: Site) -> bool:
    frame, target = function.shown_place, call.target
    if frame is None or target is None:
        return False
    is_in_its_file = site.code.own_file(frame) is call.file
    if isinstance(target, Function):
        first_line = min(node.lineno for node in (target, *target.decorator_list))
        holds_it = first_line <= (frame.line or 0) <= (target.end_lineno or 0)
        return is_in_its_file and holds_it and target.name == frame.plain_function
    if isinstance(target, ast.Lambda):
        return is_in_its_file and target.lineno == frame.line
    name = function.class_name if frame.plain_function == "forward" else frame.plain_function
    return any(last_name(node) == name for node in call.file.tree.origins(target))

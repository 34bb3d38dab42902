"""Gathers the findings that lie inside the calls of a library, with what could be compiled in their place."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tracepage.compiles.common import is_a_fragment, named
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.failures.evidence import Failed
from tracepage.diagnosis.library_calls.modules import (
    Module,
    clean_layers,
    compiled_whole,
    is_within,
    name_of,
    parameters_of,
    traced_modules,
    with_lists_joined,
)
from tracepage.diagnosis.recompiles.evidence import HitLimit, Recompiled
from tracepage.diagnosis.specializations import Specialized
from tracepage.model.compile import OF_AN_EXPORT, Compile, Status
from tracepage.model.finding import AnyFinding, Kind, Severity
from tracepage.model.stack import Origin, Stack, innermost_outside_torch, user_frame
from tracepage.source_code.trees import dotted

_MOST_NAMES = 4
# A scheduler counts its calls in Python, so it recompiles once a setting has ended its breaks. A short log has only the
# breaks, and those look curable.
_SCHEDULERS = "diffusers/schedulers/"
_FIRST_TO_LAST = (Kind.FAILURE, Kind.GRAPH_BREAK, Kind.SPECIALIZATION, Kind.RECOMPILE, Kind.RECOMPILE_LIMIT)


class LibraryTrouble(NamedTuple):
    findings: list[AnyFinding]
    library: str
    modules: list[Module]
    """The modules that the user's compiled code calls besides the library."""
    layers: list[str]
    """If there are no such modules, the classes of the layers of the library's model."""

    @property
    def first(self) -> AnyFinding:
        return min(self.findings, key=lambda one: (one.severity.order, _FIRST_TO_LAST.index(one.kind)))

    @property
    def has_cures_in_place(self) -> bool:
        """Whether each problem has a safe cure that can be applied without moving the `torch.compile`."""
        grave = [one for one in self.findings if one.severity is not Severity.INFO]
        if any(frame.short_file.startswith(_SCHEDULERS) for one in grave for frame in _stack_of(one)):
            return False
        return all(any(cure.is_safe and cure.action for cure in one.diagnosis.cures) for one in grave)


def troubles_in(findings: list[AnyFinding], facts: Facts) -> Iterator[LibraryTrouble]:
    compiles = {str(compile.key): compile for compile in facts.recording.compiles}
    by_library: dict[str, list[AnyFinding]] = defaultdict(list)
    for finding in (one for one in findings if one.compiles and one.kind in _FIRST_TO_LAST):
        is_an_export = compiles[finding.compiles[0]].occasion in OF_AN_EXPORT
        if not is_an_export and (library := _library_called_in(_stack_of(finding))):
            by_library[library].append(finding)
    for library, inside in by_library.items():
        grave = [one for one in inside if one.severity is not Severity.INFO]
        if grave and (trouble := _trouble(library, grave, inside, compiles, facts)):
            yield trouble


def _stack_of(finding: AnyFinding) -> Stack:
    """The finding's stack, down to the line at fault."""
    function = (finding.function.place,) if finding.function and finding.function.place else ()
    match finding.evidence:
        case Broke(graph_break=graph_break):
            return graph_break.stack
        case Failed(failure=failure):
            return () if failure.at_run_time else failure.stack
        case Specialized(specialization=fixed) | Recompiled(pinned_by=fixed) if fixed and fixed.user_stack:
            return (*function, *fixed.user_stack)
        case Recompiled(guards=[guard, *_]):
            return (*function, *guard.stack)
        case HitLimit(main_reason=reason) if reason:
            return _stack_of(reason)
    return function


def _beneath_the_user(stack: Stack) -> Stack:
    depth = max((depth for depth, frame in enumerate(stack) if frame.origin is Origin.USER), default=-1)
    return stack[depth + 1 :]


def _library_called_in(stack: Stack) -> str | None:
    """The library that the user's code calls, if the line at fault is in that library or in another beneath it."""
    at_fault = innermost_outside_torch(stack)
    frames = _beneath_the_user(stack) if at_fault and at_fault.library else ()
    return next((frame.library for frame in frames if frame.library), None)


def _trouble(
    library: str, grave: list[AnyFinding], inside: list[AnyFinding], compiles: dict[str, Compile], facts: Facts
) -> LibraryTrouble | None:
    involved = [compiles[key] for key in dict.fromkeys(key for finding in grave for key in finding.compiles)]
    if modules := _modules_beside(grave, involved, facts):
        files = {frame.file for one in grave for frame in _beneath_the_user(_stack_of(one)) if frame.library}
        # The library may also have the class of one of the modules, whose recompiles stay.
        own = [one for one in inside if not files.isdisjoint(frame.file for frame in _stack_of(one))]
        return LibraryTrouble(own, library, modules, [])
    stopping = [one for one in grave if one.kind in (Kind.GRAPH_BREAK, Kind.FAILURE)]
    if not any(compile.place and compile.place.library for compile in involved) or not stopping:
        return None
    of_libraries = [compile for compile in compiles.values() if compile.place and compile.place.library]
    if not 0 < len(layers := clean_layers(of_libraries, facts)) <= _MOST_NAMES:
        return None
    outside = (one for one in inside if not (one.function and one.function.class_name in layers))
    # A size that changes in the model changes in its layers too.
    return LibraryTrouble([one for one in outside if one.kind is not Kind.RECOMPILE], library, [], layers)


def _modules_beside(grave: list[AnyFinding], involved: list[Compile], facts: Facts) -> list[Module]:
    """The modules to compile instead. Empty unless they are few and hold most of the parameters."""
    modules: dict[str, Module] = {}
    parameters: dict[str, int] = {}
    for caller in _callers(grave, involved, facts):
        parameters |= parameters_of(caller)
        for module in (module for module in traced_modules(caller, facts) if module.has_children):
            is_clean = not any(_may_lie_in(module, finding, caller, facts) for finding in grave)
            if is_clean and (module.class_name or module.name not in modules):
                modules[module.name] = module
    for module in _beneath_a_function_given_up(grave, involved, facts):
        # Torch may already have traced this module under its own name, before it gave up on the function.
        if module.size not in (known.size for known in modules.values()):
            modules[module.name], parameters[module.name] = module, module.size
    joined = with_lists_joined(modules.values())
    in_the_library = (sum(parameters_of(one).values()) for one in involved if one.place and one.place.library)
    all_in_all = sum(parameters.values()) + max(in_the_library, default=0)
    holds_most = 2 * sum(module.size for module in joined) > all_in_all
    return joined if holds_most and len(joined) <= _MOST_NAMES else []


def _beneath_a_function_given_up(grave: list[AnyFinding], involved: list[Compile], facts: Facts) -> Iterator[Module]:
    """The modules called by a function that torch left uncompiled, such as a sampling loop. There are none if the break
    is in a library's model, since they would be parts of that model.
    """
    gave_up = any(one.status is Status.FALLBACK and one.place and one.place.origin is Origin.USER for one in involved)
    if not gave_up or any(one.place and one.place.library and parameters_of(one) for one in involved):
        return
    own_frames = (frame for finding in grave for frame in _stack_of(finding) if frame.origin is Origin.USER)
    functions = set(map(named, own_frames))
    for compile in {one.function.id: one for one in facts.recording.compiles if one not in involved}.values():
        caller = user_frame(compile.stack[:-1])
        if is_a_fragment(compile) and named(caller) in functions and (module := compiled_whole(compile, facts)):
            yield module


def _callers(grave: list[AnyFinding], involved: list[Compile], facts: Facts) -> Iterable[Compile]:
    """A compile of each part of the user's functions that lead to the library, and of their class's other methods."""
    frames = (*(frame for finding in grave for frame in _stack_of(finding)), *(one.place for one in involved))
    functions = set(map(named, frames))
    classes = {one.function.class_name for one in involved} - {None}
    of_the_user = (one for one in facts.recording.compiles if one.place and one.place.origin is Origin.USER)
    leading = (one for one in of_the_user if named(one.place) in functions or one.function.class_name in classes)
    return {one.function.id: one for one in reversed(list(leading)) if parameters_of(one)}.values()


def _may_lie_in(module: Module, finding: AnyFinding, caller: Compile, facts: Facts) -> bool:
    if subject := _what_changed(finding):
        # An argument of the user's function may go to the module too.
        is_an_argument = "." not in subject and finding.function and finding.function.id == caller.function.id
        return bool(is_an_argument) or is_within(subject, module.name)
    if caller.guards and finding.kind is Kind.GRAPH_BREAK:
        return False  # torch keeps no guard of a call that it could not trace
    lines = (facts.code.line_at(frame) for frame in _stack_of(finding) if frame.origin is Origin.USER)
    callees = (dotted(node.func) for line in lines for node in line.nodes if isinstance(node, ast.Call))
    is_in_a_module = any(frame.plain_function == "forward" for frame in _stack_of(finding))
    return is_in_a_module and any(is_within(callee, module.name) for callee in callees)


def _what_changed(finding: AnyFinding) -> str:
    match finding.evidence:
        case Specialized(source=source):
            return name_of(source.partition(".size()")[0])
        case Recompiled(guards=[guard, *_]):
            return name_of(guard.subject)
        case HitLimit(main_reason=reason) if reason:
            return _what_changed(reason)
    return ""

"""What the user calls a compiled function: its class and method, where torch names a wrapper or a bare `forward`."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tracepage.model.compile import Compile, CompileSummary, Function, Occasion, Status
from tracepage.model.stack import Frame, Origin
from tracepage.model.text import Public

_WRAPPER = re.compile(
    r"_*(?:wrap|(?:\w+_)?wrappe[rd](?:_\w+)?|inner(?:_fn|_func)?|decorat\w*|new_(?:f|fn|func|forward)|forward_with_\w+"
    r"|fn|call_impl)"
)
_LABELS = {Occasion.EXPORT: Public("export"), Occasion.AHEAD_OF_TIME: Public("ahead-of-time compile")}
_WENT_ON = (Status.FALLBACK, Status.GRAPH_BREAK)


Name = tuple[str, str, int]


class Methods:
    """Tells apart the functions of one name in a file, such as its many `forward`s, as far as they were compiled."""

    def __init__(self, compiles: list[Compile]) -> None:
        self._starts: dict[tuple[str, str], list[int]] = defaultdict(list)
        for place in sorted({one.place for one in compiles if one.place}, key=lambda place: place.line or 0):
            if not place.resumes:
                self._starts[place.file, place.function].append(place.line or 0)

    def name_of(self, frame: Frame) -> Name:
        function = frame.plain_function
        return frame.file, function, bisect_right(self._starts[frame.file, function], frame.line or 0)


def is_a_wrapper(frame: Frame) -> bool:
    name = frame.plain_function
    # People call functions of their own `fn`.
    return bool(_WRAPPER.fullmatch(name)) and not (name == "fn" and frame.origin is Origin.USER)


def name_compiles(compiles: list[Compile]) -> None:
    """Sets the name that each compile's function is shown under. The function's id and lineage do not change."""
    called_next: Function | None = None
    for compile in reversed(compiles):
        place = compile.place
        if place is None and compile.occasion in _LABELS:
            compile.function = replace(compile.function, label=_LABELS[compile.occasion], wraps=_traced(compile))
        elif place and is_a_wrapper(place):
            compile.function = _unwrapped(compile, called_next)
        elif place:
            compile.function = replace(compile.function, class_name=compile.self_class)
        if place and compile.status is not Status.EMPTY and not place.function.startswith("<"):
            called_next = compile.function
    _share_classes(compiles)


def function_of_all(compiles: Sequence[Compile | CompileSummary]) -> Function:
    """The one function that stands for all these compiles. A decorator's wrapper may serve another method in each."""
    functions = [compile.function for compile in compiles]
    by_name = {(one.class_name, one.wraps.function): one for one in reversed(functions) if one.wraps}
    if len(by_name) < 2:
        return functions[0]
    return replace(
        functions[0], class_name=None, wraps=None, serves=tuple(sorted(by_name.values(), key=functions.index))
    )


def _unwrapped(compile: Compile, called_next: Function | None) -> Function:
    """A wrapper that breaks at its call, or runs uncompiled, is followed by the compile of what it calls."""
    class_name, wraps = compile.self_class or compile.wrapped_class, _traced(compile)
    if called_next and compile.status in _WENT_ON and not (compile.place and compile.place.resumes):
        callee = called_next.shown_place
        if wraps is None and class_name in (None, called_next.class_name):
            wraps = callee
        if class_name is None and wraps and callee and _is_in(wraps, callee):
            class_name = called_next.class_name
    return replace(compile.function, class_name=class_name, wraps=wraps)


def _traced(compile: Compile) -> Frame | None:
    """The function that a wrapper was around.

    That is the first one under the wrapper on the way to a break, or else the one that the graph's lines are in.
    """
    for frame in _beneath(compile):
        if frame.origin is not Origin.FRAMEWORK and not is_a_wrapper(frame):
            return frame.without_source
    quotes, place = compile.quotes.get("dynamo_output_graph", ()), compile.place
    if place and place.origin is Origin.USER and not compile.self_class and any(_is_in(one, place) for one in quotes):
        return None  # it does tensor work of its own, whatever it is called
    quoted = [frame for frame in quotes if not is_a_wrapper(frame)]
    # A graph's last lines are those of its outermost function, unless that ends with a call.
    likeliest = [frame for frame in quoted if frame.function == "forward"] or quoted
    return likeliest[-1].without_source if likeliest else None


def _is_in(frame: Frame, function: Frame) -> bool:
    return (frame.file, frame.function) == (function.file, function.function)


def _beneath(compile: Compile) -> Iterator[Frame]:
    """The frames below the compiled wrapper in the stacks of its breaks and failures.

    Such a stack begins with the callers, and the same wrapper may be among those too.
    """
    if not (place := compile.place):
        return
    for stack in (*(one.stack for one in compile.breaks), *(failure.stack for failure in compile.failures)):
        # Several decorators in one file may each have a `wrapper`.
        lines = (frame.line or 0 for frame in stack if _is_in(frame, place) and (frame.line or 0) >= (place.line or 0))
        line = min(lines, default=None)
        callers = sum(_is_in(frame, place) and frame.line == line for frame in compile.stack[:-1])
        if own := [depth for depth, frame in enumerate(stack) if _is_in(frame, place) and frame.line == line]:
            yield from stack[own[min(callers, len(own) - 1)] + 1 :]


def _share_classes(compiles: list[Compile]) -> None:
    """A compile without guards, or the rest of a method after a break, has the class of that method's other parts."""
    methods = Methods(compiles)

    def method_of(function: Function) -> Name | None:
        frame = function.shown_place
        return None if frame is None or is_a_wrapper(frame) else methods.name_of(frame)

    classes: dict[Name | None, set[str]] = defaultdict(set)
    # What a wrapper wraps is a guess, so it counts only for a method that has no compile with a class of its own.
    for function in sorted((compile.function for compile in compiles), key=lambda function: bool(function.wraps)):
        method = method_of(function)
        if function.class_name and method and not (function.wraps and classes[method]):
            classes[method].add(function.class_name)
    for compile in compiles:
        if not compile.function.class_name and len(known := classes[method_of(compile.function)]) == 1:
            compile.function = replace(compile.function, class_name=min(known))

"""Small questions about compiles and frames that many modules ask."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import orjson

from tracepage.model.compile import Artifact, Compile, Function, Records, text_of
from tracepage.model.payload import Read
from tracepage.model.recording import Recording
from tracepage.model.shapes import Symbol
from tracepage.model.stack import Frame, Origin, Stack, innermost_outside_torch, user_frame
from tracepage.model.text import Public


def compiles_among(owners: Iterable[Records]) -> list[Compile]:
    """The owners that are compiles, without repeats."""
    return list(dict.fromkeys(owner for owner in owners if isinstance(owner, Compile)))


def keys_of(owners: Iterable[Records]) -> list[Public]:
    """Work under no compile id has the key of the compile that asked for it, or none."""
    return list(dict.fromkeys(compile.key for compile in compiles_among(owners) if compile.key))


def stack_of(owner: Records) -> Stack:
    return owner.stack if isinstance(owner, Compile) else ()


def function_of(owner: Records) -> Function | None:
    return owner.function if isinstance(owner, Compile) else None


def lineage_of(owner: Records) -> tuple[object, ...]:
    return owner.function.lineage if isinstance(owner, Compile) else ()


def place_of(owner: Records, *causes: Stack) -> Frame | None:
    """The innermost place in the user's code that is tied to the cause, else the compiled function."""
    return user_frame(*causes, stack_of(owner)) or (owner.place if isinstance(owner, Compile) else None)


def call_above(compile: Compile) -> Frame | None:
    """The line that called the function that the user compiled, unless this is that function.

    Torch leaves the nearest callers out of a compile's stack, so its own wrapper shows only from further down.
    """
    for depth, (frame, called) in enumerate(pairwise(compile.stack)):
        if frame.function in ("compile_wrapper", "_fn") and frame.short_file == "torch/_dynamo/eval_frame.py":
            is_called_directly = called.short_file == "torch/_dynamo/convert_frame.py"  # torch 2.4 leaves none out
            if is_called_directly or _is_a_compiled_modules_own(compile.stack, depth):
                return None
            return user_frame(compile.stack[:depth]) or frame
    return None


def _is_a_compiled_modules_own(stack: Stack, wrapper_depth: int) -> bool:
    """Whether the compile is of a compiled module's own `forward`.

    The two frames of `nn.Module` that lead to `forward` are exactly the two that torch leaves out of the stack.
    """
    callers = [frame.function for frame in stack[:wrapper_depth][-3:] if frame.origin is Origin.FRAMEWORK]
    return callers == ["__call__", "_wrapped_call_impl", "_call_impl"] and len(stack) == wrapper_depth + 2


def is_a_fragment(compile: Compile) -> bool:
    return bool((compile.place and compile.place.resumes) or call_above(compile))


def library_of(stack: Stack, function: Frame | None) -> str | None:
    """The package that the innermost line is in, or else the compiled function; None for the user's own code."""
    frames = (function, *stack) if function else stack
    if at_fault := innermost_outside_torch(frames):
        return at_fault.library
    return "torch" if frames else None


def symbols_read_from_data(owner: Records, message: str) -> list[Symbol]:
    """The data-dependent symbols that the message names, such as `u0`, each as it was last created."""
    named = set(re.findall(r"\bu\d+\b", message))
    return list({symbol.name: symbol for symbol in owner.symbols if symbol.name in named}.values())


def total(seconds: Iterable[float | None]) -> float | None:
    known = [part for part in seconds if part is not None]
    return round(sum(known), 6) if known else None


def named(frame: Frame | None) -> tuple[str, ...]:
    """The frame's file name and function, which are the same in any checkout."""
    return identity_of(frame)[:2]


def identity_of(frame: Frame | None) -> tuple[str, ...]:
    """File name, function and text: a place that matches in another checkout, and after edits above it."""
    if frame is None:
        return ()
    file = re.sub(r"(?<=>)\.\d+$|(?<=ipython-input)-.*", "", frame.short_file)
    return file, frame.plain_function, (frame.source or "").strip()


def fields_in(artifact: Artifact | None, read: Read) -> dict[str, Any]:
    return fields_of(text_of(artifact, read))


def fields_of(text: str) -> dict[str, Any]:
    """The fields of a JSON object. Any other text gives an empty dictionary."""
    try:
        logged = orjson.loads(text)
    except orjson.JSONDecodeError:
        return {}
    return logged if isinstance(logged, dict) else {}


def stacks_of(owner: Records) -> Iterator[Stack]:
    if isinstance(owner, Compile):
        yield owner.stack
    yield from (graph_break.stack for graph_break in owner.breaks)
    yield from (guard.stack for guard in owner.guard_failures)
    yield from (failure.stack for failure in owner.failures)
    for records in (owner.specializations, owner.shape_guards, owner.export_issues):
        yield from (stack for record in records for stack in (record.user_stack, record.stack))
    yield from (symbol.user_stack for symbol in owner.symbols)
    yield from (failure.traceback for failure in owner.failures)
    yield tuple(graph_break.site for graph_break in owner.breaks if graph_break.site)


def frames_in(recording: Recording) -> Iterator[Frame]:
    """All the frames in the log, each stack from the outside in."""
    for owner in (*recording.owners(), *recording.without_id):
        for stack in (*stacks_of(owner), *owner.quotes.values(), *(export.stack for export in owner.exports)):
            yield from stack

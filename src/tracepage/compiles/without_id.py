"""Which compile asked for the work that torch logged under no compile id?"""

from collections.abc import Iterable

from tracepage.model.compile import Compile, Function
from tracepage.model.recording import Recording
from tracepage.model.stack import Stack
from tracepage.model.text import Public

_NO_ONES = Function(Public("no compile id"), label=Public("a graph with no compile id"))


def assign_work(recording: Recording) -> None:
    """Work that a compiled function asked for takes that compile's function and key."""
    for process in recording.processes:
        callers: dict[Stack, list[Compile]] = {}
        for work in process.without_id:
            if work.stack not in callers:
                callers[work.stack] = running_in(work.stack, process.compiles)
            earlier = [one for one in callers[work.stack] if one.spans and one.spans[0].start <= work.spans[0].start]
            work.function = _NO_ONES
            if earlier:
                work.function, work.key, work.place = earlier[-1].function, earlier[-1].key, earlier[-1].place


def running_in(stack: Stack, compiles: Iterable[Compile]) -> list[Compile]:
    """The compiles of the innermost compiled function in the stack, keeping those whose callers match it best."""
    depths = {(frame.file, frame.function): depth for depth, frame in enumerate(stack)}
    lines = {frame.file_and_line for frame in stack}
    fits = {
        compile: (depths[place.file, place.function], len(lines & {frame.file_and_line for frame in compile.stack}))
        for compile in compiles
        if (place := compile.place) and (place.file, place.function) in depths
    }
    best = max(fits.values(), default=None)
    return [compile for compile, fit in fits.items() if fit == best]

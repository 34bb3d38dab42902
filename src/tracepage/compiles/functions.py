"""Which compiles are of the same function: in one log, on other ranks and in other runs."""

from collections import Counter, defaultdict

from tracepage.compiles.common import identity_of
from tracepage.compiles.names import name_compiles
from tracepage.model.compile import Compile, Function
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame
from tracepage.model.text import Public, joined, short_hash

_COMPILED_AUTOGRAD = Function(Public("compiled autograd"), label=Public("compiled autograd"))


def assign_functions(compiles: list[Compile]) -> None:
    """Sets the `function` of each compile.

    In one log a function is identified by its file, first line and name, since torch's frame ids come again after
    `reset()`. Its `id` leaves the folder out, since ranks may run from different checkouts. Its `lineage` leaves the
    line out too, and tells the `forward`s of a file apart by their class and their order.
    """
    by_place: dict[Frame, list[Compile]] = defaultdict(list)
    for compile in compiles:
        if compile.place:
            by_place[compile.place].append(compile)
        elif compile.id.autograd is not None and compile.id.frame is None:
            compile.function = _COMPILED_AUTOGRAD

    namesakes: Counter[tuple[object, ...]] = Counter()
    for place in sorted(by_place, key=lambda place: place.line or 0):
        class_name = next((compile.self_class for compile in by_place[place] if compile.guards), None)
        file, name, _ = identity_of(place)
        in_this_run = place.short_file, place.line, place.function
        in_any_run = file, name, class_name, bool(place.resumes)
        function = Function(
            id=short_hash(joined(*in_this_run, namesakes[in_this_run])),
            place=place,
            class_name=class_name,
            lineage=(*in_any_run, namesakes[in_any_run]),
        )
        namesakes.update((in_this_run, in_any_run))
        for compile in by_place[place]:
            compile.function = function
    name_compiles(compiles)


def families(compiles: list[Compile]) -> list[list[Compile]]:
    """The compiles of each function, and then each compile of no known function by itself."""
    by_function: dict[Public, list[Compile]] = defaultdict(list)
    for compile in compiles:
        if compile.function.place:
            by_function[compile.function.id].append(compile)
    return [*by_function.values(), *([compile] for compile in compiles if not compile.function.place)]


def assign_keys(recording: Recording, *, is_one_of_many: bool) -> None:
    """A key is the id, with the rank before it in a job, and a count after it if the id comes again."""
    prefix = ""
    if is_one_of_many:
        prefix = "-:" if recording.rank is None else f"r{recording.rank}:"
    seen: Counter[str] = Counter()
    for compile in recording.compiles:
        label = str(compile.id)
        seen[label] += 1
        compile.key = Public(f"{prefix}{label}~{seen[label]}" if seen[label] > 1 else prefix + label)
        compile.number = recording.next_number()

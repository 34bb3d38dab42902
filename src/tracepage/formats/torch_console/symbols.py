"""Which values became dynamic, and which were fixed again."""

import re

from tracepage.formats.torch_console.reports import Guard
from tracepage.model.compile import Compile
from tracepage.model.reasons import Change, GuardFailure
from tracepage.model.shapes import ShapeGuard, Specialization, Symbol
from tracepage.model.stack import Frame, Stack

_CREATED = re.compile(r"create_(?:unbacked_)?sym\w+ ([su]\d+)(?: = (\S+) for (\S+))? (\[.*?\])")
_ADDED = re.compile(r"(?:eval|runtime_assert) (.*?) \[guard added\]")
_PLACE = re.compile(r"(?:\] (?:(?!\[guard added)(.*?)  # )?| at )(\S+):(\d{1,9}) in ([^\s,]+)")
_FIXED = re.compile(r"Eq\((s\d+), (\d+)\)")


def _stack_in(line: str, files: list[str]) -> Stack:
    if not (place := _PLACE.search(line[max(line.rfind("[guard added]"), line.find(" [", 0)) :])):
        return ()
    file = next((file for file in files if file.endswith(place[2])), place[2])
    return (Frame(file, int(place[3]), place[4], place[1]),)


def add_symbol(compile: Compile, line: str, files: list[str], sources: dict[str, list[str]]) -> None:
    """Reads one line of `TORCH_LOGS=dynamic`. `sources` holds the sources of the compile's symbols so far."""
    stack = _stack_in(line, files)
    if created := _CREATED.match(line):
        compile.symbols.append(Symbol(created[1], created[2], created[4], created[3], stack))
        if created[3]:
            sources.setdefault(created[1], []).append(created[3])
    elif added := _ADDED.match(line):
        compile.shape_guards.append(ShapeGuard(added[1], stack, ()))
        fixed = _FIXED.fullmatch(added[1])
        if fixed and fixed[1] in sources:
            compile.specializations.append(
                Specialization(fixed[1], tuple(sources[fixed[1]]), fixed[2], None, stack, ())
            )


def _source_of(guard: GuardFailure) -> str:
    return guard.subject if guard.dimension is None else f"{guard.subject}.size()[{guard.dimension}]"


def infer_symbols(family: list[Compile], guards: dict[Compile, list[Guard]]) -> None:
    """Works out from the failed guards which values each compile had made dynamic, or had fixed again."""
    if any(compile.symbols for compile in family):
        return
    by_id = {str(compile.id): compile for compile in family}
    for failure, fixes_a_symbol in {guard: None for compile in family for guard in guards.get(compile, ())}:
        owner = by_id.get(failure.entry)
        if owner and fixes_a_symbol and failure.old and failure.change in (Change.SIZE, Change.CONSTANT):
            fixed = Specialization("s", (_source_of(failure),), failure.old, None, failure.stack, ())
            owner.specializations.append(fixed)

    values: dict[tuple[object, ...], set[str | None]] = {}
    for failure in (failure for compile in family for failure in compile.guard_failures):
        values.setdefault(failure.what_changed, set()).add(failure.old)
    for compile in family:
        if compile.hit_limit or not compile.guard_failures:
            continue
        # By default a size or an argument's number is dynamic from its second value on.
        failure = compile.guard_failures[0]
        if len(values[failure.what_changed]) == 1 and _can_be_dynamic(failure):
            compile.symbols.append(Symbol("s", None, None, _source_of(failure), ()))


def _can_be_dynamic(failure: GuardFailure) -> bool:
    if failure.hint or re.search(r"\._(?:parameters|buffers)\[", failure.text):
        return False
    is_a_number = failure.subject.isidentifier() and re.fullmatch(r"-?\d[\d.e-]*", failure.old or "")
    return failure.change is Change.SIZE or (failure.change is Change.CONSTANT and bool(is_a_number))

"""A size of an input is marked before the call."""

import ast

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.diagnosis.actions.callers import callers_of, definition_of
from tracepage.source_code.patches import Change, insert_before
from tracepage.source_code.trees import called, dotted


def _mark(site: Site, write: Write) -> list[Change]:
    """The mark is on the tensor itself, so the argument has to be one that is there before the call."""
    definition, name, dimension = definition_of(site), str(site.blanks.get("of")), site.blanks.get("dim")
    if definition is None or not isinstance(dimension, int) or definition.tests_for_none(name):
        return []
    changes = []
    for caller in callers_of(site):
        argument, statement = caller.argument(name, definition), caller.own_statement
        if not (argument and statement and _names_a_tensor(argument)):
            return []
        line = write(input=caller.file.text_of(argument), dim=str(dimension))
        if line not in map(caller.file.text_of, caller.file.tree.block_of(statement)):
            changes.append(insert_before(caller.file, statement, line + "\n"))
    return changes


def _names_a_tensor(argument: ast.expr) -> bool:
    """`batch["x"]` is the same tensor each time, while `data[i]` may make a new view."""
    match argument:
        case ast.Subscript(value=container, slice=ast.Constant(value=str())):
            return bool(dotted(container))
    return bool(dotted(argument))


def _soften_the_marks(site: Site, write: Write) -> list[Change]:
    """`maybe_mark_dynamic` takes no range, so nothing is changed if a mark has keywords."""
    marks = [(file, call) for file, call in site.code.own_calls if called(call) == "mark_dynamic"]
    if any(mark.keywords or not file.full_name(mark.func).startswith("torch.") for file, mark in marks):
        return []
    return [Change(file, *file.span(mark.func), write()) for file, mark in marks]


_BLANKS = {"input": "{of}", "dim": "{dim}"}

MARK_UNBACKED = Edit("torch._dynamo.decorators.mark_unbacked($input, $dim)", _mark, shown_as=_BLANKS)
MARK_MAYBE_DYNAMIC = Edit("torch._dynamo.maybe_mark_dynamic($input, $dim)", _mark, shown_as=_BLANKS)
SOFTEN_THE_MARKS = Edit("torch._dynamo.maybe_mark_dynamic", _soften_the_marks)

"""Where a size that was marked as dynamic was refused, and which other input it had to match there."""

import ast
import re

from tracepage.model.compile import Records
from tracepage.model.shapes import spoken
from tracepage.model.stack import Stack
from tracepage.source_code.lines import Line


def refused_at(owner: Records, size: int | None) -> Stack:
    """A violated constraint is raised after tracing, but the guard that violates it has its line."""
    fixed = [one for one in owner.specializations if size is None or one.value == str(size)]
    if owner.exports:
        # Earlier exports of the same process have left their guards too.
        guards = owner.exports[-1].guards
        stacks = [one.user_stack or one.stack for one in reversed(fixed) if size is not None]
        stacks += [guard.user_stack or guard.stack for guard in guards]
    else:
        stacks = [one.user_stack for one in fixed]
        stacks += [guard.user_stack or guard.stack for guard in owner.shape_guards]
    return next(filter(None, stacks), owner.quotes.get("dynamo_output_graph", ())[:1])


def partner_at(line: Line, owner: Records, size: int | None) -> str:
    """The name of an equal size in another input that the line uses, if that input was not marked as dynamic."""
    if line.calls("export"):
        return ""
    traced = owner.exports[-1] if owner.exports else owner
    dynamic = {spoken(symbol.source) for symbol in traced.symbols if symbol.source}
    marked = {source.rpartition(".shape")[0] for source in dynamic}
    used = {node.id for node in (*line.nodes, *line.origins()) if isinstance(node, ast.Name)} - {"self"}
    for tensor in traced.inputs:
        name = spoken(tensor.source)
        if name not in marked and re.split(r"\W", name)[0] in used and size in (tensor.shape or ()):
            return f"{name}.shape[{(tensor.shape or ()).index(size)}]"
    return ""

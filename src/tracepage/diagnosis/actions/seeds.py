"""The seed is set before the compiled function is called."""

import ast

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.diagnosis.actions.callers import callers_of, definition_of
from tracepage.diagnosis.actions.effects import only_looks
from tracepage.source_code.patches import Change, has_its_lines_to_itself, insert_before
from tracepage.source_code.trees import dotted


def _seed_before_the_call(site: Site, write: Write) -> list[Change]:
    """Nothing that runs between the new place and the old one may draw a random number."""
    found, definition = site.own_line(), definition_of(site)
    if not (found and definition):
        return []
    (file, line), body = found, definition.function.body
    match line.statements:
        case [ast.Expr(value=ast.Call(func=function, args=[seed])) as seeding] if seeding in body[:-1]:
            if file.full_name(function) != "torch.manual_seed" or not has_its_lines_to_itself(file, seeding):
                return []
        case _:
            return []
    earlier = body[: body.index(seeding)]
    if not all(isinstance(one, ast.Assign | ast.Expr) and only_looks(one) for one in earlier):
        return []
    if any(dotted(node) == dotted(seed) != "" for one in earlier for node in ast.walk(one)):
        return []
    changes = []
    for caller in callers_of(site):
        value = seed if isinstance(seed, ast.Constant) else caller.argument(dotted(seed), definition)
        statement = caller.own_statement
        if not (value and statement and all(map(only_looks, _evaluated_before(caller.call, statement)))):
            return []
        text = (file if value is seed else caller.file).text_of(value)
        changes.append(insert_before(caller.file, statement, write(seed=text) + "\n"))
    removal = Change(file, file.offset(seeding.lineno), file.offset((seeding.end_lineno or 0) + 1), "")
    return [removal, *changes] if changes else []


def _evaluated_before(call: ast.Call, statement: ast.stmt) -> list[ast.Call]:
    """The other calls in its statement, except those that take its result."""
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    return [other for other in calls if call not in ast.walk(other)]


SEED_BEFORE_THE_CALL = Edit("torch.manual_seed($seed)", _seed_before_the_call)

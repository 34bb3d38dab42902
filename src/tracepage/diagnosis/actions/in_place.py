"""An operation that overwrites its input makes a new tensor."""

import ast

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, as_an_operand, replace
from tracepage.source_code.trees import Function, dotted, keyword, statements_in, targets_of

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}


def spelled_out(file: File, update: ast.AugAssign) -> list[Change]:
    """`x += y` becomes `x = x + y`."""
    variable, operand = file.text_of(update.target), file.text_of(update.value)
    operand = operand if isinstance(update.value, ast.Constant) else as_an_operand(update.value, operand)
    sign = _SIGNS.get(type(update.op))
    return [replace(file, update, f"{variable} = {variable} {sign} {operand}")] if sign else []


def _out_of_place(site: Site, write: Write) -> list[Change]:
    """Rewrites in-place operations in the function of the line at fault, and in the layers of its class."""
    if not (found := site.own_line()):
        return []
    file, line = found
    function = file.tree.scope_of(line.statements[-1])
    if not isinstance(function, Function):
        return []
    owner = file.tree.parent(function)
    around = owner if isinstance(owner, ast.ClassDef) else function
    changes = []
    for call in (node for node in ast.walk(around) if isinstance(node, ast.Call)):
        given = keyword(call, "inplace")
        if given and isinstance(given.value, ast.Constant) and given.value.value is True:
            if not all(_only_its_result_is_used(file, use) for use in _applications(file, call, around)):
                return []
            changes.append(replace(file, given, write()))
    return changes + _updates_of(line.assigned, file, function, after=line.statements[-1].lineno)


def _applications(file: File, call: ast.Call, around: ast.AST) -> list[ast.Call]:
    """The call itself, or if it makes a layer, the calls of that layer."""
    if not file.full_name(call.func).rpartition(".")[2][:1].isupper():
        return [call]
    layers = set(map(dotted, targets_of(file.tree.statement_of(call)))) - {""}
    return [node for node in ast.walk(around) if isinstance(node, ast.Call) and dotted(node.func) in layers]


def _only_its_result_is_used(file: File, call: ast.Call) -> bool:
    """Code that reads the input afterwards relies on its having been overwritten."""
    statement, variable = file.tree.statement_of(call), dotted(call.args[0]) if call.args else ""
    if isinstance(file.tree.parent(call), ast.Expr):
        return False
    if not variable:
        return True
    readers = [node for node in ast.walk(statement) if dotted(node) == variable and node not in targets_of(statement)]
    if variable in map(dotted, targets_of(statement)):
        return len(readers) == 1
    later = (one for one in file.tree.statements_around(call) if one.lineno > (statement.end_lineno or 0))
    return len(readers) == 1 and not any(dotted(node) == variable for one in later for node in ast.walk(one))


def _updates_of(variables: list[str], file: File, function: Function, *, after: int) -> list[Change]:
    """Rewrites `x += y`, unless the variable has a second name, which would no longer see the update."""
    statements = [one for one in statements_in(function) if one.lineno > after]
    aliased = {dotted(one.value) for one in statements if isinstance(one, ast.Assign)}
    updates = (one for one in statements if isinstance(one, ast.AugAssign) and isinstance(one.target, ast.Name))
    return [
        change for one in updates if dotted(one.target) in set(variables) - aliased for change in spelled_out(file, one)
    ]


OUT_OF_PLACE = Edit("inplace=False", _out_of_place)

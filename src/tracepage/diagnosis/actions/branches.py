"""A decision on a tensor's value is made in the graph."""

import ast
import json
import re
from typing import NamedTuple

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.diagnosis.actions.decisions import Decision, as_a_tensor, decision_at, needs_a_python_value
from tracepage.diagnosis.actions.effects import plainly_changes_something
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, as_an_operand, indent_of, one_indent, replace, rewrite
from tracepage.source_code.trees import Tree, bound_by, called, dotted, last_name, own_nodes

_GIVE_A_VIEW = {"view", "reshape", "flatten", "squeeze", "unsqueeze", "transpose", "permute", "expand", "detach", "to"}
_GIVE_A_VIEW |= {"float", "double", "half", "bfloat16", "long", "type_as", "view_as", "contiguous", "narrow", "t"}


def _assert_async(site: Site, write: Write) -> list[Change]:
    if not (decision := decision_at(site)) or _may_be_caught(decision):
        return []
    match decision.node:
        case ast.Assert(msg=error) as node:
            condition = decision.test
        case ast.If(body=[ast.Raise(exc=error)], orelse=[]) as node:
            condition = decision.opposite
        case _:
            return []
    message = json.dumps(_fixed_text(error) or " ".join(condition.split()), ensure_ascii=False)[1:-1]
    return [*decision.earlier_changes, _rewrite(decision, node, write(condition=condition, message=message))]


def _rewrite(decision: Decision, last: ast.stmt, text: str) -> Change:
    """An `elif` becomes the `else` of the tests before it."""
    file, node = decision.file, decision.node
    assert isinstance(node, ast.stmt)
    change = rewrite(file, node, last, text)
    if not decision.is_an_elif:
        return change
    indented = re.sub(r"\n(?!\n)", f"\n{one_indent(file)}", change.text)
    return change._replace(text=f"else:\n{indent_of(file, node)}{one_indent(file)}{indented}")


def _may_be_caught(decision: Decision) -> bool:
    """A caught exception is part of the control flow, so its type must not change."""
    raised = {last_name(node) for node in ast.walk(decision.node) if last_name(node).endswith(("Error", "Iteration"))}
    raised |= {"AssertionError"} if isinstance(decision.node, ast.Assert) else set()
    handlers = (node for node in ast.walk(decision.file.tree.root) if isinstance(node, ast.ExceptHandler) and node.type)
    caught = {last_name(node) for handler in handlers for node in own_nodes(handler)}
    is_in_a_try = any(isinstance(node, ast.Try) for node in decision.file.tree.ancestors(decision.node))
    return is_in_a_try or bool(raised & {"StopIteration", *caught})


def _fixed_text(error: ast.expr | None) -> str:
    """The graph can hold no text that is made at run time."""
    match error:
        case ast.Call(args=[message, *_]):
            return _fixed_text(message)
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(_fixed_text(part) or "..." for part in parts)
    return ""


class _Side(NamedTuple):
    steps: list[ast.Assign]
    result: ast.expr | None
    """None where the variable keeps its value."""


class _Branch(NamedTuple):
    sides: tuple[_Side, ...]
    variable: str = ""
    """The variable that both sides set. Empty if the sides return, or are expressions."""
    last: ast.stmt | None = None
    """The last statement of the branch. None for an expression."""


def _branch_of(decision: Decision) -> _Branch | None:
    """None unless each side does nothing but compute one value."""
    node, tree = decision.node, decision.file.tree
    if isinstance(node, ast.IfExp) and not plainly_changes_something(node):
        return _Branch((_Side([], node.body), _Side([], node.orelse)))
    if not isinstance(node, ast.If):
        return None
    returns = isinstance(node.body[-1], ast.Return)
    block = tree.block_of(node)
    other = node.orelse or (block[block.index(node) + 1 :] if returns else [])
    variable = "" if returns else _variable_of(node.body[-1])
    first, second = _side(node.body, variable), _side(other, variable)
    if not (first and second and (returns or variable)):
        return None
    if second.result is None and not _is_set_before(variable, node, tree):
        return None
    # In a loop, the lines above the branch also run after it.
    after = (
        one for one in tree.statements_around(node) if one.lineno > (node.end_lineno or 0) or tree.loop_around(node)
    )
    own = set() if tree.loop_around(node) and any(map(_reassigned_inputs, (first, second))) else set(ast.walk(node))
    used_after = {dotted(part) for statement in after for part in own_nodes(statement) if part not in own}
    if not returns and used_after & {_variable_of(step) for step in first.steps + second.steps} - {variable}:
        return None
    return _Branch((first, second), variable, other[-1] if returns else node)


def _is_set_before(variable: str, branch: ast.If, tree: Tree) -> bool:
    nodes = ast.walk(tree.scope_of(branch))
    return any(bound_by(node) == variable and getattr(node, "lineno", 0) < branch.lineno for node in nodes)


def _variable_of(statement: ast.stmt) -> str:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def _side(statements: list[ast.stmt], variable: str) -> _Side | None:
    if not statements:
        return _Side([], None) if variable else None
    *steps, last = statements
    assignments = [step for step in steps if isinstance(step, ast.Assign) and _variable_of(step)]
    changes_in_place = any(map(plainly_changes_something, statements))
    if assignments != steps or changes_in_place or not isinstance(last, ast.Return | ast.Assign):
        return None
    is_as_the_other = _variable_of(last) == variable if variable else isinstance(last, ast.Return)
    return _Side(assignments, last.value) if is_as_the_other and last.value else None


def _may_give_tensors(branch: _Branch, decision: Decision) -> bool:
    """False if the function's source shows that a result is a number, a container or a function."""
    nodes = list(ast.walk(decision.file.tree.scope_of(decision.node)))
    results = [side.result for side in branch.sides if side.result]
    names = {branch.variable, *map(dotted, results)} - {""}
    values = (node.value for node in nodes if isinstance(node, ast.Assign) and _variable_of(node) in names)
    is_called = any(isinstance(node, ast.Call) and dotted(node.func) in names for node in nodes)
    is_of_a_module = any(decision.file.full_name(result).startswith(("torch.", "math.")) for result in results)
    return not (is_called or is_of_a_module or any(map(_is_plain_python, [*results, *values])))


def _is_plain_python(value: ast.expr) -> bool:
    is_a_literal = not any(isinstance(node, ast.Name) for node in ast.walk(value))
    is_a_size = (
        called(value) in ("len", "int", "size", "numel", "item") or last_name(getattr(value, "value", value)) == "shape"
    )
    return is_a_literal or is_a_size or isinstance(value, ast.JoinedStr | ast.Tuple | ast.List | ast.Dict | ast.Lambda)


def _changes(decision: Decision, branch: _Branch, call: str, functions: str = "") -> list[Change]:
    file, node = decision.file, decision.node
    if isinstance(node, ast.expr) or branch.last is None:
        return [*decision.earlier_changes, replace(file, node, call)]
    statement = f"{branch.variable} = {call}" if branch.variable else f"return {call}"
    return [*decision.earlier_changes, _rewrite(decision, branch.last, functions + statement)]


def _where(site: Site, write: Write) -> list[Change]:
    decision = decision_at(site)
    branch = _branch_of(decision) if decision else None
    if not (decision and branch and _may_give_tensors(branch, decision)) or any(side.steps for side in branch.sides):
        return []
    a, b = (decision.file.text_of(side.result) if side.result else branch.variable for side in branch.sides)
    return _changes(decision, branch, write(test=decision.test, a=a, b=b))


def _cond(site: Site, write: Write) -> list[Change]:
    decision = decision_at(site)
    branch = _branch_of(decision) if decision else None
    if decision and not branch:
        return _nested_conds(decision, write)
    if not (decision and branch and _may_give_tensors(branch, decision)):
        return []
    file, node = decision.file, decision.node
    results = [_new_tensor(file, side, branch.variable) for side in branch.sides]
    if not any(side.steps for side in branch.sides):
        call = write(test=decision.test, if_true=f"lambda: {results[0]}", if_false=f"lambda: {results[1]}", inputs="")
        return _changes(decision, branch, call.replace("(,))", "())"))
    assert isinstance(node, ast.stmt), "an expression has no steps"
    inputs = ", ".join(dict.fromkeys(name for side in branch.sides for name in _reassigned_inputs(side)))
    outer = indent_of(file, node)
    inner, functions = outer + one_indent(file), ""
    for name, side, result in zip(("if_true", "if_false"), branch.sides, results, strict=True):
        body = [*map(file.text_of, side.steps), f"return {result}"]
        functions += f"def {name}({inputs}):\n" + "".join(f"{inner}{line}\n" for line in body) + f"\n{outer}"
    call = write(test=decision.test, if_true="if_true", if_false="if_false", inputs=inputs)
    return _changes(decision, branch, call.replace("(,))", "())"), functions)


def _chain_from(first: ast.If, tree: Tree) -> tuple[list[ast.If], list[ast.stmt]]:
    """The tests of an `elif` chain or of a run of early returns, and what is done if none holds."""
    tests, rest = [], list[ast.stmt]([first])
    while rest and isinstance(test := rest[0], ast.If) and (len(rest) == 1 or isinstance(test.body[-1], ast.Return)):
        tests.append(test)
        returns = all(isinstance(one.body[-1], ast.Return) for one in tests)
        block = tree.block_of(first)
        rest = test.orelse or ([one for one in block if one.lineno > (test.end_lineno or 0)] if returns else [])
    return tests, rest


def _nested_conds(decision: Decision, write: Write) -> list[Change]:
    """A later test may break the graph too, which torch forbids inside a `cond`, so all of them are rewritten."""
    file, node = decision.file, decision.node
    if not isinstance(node, ast.If) or decision.earlier_changes:
        return []
    tests, rest = _chain_from(node, file.tree)
    variable = _variable_of(node.body[-1])
    sides = [side for block in (*(test.body for test in tests), rest) if (side := _side(block, variable))]
    if len(tests) < 2 or len(sides) <= len(tests) or any(side.steps for side in sides):
        return []
    if not (rest or _is_set_before(variable, node, file.tree)):
        return []
    later = [test.test for test in tests[1:]]
    if any(needs_a_python_value(file, test) or not _is_a_plain_comparison(test) for test in later):
        return []
    branch = _Branch(tuple(sides), variable, rest[-1] if rest else node)
    if not _may_give_tensors(branch, decision):
        return []
    *results, text = (_new_tensor(file, side, variable) for side in sides)
    conditions = [decision.test, *(as_a_tensor(file, test, []) for test in later)]
    for condition, result in reversed(list(zip(conditions, results, strict=True))):
        text = write(test=condition, if_true=f"lambda: {result}", if_false=f"lambda: {text}", inputs="")
    return _changes(decision, branch, text.replace("(,))", "())"))


def _is_a_plain_comparison(test: ast.expr) -> bool:
    """Whether the test gives a bool or a boolean tensor, without reading a value into Python."""
    reads = any(called(node) in ("item", "float", "bool", "allclose") for node in ast.walk(test))
    return not reads and (isinstance(test, ast.Compare | ast.BoolOp) or called(test) in ("any", "all"))


def _new_tensor(file: File, side: _Side, variable: str) -> str:
    """`torch.cond` refuses a result that shares memory with an input."""
    if side.result is None:
        return f"{variable}.clone()"
    text = file.text_of(side.result)
    may_share = isinstance(side.result, ast.Name | ast.Attribute | ast.Subscript) or called(side.result) in _GIVE_A_VIEW
    if may_share or "\n" in text:
        text = as_an_operand(side.result, text)
    return f"{text}.clone()" if may_share else text


def _reassigned_inputs(side: _Side) -> list[str]:
    """The variables that a side reads and then assigns. A nested function has to take those as arguments."""
    assigned = list(map(_variable_of, side.steps))
    reads = ((position, dotted(node)) for position, step in enumerate(side.steps) for node in ast.walk(step.value))
    return [name for position, name in reads if name in assigned[position:] and name not in assigned[:position]]


ASSERT_ASYNC = Edit('torch._assert_async($condition, "$message")', _assert_async)
COND = Edit("torch.cond($test, $if_true, $if_false, ($inputs,))", _cond)
WHERE = Edit("torch.where($test, $a, $b)", _where)

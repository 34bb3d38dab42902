"""What it takes to put a `torch.compile` somewhere else, with the options that the user gave it."""

import ast
from collections.abc import Callable

from tracepage.diagnosis.actions.compile_calls import CompileCall
from tracepage.source_code.patches import Change, as_an_operand, has_its_lines_to_itself, indent_of, replace
from tracepage.source_code.trees import Function, dotted


def options_of(call: CompileCall, *, after_another: bool = False) -> str:
    """The keyword arguments of the call, as the user wrote them."""
    keywords = call.node.keywords if isinstance(call.node, ast.Call) else []
    text = ", ".join(map(call.file.text_of, keywords))
    return f", {text}" if text and after_another else text


def assigned_name(call: CompileCall) -> str:
    """The variable or attribute that is given the call's result, if that is all that its statement does."""
    match call.file.tree.statement_of(call.node):
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value) if (
            value is call.node
        ):
            return dotted(target)
    return ""


def is_all_that_it_does(call: CompileCall) -> bool:
    """Whether the statement does nothing but compile, as `net = torch.compile(net)` does."""
    statement = call.file.tree.statement_of(call.node)
    if not (isinstance(statement, ast.Expr | ast.Assign) and statement.value is call.node and call.target):
        return False
    return isinstance(statement, ast.Expr) or bool(assigned_name(call) == dotted(call.target) != "")


def without_the_compile(call: CompileCall) -> list[Change]:
    """`torch.compile(net)` becomes `net`, and a decorator goes."""
    file, node, target = call
    if isinstance(target, Function):
        return [Change(file, file.offset(node.lineno), file.offset((node.end_lineno or 0) + 1), "")]
    if target is None:
        return []
    statement = file.tree.statement_of(node)
    if (
        is_all_that_it_does(call)
        and len(file.tree.block_of(statement)) > 1
        and has_its_lines_to_itself(file, statement)
    ):
        return [Change(file, file.offset(statement.lineno), file.offset((statement.end_lineno or 0) + 1), "")]
    is_alone = isinstance(file.tree.parent(node), ast.stmt)
    return [replace(file, node, file.text_of(target) if is_alone else as_an_operand(target, file.text_of(target)))]


def without_unwrapping(call: CompileCall) -> list[Change]:
    """Once `model` is no wrapper, `model._orig_mod` is `model`."""
    file, name = call.file, assigned_name(call)
    uses = (node for node in ast.walk(file.tree.root) if name and dotted(node) == f"{name}._orig_mod")
    return [replace(file, node, name) for node in uses if isinstance(node, ast.Attribute)]


def before_returning(call: CompileCall, statements_for: Callable[[str], str]) -> list[Change]:
    """For `return torch.compile(module)`. A module that is made right there gets a name first."""
    file, statement = call.file, call.file.tree.statement_of(call.node)
    if not (isinstance(call.target, ast.expr) and has_its_lines_to_itself(file, statement)):
        return []
    is_taken = any(dotted(node) == "model" for node in ast.walk(file.tree.scope_of(statement)))
    name = dotted(call.target) or ("new_model" if is_taken else "model")
    naming = [] if dotted(call.target) else [f"{name} = {file.text_of(call.target)}"]
    lines = [*naming, *statements_for(name).splitlines(), f"return {name}"]
    return [replace(file, statement, f"\n{indent_of(file, statement)}".join(lines))] if statements_for(name) else []

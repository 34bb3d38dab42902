"""A call is excluded from compiling, with as little around it as possible."""

import ast

from tracepage.diagnosis.actions.action import Place, Site, Write
from tracepage.diagnosis.actions.hoisting import top_level_statement
from tracepage.source_code.files import File
from tracepage.source_code.lines import Line
from tracepage.source_code.patches import Change, indent_of, insert_before, one_indent, replace
from tracepage.source_code.trees import Function, bound_by, called, last_name


def excluding(*packages: str) -> Place:
    """An action that excludes the line's call into one of these packages, or into the finding's `what`."""
    return Place("@torch.compiler.disable", lambda site, write: _exclude(site, write, packages))


def _exclude(site: Site, write: Write, packages: tuple[str, ...]) -> list[Change]:
    if not (found := site.own_line()):
        return []
    file, line = found
    function = file.tree.scope_of(line.statements[-1])
    if not isinstance(function, Function):
        return []
    operators = line.calls(str(site.blanks.get("operator")).rpartition(".")[2])
    call = (
        operators[0] if len(operators) == 1 else _call_at_fault(file, line, (*packages, str(site.blanks.get("what"))))
    )
    if not call:
        return []
    part = _with_what_takes_it_apart(file, call)
    if _is_a_helper_for(part, function, site):
        start = file.offset(function.lineno)
        return [Change(file, start, start, f"{indent_of(file, function)}{write()}\n")]
    # Two patches that are joined must not define one name.
    namesakes = [
        node for node in ast.walk(file.tree.root) if isinstance(node, ast.Call) and called(node) == called(call)
    ]
    number = sorted(namesakes, key=file.span).index(call) + 1
    return _extract(file, part, f"{called(call) or 'call'}_uncompiled{f'_{number}' if number > 1 else ''}", write())


def _is_a_helper_for(part: ast.expr, function: Function, site: Site) -> bool:
    """Whether the function does nothing but this call, so that the whole function can be excluded."""
    compiled = site.function.shown_place if site.function else None
    body = function.body[ast.get_docstring(function) is not None :]
    is_another = compiled is not None and function.name not in (compiled.plain_function, "forward")
    return (
        is_another
        and [getattr(statement, "value", None) for statement in body] == [part]
        and not function.decorator_list
    )


def _call_at_fault(file: File, line: Line, packages: tuple[str, ...]) -> ast.Call | None:
    """The outermost call into a package. Failing that, the only call that is not of torch or of a tensor."""
    calls = [node for node in line.nodes if isinstance(node, ast.Call)]
    prefixes = tuple(f"{package}." for package in packages)
    if into_a_package := [call for call in calls if file.full_name(call.func).startswith(prefixes)]:
        outermost = into_a_package[0]
        return outermost if set(into_a_package) <= set(ast.walk(outermost)) else None
    names = {call: file.full_name(call.func) for call in calls}
    others = [call for call, name in names.items() if name.startswith("self.") or name.isidentifier()]
    candidates = [call for call in others if called(call) not in ("float", "int", "len")] or calls
    return candidates[0] if len(candidates) == 1 else None


def _with_what_takes_it_apart(file: File, call: ast.Call) -> ast.expr:
    """The call, with the indexing and conversions of its result, since torch may not know that result's type."""
    part: ast.expr = call
    while _takes_apart(parent := file.tree.parent(part), part):
        assert isinstance(parent, ast.expr)
        part = parent
    return part


def _extract(file: File, part: ast.expr, name: str, decorator: str) -> list[Change]:
    if any(map(_needs_its_place, ast.walk(part))):
        return []
    outermost = top_level_statement(file, part)
    inside = set(ast.walk(part))
    functions = (node for node in file.tree.ancestors(part) if isinstance(node, Function))
    local = {bound_by(node) for one in functions for node in ast.walk(one) if node not in inside and node is not one}
    variables = sorted((node for node in inside if isinstance(node, ast.Name) and node.id in local), key=file.span)
    while name in file.text:
        name += "_"
    use = f"{name}({', '.join(dict.fromkeys(variable.id for variable in variables))})"
    definition = f"{decorator}\ndef {use}:\n{one_indent(file)}return {file.text_of(part)}\n\n\n"
    return [insert_before(file, outermost, definition), replace(file, part, use)]


def _needs_its_place(node: ast.AST) -> bool:
    """Whether the node would mean something else if it were moved into another function."""
    is_private = last_name(node).startswith("__") and not last_name(node).endswith("__")
    return is_private or called(node) == "super" or isinstance(node, ast.NamedExpr | ast.Yield | ast.Await)


def _takes_apart(parent: ast.AST, result: ast.expr) -> bool:
    match parent:
        case ast.Attribute(ctx=ast.Load()):
            return True
        case ast.Subscript(value=container, ctx=ast.Load()):
            return container is result
        case ast.Call(func=function):
            return function is result or called(parent) in ("float", "int", "from_numpy", "as_tensor", "tensor")
    return False

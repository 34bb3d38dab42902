"""An input or a result is changed where the compiled function is called."""

import ast

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.diagnosis.actions.callers import Caller, callers_of, definition_of
from tracepage.diagnosis.actions.compile_calls import compile_calls_for
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, as_an_operand, replace
from tracepage.source_code.trees import Function, called, dotted, last_name, statements_in

_REORDER = {"transpose", "permute", "t", "movedim", "moveaxis", "swapaxes", "swapdims", "T", "mT"}
_MAY_BE_A_TENSOR = ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.BinOp


def _with_a_method(file: File, argument: ast.expr, write: Write) -> Change:
    return replace(file, argument, write(input=as_an_operand(argument, file.text_of(argument))))


def _contiguous_argument(site: Site, write: Write) -> list[Change]:
    definition, name = definition_of(site), str(site.blanks.get("of"))
    if definition is None or definition.tests_for_none(name):
        return []
    arguments = ((caller.file, caller.argument(name, definition)) for caller in callers_of(site))
    return [_with_a_method(file, one, write) for file, one in arguments if isinstance(one, _MAY_BE_A_TENSOR)]


def _contiguous_reordered_arguments(site: Site, write: Write) -> list[Change]:
    return [
        _with_a_method(file, argument, write)
        for file, call in callers_of(site)
        for argument in (*call.args, *(given.value for given in call.keywords))
        if _is_reordered(file, argument)
    ]


def _is_reordered(file: File, argument: ast.expr) -> bool:
    """Whether the last operation on the argument changed the order of its dimensions."""
    value = next((node for node in file.tree.origins(argument) if not isinstance(node, ast.Name | ast.Load)), argument)
    return (called(value) or (isinstance(value, ast.Attribute) and value.attr)) in _REORDER


def _clone_the_results(site: Site, write: Write) -> list[Change]:
    """Applies only where the source shows that the result is a single tensor."""
    compile_calls = compile_calls_for(site)
    functions = [_function_behind(site, call.file, call.target) for call in compile_calls]
    callers = [one for one in callers_of(site) if not isinstance(one.file.tree.parent(one.call), ast.Expr)]
    if not all(function and _returns_a_tensor(function) for function in functions) or any(map(_unpacks, callers)):
        return []
    ends = ((file, file.span(call)[1]) for file, call in callers if last_name(file.tree.parent(call)) != "clone")
    return [Change(file, end, end, write()) for file, end in ends]


def _function_behind(site: Site, file: File, target: Function | ast.expr | None) -> Function | None:
    if target is None or isinstance(target, Function):
        return target
    names = {last_name(node) for node in file.tree.origins(target)}
    found = [
        function
        for own in site.code.own_files
        for one in own.tree.root.body
        if isinstance(one, Function | ast.ClassDef) and one.name in names
        for function in ([one] if isinstance(one, Function) else one.body)
        if isinstance(function, Function) and function.name in (dotted(target), "forward")
    ]
    return found[0] if len(found) == 1 else None


def _returns_a_tensor(function: Function) -> bool:
    """A call of a class, whose name has a capital, makes an object that holds tensors."""
    results = [statement.value for statement in statements_in(function) if isinstance(statement, ast.Return)]
    names = {result.id for result in results if isinstance(result, ast.Name)}
    assignments = (one for one in statements_in(function) if isinstance(one, ast.Assign))
    results += [one.value for one in assignments if dotted(one.targets[0]) in names]
    return bool(results) and all(
        isinstance(one, _MAY_BE_A_TENSOR)
        and not (called(one)[:1].isupper() or called(one) in ("dict", "tuple", "list"))
        for one in results
    )


def _unpacks(caller: Caller) -> bool:
    user = caller.file.tree.parent(caller.call)
    return isinstance(user, ast.Starred) or (isinstance(user, ast.Assign) and isinstance(user.targets[0], ast.Tuple))


FRESH_ARGUMENT = Edit(
    "$input.clone(memory_format=torch.contiguous_format)", _contiguous_argument, shown_as={"input": "{of}"}
)
CONTIGUOUS_ARGUMENT = Edit("$input.contiguous()", _contiguous_argument, shown_as={"input": "{of}"})
CONTIGUOUS_IF_REORDERED = Edit("$input.contiguous()", _contiguous_reordered_arguments, shown_as={"input": ""})
CLONE_THE_RESULTS = Edit(".clone()", _clone_the_results)

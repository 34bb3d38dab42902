"""The compiled function in the source, the calls of it, and the arguments that they give."""

import ast
from typing import NamedTuple

from tracepage.diagnosis.actions.action import Site
from tracepage.diagnosis.actions.compile_calls import compile_calls_for
from tracepage.source_code.files import File
from tracepage.source_code.patches import has_its_lines_to_itself
from tracepage.source_code.trees import Function, dotted, keyword, statements_in

_EVALUATED_SOMETIMES = (
    ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp | ast.IfExp | ast.BoolOp
)


class Definition(NamedTuple):
    file: File
    function: Function

    @property
    def parameters(self) -> list[str]:
        """The parameters that a call can give by position."""
        signature = self.function.args
        is_a_method = isinstance(self.file.tree.parent(self.function), ast.ClassDef)
        return [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)][is_a_method:]

    def takes(self, name: str) -> bool:
        return name in (*self.parameters, *(parameter.arg for parameter in self.function.args.kwonlyargs))

    def tests_for_none(self, parameter: str) -> bool:
        tests = (node for node in ast.walk(self.function) if isinstance(node, ast.Compare))
        return any(dotted(test.left) == parameter and isinstance(test.ops[0], ast.Is | ast.IsNot) for test in tests)


class Caller(NamedTuple):
    file: File
    call: ast.Call

    @property
    def own_statement(self) -> ast.stmt | None:
        """The statement that makes the call once, so that a line above it runs just before."""
        statement = self.file.tree.statement_of(self.call)
        is_simple = isinstance(statement, ast.Expr | ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return)
        is_sure = not any(isinstance(node, _EVALUATED_SOMETIMES) for node in self.file.tree.ancestors(self.call))
        return statement if is_simple and is_sure and has_its_lines_to_itself(self.file, statement) else None

    def argument(self, name: str, definition: Definition) -> ast.expr | None:
        if any(isinstance(argument, ast.Starred) for argument in self.call.args):
            return None
        given = keyword(self.call, name)
        return given.value if given else dict(zip(definition.parameters, self.call.args, strict=False)).get(name)


def definition_of(site: Site) -> Definition | None:
    """None for the rest of a function after a break, which gets its inputs from no call of the user's."""
    frame = site.function.place if site.function else None
    file = site.code.own_file(frame)
    if not (file and frame) or frame.resumes:
        return None
    functions = (one for one in statements_in(file.tree.root) if isinstance(one, Function))
    named = (one for one in functions if one.name == frame.function and (one.end_lineno or 0) >= (frame.line or 0))
    return next((Definition(file, function) for function in named), None)


def callers_of(site: Site) -> list[Caller]:
    compile_calls = compile_calls_for(site)
    names = {name for compile_call in compile_calls for name in compile_call.names}
    # A decorator of the program's own may call `torch.compile` for the function.
    if (definition := definition_of(site)) and definition.function.decorator_list:
        names.add(definition.function.name)
    compiled = {compile_call.node for compile_call in compile_calls}
    return [
        Caller(file, node)
        for file in site.code.own_files
        for node in ast.walk(file.tree.root)
        if isinstance(node, ast.Call) and (dotted(node.func) in names or node.func in compiled)
    ]

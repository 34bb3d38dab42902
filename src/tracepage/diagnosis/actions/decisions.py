"""The statement that decides on a tensor's value, with its test rewritten so that it stays a tensor."""

import ast
from typing import NamedTuple

from tracepage.diagnosis import usage
from tracepage.diagnosis.actions.action import Site
from tracepage.diagnosis.actions.values import REDUCTIONS, is_of_numpy, unread
from tracepage.diagnosis.usage import TESTS, Use
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, as_an_operand, has_its_lines_to_itself, text_with
from tracepage.source_code.trees import called


class Decision(NamedTuple):
    file: File
    node: ast.If | ast.IfExp | ast.Assert
    test: str
    opposite: str
    earlier_changes: list[Change]
    """The changes that take `.item()` out of the lines that the test's variables come from."""

    @property
    def is_an_elif(self) -> bool:
        return isinstance(self.node, ast.If) and self.file.text_of(self.node).startswith("elif")


def decision_at(site: Site) -> Decision | None:
    if not (found := site.own_line()):
        return None
    file, line = found
    read = usage.of_a_read(line)
    if not read.values:
        read = usage.of_a_test(line)
    nodes = read.nodes(*TESTS)
    if len(nodes) != 1:
        return None
    node = nodes[0]
    # The text of a check's message is left out of the rewritten check.
    texts_elsewhere = set(read.nodes(Use.TEXT)) - set(ast.walk(node))
    if texts_elsewhere or not read.uses <= {*TESTS, Use.ARITHMETIC, Use.TEXT}:
        return None
    if not isinstance(node, ast.If | ast.IfExp | ast.Assert):
        return None
    if isinstance(node, ast.stmt) and not has_its_lines_to_itself(file, node):
        return None
    if set(read.conversions) - {"abs"} or needs_a_python_value(file, node.test):
        return None
    # No gradient flows through a Python number, so none may flow through the tensor that takes its place.
    suffix = ".detach()" if Use.ARITHMETIC in read.uses else ""
    changes = list(filter(None, (unread(file, value, suffix) for value in read.values)))
    start, end = file.span(node.test)
    earlier = [change for change in changes if not start <= change.start < end]
    test, is_negated = node.test, False
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, is_negated = test.operand, not is_negated
    text = as_a_tensor(file, test, changes)
    is_a_bool = isinstance(test, ast.Compare | ast.BoolOp) or called(test) in ("any", "all", "allclose")
    negated = f"~{as_an_operand(test, text)}" if is_a_bool else f"torch.logical_not({text})"
    return Decision(file, node, *((negated, text) if is_negated else (text, negated)), earlier)


def as_a_tensor(file: File, test: ast.expr, changes: list[Change]) -> str:
    match test:
        case ast.BoolOp(op=operator, values=sides):
            operands = (as_an_operand(side, as_a_tensor(file, side, changes)) for side in sides)
            return (" & " if isinstance(operator, ast.And) else " | ").join(operands)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return f"~{as_an_operand(operand, as_a_tensor(file, operand, changes))}"
    return text_with(file, test, changes).rstrip()


def needs_a_python_value(file: File, test: ast.expr) -> bool:
    """One side of an `and` or an `or` may be no tensor, and then `&` cannot take its place."""
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test = test.operand
    if isinstance(test, ast.BoolOp):
        return not all(map(_is_a_tensors_bool, test.values)) or any(
            needs_a_python_value(file, one) for one in test.values
        )
    return any(_is_only_for_python(file, node) for node in file.tree.origins(test))


def _is_a_tensors_bool(side: ast.expr) -> bool:
    match side:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _is_a_tensors_bool(operand)
        case ast.Compare(left=ast.Call(func=ast.Attribute(attr=method), args=[]), ops=[operator]):
            return method in REDUCTIONS and not isinstance(operator, ast.Is | ast.IsNot)
        case ast.Call(func=ast.Attribute(attr=method)):
            return method in ("any", "all", "isnan", "isinf", "isfinite")
    return False


def _is_only_for_python(file: File, node: ast.AST) -> bool:
    match node:
        case ast.Compare(ops=operators):
            return len(operators) > 1 or isinstance(operators[0], ast.In | ast.NotIn)
        case ast.Call(func=ast.Name(id=name)):
            return name in ("int", "any", "all", "equal", "allclose", "isclose")
        case ast.Call():
            return called(node) in ("equal", "tolist") or is_of_numpy(file, node)
    return isinstance(node, ast.BoolOp | ast.NamedExpr)

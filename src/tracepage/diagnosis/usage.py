"""What a value is used for. It is followed through the variables of its function, so spelling makes no difference."""

import ast
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from tracepage.source_code.lines import Line
from tracepage.source_code.trees import called, dotted, last_name, own_nodes, statements_in, targets_of


class Use(Enum):
    BRANCH = auto()
    CHECK = auto()
    """A branch of which one side raises."""
    LOOP = auto()
    """The value decides how many iterations a loop has."""
    SLICE = auto()
    SIZE = auto()
    INDEX = auto()
    TEXT = auto()
    ARITHMETIC = auto()
    KEPT = auto()
    """The value is returned or stored, as a statistic is."""
    PASSED = auto()
    """The value is passed to a function of which nothing is known."""


TESTS = frozenset({Use.BRANCH, Use.CHECK})
NEED_A_NUMBER = frozenset({*TESTS, Use.LOOP, Use.SLICE, Use.SIZE, Use.INDEX})
"""The uses for which a tensor in place of the value would break the graph."""

LOGGER_METHODS = ("debug", "info", "warning", "warning_once", "error", "critical", "exception")
WRITE_TEXT = {"print", "warn", *LOGGER_METHODS}
_MAKE_TEXT = {"str", "repr", "format"}
_GIVE_IT_BACK = {
    "int",
    "float",
    "bool",
    "abs",
    "round",
    "min",
    "max",
    "sum",
    "len",
    "list",
    "tuple",
    "sorted",
    "any",
    "all",
}
_KEEP_IT = {"append", "extend", "insert", "update", "setdefault"}
_MAKE_A_TENSOR = {
    "arange",
    "zeros",
    "ones",
    "empty",
    "eye",
    "rand",
    "randn",
    "randperm",
    "new_zeros",
    "new_ones",
    "new_empty",
}
_RESIZE = {
    *("view", "reshape", "repeat", "repeat_interleave", "expand", "tile", "unflatten", "unfold", "narrow", "roll"),
    *("split", "chunk", "topk", "kthvalue", "pad", "one_hot"),
}
_TORCHS_MODULES = {"torch", "functional", "F"}
_LONGEST_WAY = 60


class End(NamedTuple):
    use: Use
    node: ast.AST
    """What uses the value."""


class Usage(NamedTuple):
    values: list[ast.expr] = []
    ends: list[End] = []
    statements: list[ast.stmt] = []
    """The statements that the value passes through."""
    conversions: list[str] = []
    """The Python functions that the value passes through, such as `round`."""

    @property
    def uses(self) -> frozenset[Use]:
        """Empty if the uses are unknown."""
        return frozenset(end.use for end in self.ends)

    def nodes(self, *uses: Use) -> list[ast.AST]:
        return list(dict.fromkeys(end.node for end in self.ends if end.use in uses))

    @property
    def writers(self) -> list[ast.Call]:
        """The calls that print or log the value, if it has no other use."""
        calls = [node for node in self.nodes(Use.TEXT) if isinstance(node, ast.Call) and called(node) in WRITE_TEXT]
        return calls if len(calls) == len(self.nodes(*Use)) else []


def usage_of(line: Line, values: Iterable[ast.expr]) -> Usage:
    follower, values = _Follower(line), list(values)
    ends = [end for value in values for end in follower.ends_of(value)]
    return Usage(values, ends, list(follower.statements), follower.conversions)


def of_a_read(line: Line) -> Usage:
    """The usage of the value that Python reads from a tensor at this line."""
    conversions = (call for call in line.calls("int", "float", "bool") if isinstance(call.func, ast.Name))
    reads: list[ast.expr] = [*line.calls("item", "tolist", "equal", "allclose")]
    reads = reads or [call for call in conversions if call.args]
    reads = reads or [node for node in line.nodes if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)]
    if reads:
        return usage_of(line, reads)
    # A tensor that stands in place of a number is read without a call. Torch reports tests with another message.
    tensors = (node for node in line.nodes if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript))
    ends = (end for node in tensors if not _is_a_size(node) for end in _Follower(line, stays=True).ends_of(node))
    return Usage([], [end for end in ends if end.use in (*NEED_A_NUMBER - TESTS, Use.TEXT)], line.statements)


def reads_only_for(line: Line) -> list[Usage]:
    """The earlier reads of tensors that have no other use than to be printed or logged at this line."""
    reads = (
        node for node in line.origins() if isinstance(node, ast.Call) and called(node) in ("item", "tolist", "float")
    )
    usages = (usage_of(line, [read]) for read in reads)
    return [usage for usage in usages if usage.writers and set(usage.writers) <= set(line.nodes)]


def of_a_test(line: Line) -> Usage:
    return usage_of(line, line.tests)


def of_a_variable(line: Line, name: str) -> Usage:
    """The usage of a variable in its whole function. `name` is the last part of its name: `step` for `self.step`."""
    scopes = {line.tree.scope_of(statement): None for statement in line.statements}
    nodes = [node for scope in scopes for node in ast.walk(scope)]
    updated = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
    mentions = [node for node in nodes if (_loads(node) or node in updated) and last_name(node) == name]
    if mentions or any(last_name(node) == name for node in line.nodes):
        return usage_of(line, [node for node in mentions if isinstance(node, ast.expr)])
    # The variable has another name here, so it could be any variable of the line.
    variables = (node for node in line.nodes if isinstance(node, ast.Name) and _loads(node))
    ends = [end for node in variables for end in _Follower(line, stays=True).ends_of(node) if end.use in NEED_A_NUMBER]
    return Usage([], ends, line.statements)


def is_counted_up(line: Line, name: str) -> bool:
    """Whether the known code ever computes the variable from its own earlier value."""
    for statement in statements_in(line.tree.root):
        if name in map(last_name, targets_of(statement)) and not isinstance(statement, ast.For):
            if isinstance(statement, ast.AugAssign):
                return True
            targets = set(map(dotted, targets_of(statement)))
            sums = (node for node in line.tree.origins(statement) if isinstance(node, ast.BinOp))
            if any(dotted(part) in targets - {""} for node in sums for part in (node.left, node.right)):
                return True
    return False


def _loads(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)


def _is_a_size(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript):
        node = node.value
    return last_name(node) == "shape" or called(node) in ("len", "size", "numel", "dim")


def _is_given_as_a_size(value: ast.AST, call: ast.Call) -> bool:
    name, is_first = called(call), value in call.args[:1]
    if name in ("full", "new_full"):
        return is_first
    if name in _RESIZE:
        is_a_method = isinstance(call.func, ast.Attribute) and last_name(call.func.value) not in _TORCHS_MODULES
        return is_a_method or not is_first
    return name in _MAKE_A_TENSOR


class _Follower:
    def __init__(self, line: Line, *, stays: bool = False) -> None:
        """With `stays`, a value is not followed out of its statement."""
        self._tree, self._stays = line.tree, stays
        self._followed: set[ast.AST] = set()
        self._depth = 0
        self.statements: dict[ast.stmt, None] = {}
        self.conversions: list[str] = []

    def ends_of(self, value: ast.AST) -> list[End]:
        if value in self._followed:
            return []
        if self._depth > _LONGEST_WAY:
            return [End(Use.PASSED, value)]
        self._followed.add(value)
        self.statements[self._tree.statement_of(value)] = None
        self._depth += 1
        ends = self._one_step(value, self._tree.parent(value))
        self._depth -= 1
        return ends

    def _one_step(self, value: ast.AST, user: ast.AST) -> list[End]:
        match user:
            case ast.While():
                return [End(Use.LOOP, user)]
            case ast.Assert(test=test) | ast.If(test=test) | ast.IfExp(test=test) if value is test:
                return [End(Use.CHECK if self._raises(user) else Use.BRANCH, user)]
            case ast.Assert():
                return [End(Use.TEXT, user)]
            case ast.comprehension(ifs=tests) if value in tests:
                return [End(Use.BRANCH, user)]
            case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
                return []
            case ast.Slice():
                return [End(Use.SLICE, user)]
            case ast.Subscript(slice=index) if value is index:
                return [End(Use.INDEX, user)]
            case ast.FormattedValue() | ast.BinOp(left=ast.Constant(value=str()), op=ast.Mod()):
                return self._as_text(user)
            case ast.BinOp(left=ast.List(), op=ast.Mult()):
                return [End(Use.SIZE, user)]
            case ast.BinOp(left=left, right=right) if not isinstance(right if value is left else left, ast.Constant):
                return self._as_arithmetic(user)
            case ast.Call(func=function) if value is not function:
                return self._as_an_argument(value, user)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr():
                return self._as_a_variable(value, user)
            case ast.Return() | ast.Yield():
                return [End(Use.KEPT, user)]
            case ast.keyword(arg="dtype" | "device" | "out" | "value" | "fill_value" | "requires_grad"):
                return [End(Use.PASSED, user)]
            case ast.keyword():
                return self._one_step(value, self._tree.parent(user))
            case ast.Attribute() | ast.Call() | ast.Lambda() | ast.For() | ast.comprehension():
                return [End(Use.PASSED, user)]
            case ast.expr():
                return self.ends_of(user)
        return []

    def _raises(self, test: ast.AST) -> bool:
        if not isinstance(test, ast.If):
            return isinstance(test, ast.Assert)
        returns = test.body and isinstance(test.body[-1], ast.Return)
        last_ones = [*test.body[-1:], *test.orelse[-1:], self._tree.next_after(test) if returns else None]
        return any(isinstance(statement, ast.Raise) for statement in last_ones)

    def _as_text(self, text: ast.AST) -> list[End]:
        """If the text only goes to calls that print or log, those calls count as the value's use."""
        ends = self.ends_of(text)
        return ends if ends and all(end.use is Use.TEXT for end in ends) else [End(Use.TEXT, text)]

    def _as_arithmetic(self, operation: ast.BinOp) -> list[End]:
        """The other operand may be a tensor, so what becomes of the result counts only where it must be a number."""
        ends = self.ends_of(operation)
        statement = self._tree.statement_of(operation)
        as_a_number = [
            end
            for end in ends
            if end.use in NEED_A_NUMBER or (end.use is Use.TEXT and self._tree.statement_of(end.node) is statement)
        ]
        return as_a_number if ends and as_a_number == ends else [*as_a_number, End(Use.ARITHMETIC, operation)]

    def _as_an_argument(self, value: ast.AST, call: ast.Call) -> list[End]:
        name, is_plain = called(call), isinstance(call.func, ast.Name)
        if (is_plain and name in _GIVE_IT_BACK) or dotted(call.func).startswith("math."):
            self.conversions.append(name)
            return self.ends_of(call)
        if name in _MAKE_TEXT:
            return self._as_text(call)
        if _is_given_as_a_size(value, call):
            return [End(Use.SIZE, call)]
        by_name = {Use.LOOP: {"range"}, Use.TEXT: WRITE_TEXT, Use.KEPT: _KEEP_IT}
        return [End(next((use for use, names in by_name.items() if name in names), Use.PASSED), call)]

    def _as_a_variable(
        self, value: ast.AST, assignment: ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr
    ) -> list[End]:
        is_an_expression = isinstance(assignment, ast.NamedExpr)
        ends = self.ends_of(assignment) if is_an_expression else []
        if isinstance(assignment, ast.AugAssign):
            ends.append(End(Use.ARITHMETIC, assignment))
        for target in (
            [assignment.target] if isinstance(assignment, ast.NamedExpr) else self._targets(value, assignment)
        ):
            if not isinstance(target, ast.Name):
                ends.append(End(Use.KEPT, assignment))
            if dotted(target) and not self._stays:
                loads = self._loads_after(self._tree.statement_of(assignment), dotted(target))
                ends += [end for load in loads for end in self.ends_of(load)]
        return ends

    def _targets(self, value: ast.AST, assignment: ast.stmt) -> list[ast.expr]:
        """In `a, b = x, y`, each value has a target of its own."""
        targets = targets_of(assignment)
        if isinstance(value, ast.Tuple) and len(value.elts) == len(targets):
            return [target for target, part in zip(targets, value.elts, strict=True) if part in self._followed]
        return targets

    def _loads_after(self, assignment: ast.stmt, name: str) -> Iterator[ast.AST]:
        """The reads of the variable until it is surely reassigned, including those in a loop's next iteration."""
        statements = self._tree.statements_around(assignment)
        later = statements[statements.index(assignment) + 1 :]
        around = set(self._tree.ancestors(assignment))
        if loop := self._tree.loop_around(assignment):
            body = [loop, *statements_in(loop)]
            yield from self._loads_in(body[: body.index(assignment) + 1], name, around)
        yield from self._loads_in(later, name, around)

    def _loads_in(self, statements: list[ast.stmt], name: str, around: set[ast.AST]) -> Iterator[ast.AST]:
        for statement in statements:
            yield from (node for node in own_nodes(statement) if _loads(node) and dotted(node) == name)
            is_replaced = isinstance(statement, ast.Assign) and name in map(dotted, targets_of(statement))
            if is_replaced and self._tree.parent(statement) in around:
                return

"""Small questions about a syntax tree."""

import ast
import warnings
from collections.abc import Iterator
from itertools import takewhile

Function = ast.FunctionDef | ast.AsyncFunctionDef
Loop = ast.For | ast.AsyncFor | ast.While


def parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the warnings would be about the user's code
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def dotted(node: ast.AST) -> str:
    """The text of a name with its attributes, such as `a.b.c`. It is empty for any other node."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(attributes)]) if isinstance(node, ast.Name) else ""


def called(node: ast.AST) -> str:
    """The last name of the function, if this is a call."""
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def keyword(call: ast.Call, name: str) -> ast.keyword | None:
    return next((given for given in call.keywords if given.arg == name), None)


def targets_of(node: ast.AST) -> list[ast.expr]:
    """What an assignment assigns to, with tuples taken apart."""
    match node:
        case ast.Assign(targets=parts) | ast.Tuple(elts=parts) | ast.List(elts=parts):
            return [target for part in parts for target in targets_of(part)]
        case ast.AugAssign(target=part) | ast.AnnAssign(target=part) | ast.For(target=part) | ast.Starred(value=part):
            return targets_of(part)
    return [node] if isinstance(node, ast.expr) else []


def own_nodes(statement: ast.AST) -> Iterator[ast.AST]:
    """All the nodes of a statement, except for the statements in its blocks."""
    waiting = [statement]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed([child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)])


def statements_in(node: ast.AST) -> Iterator[ast.stmt]:
    """The statements inside the node, at any depth and in the order of the text."""
    waiting = [node]
    while waiting:
        part = waiting.pop()
        if isinstance(part, ast.stmt) and part is not node:
            yield part
        waiting += reversed([child for child in ast.iter_child_nodes(part) if not isinstance(child, ast.expr)])


class Tree:
    """A syntax tree that can also be walked upwards."""

    def __init__(self, root: ast.Module) -> None:
        self.root = root
        self._parents = {child: node for node in ast.walk(root) for child in ast.iter_child_nodes(node)}
        self._statements: dict[ast.AST, list[ast.stmt]] = {}

    def statements_around(self, node: ast.AST) -> list[ast.stmt]:
        """All the statements of the function, or else the module, that the node is in."""
        scope = self.scope_of(node)
        if scope not in self._statements:
            self._statements[scope] = list(statements_in(scope))
        return self._statements[scope]

    def parent(self, node: ast.AST) -> ast.AST:
        return self._parents.get(node, self.root)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that contain this one, the innermost first."""
        while node is not self.root:
            yield (node := self.parent(node))

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(one for one in (node, *self.ancestors(node)) if isinstance(one, ast.stmt))

    def scope_of(self, node: ast.AST) -> Function | ast.Module:
        return next((one for one in self.ancestors(node) if isinstance(one, Function)), self.root)

    def loop_around(self, node: ast.AST) -> Loop | None:
        """The innermost loop around the node, within the node's own function."""
        around = next((one for one in self.ancestors(node) if isinstance(one, Loop | Function)), None)
        return around if isinstance(around, Loop) else None

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (value for _, value in ast.iter_fields(self.parent(statement)) if isinstance(value, list))
        return next(block for block in blocks if statement in block)

    def next_after(self, statement: ast.stmt) -> ast.stmt | None:
        block = self.block_of(statement)
        return next(iter(block[block.index(statement) + 1 :]), None)

    def origins(self, node: ast.AST) -> Iterator[ast.AST]:
        """The node and its parts, and then the nodes of the earlier assignments that its variables come from."""
        statements = self.statements_around(node)
        earlier = statements[: statements.index(self.statement_of(node))]
        nodes = list(own_nodes(node))
        yield from nodes
        wanted = {one.id for one in nodes if isinstance(one, ast.Name)}
        for statement in reversed(earlier):
            assigned = wanted.intersection(map(dotted, targets_of(statement)))
            if assigned and isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                nodes = list(ast.walk(statement.value))
                yield from nodes
                wanted = wanted - assigned | {one.id for one in nodes if isinstance(one, ast.Name)}

    def first_name_of(self, value: ast.expr) -> str:
        """Follows plain assignments back: after `b = a`, it gives `a` for `b`. Empty for anything but a variable."""
        origins = (node for node in self.origins(value) if isinstance(node, ast.expr))
        names = list(takewhile(lambda node: isinstance(node, ast.Name), origins))
        return dotted(names[-1] if names else value)


def bound_by(node: ast.AST) -> str:
    """The variable that this node brings into being, if any."""
    match node:
        case (
            ast.arg(arg=name)
            | ast.Name(id=name, ctx=ast.Store())
            | ast.FunctionDef(name=name)
            | ast.ExceptHandler(name=str(name))
        ):
            return name
        case ast.alias(name=name, asname=other_name):
            return other_name or name.partition(".")[0]
    return ""

"""The code at one line of a stack, with as much around it as is known."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from tracepage.source_code.trees import Tree, called, dotted, last_name, own_nodes, parsed, statements_in, targets_of

_LONGEST_QUOTE = 500
# A log quotes one physical line, which may be only a part of a statement.
_COMPLETIONS = ("{}", "{}\n pass", "if _: pass\n{}\n pass", "_({}\n)", "{}\n)", "{}\n): pass", "{}\n))", "{}\n]")


class Line:
    def __init__(self, tree: Tree, statements: list[ast.stmt], *, is_whole: bool = True) -> None:
        self.tree = tree
        self.statements = statements
        """The statements that run at the line. The list is empty if the code is unknown."""
        self.is_whole = is_whole
        """False if a bracket was left open, so that the statement goes on in the next line."""
        self.nodes = [node for statement in statements for node in own_nodes(statement)]

    def calls(self, *names: str) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call) and called(node) in names]

    def origins(self) -> Iterator[ast.AST]:
        """The line's nodes, and the nodes of the assignments that its variables come from."""
        return (node for statement in self.statements for node in self.tree.origins(statement))

    @property
    def tests(self) -> list[ast.expr]:
        testing = (node for node in self.nodes if isinstance(node, ast.If | ast.While | ast.Assert | ast.IfExp))
        filters = (test for node in self.nodes if isinstance(node, ast.comprehension) for test in node.ifs)
        return [*(node.test for node in testing), *filters]

    @property
    def assigned(self) -> list[str]:
        targets = (target for statement in self.statements for target in targets_of(statement))
        return [dotted(target) for target in targets if last_name(target)]

    @property
    def loops(self) -> bool:
        return any(isinstance(node, ast.For | ast.While | ast.comprehension) for node in self.nodes)


UNKNOWN_LINE = Line(Tree(ast.Module([], [])), [])


@lru_cache(maxsize=1024)
def quoted_line(text: str) -> Line:
    """Parses the one line of text that a log quotes, completing it if it is only a part of a statement."""
    text = text.strip()
    if not text or len(text) > _LONGEST_QUOTE:
        return UNKNOWN_LINE
    for completion in _COMPLETIONS:
        if root := parsed(completion.format(text)):
            number = completion.partition("{}")[0].count("\n") + 1
            return Line(
                Tree(root),
                statements_at(root, number),
                is_whole=completion.endswith(("{}", "pass")) and ")" not in completion,
            )
    return UNKNOWN_LINE


def statements_at(root: ast.Module, number: int) -> list[ast.stmt]:
    """The statements at a line number. A statement with a block, such as an `if`, counts only on its heading."""

    def covers(statement: ast.stmt) -> bool:
        if not statement.lineno <= number <= (statement.end_lineno or 0):
            return False
        parts = (node for node in own_nodes(statement) if isinstance(node, ast.expr))
        has_a_block = next(statements_in(statement), None) is not None
        return not has_a_block or number <= max((part.end_lineno or 0 for part in parts), default=statement.lineno)

    return list(filter(covers, statements_in(root)))

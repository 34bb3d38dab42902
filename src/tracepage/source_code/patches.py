"""Changes to a file's text, which leave all else in it as it is."""

import ast
import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tracepage.source_code.files import File, Located, lines_of
from tracepage.source_code.trees import parsed, statements_in

_LINE_END = re.compile(r"\r\n|\r|\n")
_Import = ast.Import | ast.ImportFrom


class Change(NamedTuple):
    file: File
    start: int
    end: int
    text: str


class Patch(NamedTuple):
    texts: dict[File, str]
    """The new text of each file that changes."""

    def unified(self, folder: Path) -> str:
        """The patch as a unified diff, which `git apply` and `patch -p1` accept in that folder."""
        lines: list[str] = []
        for file, text in self.texts.items():
            name = Path(os.path.relpath(file.path, folder.resolve())).as_posix()
            before, after = (lines_of(file.mark + one) for one in (file.text, text))
            lines += difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def patch_of(changes: Iterable[Change]) -> Patch | None:
    """The patch that makes the changes. None if there are none, if two overlap, or if a file would no longer parse."""
    texts: dict[File, str] = {}
    done_from: dict[File, int] = {}
    in_order = sorted(dict.fromkeys(changes), key=lambda change: (change.start, change.end))
    # From the end, so that the offsets of the others still hold.
    for file, start, end, text in reversed(in_order):
        if end > done_from.get(file, end):
            return None
        line_end = match[0] if (match := _LINE_END.search(file.text)) else "\n"
        whole = texts.get(file, file.text)
        texts[file], done_from[file] = whole[:start] + _LINE_END.sub(line_end, text) + whole[end:], start
    return Patch(texts) if texts and all(map(parsed, texts.values())) else None


def replace(file: File, node: Located, text: str) -> Change:
    return Change(file, *file.span(node), text)


def indent_of(file: File, statement: ast.stmt) -> str:
    line = file.lines[statement.lineno - 1]
    return line[: len(line) - len(line.lstrip())]


def one_indent(file: File) -> str:
    """What the file indents a block with."""
    indents = (indent_of(file, statement) for statement in statements_in(file.tree.root))
    return next(filter(None, indents), "    ")


def has_its_lines_to_itself(file: File, statement: ast.stmt) -> bool:
    """Whether the statement shares its lines with no other, as it does in `if x: y` or `x; y`."""
    end = file.span(statement)[1]
    rest_of_the_line = file.text[end : file.offset((statement.end_lineno or 0) + 1)].strip()
    return statement.col_offset == len(indent_of(file, statement)) and rest_of_the_line[:1] in ("", "#")


def insert_before(file: File, statement: ast.stmt, text: str) -> Change:
    """Inserts the text above the statement, its decorators and the comments that belong to it."""
    line = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    while line > 1 and file.lines[line - 2].lstrip().startswith("#") and not file.lines[line - 2].startswith("#!"):
        line -= 1
    indent, start = indent_of(file, statement), file.offset(line)
    return Change(file, start, start, "".join(indent + part if part.strip() else part for part in lines_of(text)))


def insert_after(file: File, statement: ast.stmt, text: str) -> Change:
    indent, start = indent_of(file, statement), file.offset((statement.end_lineno or 0) + 1)
    line_end = "" if file.text[:start].endswith(("\n", "\r")) else "\n"
    return Change(file, start, start, line_end + "".join(indent + part for part in lines_of(text)))


def indent(file: File, statement: ast.stmt) -> list[Change]:
    """Indents the statement by one level. The lines inside a string are left alone, since they are its value."""
    strings = (node for node in ast.walk(statement) if isinstance(node, ast.Constant | ast.JoinedStr))
    long_ones = (node for node in strings if re.search(r"\"\"\"|\'\'\'|\\\r?\n", file.text_of(node)))
    inside = {line for node in long_ones for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)}
    lines = (line for line in range(statement.lineno, (statement.end_lineno or 0) + 1) if line not in inside)
    starts = (file.offset(line) for line in lines if file.lines[line - 1].strip())
    return [Change(file, start, start, one_indent(file)) for start in starts]


def after_the_imports(file: File, text: str, *, of: str) -> Change:
    """Inserts the text after the run of imports that has the package `of`.

    If none has, it goes after the last run of imports, since those may load the package.
    """
    body = file.tree.root.body
    imports = [statement for statement in body if isinstance(statement, _Import)]
    last = next((one for one in imports if of in packages_in(one)), imports[-1] if imports else None)
    if last is None:
        has_a_docstring = ast.get_docstring(file.tree.root) is not None and len(body) > 1
        return insert_before(file, body[has_a_docstring], text.lstrip("\n") + "\n")
    while isinstance(following := file.tree.next_after(last), _Import):
        last = following
    start = file.offset((last.end_lineno or 0) + 1)
    return Change(file, start, start, text)


def import_of(file: File, module: str) -> list[Change]:
    """The change that imports the module, unless the file already imports it under its own name and early enough."""
    new = after_the_imports(file, f"import {module}\n", of="torch")
    body = [statement for statement in file.tree.root.body if file.span(statement)[0] < new.start]
    imported = (alias for statement in body if isinstance(statement, ast.Import) for alias in statement.names)
    if any(not alias.asname and f"{alias.name}.".startswith(f"{module}.") for alias in imported):
        return []
    return [new]


def packages_in(statement: ast.stmt) -> set[str]:
    """The top-level packages that the statement imports."""
    if not isinstance(statement, _Import):
        return set()
    names = [statement.module or ""] if isinstance(statement, ast.ImportFrom) else [one.name for one in statement.names]
    return {name.partition(".")[0] for name in names}


def rewrite(file: File, first: ast.stmt, last: ast.stmt, text: str) -> Change:
    """Replaces a run of statements. Their comments are kept, above the new text."""
    start, end = file.span(first)[0], file.span(last)[1]
    within = (file.comments.get(line) for line in range(first.lineno, last.end_lineno or 0))
    comments = [comment for comment in within if comment and comment not in text]
    return Change(file, start, end, "".join(f"{comment}\n{indent_of(file, first)}" for comment in comments) + text)


def text_with(file: File, node: ast.expr, changes: list[Change]) -> str:
    """The text of a node, with those of the changes that lie inside it."""
    start, end = file.span(node)
    text = file.text[start:end]
    for change in sorted((one for one in changes if start <= one.start and one.end <= end), key=lambda one: -one.start):
        text = text[: change.start - start] + change.text + text[change.end - start :]
    return text


def as_an_operand(node: ast.expr, text: str) -> str:
    """Puts the expression in brackets, unless a `.` after it or a `~` before it already applies to all of it."""
    return text if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript) else f"({text})"

"""The program's source files. One is used only if it may be read, and still matches the lines that the log quotes."""

import ast
import io
import tokenize
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from tracepage.inputs.source_files import FindSource
from tracepage.model.stack import Frame, Origin, classify
from tracepage.source_code.lines import UNKNOWN_LINE, Line, quoted_line, statements_at
from tracepage.source_code.trees import Function, Tree, dotted, parsed

Located = ast.stmt | ast.expr | ast.keyword


class File:
    def __init__(self, path: Path, text: str, root: ast.Module, mark: str) -> None:
        self.mark = mark
        """The byte order mark that stands before the text, if there is one."""
        self.path, self.text, self.tree = path, text, Tree(root)
        self.lines = lines_of(text)
        self._line_starts = [0, *accumulate(map(len, self.lines))]

    def offset(self, line: int, column: int = 0) -> int:
        """The position in `text` of a line and a column. The column is in bytes, as `ast` counts it."""
        before = self._line_starts[min(line - 1, len(self.lines))]
        return before + (len(self.lines[line - 1].encode()[:column].decode()) if column else 0)

    def span(self, node: Located) -> tuple[int, int]:
        return self.offset(node.lineno, node.col_offset), self.offset(node.end_lineno or 0, node.end_col_offset or 0)

    def text_of(self, node: Located) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    @cached_property
    def comments(self) -> dict[int, str]:
        """The comments, by their line numbers."""
        tokens = tokenize.generate_tokens(iter(self.lines).__next__)
        with suppress(tokenize.TokenError, SyntaxError):  # `tokenize` is stricter than the parser about line ends
            return {token.start[0]: token.string.rstrip() for token in tokens if token.type == tokenize.COMMENT}
        return {}

    @cached_property
    def imports(self) -> dict[str, str]:
        """For each imported name, what it stands for in full."""
        names: dict[str, str] = {}
        for node in ast.walk(self.tree.root):
            if isinstance(node, ast.Import):
                names |= {alias.asname: alias.name for alias in node.names if alias.asname}
            elif isinstance(node, ast.ImportFrom):
                names |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
        return names

    def full_name(self, node: ast.AST) -> str:
        """`torch.optim.Adam`, however the file spells it."""
        first, dot, rest = dotted(node).partition(".")
        return self.imports.get(first, first) + dot + rest


def lines_of(text: str) -> list[str]:
    """The lines, with their line ends. Unlike `str.splitlines`, it ends a line only where Python does."""
    return io.StringIO(text, newline="").readlines()


def agree(quoted: str | None, on_disk: str | None) -> bool:
    if not quoted:
        return True
    if not on_disk or not on_disk.strip():
        return False
    return quoted.strip() in on_disk or on_disk.strip() in quoted


class SourceCode:
    """The source files of one recording. A file is read when it is first asked for."""

    def __init__(self, find: FindSource | None, logged_frames: Callable[[], Iterable[Frame]]) -> None:
        self._find, self._logged_frames = find, logged_frames
        self._files: dict[str, File | None] = {}

    @cached_property
    def _frames(self) -> dict[str, set[Frame]]:
        by_file = defaultdict(set)
        for frame in self._logged_frames():
            by_file[frame.file].add(frame)
        return by_file

    def file(self, logged_path: str) -> File | None:
        if logged_path not in self._files:
            self._files[logged_path] = self._read(logged_path)
        return self._files[logged_path]

    def _read(self, logged_path: str) -> File | None:
        found = self._find(logged_path) if self._find else None
        if not (found and (root := parsed(found.text)) and root.body):
            return None
        file = File(found.path, found.text, root, found.mark)
        on_disk = dict(enumerate(file.lines, 1))
        quotes = (frame for frame in self._frames.get(logged_path, ()) if frame.line)
        return file if all(agree(frame.source, on_disk.get(frame.line or 0)) for frame in quotes) else None

    def own_file(self, frame: Frame | None) -> File | None:
        """Only the user's own files are ever patched."""
        return self.file(frame.file) if frame and frame.origin is Origin.USER else None

    @cached_property
    def own_files(self) -> list[File]:
        """The user's files in the order of the log, so the script that was run comes first."""
        paths = [path for path in self._frames if classify(path)[0] is Origin.USER] if self._find else []
        return list(filter(None, map(self.file, paths)))

    @cached_property
    def own_calls(self) -> list[tuple[File, ast.Call]]:
        nodes = ((file, node) for file in self.own_files for node in ast.walk(file.tree.root))
        return [(file, node) for file, node in nodes if isinstance(node, ast.Call)]

    def line_at(self, frame: Frame | None) -> Line:
        if frame is None:
            return UNKNOWN_LINE
        if frame.line and (file := self.file(frame.file)):
            statements = statements_at(file.tree.root, frame.line)
            if statements and (frame.source or _is_in_its_function(frame, file.tree.scope_of(statements[-1]))):
                return Line(file.tree, statements)
        return quoted_line(frame.source or "")


def _is_in_its_function(frame: Frame, scope: Function | ast.Module) -> bool:
    """Old versions of torch quote no source text, so only the function's name can show that a file has changed."""
    return frame.function.startswith("<") or (isinstance(scope, Function) and scope.name == frame.plain_function)

"""Which source line became which graph node and which kernel."""

import re
from collections import defaultdict
from typing import Any

import orjson
from msgspec import Struct

from tracepage.model.compile import text_of
from tracepage.model.payload import Read
from tracepage.model.sources import Lowering, Provenance
from tracepage.model.stack import Frame, quoted_frame

_NODE = re.compile(r"\s+(\w+)(?::| = )")
_DEFINITION = re.compile(
    r"(?:(\w+) = async_compile\.\w+\(|\s*async_compile\.\w+\('(\w+)'|extern \"C\" +void +(?!kernel)(\w+)\()"
)
_CALLED = re.compile(r"(?<![\w.])(?:call_)?([\w.]+?)(?:\.run)?\(")
_LONGEST_CALL = 5000


class _Node(Struct, frozen=True):
    line: int
    origin: Frame | None


def _nodes(graph: str) -> dict[str, _Node]:
    nodes: dict[str, _Node] = {}
    origin = None
    for number, line in enumerate(graph.split("\n"), 1):
        if node := _NODE.match(line):
            nodes.setdefault(node[1], _Node(number, origin))
        elif line.lstrip().startswith("#"):
            origin = quoted_frame(line)
    return nodes


def _kernel_of(handle: str) -> str:
    """Version 2 of the mappings names one call, as "kernel:number". Version 1 names the kernel."""
    return handle.rpartition(":")[0] or handle


class _Code:
    """Where generated code defines and calls each kernel."""

    def __init__(self, text: str) -> None:
        self.bodies: dict[str, list[int]] = {}
        self.calls: dict[str, list[int]] = defaultdict(list)
        body: list[int] | None = None
        is_cpp = "'''" not in text
        for number, line in enumerate(text.split("\n"), 1):
            if body is not None:
                body.append(number)
                if line.lstrip().startswith("'''") or (is_cpp and line == "}"):
                    body = None
            elif definition := _DEFINITION.match(line):
                body = self.bodies[definition[definition.lastindex or 0]] = [number]
            elif "[Provenance debug handles]" in line:
                for handle in re.findall(r"(?<![\w.])[\w.]+:\d+", line):
                    self.calls[handle] += [number, number + 1]
            elif "(" in line and len(line) < _LONGEST_CALL:
                for name in _CALLED.findall(line):
                    self.calls[name].append(number)

    def lines(self, handle: str) -> list[int]:
        kernel = _kernel_of(handle)
        return (self.calls.get(handle) or self.calls.get(kernel, [])) + self.bodies.get(kernel, [])


class Mappings(Struct, frozen=True):
    """Both are by the name of a node of the post-grad graph."""

    to_pre_grad: dict[str, list[str]]
    to_code: dict[str, list[str]]

    @staticmethod
    def of(lowering: Lowering, read: Read) -> "Mappings":
        try:
            logged = orjson.loads(text_of(lowering.mappings, read))
        except orjson.JSONDecodeError:
            logged = None
        return Mappings(_table(logged, "postToPre"), _table(logged, "postToCppCode"))


def _table(logged: Any, name: str) -> dict[str, list[str]]:
    table = logged.get(name) if isinstance(logged, dict) else None
    rows = table.items() if isinstance(table, dict) else ()
    return {node: [name for name in names if isinstance(name, str)] for node, names in rows if isinstance(names, list)}


def provenance_of(lowering: Lowering, mappings: Mappings, read: Read) -> Provenance | None:
    if not (any(mappings.to_pre_grad.values()) or any(mappings.to_code.values())):
        return None
    pre, post = (_nodes(text_of(graph, read)) for graph in (lowering.pre_grad, lowering.post_grad))
    sources, rows = _rows(pre, post, _Code(text_of(lowering.code, read)), mappings)
    return Provenance(lowering.pre_grad, lowering.post_grad, lowering.code, sources, rows, lowering.compile)


def _rows(
    pre: dict[str, _Node], post: dict[str, _Node], code: _Code, mappings: Mappings
) -> tuple[list[Frame], list[list[list[int]]]]:
    frames = {node.origin for node in (*pre.values(), *post.values()) if node.origin}
    sources = sorted(frames, key=lambda frame: (frame.file, frame.line or 0, frame.function, frame.source or ""))
    position = {frame: number for number, frame in enumerate(sources, 1)}
    rows = [[[position[node.origin]], [node.line], [], []] for node in pre.values() if node.origin]
    for name, node in post.items():
        parents = [pre[parent] for parent in mappings.to_pre_grad.get(name, ()) if parent in pre]
        origins = {position[related.origin] for related in (node, *parents) if related.origin}
        generated = [line for handle in mappings.to_code.get(name, ()) for line in code.lines(handle)]
        rows.append([sorted(origins), [parent.line for parent in parents], [node.line], generated])
    return sources, rows

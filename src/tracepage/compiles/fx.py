"""The nodes of an FX graph, from its text."""

import re
from functools import lru_cache
from typing import NamedTuple

from tracepage.model.stack import Frame, quoted_frame

_LINE = re.compile(r'\n +(?:(#.*)|(\w+)(?:: "[^"\n]*")? = ([\w.]*)(?: (\S+) )?)')
_SIGNS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "//": "floordiv", "%": "mod", "**": "pow", "@": "matmul"}

_quoted_frame = lru_cache(maxsize=4096)(quoted_frame)


class Node(NamedTuple):
    name: str
    target: str
    """As it is written, such as `torch.ops.aten.mm.default` or `x.relu`."""
    origin: Frame | None
    offset: int


def nodes_of(graph: str) -> list[Node]:
    nodes, origin = [], None
    for line in _LINE.finditer(graph):
        comment, name, target, sign = line.groups()
        if name:
            nodes.append(Node(name, _SIGNS.get(sign, target), origin, line.start(2)))
        elif "File: " in comment or "No stacktrace" in comment:
            origin = _quoted_frame(comment)
    return nodes

"""What ranks must agree on in a traced graph, whatever the backend.

Devices, strides, constants, slices, indices and the sizes of parameters differ by design, and are left out.
"""

import re

from tracepage.compiles.blame import Recompile
from tracepage.compiles.values import value_in
from tracepage.model.compile import Collectives, InputShapes, Operations, Sketch
from tracepage.model.payload import Read
from tracepage.model.text import Public, joined, short_hash

_INPUTS = re.compile(r"^ +def forward\(self(.*)\):$", re.MULTILINE)
_TENSOR = re.compile(r"(\w+) ?: \"(\w+\[[^\]]*\])")
_OF_A_MODULE = re.compile(r"_(?:parameters|buffers)_")
_SYMBOL = re.compile(r"\b[su]\d+")
_STATEMENT = re.compile(r"^ +\w+(?:: \"[^\"\n]*\")? = ([^;\n]*)", re.MULTILINE)
_CALL = re.compile(r"((?:torch|operator|math)\.[\w.]+)\(|\w+(\.\w+)\(|\S+ ([-+*/@%&|<>=!]{1,2}) ")
_COLLECTIVE = re.compile(
    r"^ +\w+(?:: \"(?P<tensor>\w+\[[^\]]*\]).*?\")? = torch\.ops\._?c10d\w*\.(?!wait_tensor)(?P<name>\w+)[\w.]*\("
    r"(?:[^;\n]*?'(?P<reduction>[a-z]+)')?",
    re.MULTILINE,
)


def _collective(found: re.Match[str]) -> str:
    """Only `all_to_all` may have different sizes on each rank."""
    tensor = None if "all_to_all" in found["name"] else found["tensor"] and _SYMBOL.sub("s", found["tensor"])
    return " ".join(filter(None, (found["name"], found["reduction"], tensor)))


def sketch_of(graph: str) -> Sketch | None:
    if not (inputs := _INPUTS.search(graph)):
        return None
    tensors = (shape for name, shape in _TENSOR.findall(inputs[1]) if not _OF_A_MODULE.search(name))
    statements = _STATEMENT.findall(graph)
    calls = [call[call.lastindex or 0] for call in map(_CALL.match, statements) if call]
    return Sketch(
        Collectives(tuple(map(_collective, _COLLECTIVE.finditer(graph))) if "c10d" in graph else ()),
        InputShapes(tuple(_SYMBOL.sub("s", shape) for shape in tensors)),
        Operations(len(calls), short_hash(" ".join(calls))),
    )


def reason_of(recompile: Recompile, read: Read) -> Public:
    """A hash of what changed and of its new value."""
    compile, _, guard, _ = recompile
    parts = (*guard.what_changed, guard.new or value_in(compile, guard, read)) if guard else ()
    return short_hash(joined(*parts))

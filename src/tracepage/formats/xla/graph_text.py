"""The instructions in the text of an XLA graph."""

import re
from collections.abc import Iterator

from msgspec import Struct

# A shape may be a tuple with spaces in it, but never holds a space, a word and a bracket in a row.
_HLO = re.compile(r"[ \t]*(?:ROOT )?%?[\w.-]+ = (?P<shape>.*?) (?P<op>[a-z_][\w:-]*)\(")
_PATTERNS = {
    "hlo": _HLO,
    "text": _HLO,
    "stablehlo": re.compile(r'[ \t]*%[\w:#]+ = "?(?:\w+\.)?(?P<op>\w+)(?:.*(?:-> |: )(?P<shape>\(?tensor<.*>\)?))?'),
    "dot": re.compile(r'[ \t]*node\d+ \[label="(?P<op>[\w:]+)\\n(?P<shape>[^\\"]*)'),
}
_OPENINGS = {"HloModule ": "hlo", "IR {": "text", "func.func ": "stablehlo", "digraph ": "dot"}
_LAYOUT = re.compile(r"\{[^{}]*\}|/\*index=\d+\*/")


class Instruction(Struct, frozen=True):
    line: int
    op: str
    shape: str
    text: str


def syntax_of(graph: str) -> str | None:
    openings = [(at, syntax) for opening, syntax in _OPENINGS.items() if (at := graph.find(opening)) >= 0]
    return min(openings)[1] if openings else None


def instructions_in(graph: str, syntax: str | None) -> Iterator[Instruction]:
    if pattern := _PATTERNS.get(syntax or ""):
        for number, line in enumerate(graph.split("\n"), 1):
            if match := pattern.match(line, 0, 200_000):
                yield Instruction(number, match["op"], match["shape"] or "", line)


def without_layout(shape: str) -> str:
    return _LAYOUT.sub("", shape)


def shapes_in(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\b[a-z]\w*\[[^\[\]]*\]|tensor<[^<>]*>", text))


def dtype_of(shape: str) -> str:
    return shape.partition("[")[0] if "[" in shape else shape.removeprefix("tensor<").rpartition("x")[2]


def dimensions_of(shape: str) -> tuple[int, ...]:
    sizes = shape.partition("[")[2] if "[" in shape else shape.rpartition("x")[0]
    return tuple(map(int, re.findall(r"\d{1,18}", sizes)))

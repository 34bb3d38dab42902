"""What the text of one graph says: its instructions, inputs, outputs, computations and source lines."""

import re
import sys
from collections import Counter
from functools import lru_cache

from tracepage.model.graph_text import Instruction, instructions_in, shapes_in, syntax_of
from tracepage.model.stack import Frame, Stack
from tracepage.model.xla import Computation, Graph

_SOURCE = re.compile(r'source_file="([^"]+)" source_line=(\d{1,9})')
_LOCATION = re.compile(r"location=[^@,]{0,1000}@([^:,]{1,1000}):(\d{1,9})")
_COMPUTATION = re.compile(r"[ \t]*(?:ENTRY )?%?([\w.-]+) (?:\(.*\) -> .* )?\{\s*$")
_CALL = re.compile(r"\b(to_apply|body|condition|calls|\w+_computations?|select|scatter)=\{?(%?[\w.-]+(?:, %[\w.-]+)*)")


@lru_cache(maxsize=8192)
def _frame(file: str, line: str) -> Frame:
    return Frame(file, int(line), "")


def _sources(instructions: list[Instruction], stack: Stack) -> dict[Frame, tuple[int, int]]:
    # The text format gives only a file's name, which is of use if the stack has its path.
    paths = {re.split(r"[/\\]", frame.file)[-1]: frame.file for frame in stack}
    sources: dict[Frame, tuple[int, int]] = {}
    for instruction in instructions:
        if found := _SOURCE.search(instruction.text):
            frame = _frame(*found.groups())
        elif (found := _LOCATION.search(instruction.text)) and found[1] in paths:
            frame = _frame(paths[found[1]], found[2])
        else:
            continue
        count, first = sources.get(frame, (0, instruction.line))
        sources[frame] = count + 1, first
    return sources


def _computations(lines: list[str], instructions: list[Instruction]) -> tuple[Computation, ...]:
    inside = {instruction.line for instruction in instructions}
    starts = [
        (number, found[1])
        for number, line in enumerate(lines, 1)
        if number not in inside and (found := _COMPUTATION.match(line))
    ]
    computations = []
    for (start, name), (end, _) in zip(starts, [*starts[1:], (len(lines) + 1, "")], strict=False):
        own = [lines[number - 1] for number in range(start, end) if number in inside]
        calling = (line for line in own if "=%" in line or "={%" in line or "to_apply=" in line or "body=" in line)
        calls = {
            (how, callee.lstrip("%")): None
            for line in calling
            for how, names in _CALL.findall(line)
            for callee in names.split(", ")
        }
        computations.append(Computation(name, start, len(own), tuple(calls)))
    return tuple(computations)


def _signature(graph: Graph, lines: list[str], instructions: list[Instruction]) -> tuple[str, str]:
    """Text that holds the shapes of the inputs, and text that holds those of the outputs."""
    if graph.syntax in ("text", "dot"):
        inputs = (instruction.shape for instruction in instructions if instruction.op == "xla::device_data")
        outputs = (instruction.shape for instruction in instructions if "ROOT=" in instruction.text)
        return " ".join(inputs), " ".join(outputs)
    entry = next((line for line in lines if line.lstrip().startswith(("ENTRY ", "func.func @main"))), "")
    parameters, _, results = entry.rpartition(" -> ")
    return parameters, results


def describe(graph: Graph, text: str, stack: Stack) -> None:
    graph.syntax = syntax_of(text)
    if graph.syntax is None:
        return
    lines, instructions = text.split("\n"), list(instructions_in(text, graph.syntax))
    graph.opcodes = dict(Counter(sys.intern(instruction.op) for instruction in instructions).most_common())
    graph.sources = _sources(instructions, stack)
    graph.computations = _computations(lines, instructions) if graph.syntax == "hlo" else ()
    signature = _signature(graph, lines, instructions)
    graph.input_shapes, graph.output_shapes = (tuple(map(sys.intern, shapes_in(part))) for part in signature)
    if graph.inputs is None and graph.output_shapes:
        graph.inputs, graph.outputs = len(graph.input_shapes), len(graph.output_shapes)

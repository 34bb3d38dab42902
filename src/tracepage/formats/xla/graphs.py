"""What the text of one graph says: its instructions, inputs, outputs, computations and source lines."""

import re
import sys
from collections import Counter
from functools import lru_cache
from itertools import pairwise

from tracepage.formats.xla.graph_text import Instruction, instructions_in, shapes_in, syntax_of
from tracepage.formats.xla.model import Callee, Computation, Graph, SourceUse
from tracepage.model.stack import Frame, Origin, Stack
from tracepage.model.text import Public

_SOURCE = re.compile(r'source_file="([^"]+)" source_line=(\d{1,9})')
_LOCATION = re.compile(r"location=[^@,]{0,1000}@([^:,]{1,1000}):(\d{1,9})")
_LOC = re.compile(r"#loc\d*")
_LOC_DEFINITION = re.compile(r"^(#loc\d*) = (.*(?:\n at .*)*)", re.MULTILINE)
_FILE_AND_LINE = re.compile(r'(?:loc\()?"?([^"#\n]{1,1000}?)"?:(\d{1,9}):\d')
_MOST_LOCATIONS = 200
_COMPUTATION = re.compile(r"[ \t]*(?:ENTRY )?%?([\w.-]+) (?:\(.*\) -> .* )?\{\s*$")
_CALL = re.compile(r"\b(to_apply|body|condition|calls|\w+_computations?|select|scatter)=\{?(%?[\w.-]+(?:, %[\w.-]+)*)")


@lru_cache(maxsize=8192)
def _frame(file: str, line: str) -> Frame:
    return Frame(file, int(line), "")


def _frames_at(name: str, locations: dict[str, str]) -> Stack:
    """A StableHLO location is a file's line, a name around a location, or a callee and its caller."""
    frames, waiting = [], [name]
    for _ in range(_MOST_LOCATIONS):
        if not waiting:
            break
        definition = locations.get(waiting.pop(), "")
        if place := _FILE_AND_LINE.match(definition):
            frames.append(_frame(*place.groups()))
        waiting += reversed(_LOC.findall(definition))
    return tuple(reversed(frames))


def _located_frames(text: str) -> dict[str, Frame]:
    """For each of StableHLO's locations, the user's line if there is one, or else the innermost."""
    locations = dict(_LOC_DEFINITION.findall(text))
    stacks = {name: _frames_at(name, locations) for name in locations}
    return {name: next(filter(_is_the_users, reversed(stack)), stack[-1]) for name, stack in stacks.items() if stack}


def _is_the_users(frame: Frame) -> bool:
    return frame.origin is Origin.USER


def _sources(instructions: list[Instruction], stack: Stack, located: dict[str, Frame]) -> dict[Frame, SourceUse]:
    # The text format gives only a file's name, which is of use if the stack has its path.
    paths = {re.split(r"[/\\]", frame.file)[-1]: frame.file for frame in stack}
    sources: dict[Frame, SourceUse] = {}
    for instruction in instructions:
        if source := _SOURCE.search(instruction.text):
            frame = _frame(*source.groups())
        elif (location := _LOCATION.search(instruction.text)) and location[1] in paths:
            frame = _frame(paths[location[1]], location[2])
        elif located and (names := _LOC.findall(instruction.text)) and names[-1] in located:
            frame = located[names[-1]]
        else:
            continue
        count, first_line = sources.get(frame, (0, instruction.line))
        sources[frame] = SourceUse(count + 1, first_line)
    return sources


def _computations(lines: list[str], instructions: list[Instruction]) -> tuple[Computation, ...]:
    inside = {instruction.line for instruction in instructions}
    names = {
        number: match[1]
        for number, line in enumerate(lines, 1)
        if number not in inside and (match := _COMPUTATION.match(line))
    }
    starts = {name: number for number, name in names.items()}
    computations = []
    for start, end in pairwise([*names, len(lines) + 1]):
        own = [lines[number - 1] for number in range(start, end) if number in inside]
        calling = (line for line in own if "=%" in line or "={%" in line or "to_apply=" in line or "body=" in line)
        callees = dict.fromkeys(
            (how, callee.lstrip("%"))
            for line in calling
            for how, listed in _CALL.findall(line)
            for callee in listed.split(", ")
        )
        calls = tuple(Callee(how, callee, starts[callee]) for how, callee in callees if callee in starts)
        computations.append(Computation(names[start], start, len(own), calls))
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
    syntax = syntax_of(text)
    if syntax is None:
        return
    graph.syntax = Public(syntax)
    lines, instructions = text.split("\n"), list(instructions_in(text, graph.syntax))
    graph.instructions = len(instructions)
    graph.opcodes = dict(Counter(sys.intern(instruction.op) for instruction in instructions).most_common())
    graph.sources = _sources(instructions, stack, _located_frames(text) if syntax == "stablehlo" else {})
    graph.computations = _computations(lines, instructions) if graph.syntax == "hlo" else ()
    signature = _signature(graph, lines, instructions)
    graph.input_shapes, graph.output_shapes = (tuple(map(sys.intern, shapes_in(part))) for part in signature)
    if graph.output_shapes:
        graph.inputs, graph.outputs = len(graph.input_shapes), len(graph.output_shapes)

"""Which source line became which graph node and which kernel."""

from collections import defaultdict
from collections.abc import Iterator

from tracepage.compiles.fx import Node
from tracepage.compiles.kernels.lowered import Line, Lowered
from tracepage.model.compile import text_of
from tracepage.model.payload import Read
from tracepage.model.sources import Lowering, Provenance
from tracepage.model.stack import Frame, Origin


def provenance_of(lowering: Lowering, lowered: Lowered, read: Read) -> Provenance | None:
    if not (lowered.parents or lowered.positions or lowered.traced):
        return None
    frames = {node.origin for node in (*lowered.pre_grad, *lowered.post_grad)}
    frames.update(caller for callers in lowered.traced.values() for caller in callers.values())
    sources = sorted(
        (frame for frame in frames if frame and frame.origin is not Origin.FRAMEWORK),
        key=lambda frame: (frame.file, frame.line or 0, frame.function, frame.source or ""),
    )
    source_lines: dict[Frame | None, list[int]] = {frame: [number] for number, frame in enumerate(sources, 1)}
    before = _lines_of(lowered.pre_grad, text_of(lowering.pre_grad, read))
    after = _lines_of(lowered.post_grad, text_of(lowering.post_grad, read))
    rows = [
        [source_lines[one.origin], [before[one.name]], [], []] for one in lowered.pre_grad if one.origin in source_lines
    ]
    for node in lowered.post_grad:
        parents = [before[name] for name in lowered.parents.get(node.name, ()) if name in before]
        generated = _code_lines(lowered, lowered.positions.get(node.name, []))
        rows.append([source_lines.get(node.origin, []), parents, [after[node.name]], generated])
    rows += _rows_by_line(lowered, source_lines, after)
    return Provenance(lowering.pre_grad, lowering.post_grad, lowering.code, sources, rows, lowering.compile)


def _rows_by_line(
    lowered: Lowered, source_lines: dict[Frame | None, list[int]], after: dict[str, int]
) -> Iterator[list[list[int]]]:
    """Where only the kernels' lines are known, all the nodes of a line go with all its kernels."""
    nodes: dict[Line, list[int]] = defaultdict(list)
    for node in lowered.post_grad:
        if node.origin:
            nodes[node.origin.file_and_line].append(after[node.name])
    positions: dict[tuple[Line, Frame], list[int]] = defaultdict(list)
    for at, callers in lowered.traced.items():
        for line_and_caller in callers.items():
            positions[line_and_caller].append(at)
    for (line, caller), own in positions.items():
        yield [source_lines.get(caller, []), [], nodes[line], _code_lines(lowered, own)]


def _code_lines(lowered: Lowered, positions: list[int]) -> list[int]:
    sites = [lowered.sites[at] for at in positions]
    bodies = dict.fromkeys(site.body for site in sites)
    return [*(site.line for site in sites), *(line for body in bodies for line in body)]


def _lines_of(nodes: list[Node], graph: str) -> dict[str, int]:
    lines, line, position = dict[str, int](), 1, 0
    for node in nodes:
        line, position = line + graph.count("\n", position, node.offset), node.offset
        lines.setdefault(node.name, line)
    return lines

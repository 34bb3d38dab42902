"""Which source line became which graph node and which kernel."""

from tracepage.compiles.fx import Node
from tracepage.compiles.kernels.lowered import Lowered
from tracepage.model.compile import text_of
from tracepage.model.payload import Read
from tracepage.model.sources import Lowering, Provenance
from tracepage.model.stack import Frame, Origin


def provenance_of(lowering: Lowering, lowered: Lowered, read: Read) -> Provenance | None:
    if not (lowered.parents or lowered.positions):
        return None
    frames = {node.origin for node in (*lowered.pre_grad, *lowered.post_grad)}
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
        sites = (lowered.sites[at] for at in lowered.positions.get(node.name, ()))
        generated = [line for site in sites for line in (site.line, *site.body)]
        rows.append([source_lines.get(node.origin, []), parents, [after[node.name]], generated])
    return Provenance(lowering.pre_grad, lowering.post_grad, lowering.code, sources, rows, lowering.compile)


def _lines_of(nodes: list[Node], graph: str) -> dict[str, int]:
    lines, line, position = dict[str, int](), 1, 0
    for node in nodes:
        line, position = line + graph.count("\n", position, node.offset), node.offset
        lines.setdefault(node.name, line)
    return lines

"""Which source line became which graph node and which kernel."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import orjson
from msgspec import Struct

from tracepage.model.analysis import Summaries
from tracepage.model.compile import Artifact, Records, text_of
from tracepage.model.mapping import Map, in_batches
from tracepage.model.payload import Read
from tracepage.model.recording import Recording
from tracepage.model.sources import Kernel, Provenance
from tracepage.model.stack import Frame, quoted_frame

_NODE = re.compile(r"\s+(\w+)(?::| = )")
_DEFINITION = re.compile(
    r"(?:(\w+) = async_compile\.\w+\(|\s*async_compile\.\w+\('(\w+)'|extern \"C\" +void +(?!kernel)(\w+)\()"
)
_CALLED = re.compile(r"(?<![\w.])(?:call_)?([\w.]+?)(?:\.run)?\(")
_PRE_GRAD = ("dynamo_output_graph", "before_pre_grad_graph", "inductor_pre_grad_graph")
_POST_GRAD = ("inductor_post_grad_graph", "after_post_grad_graph")
_CODE = ("inductor_output_code", "inductor_aot_wrapper_code", "inductor_aot_code")
_MAPPINGS = "inductor_provenance_tracking_node_mappings"
_LONGEST_CALL = 5000
_LOWERINGS_IN_A_BATCH = 20


class Lowering(Struct):
    """A piece of generated code, with the graphs before it and the mappings after it."""

    pre_grad: Artifact | None
    post_grad: Artifact | None
    code: Artifact
    mappings: Artifact | None = None


def origins_of(
    recording: Recording, summaries: Summaries, read: Read, map: Map
) -> tuple[list[Provenance], list[Kernel]]:
    owned = [(owner, lowering) for owner in recording.owners() for lowering in _lowerings(owner)]
    batches = map(partial(_trace_each, read), in_batches([lowering for _, lowering in owned], _LOWERINGS_IN_A_BATCH))
    provenances, kernels = [], []
    for (owner, _), (provenance, its_kernels) in zip(owned, chain.from_iterable(batches), strict=True):
        kernels += its_kernels
        if provenance:
            provenance.owner = summaries.get(owner)
            provenances.append(provenance)
    return provenances, kernels


def _lowerings(owner: Records) -> list[Lowering]:
    lowerings: list[Lowering] = []
    pre_grad = post_grad = None
    for artifact in owner.artifacts:
        if artifact.name in _PRE_GRAD:
            pre_grad = artifact
        elif artifact.name in _POST_GRAD:
            post_grad = artifact
        elif artifact.name in _CODE:
            lowerings.append(Lowering(pre_grad, post_grad, artifact))
            post_grad = None
        elif artifact.name == _MAPPINGS and lowerings:
            lowerings[-1].mappings = artifact
    return lowerings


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
        self.source_nodes: dict[str, list[str]] = defaultdict(list)
        body: list[int] | None = None
        nodes: list[str] = []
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
            elif "Source Nodes: [" in line:
                nodes = line.partition("Source Nodes: [")[2].partition("]")[0].split(", ")
            elif "(" in line and len(line) < _LONGEST_CALL:
                for name in _CALLED.findall(line):
                    self.calls[name].append(number)
                    if name in self.bodies or name.startswith("extern_kernels."):
                        self.source_nodes[name] += nodes
                        nodes = []

    def lines(self, handle: str) -> list[int]:
        kernel = _kernel_of(handle)
        return (self.calls.get(handle) or self.calls.get(kernel, [])) + self.bodies.get(kernel, [])

    def first_line(self, kernel: str) -> int:
        return (self.bodies.get(kernel) or self.calls.get(kernel) or [1])[0]


class _Mappings(Struct, frozen=True):
    """Both are by the name of a node of the post-grad graph."""

    to_pre_grad: dict[str, list[str]]
    to_code: dict[str, list[str]]


def _mappings(text: str) -> _Mappings:
    try:
        logged = orjson.loads(text)
    except orjson.JSONDecodeError:
        logged = None
    return _Mappings(_table(logged, "postToPre"), _table(logged, "postToCppCode"))


def _table(logged: Any, name: str) -> dict[str, list[str]]:
    table = logged.get(name) if isinstance(logged, dict) else None
    rows = table.items() if isinstance(table, dict) else ()
    return {node: [name for name in names if isinstance(name, str)] for node, names in rows if isinstance(names, list)}


def _trace_each(read: Read, lowerings: Sequence[Lowering]) -> list[tuple[Provenance | None, list[Kernel]]]:
    return [_trace(read, lowering) for lowering in lowerings]


def _trace(read: Read, lowering: Lowering) -> tuple[Provenance | None, list[Kernel]]:
    code, pre = _Code(text_of(lowering.code, read)), _nodes(text_of(lowering.pre_grad, read))
    mappings = _mappings(text_of(lowering.mappings, read))
    # Without mappings, the comments in the code still name the nodes that a kernel came from.
    origins = {name: [pre[node].origin for node in nodes if node in pre] for name, nodes in code.source_nodes.items()}
    provenance = None
    if any(mappings.to_pre_grad.values()) or any(mappings.to_code.values()):
        post = _nodes(text_of(lowering.post_grad, read))
        sources, rows = _rows(pre, post, code, mappings)
        provenance = Provenance(lowering.pre_grad, lowering.post_grad, lowering.code, sources, rows)
        origins |= _mapped_origins(post, mappings)
    kernels = [
        Kernel(name, lowering.code, code.first_line(name), list(filter(None, dict.fromkeys(origins.get(name, ())))))
        for name in code.bodies | origins
    ]
    return provenance, kernels


def _mapped_origins(post: dict[str, _Node], mappings: _Mappings) -> dict[str, list[Frame | None]]:
    origins: dict[str, list[Frame | None]] = defaultdict(list)
    for node, handles in mappings.to_code.items():
        if node in post:
            for handle in handles:
                origins[_kernel_of(handle)].append(post[node].origin)
    return origins


def _rows(
    pre: dict[str, _Node], post: dict[str, _Node], code: _Code, mappings: _Mappings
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

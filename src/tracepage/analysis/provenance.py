"""Which source line became which graph node and which kernel."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from tracepage.model.compile import Artifact, Records
from tracepage.model.stack import Frame, quoted_frame
from tracepage.store.artifacts import Store

_NODE = re.compile(r"\s+(\w+)(?::| = )")
_DEFINITION = re.compile(
    r"(?:(\w+) = async_compile\.\w+\(|\s*async_compile\.\w+\('(\w+)'|extern \"C\" +void +(?!kernel)(\w+)\()"
)
_CALLED = re.compile(r"(?<![\w.])(?:call_)?([\w.]+?)(?:\.run)?\(")
_ROLES = {
    **dict.fromkeys(("dynamo_output_graph", "before_pre_grad_graph", "inductor_pre_grad_graph"), "pre"),
    **dict.fromkeys(("inductor_post_grad_graph", "after_post_grad_graph"), "post"),
    **dict.fromkeys(("inductor_output_code", "inductor_aot_wrapper_code", "inductor_aot_code"), "code"),
}
_MAPPINGS = "inductor_provenance_tracking_node_mappings"


class Kernel(NamedTuple):
    name: str
    code: Artifact
    line: int
    frames: list[Frame]


@dataclass(slots=True)
class Provenance:
    artifacts: list[Artifact | None]
    """The pre-grad graph, the post-grad graph and the code."""
    sources: list[Frame] = field(default_factory=list)
    rows: list[list[list[int]]] = field(default_factory=list)
    """Lines that belong together: positions in `sources` from 1, then lines of each artifact."""


def _nodes(graph: str) -> dict[str, tuple[int, Frame | None]]:
    nodes: dict[str, tuple[int, Frame | None]] = {}
    frame = None
    for number, line in enumerate(graph.split("\n"), 1):
        if node := _NODE.match(line):
            nodes.setdefault(node[1], (number, frame))
        elif line.lstrip().startswith("#"):
            frame = quoted_frame(line)
    return nodes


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
                body = None if line.lstrip().startswith("'''") or (line == "}" and is_cpp) else body
            elif defined := _DEFINITION.match(line):
                body = self.bodies[defined[defined.lastindex or 0]] = [number]
            elif "[Provenance debug handles]" in line:
                for handle in re.findall(r"(?<![\w.])[\w.]+:\d+", line):
                    self.calls[handle] += [number, number + 1]
            elif "Source Nodes: [" in line:
                nodes = line.partition("Source Nodes: [")[2].partition("]")[0].split(", ")
            elif "(" in line and len(line) < 5000:
                for name in _CALLED.findall(line):
                    self.calls[name].append(number)
                    if name in self.bodies or name.startswith("extern_kernels."):
                        self.source_nodes[name] += nodes
                        nodes = []

    def lines(self, kernel: str) -> list[int]:
        """Version 2 of the mappings names one call, as "name:handle". Version 1 names the kernel."""
        name = kernel.rpartition(":")[0] or kernel
        return (self.calls.get(kernel) or self.calls.get(name, [])) + self.bodies.get(name, [])


def _names(mappings: Any, table: str) -> dict[str, list[str]]:
    found = mappings.get(table) if isinstance(mappings, dict) else None
    items = found.items() if isinstance(found, dict) else ()
    return {key: [name for name in names if isinstance(name, str)] for key, names in items if isinstance(names, list)}


def _graphs(owner: Records) -> Iterator[dict[str, Artifact]]:
    """For each piece of generated code: the graphs before it and the mappings after it."""
    latest: dict[str, Artifact] = {}
    for artifact in owner.artifacts:
        role = "mappings" if artifact.name == _MAPPINGS else _ROLES.get(artifact.name)
        if role and role != "mappings" and "code" in latest:
            yield latest
            latest = {"pre": latest["pre"]} if "pre" in latest else {}
        if role:
            latest[role] = artifact
    if "code" in latest:
        yield latest


def trace_origins(owner: Records, store: Store) -> tuple[list[Provenance], list[Kernel]]:
    provenances: list[Provenance] = []
    kernels: list[Kernel] = []
    for graph in _graphs(owner):
        try:
            mappings = orjson.loads(store.get(graph["mappings"])) if "mappings" in graph else None
        except orjson.JSONDecodeError:
            mappings = None
        code, pre = _Code(store.text(graph["code"])), _nodes(store.text(graph.get("pre")))
        # Without mappings, the comments in the code still name the nodes that a kernel came from.
        frames = {name: [pre[node][1] for node in nodes if node in pre] for name, nodes in code.source_nodes.items()}
        to_pre, to_code = _names(mappings, "postToPre"), _names(mappings, "postToCppCode")
        if any(to_pre.values()) or any(to_code.values()):
            post = _nodes(store.text(graph.get("post")))
            provenances.append(_provenance(graph, pre, post, code, to_pre, to_code))
            mapped: dict[str, list[Frame | None]] = defaultdict(list)
            for node, names in to_code.items():
                for name in names if node in post else ():
                    mapped[name.rpartition(":")[0] or name].append(post[node][1])
            frames |= mapped
        for name in {**code.bodies, **frames}:
            line = (code.bodies.get(name) or code.calls.get(name) or [1])[0]
            kernels.append(
                Kernel(name, graph["code"], line, [frame for frame in dict.fromkeys(frames.get(name, ())) if frame])
            )
    return provenances, kernels


def _provenance(
    graph: dict[str, Artifact],
    pre: dict[str, tuple[int, Frame | None]],
    post: dict[str, tuple[int, Frame | None]],
    code: _Code,
    to_pre: dict[str, list[str]],
    to_code: dict[str, list[str]],
) -> Provenance:
    frames = {frame for _, frame in (*pre.values(), *post.values()) if frame}
    sources = sorted(frames, key=lambda frame: (frame.file, frame.line or 0, frame.function, frame.source or ""))
    position = {frame: number for number, frame in enumerate(sources, 1)}
    rows = [[[position[frame]], [line], [], []] for line, frame in pre.values() if frame]
    for node, (line, frame) in post.items():
        origins = [pre[name] for name in to_pre.get(node, ()) if name in pre]
        own = {position[one] for one in (frame, *(origin for _, origin in origins)) if one}
        generated = [number for kernel in to_code.get(node, ()) for number in code.lines(kernel)]
        rows.append([sorted(own), [number for number, _ in origins], [line], generated])
    return Provenance([graph.get(role) for role in ("pre", "post", "code")], sources, rows)

"""Questions about the nodes of Dynamo's graph, and graphs that are made of some of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import torch

from ..places import Place, is_plumbing, place

_FRAME = re.compile(r'File "(.+)", line (\d+), in (\S+)')
_TORCHS_OWN = (
    "aten",
    "prims",
    "quantized",
    "inductor",
    "higher_order",
    "_c10d_functional",
    "_c10d_functional_autograd",
)
_UNDO_A_MODE = ("_exit_autocast", "_exit_inference_mode", "_set_grad_enabled")


def stack_of(node: Any) -> list[Place]:
    frames = _FRAME.findall(node.stack_trace or "") if node else []
    return [place(file, int(line), function) for file, line, function in frames if not is_plumbing(file)]


def operator_of(node: Any) -> str:
    if is_a_custom_operator(node):
        return str(node.target).removesuffix(".default")
    return str(getattr(node.target, "__name__", node.target))


def is_a_custom_operator(node: Any) -> bool:
    is_an_operator = isinstance(node.target, (torch._ops.OpOverload, torch._ops.OpOverloadPacket))
    return is_an_operator and str(node.target).partition(".")[0] not in _TORCHS_OWN


def calls_other_code(graph: Any) -> bool:
    """Whether the graph calls code that may keep state, or has buffers.

    The extra calls of a check would change those.
    """
    codes = (getattr(node.target, "__code__", None) for node in graph.graph.nodes)
    is_foreign = any(code and not is_plumbing(code.co_filename) for code in codes)
    return is_foreign or bool(list(graph.buffers())) or any(map(is_a_custom_operator, graph.graph.nodes))


def is_a_tensor(node: Any) -> bool:
    return isinstance(node.meta.get("example_value"), torch.Tensor)


def operations(graph: Any) -> list[Any]:
    return [node for node in graph.graph.nodes if node.op.startswith("call_")]


def live_after(graph: Any, count: int) -> list[Any]:
    """The tensors that the first `count` operations make and that later operations still need."""
    done = operations(graph)[:count]
    known = set(done)
    return [node for node in done if is_a_tensor(node) and not known.issuperset(node.users)]


def part_of(graph: Any, inputs: Sequence[Any], kept: Sequence[Any], outputs: Sequence[Any]) -> Any:
    """A new graph, which has none of the notes that tie Dynamo's to the compile that it came from."""
    part, wanted = torch.fx.Graph(), set(kept)
    copies = {node: part.placeholder(node.name) for node in inputs}
    for node in graph.graph.nodes:
        undoes_a_mode = getattr(node.target, "__name__", "") in _UNDO_A_MODE
        is_possible = all(given in copies for given in node.all_input_nodes)
        is_a_needed_attribute = node.op == "get_attr" and not wanted.isdisjoint(node.users)
        if node not in copies and (node in wanted or is_a_needed_attribute or (undoes_a_mode and is_possible)):
            copies[node] = part.node_copy(node, copies.__getitem__)
            copies[node].meta, copies[node].type = {}, None
    part.output(tuple(copies[node] for node in outputs))
    return torch.fx.GraphModule(graph, part)


def placeholders(graph: Any) -> list[Any]:
    return [node for node in graph.graph.nodes if node.op == "placeholder"]


def outputs(graph: Any) -> Sequence[Any]:
    *_, last = graph.graph.nodes
    return list(last.args[0])

"""Checks that each custom operator in a graph does what it declares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from . import nodes
from .outcomes import outcome_of


def _tensors(value: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _is_unchanged(before: Any, after: Any) -> bool:
    return bool(((before == after) | (before.isnan() & after.isnan())).all())


def _fits(fake: Any, real: Any) -> bool:
    if fake.dtype != real.dtype or fake.dim() != real.dim():
        return False
    # A symbolic size was made for another call.
    sizes = zip(fake.shape, real.shape, fake.stride(), real.stride())
    return all(
        (type(size) is not int or size == real_size) and (type(stride) is not int or stride == real_stride or size == 1)
        for size, real_size, stride, real_stride in sizes
    )


def misdeclared(graph: Any, inputs: Sequence[Any]) -> dict[str, object] | None:
    found: list[dict[str, object]] = []

    class Inspector(torch.fx.Interpreter):  # type: ignore[misc]
        def run_node(self, node: Any) -> Any:
            if found or not nodes.is_a_custom_operator(node):
                return super().run_node(node)
            arguments, keywords = self.fetch_args_kwargs_from_env(node)
            declared = getattr(node.target, "default", node.target)._schema.arguments
            given = dict(zip((one.name for one in declared), arguments)) | keywords
            may_change = {one.name for one in declared if one.alias_info}
            others = [(name, one) for name in given if name not in may_change for one in _tensors(given[name])]
            before = [tensor.detach().clone() for _, tensor in others]
            value = super().run_node(node)
            changed = [name for (name, now), earlier in zip(others, before) if not _is_unchanged(earlier, now)]
            memory = {tensor.untyped_storage().data_ptr() for _, tensor in others if tensor.numel()}
            facts: dict[str, object] = {"operator": nodes.operator_of(node), "stack": nodes.stack_of(node)}
            if changed:
                found.append(facts | {"kind": "mutation", "argument": changed[0]})
            elif any(output.untyped_storage().data_ptr() in memory for output in _tensors(value)):
                found.append(facts | {"kind": "alias"})
            elif not all(map(_fits, _tensors(node.meta.get("example_value")), _tensors(value))):
                found.append(facts | {"kind": "fake kernel"})
            return value

    if any(map(nodes.is_a_custom_operator, graph.graph.nodes)):
        outcome_of(Inspector(graph).run, inputs)
    return found[0] if found else None

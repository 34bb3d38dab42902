"""The compiles of one function side by side, with the inputs that differ."""

from typing import NamedTuple

from tracepage.analysis.blame import Recompile, blame
from tracepage.model.compile import Compile
from tracepage.model.shapes import Tensor, plain_source

MOST_COLUMNS = 6


class Lineup(NamedTuple):
    columns: list[str]
    omitted: int
    rows: list[tuple[Compile, Recompile | None, list[str]]]


def _describe(tensor: Tensor | None, with_stride: bool) -> str:
    if tensor is None:
        return ""
    text = f"{tensor.dtype}{list(tensor.shape or ())} {tensor.device}".replace("'", "")
    return text + " grad" * tensor.requires_grad + f" stride {tensor.stride}" * with_stride


def line_up(compiles: list[Compile]) -> Lineup:
    inputs = [{tensor.source: tensor for tensor in compile.inputs} for compile in compiles]
    variants: dict[str, set[Tensor]] = {}
    for tensors in inputs:
        for source, tensor in tensors.items():
            variants.setdefault(source, set()).add(tensor)
    differing = [source for source, seen in variants.items() if len({tensor[:-1] for tensor in seen}) > 1]
    shown = {
        source: len({(tensor.shape, tensor.stride) for tensor in variants[source]})
        > len({tensor.shape for tensor in variants[source]})
        for source in differing[:MOST_COLUMNS]
    }
    blamed = {recompile.compile: recompile for recompile in blame(compiles)}
    rows = [
        (compile, blamed.get(compile), [_describe(tensors.get(source), stride) for source, stride in shown.items()])
        for compile, tensors in zip(compiles, inputs, strict=True)
    ]
    return Lineup([plain_source(source) for source in shown], len(differing) - len(shown), rows)

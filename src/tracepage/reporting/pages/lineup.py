"""The compiles of one function side by side, with the inputs that differ."""

from collections import defaultdict

from msgspec import Struct

from tracepage.compiles.names import function_of_all
from tracepage.compiles.titles import title_of
from tracepage.diagnosis.recompiles.guard_words import change_in_words, history
from tracepage.model.analysis import Family
from tracepage.model.compile import Compile, Occasion
from tracepage.model.reasons import GuardFailure
from tracepage.model.shapes import Tensor, spoken
from tracepage.model.stack import Frame
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.urls import Link, diff_page

MOST_COLUMNS = 6

_OCCASIONS = {
    Occasion.FIRST: "first call",
    Occasion.RECOMPILE: "no reason logged",
    Occasion.REFUSED: "refused",
    Occasion.RETRY: "another try, after the one before failed",
    Occasion.APART: "compiled apart, for another call of torch.compile",
    Occasion.EXPORT: "export",
    Occasion.AHEAD_OF_TIME: "compiled ahead of time",
    Occasion.LOADED: "loaded from the precompile cache",
}


class Cell(Struct, frozen=True):
    text: str
    has_changed: bool


class Row(Struct, frozen=True):
    compile: Chip
    seconds: float | None
    occasion: str
    """Why it compiled, for when no guard explains that."""
    reason: str
    evidence: str
    diffs: list[Link]
    cells: list[Cell]


class Lineup(Struct, frozen=True):
    title: str
    place: Frame | None
    columns: list[str]
    omitted: int
    rows: list[Row]


def line_up(family: Family) -> Lineup:
    variants: dict[str, set[Tensor]] = defaultdict(set)
    for compile in family.compiles:
        for tensor in compile.inputs:
            variants[tensor.source].add(tensor)
    differing = [source for source, seen in variants.items() if len(seen) > 1 and _differ_visibly(seen)]
    shows_stride = {source: _differ_in_stride(variants[source]) for source in differing[:MOST_COLUMNS]}

    rows: list[Row] = []
    for previous, compile in zip([None, *family.compiles], family.compiles, strict=False):
        tensors = {tensor.source: tensor for tensor in compile.inputs}
        texts = [_describe(tensors.get(source), with_stride) for source, with_stride in shows_stride.items()]
        earlier = [cell.text for cell in rows[-1].cells] if rows else texts
        guard = family.blamed.get(compile.key)
        rows.append(
            Row(
                compile=chip_of(compile),
                seconds=compile.seconds,
                occasion=_OCCASIONS[compile.occasion],
                reason=change_in_words(guard) if guard else "",
                evidence=_evidence(guard) if guard else "",
                diffs=_diffs(previous, compile) if previous else [],
                cells=[Cell(text, bool(text) and text != old) for text, old in zip(texts, earlier, strict=True)],
            )
        )
    function, columns = function_of_all(family.compiles), list(map(spoken, shows_stride))
    return Lineup(title_of(function), function.shown_place, columns, omitted=len(differing) - len(columns), rows=rows)


def _evidence(guard: GuardFailure) -> str:
    values = [value for value in (guard.old, guard.new) if value is not None]
    return history(guard, values, is_whole=guard.new is not None) or spoken(guard.text)


def _differ_visibly(tensors: set[Tensor]) -> bool:
    return len({tensor._replace(storage_bytes=None) for tensor in tensors}) > 1


def _differ_in_stride(tensors: set[Tensor]) -> bool:
    """Whether the strides differ between tensors that have the same shape."""
    return len({(tensor.shape, tensor.stride) for tensor in tensors}) > len({tensor.shape for tensor in tensors})


def _describe(tensor: Tensor | None, with_stride: bool) -> str:
    if tensor is None:
        return ""
    parts = [f"{tensor.dtype}[{', '.join(map(str, tensor.shape or ()))}] {tensor.device}"]
    if tensor.requires_grad:
        parts.append("grad")
    if with_stride:
        parts.append(f"stride {tensor.stride}")
    return " ".join(parts)


def _diffs(previous: Compile, compile: Compile) -> list[Link]:
    pairs = {"graph": (previous.graph, compile.graph), "guards": (previous.guards, compile.guards)}
    return [Link(label, diff_page(before, after)) for label, (before, after) in pairs.items() if before and after]

"""Where Inductor cut a graph for CUDA graphs. It makes a function of each recorded piece, and `call` runs the rest."""

import re
from itertools import groupby
from typing import NamedTuple

from tracepage.compiles.fx import Node
from tracepage.compiles.kernels.code import KernelSite
from tracepage.model.kernels import Kernel, KernelKind
from tracepage.model.reasons import CudagraphSkip, Setback
from tracepage.model.stack import Frame

_CALL = re.compile(r"\n( *)def call\(.*(?:\n(?:\1 .*)?(?=\n|\Z))*")
_REPLAY = re.compile(r"= self\.partitions\[\d+\]\(")


class _Statement(NamedTuple):
    """Work between the pieces that is no kernel."""

    pattern: re.Pattern[str]
    operator: str
    """Its name in the graph, which has its line."""
    reason: str


_STATEMENTS = (
    _Statement(re.compile(r" *buf\d+\.copy_\("), "prims.device_put", "DeviceCopy ops"),
    _Statement(re.compile(r" *\w+ = \w+\.item\(\)"), "_local_scalar_dense", "unbacked binding ops"),
    _Statement(re.compile(r" *if \w+(?:\.item\(\))?:$"), "higher_order.cond", "Conditional ops"),
    _Statement(re.compile(r" *while "), "higher_order.while_loop", "Conditional ops"),
)


class Partitions(NamedTuple):
    recorded: int = 0
    outside: tuple[tuple[int, str], ...] = ()
    """The number and the text of each line of `call`."""


def partitions_in(code: str) -> Partitions:
    call = _CALL.search(code) if "\ndef partition_0(" in code else None
    if call is None:
        return Partitions()
    lines = tuple(enumerate(call[0].split("\n"), code.count("\n", 0, call.start()) + 1))
    return Partitions(sum(bool(_REPLAY.search(text)) for _, text in lines), lines)


def cuts_in(partitions: Partitions, calls: list[tuple[KernelSite, Kernel]], graph: list[Node]) -> list[CudagraphSkip]:
    """The code does not hold torch's reasons, so they are told from what runs outside the pieces."""
    by_line = {site.line: kernel for site, kernel in calls} if partitions.outside else {}
    work: list[list[tuple[str, Frame | None]] | None] = []
    for number, text in partitions.outside:
        if _REPLAY.search(text):
            work.append(None)
        elif kernel := by_line.get(number):
            work.append([(_reason_for(kernel), next(iter(kernel.frames), None))])
        elif statement := next((one for one in _STATEMENTS if one.pattern.match(text)), None):
            origins = [node.origin for node in graph if statement.operator in node.target]
            work.append([(statement.reason, origin) for origin in origins or [None]])
    pieces = partitions.recorded + sum(is_outside for is_outside, _ in groupby(work, key=bool))
    reasons = dict.fromkeys(reason for one in work for reason in one or ())
    return [
        CudagraphSkip(reason, (frame,) if frame else (), Setback.CUT, pieces, partitions.recorded)
        for reason, frame in reasons
    ]


def _reason_for(kernel: Kernel) -> str:
    if kernel.kind is KernelKind.CPP:
        return "cpu ops"
    return "a kernel left out of the pieces" if kernel.kind is KernelKind.TRITON else f"unrecorded op ({kernel.name})"

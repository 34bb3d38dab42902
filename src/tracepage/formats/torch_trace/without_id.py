"""Compiling that torch logs under no compile id, as when vLLM hands a piece of a graph to Inductor at its first call.

Such work has events, but no metrics. So its time is that of its events, and its outcome is read from which are there.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from tracepage.formats.torch_trace.context import Writer
from tracepage.model.compile import Compile, Records, Status
from tracepage.model.reasons import Failure
from tracepage.model.spans import Phase, Span, nested

_BEFORE_THE_GRAPH = "_recursive_pre_grad_passes"
_INDUCTORS_ENTRY = re.compile(r"inductor_compile|compile_fx_inner")
_AOT_GRAPH = re.compile(r"aot_\w*graph")


def work_without_id(writer: Writer) -> list[Compile]:
    """One compile for each graph. Its records also stay among those without a compile."""
    if not any(span.phase for span in writer.loose.records.spans):
        return []
    counted = _Counted(writer)
    last_start = max((span.start for state in writer.compiles for span in state.records.spans), default=0)
    found = []
    for work in _graphs(writer):
        # A step that never ended, though later compiles began, has only lost its end.
        spans = [span for span in work.spans if not (span.cut_off and span.start < last_start)]
        trees = [tree for tree in _trees(spans) if not counted.overlaps(tree[0])]
        work.spans = [span for tree in trees for span in tree]
        # Threads that build kernels for a compile log under no id too.
        if all(span.phase in (None, Phase.KERNELS) for span in work.spans):
            continue
        work.seconds = work.forward_seconds = round(sum(tree[0].last - tree[0].start for tree in trees) / 1e6, 6)
        work.stack = next((one.stack for one in reversed(work.artifacts) if one.stack), ())
        if any(span.cut_off for span in work.spans):
            work.status = Status.UNFINISHED
        elif phase := phase_that_raised(work):
            work.status = Status.FAILED
            work.failures.append(Failure(message=f"{phase} stopped without a result", is_inferred=True))
        else:
            work.status = Status.OK
        found.append(work)
    return found


def phase_that_raised(work: Records) -> Phase | None:
    """An exception closes the steps that it passes through, so it shows only by what never follows."""
    steps = [span.name for span in work.spans]
    # Whether it used the cache or not, Inductor says so as its last act on a graph.
    if steps.count("fx_codegen_and_compile") > sum(step.startswith("fx_graph_cache_") for step in steps):
        return Phase.INDUCTOR
    if any(step.endswith(".fw_compiler_base") for step in steps) and not any(map(_INDUCTORS_ENTRY.fullmatch, steps)):
        return Phase.INDUCTOR
    is_for_inductor = work.artifact("before_pre_grad_graph") and "create_aot_dispatcher_function" in steps
    if is_for_inductor and not any(_AOT_GRAPH.fullmatch(artifact.name) for artifact in work.artifacts):
        return Phase.AOT_AUTOGRAD
    return None


def _graphs(writer: Writer) -> Iterator[Compile]:
    """A graph is done when an outermost step that compiles has ended."""
    loose, work = writer.loose.records, Compile()
    spans_taken = artifacts_taken = 0
    for pause in writer.pauses:
        spans = loose.spans[spans_taken : pause.spans]
        work.spans += spans
        work.artifacts += loose.artifacts[artifacts_taken : pause.artifacts]
        spans_taken, artifacts_taken = pause
        if any(span.phase and span.name != _BEFORE_THE_GRAPH for span in spans):
            yield work
            work = Compile()
    work.spans += loose.spans[spans_taken:]
    work.artifacts += loose.artifacts[artifacts_taken:]
    yield work


def _trees(spans: list[Span]) -> list[list[Span]]:
    """Each outermost step, and then those inside it."""
    trees: list[list[Span]] = []
    for span, around in nested(spans):
        if around:
            trees[-1].append(span)
        else:
            trees.append([span])
    return trees


class _Counted:
    """The times that a compile or a metrics record accounts for already."""

    def __init__(self, writer: Writer) -> None:
        owners = [state.records for state in writer.compiles]
        times: list[tuple[float, float]] = [
            (span.start, span.last) for owner in owners for span in owner.spans if span.phase
        ]
        logged = [metrics for owner in owners for metrics in owner.forward + owner.backward + owner.runtime]
        for metrics in logged + writer.loose.records.forward:
            if metrics.start and metrics.seconds:
                times.append((metrics.start * 1e6, (metrics.start + metrics.seconds) * 1e6))
        times.sort()
        self._starts = [start for start, _ in times]
        self._latest_ends = list(accumulate((end for _, end in times), max))

    def overlaps(self, span: Span) -> bool:
        earlier = bisect_left(self._starts, span.last)
        return earlier > 0 and self._latest_ends[earlier - 1] > span.start

"""The findings of a PyTorch/XLA run: recompiles, reads in mid-step, and operators that ran on the CPU."""

from collections import Counter
from collections.abc import Iterator

from tracepage.analysis.common import identity_of
from tracepage.analysis.xla.cuts import Site, cuts_of, line_of, sites_of
from tracepage.analysis.xla.recompiles import find_recompiles
from tracepage.model.compile import Link
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.graph_text import dimensions_of
from tracepage.model.pages import graph_page
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame, Origin, Stack
from tracepage.model.words import some, times
from tracepage.model.xla import Cause, Event, XlaRun
from tracepage.store.artifacts import Store

_SCALAR_READ = "aten::_local_scalar_dense"


def _reads_a_scalar(run: XlaRun, site: Site | None) -> bool | None:
    """Torch counts `.item()` as a fallback too. Only the dumped graph, whose output is one number, tells them apart."""
    shapes = [shape for key in (site.graphs if site else ()) for shape in run.graphs[key].output_shapes]
    return all(set(dimensions_of(shape)) <= {1} for shape in shapes) if shapes else None


def find(recording: Recording, store: Store) -> Iterator[Finding]:
    if (run := recording.xla) is None:
        return
    cuts = cuts_of(run)
    yield from find_recompiles(recording, run, cuts, store)
    reads = {site.place: site for site in sites_of(cuts) if site.cause is Cause.READ}
    counted = [name for name in run.counters if name.startswith("aten::")]
    ops = [op for op in dict.fromkeys(run.unlowered + counted) if op != _SCALAR_READ]
    only_scalars = not ops and bool(counted or run.advice)
    counts: Counter[Frame | None] = Counter()
    stacks: dict[Frame | None, Stack] = {}
    for stack, count in run.fallbacks.items():
        counts[line_of(stack)] += count
        stacks.setdefault(line_of(stack), stack)
    is_scalar = {place: only_scalars or _reads_a_scalar(run, reads.get(place)) for place in counts}
    on_cpu = [place for place in counts if not is_scalar[place]]
    for place in on_cpu:
        is_sure = is_scalar[place] is False or (bool(ops) and len(on_cpu) == 1)
        if is_sure:
            reads.pop(place, None)
        yield _fallback(place, stacks[place], counts[place], ops, is_sure)
    if ops and not on_cpu:
        # With no exit summary, a cut that brings whole tensors to the host is the likely place.
        likely = [site for site in reads.values() if _reads_a_scalar(run, site) is False]
        yield from (_fallback(site.place, site.example.stack, site.visits, ops, False) for site in likely)
        if not likely:
            yield _fallback(None, (), sum(run.counters.get(op, 1) for op in ops), ops, True)
    yield from map(_host_sync, reads.values())


def _inside(stack: Stack) -> str:
    return f" in `{stack[-1].function}` ({stack[-1].where})" if stack and stack[-1].origin is not Origin.USER else ""


def _fallback(place: Frame | None, stack: Stack, count: int, ops: list[str], is_sure: bool) -> Finding:
    lines = [
        f"It happened {times(count)}{_inside(stack)}."
        if stack
        else "The log does not say where: the exit summary of `PT_XLA_DEBUG=1` would."
    ]
    lines += [f"Operators that XLA could not lower in this run: {some([f'`{op}`' for op in ops])}."] * bool(ops)
    lines += ["It may also be a plain read, such as `.item()`: the log does not tell the two apart."] * (not is_sure)
    return Finding(
        Kind.XLA_FALLBACK,
        Severity.WARNING,
        identity_of(place or (stack[-1] if stack else None)),
        f"`{ops[0]}` ran on the CPU" if is_sure and len(ops) == 1 else f"An operator ran on the CPU{_inside(stack)}",
        "\n".join(lines),
        "Each time, the graph is cut and tensors go to the host and back. Use operators that XLA supports, or move "
        "this out of the step.",
        place,
        count,
        stacks=[("Called from", stack)],
    )


def _host_sync(site: Site) -> Finding:
    refused, stack = site.events[Event.REFUSED], site.example.stack
    effect = (
        "`full_graph=True` refused the cut and raised an error"
        if refused
        else "The step was cut there and the host waited"
    )
    return Finding(
        Kind.XLA_HOST_SYNC,
        Severity.ERROR if refused else Severity.WARNING,
        identity_of(site.place),
        "A tensor's value is read in the middle of a step" + (f", at {site.place.where}" if site.place else ""),
        f"{effect}, {times(site.visits)}{_inside(stack)}. It is an `.item()`, a `print`, a branch on a tensor or an "
        "operator that ran on the CPU.",
        "Read it after `torch_xla.sync()`, only every so many steps, or in `xm.add_step_closure`.",
        site.place,
        site.visits,
        stacks=[("Cut at", stack)],
        links=[Link(f"Graph {key[:8]}", graph_page(key)) for key in list(site.graphs)[:2]],
    )

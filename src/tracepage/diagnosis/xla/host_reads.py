"""Where is a value read in mid-step, and which operators ran on the CPU?"""

from collections import Counter
from collections.abc import Iterator

from tracepage.compiles.common import identity_of
from tracepage.diagnosis.cause import diagnosis_of
from tracepage.diagnosis.xla import causes
from tracepage.diagnosis.xla.evidence import HostRead, RanOnCpu
from tracepage.formats.xla.cuts import CutSite, line_of
from tracepage.formats.xla.graph_text import dimensions_of
from tracepage.formats.xla.model import Trigger, XlaRun
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import joined

_SCALAR_READ = "aten::_local_scalar_dense"


def _reads_a_scalar(run: XlaRun, site: CutSite | None) -> bool | None:
    """Torch counts `.item()` as a fallback too. Only the dumped graph, whose output is one number, tells them apart."""
    shapes = [shape for graph_hash in (site.graphs if site else ()) for shape in run.graphs[graph_hash].output_shapes]
    return all(set(dimensions_of(shape)) <= {1} for shape in shapes) if shapes else None


def find_reads_and_fallbacks(run: XlaRun, sites: list[CutSite]) -> Iterator[AnyFinding]:
    reads = {site.place: site for site in sites if site.trigger is Trigger.READ}
    counted = [name for name in run.counters if name.startswith("aten::")]
    unlowered = [op for op in dict.fromkeys(run.unlowered + counted) if op != _SCALAR_READ]
    only_scalars = not unlowered and bool(counted or run.advice)

    counts: Counter[Frame | None] = Counter()
    stacks: dict[Frame | None, Stack] = {}
    for stack, count in run.fallbacks.items():
        counts[line_of(stack)] += count
        stacks.setdefault(line_of(stack), stack)
    is_scalar = {place: only_scalars or _reads_a_scalar(run, reads.get(place)) for place in counts}
    on_cpu = [place for place in counts if not is_scalar[place]]
    for place in on_cpu:
        is_sure = is_scalar[place] is False or (bool(unlowered) and len(on_cpu) == 1)
        if is_sure:
            reads.pop(place, None)
        yield _fallback(place, counts[place], RanOnCpu(unlowered=unlowered, is_sure=is_sure, stack=stacks[place]))

    if unlowered and not on_cpu:
        # With no exit summary, a cut that brings whole tensors to the host is the likely place.
        likely = [site for site in reads.values() if _reads_a_scalar(run, site) is False]
        for site in likely:
            del reads[site.place]  # the finding says that it may be a plain read
            evidence = RanOnCpu(unlowered=unlowered, is_sure=False, stack=site.example.stack)
            yield _fallback(site.place, site.visits, evidence)
        if not likely:
            count = sum(run.counters.get(op, 1) for op in unlowered)
            yield _fallback(None, count, RanOnCpu(unlowered=unlowered, is_sure=True, stack=()))
    yield from map(_host_read, reads.values())


def _fallback(place: Frame | None, count: int, evidence: RanOnCpu) -> Finding[RanOnCpu]:
    innermost = evidence.stack[-1] if evidence.stack else None
    return Finding(
        kind=Kind.XLA_FALLBACK,
        severity=Severity.WARNING,
        diagnosis=diagnosis_of(causes.UNLOWERED_OPERATOR),
        evidence=evidence,
        plain_identity=joined(Kind.XLA_FALLBACK, *identity_of(place or innermost)),
        place=place,
        count=count,
    )


def _host_read(site: CutSite) -> Finding[HostRead]:
    return Finding(
        kind=Kind.XLA_HOST_SYNC,
        severity=Severity.ERROR if site.refusals else Severity.WARNING,
        diagnosis=diagnosis_of(causes.READ_IN_MID_STEP),
        evidence=HostRead(was_refused=bool(site.refusals), graphs=list(site.graphs)[:2], stack=site.example.stack),
        plain_identity=joined(Kind.XLA_HOST_SYNC, *identity_of(site.place)),
        place=site.place,
        count=site.visits,
    )

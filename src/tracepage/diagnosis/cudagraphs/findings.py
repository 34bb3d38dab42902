"""One finding for each line and reason, from what torch said, from its generated code and from its recordings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from tracepage.compiles.common import function_of, keys_of, library_of, named, place_of
from tracepage.diagnosis.cause import Circumstances, diagnose
from tracepage.diagnosis.cudagraphs.causes import CAUSES, RECORDED_OFTEN
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.message import Message
from tracepage.model.compile import Compile, Records
from tracepage.model.finding import Diagnosis, Finding, Kind, Severity
from tracepage.model.reasons import CudagraphSkip, Setback
from tracepage.model.stack import Frame
from tracepage.model.text import joined

_PARTICULARS = re.compile(r" ?\(.*|\d+")
_RECORDING = "CUDAGraphNode.record"
_USUAL_RECORDINGS = 8
"""Of one graph. Above this number of sizes, torch itself warns."""

_Hit = tuple[Records, CudagraphSkip]


def find(facts: Facts) -> Iterator[Finding[CudagraphSkip]]:
    def diagnosis_of(skip: CudagraphSkip) -> Diagnosis:
        circumstances = Circumstances(release=facts.recording.release, library=library_of(skip.stack, None))
        return diagnose(CAUSES, Message(text=skip.reason), circumstances)

    grouped: dict[tuple[Frame | None, str], list[_Hit]] = defaultdict(list)
    for owner, skip in _setbacks(facts):
        grouped[place_of(owner, skip.stack), _reason_of(skip, diagnosis_of(skip))].append((owner, skip))
    for (place, reason), hits in grouped.items():
        owner, skip = hits[0]
        diagnosis = diagnosis_of(skip)
        yield Finding(
            kind=Kind.CUDAGRAPH_SKIP,
            severity=Severity.INFO if _is_harmless(skip, diagnosis, len(hits)) else Severity.WARNING,
            diagnosis=diagnosis,
            evidence=skip,
            plain_identity=joined(Kind.CUDAGRAPH_SKIP, *named(place), reason),
            function=function_of(owner),
            place=place,
            count=len(hits),
            compiles=keys_of(owner for owner, _ in hits),
        )


def _reason_of(skip: CudagraphSkip, diagnosis: Diagnosis) -> str:
    """One line may cut a graph in several ways that have one cause, as by a copy to the CPU and by the work there."""
    reason = _PARTICULARS.sub("", skip.reason)
    return reason if skip.setback is Setback.SKIPPED else f"{skip.setback}: {diagnosis.cause or reason}"


def _is_harmless(skip: CudagraphSkip, diagnosis: Diagnosis, count: int) -> bool:
    if skip.setback is Setback.CUT:
        return diagnosis.is_normal or skip.recorded == 1
    if skip.setback is Setback.RECORDED_AGAIN:
        return count <= _USUAL_RECORDINGS and not re.search(rf"distinct sizes|{RECORDED_OFTEN}", skip.reason)
    return "annotation" in skip.reason


def _setbacks(facts: Facts) -> list[_Hit]:
    """Where torch's own words can be tied to a compile, they win over what its code and its steps show."""
    told = [(owner, skip) for owner in facts.recording.owners() for skip in owner.cudagraph_skips]
    known = {(owner, skip.setback) for owner, skip in told}
    cuts = [hit for hit in _cuts(facts) if not known & {(hit[0], Setback.CUT), (hit[0], Setback.SKIPPED)}]
    if cuts:
        told = [(owner, skip) for owner, skip in told if isinstance(owner, Compile) or skip.setback is not Setback.CUT]
    is_explained = any(setback is Setback.RECORDED_AGAIN for _, setback in known)
    return [*told, *cuts, *(() if is_explained else _recordings(facts))]


def _cuts(facts: Facts) -> Iterator[_Hit]:
    compiles = facts.recording.compiles_by_key()
    for program in facts.programs:
        owner = compiles.get(program.compile) if program.compile else None
        yield from ((owner or facts.recording.processes[0].loose, cut) for cut in program.cuts)


def _recordings(facts: Facts) -> Iterator[_Hit]:
    graphs = Counter(program.compile for program in facts.programs for _ in range(max(program.partitions, 1)))
    for compile in facts.recording.compiles:
        count = sum(span.name == _RECORDING for span in compile.spans)
        if graphs[compile.key] and count > _USUAL_RECORDINGS * graphs[compile.key]:
            yield compile, CudagraphSkip(f"{count} {RECORDED_OFTEN}", (), Setback.RECORDED_AGAIN)

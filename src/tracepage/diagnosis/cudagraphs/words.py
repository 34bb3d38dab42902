"""The words for CUDA graphs that were skipped, cut, recorded again or not replayed."""

from tracepage.compiles.titles import subject_of
from tracepage.diagnosis.phrases import Wording, advice_of, explanation_of, foreign_line, lines, phrase_of
from tracepage.model.finding import Finding
from tracepage.model.reasons import CudagraphSkip, Setback
from tracepage.spelling import clip

_COSTS = {
    Setback.SKIPPED: "The program asked for CUDA graphs, which launch all kernels at once. Now each is launched alone.",
    Setback.CUT: "Each piece is launched by itself, and in every call Python runs the work between the pieces.",
    Setback.RECORDED_AGAIN: "Recording a CUDA graph takes far longer than a call, and each recording holds memory.",
    Setback.NOT_REPLAYED: "So each call runs or is recorded from the start, and gains nothing from CUDA graphs.",
}


def _outcome(skip: CudagraphSkip) -> str:
    return {
        Setback.SKIPPED: "runs without CUDA graphs",
        Setback.CUT: f"has its CUDA graph cut into {skip.pieces or 'several'} pieces",
        Setback.RECORDED_AGAIN: "records its CUDA graph again",
        Setback.NOT_REPLAYED: "cannot replay its CUDA graph",
    }[skip.setback]


def setback(finding: Finding[CudagraphSkip]) -> Wording:
    skip = finding.evidence
    subject = subject_of(finding.function) if finding.function else "A function"
    lead = "Torch's reason" if skip.setback is Setback.SKIPPED else "The reason"
    return Wording(
        title=f"{subject} {_outcome(skip)}: {phrase_of(finding) or clip(skip.reason, 110)}",
        detail=lines(
            explanation_of(finding),
            f"{lead}: {clip(skip.reason, 700)}" if skip.reason else None,
            foreign_line(skip.stack),
            None if skip.recorded is None else f"CUDA graphs cover {skip.recorded} of the {skip.pieces} pieces.",
            _COSTS[skip.setback],
        ),
        advice=advice_of(finding),
        stacks=[("Found at", skip.stack)],
    )

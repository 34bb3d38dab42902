"""The words for a compile that took long."""

from tracepage.compiles.titles import subject_of
from tracepage.diagnosis.phrases import Wording, advice_of, explanation_of, lines, phrase_of, viewer_links
from tracepage.diagnosis.slow_compiles.evidence import Repeated, SlowStep
from tracepage.model.finding import Finding
from tracepage.spelling import duration, plural


def _how_long(finding: Finding[Repeated] | Finding[SlowStep]) -> str:
    return f"{subject_of(finding.function)} took {duration(finding.evidence.compile_seconds)} to compile"


def repetition(finding: Finding[Repeated]) -> Wording:
    evidence = finding.evidence
    what = f"the same block of `{evidence.blocks}`" if evidence.blocks else "the body of a loop"
    return Wording(
        title=f"{_how_long(finding)}, as its graph repeats {what} {evidence.times:,} times",
        detail=lines(
            f"The graph has {plural(evidence.operations, 'operation')}. {explanation_of(finding)}",
            f"Compiling the repeated part only once would save about {duration(finding.seconds)}, if each operation "
            "costs the same.",
        ),
        advice=advice_of(finding),
        links=viewer_links("The graph", evidence.graph),
    )


def step(finding: Finding[SlowStep]) -> Wording:
    evidence, kernel = finding.evidence, finding.evidence.slowest_kernel
    return Wording(
        title=f"{_how_long(finding)}, most of it in {phrase_of(finding)}",
        detail=lines(
            f"The longest step is `{evidence.step}`.",
            f"The slowest kernel is `{kernel.name}`, at {duration(kernel.seconds)}." if kernel else None,
        ),
        advice=advice_of(finding),
    )

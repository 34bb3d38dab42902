"""The words for a dynamic size that was fixed."""

import re

from tracepage.model.evidence import Specialized
from tracepage.model.finding import Finding
from tracepage.model.shapes import plain_source
from tracepage.reporting.wording.parts import Wording, advice_of
from tracepage.spelling import clip, some

_DIMENSION = re.compile(r"(.*)\.size\(\)\[(\d+)\]")


def specialization(finding: Finding[Specialized]) -> Wording:
    evidence, logged = finding.evidence, finding.evidence.specialization
    dimension = _DIMENSION.fullmatch(evidence.source)
    subject = (
        f"Dimension {dimension[2]} of `{clip(dimension[1], 70)}`" if dimension else f"`{clip(evidence.source, 70)}`"
    )
    values, sources = some(evidence.values), some([plain_source(source) for source in logged.sources])
    return Wording(
        title=f"{subject} was dynamic, but the code fixed it at {values}",
        detail=f"Symbol `{logged.symbol}` stands for `{sources}`, and was specialized to {values}.",
        advice=advice_of(finding),
        stacks=[("Your code", logged.user_stack), ("Framework stack", logged.stack)],
    )

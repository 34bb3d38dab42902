"""The text behind "Copy as Markdown", for a bug report."""

from collections.abc import Iterator

from tracepage.model.analysis import Analysis
from tracepage.model.finding import AnyFinding, folded
from tracepage.reporting.wording import what_it_led_to, wording_of
from tracepage.reporting.wording.run import headline
from tracepage.spelling import duration, plural, ranges

_MOST_FINDINGS = 8
_MOST_CONSEQUENCES = 3


def _inert(text: str) -> str:
    """Markdown renderers take HTML, except inside code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text.replace("`", "'")]
    parts[::2] = [part.replace("<", "\\<").replace("[", "\\[").replace("_", "\\_") for part in parts[::2]]
    return "`".join(parts)


def markdown(analysis: Analysis) -> str:
    totals = analysis.totals
    versions = ", ".join(f"{product} {version}" for product, version in analysis.versions.items())
    lines = ["### tracepage report", "", _inert(versions or "Versions not logged"), ""]
    if totals.compiles:
        cells = (
            totals.compiles,
            totals.recompiles,
            totals.graph_breaks,
            totals.failures,
            duration(totals.compile_seconds),
        )
        lines += ["| Compiles | Recompiles | Graph breaks | Failures | Compile time |", "|---|---|---|---|---|"]
        lines += [f"| {' | '.join(map(str, cells))} |", ""]
    roots = list(folded(analysis.findings).items())
    for root, consequences in roots[:_MOST_FINDINGS]:
        lines += _item(root, with_ranks=len(analysis.ranks) > 1)
        lines += [f"  - {_inert(line)}" for line in what_it_led_to(consequences, _MOST_CONSEQUENCES)]
    if len(roots) > _MOST_FINDINGS:
        lines.append(f"- and {plural(len(roots) - _MOST_FINDINGS, 'more finding')} in the report")
    if not analysis.findings:
        lines.append(f"{headline(analysis)}.")
    return "\n".join(lines) + "\n"


def _item(finding: AnyFinding, *, with_ranks: bool) -> Iterator[str]:
    wording, facts = wording_of(finding), []
    if finding.place:
        facts.append(finding.place.where)
    if finding.seconds:
        facts.append(duration(finding.seconds))
    if with_ranks and finding.ranks:
        facts.append(f"ranks {ranges(finding.ranks)}")
    aside = f" ({', '.join(facts)})" if facts else ""
    yield f"- **{finding.severity}**: {_inert(wording.title)}{_inert(aside)}"
    yield from (f"  - {_inert(line)}" for line in wording.detail.split("\n")[:2] if line.strip())

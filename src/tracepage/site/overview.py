"""What the front page of one rank and that of many have in common."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from tracepage.analysis.timing import by_function
from tracepage.model.digest import Brief, Digest, Result
from tracepage.model.finding import Finding, Severity
from tracepage.model.noise import NOISE, NUMBERING
from tracepage.model.pages import INDEX
from tracepage.model.words import duration, plural, ranges
from tracepage.site.folder import Site

FAILURES = "failures_and_restarts.html"
TIMELINE = "timeline.html"
_MARKDOWN_FINDINGS = 8


def verdict(result: Result) -> str:
    counts = Counter(finding.severity for finding in result.findings)
    if problems := [
        plural(counts[severity], severity) for severity in (Severity.ERROR, Severity.WARNING) if counts[severity]
    ]:
        return " and ".join(problems)
    if any(source.problems for source in result.inputs):
        return "No problems found in what could be read"
    return "No problems found"


def _inert(text: str) -> str:
    """Markdown renderers take HTML, except inside code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text.replace("`", "'")]
    parts[::2] = [part.replace("<", "\\<").replace("[", "\\[").replace("_", "\\_") for part in parts[::2]]
    return "`".join(parts)


def markdown(result: Result) -> str:
    totals = result.totals
    lines = [
        "### tracepage report",
        "",
        _inert(", ".join(map(" ".join, result.versions.items())) or "Versions not logged"),
        "",
    ]
    if totals.compiles:
        lines += ["| Compiles | Recompiles | Graph breaks | Failures | Compile time |", "|---|---|---|---|---|"]
        lines += ["| {} | {} | {} | {} | {} |".format(*totals[:4], duration(totals.compile_seconds)), ""]
    for finding in result.findings[:_MARKDOWN_FINDINGS]:
        facts = [finding.place.where] if finding.place else []
        facts += [duration(finding.seconds)] if finding.seconds else []
        facts += [f"ranks {ranges(finding.ranks)}"] if len(result.digests) > 1 and finding.ranks else []
        lines += [f"- **{finding.severity}**: {_inert(finding.title)}" + _inert(f" ({', '.join(facts)})" * bool(facts))]
        lines += [f"  - {_inert(line)}" for line in finding.detail.split("\n")[:2] if line.strip()]
    if (more := len(result.findings) - _MARKDOWN_FINDINGS) > 0:
        lines.append(f"- and {plural(more, 'more finding')} in the report")
    return "\n".join(lines if result.findings else [*lines, verdict(result) + "."]) + "\n"


def overview(result: Result) -> dict[str, Any]:
    briefs = [brief for digest in result.digests for brief in digest.compiles]
    homes = {brief.key: digest.home for digest in result.digests for brief in digest.compiles}
    return {
        "result": result,
        "totals": result.totals,
        "timing": result.timing,
        "verdict": verdict(result),
        "markdown": markdown(result),
        "slowest": [function for function in by_function(briefs)[:5] if function.seconds],
        "lookups": sorted(Counter((one.cache, one.outcome) for brief in briefs for one in brief.caches).items()),
        "briefs": {brief.key: brief for brief in briefs},
        "homes": homes,
    }


def write_findings(site: Site, findings: list[Finding], briefs: dict[str, Brief], homes: dict[str, str]) -> None:
    for finding in findings:
        site.add(finding.page, "finding.html", INDEX, finding=finding, briefs=briefs, homes=homes)


def write_setbacks(site: Site, digests: Iterable[Digest]) -> None:
    rows = [(digest, brief, setback) for digest in digests for brief in digest.compiles for setback in brief.setbacks]
    site.add(FAILURES, "failures.html", rows=rows)


def write_tools(site: Site) -> None:
    """The pages that are filled in the browser."""
    site.add(TIMELINE, "timeline.html")
    write_viewers(site)


def write_viewers(site: Site) -> None:
    site.add("viewer.html", "viewer.html", "-")
    site.add("compare.html", "compare.html", "-", noise=NOISE, numbering=NUMBERING)

"""The words about a whole run: its headline, and what its logs cannot tell."""

from collections import Counter, defaultdict

from tracepage.model.analysis import Analysis
from tracepage.model.finding import Severity, folded
from tracepage.model.recording import Gap
from tracepage.spelling import plural, ranges

_GAPS = {
    Gap.NO_METRICS: "This log has no metrics records, so it gives no counts, and times only where it has events.",
    Gap.BEFORE_2_6: "This torch is older than 2.6: it does not log the line of a graph break or a break inside a loop.",
    Gap.BEFORE_2_5: "This torch is older than 2.6: it does not log the line of a graph break, the reason of a "
    "recompile, the recompile limit or a break inside a loop.",
    Gap.CODE_REDACTED: "Made with `--redact-code`: names are stand-ins, and source, graphs and code are left out.",
}


def is_healthy(analysis: Analysis) -> bool:
    return all(finding.severity is Severity.INFO for finding in analysis.findings)


def headline(analysis: Analysis) -> str:
    if not is_healthy(analysis):
        counts = Counter(root.severity for root in folded(analysis.findings))
        grave = (severity for severity in (Severity.ERROR, Severity.WARNING) if counts[severity])
        return " and ".join(plural(counts[severity], severity) for severity in grave)
    if any(source.problems for source in analysis.inputs):
        return "No problems found in what could be read"
    return "No problems found"


def gaps_of(analysis: Analysis) -> list[str]:
    ranks_with: dict[Gap, list[int | None]] = defaultdict(list)
    for rank in analysis.ranks:
        for gap in rank.gaps:
            ranks_with[gap].append(rank.number)
    told = []
    for gap, ranks in ranks_with.items():
        numbers = [number for number in ranks if number is not None]
        is_general = len(ranks) == len(analysis.ranks) or None in ranks
        told.append(_GAPS[gap] if is_general else f"Rank {ranges(numbers)}: {_GAPS[gap]}")
    return told

"""Puts findings in order, and tells apart or merges those that are alike."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from tracepage.model.finding import AnyFinding, Kind
from tracepage.model.text import joined

_URGENT = (Kind.FAILURE, Kind.RANK_DIVERGENCE, Kind.UNFINISHED)


def by_importance(findings: Iterable[AnyFinding]) -> list[AnyFinding]:
    def importance(finding: AnyFinding) -> tuple[int, bool, float]:
        return finding.severity.order, finding.kind not in _URGENT, -(finding.seconds or 0)

    return sorted(findings, key=importance)


def _line(finding: AnyFinding) -> int | None:
    return finding.place.line if finding.place else None


def tell_apart(findings: Iterable[AnyFinding]) -> None:
    """Findings that are alike but for their line get their order in the file as a part of their identity."""
    seen: Counter[str] = Counter()
    for finding in sorted(findings, key=lambda finding: _line(finding) or 0):
        identity = finding.identity
        finding.identity = joined(identity, seen[identity])
        seen[identity] += 1


class Merger:
    """A finding that ranks share appears once, with the evidence of the first."""

    def __init__(self) -> None:
        self._merged: dict[tuple[str, int | None], AnyFinding] = {}

    def add(self, findings: list[AnyFinding]) -> None:
        for finding in findings:
            key = finding.identity, _line(finding)
            if key not in self._merged:
                self._merged[key] = replace(finding, ranks=[*finding.ranks], compiles=[*finding.compiles])
                continue
            first = self._merged[key]
            first.count += finding.count
            first.ranks += finding.ranks
            first.compiles += finding.compiles
            first.severity = min(first.severity, finding.severity, key=lambda severity: severity.order)
            if finding.seconds is not None:
                first.seconds = round((first.seconds or 0) + finding.seconds, 6)

    @property
    def findings(self) -> list[AnyFinding]:
        return list(self._merged.values())

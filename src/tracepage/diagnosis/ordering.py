"""Puts findings in order, and merges those that ranks share."""

from collections.abc import Iterable

from msgspec.structs import replace

from tracepage.diagnosis.fingerprints import without_its_number
from tracepage.model.finding import AnyFinding, Kind, folded

_URGENT = (Kind.FAILURE, Kind.WRONG_RESULT, Kind.RANK_DIVERGENCE, Kind.UNFINISHED)


def _importance(finding: AnyFinding) -> tuple[int, bool, bool, float]:
    return finding.severity.order, finding.kind not in _URGENT, finding.diagnosis.is_normal, -(finding.seconds or 0)


def _with_run_time_in_order(findings: list[AnyFinding]) -> list[AnyFinding]:
    """Run time cannot be compared with compile time, so findings with a run time are sorted only among themselves."""
    measured = [finding for finding in findings if finding.run_seconds is not None]
    in_order = iter(sorted(measured, key=lambda finding: (finding.severity.order, -(finding.run_seconds or 0))))
    return [finding if finding.run_seconds is None else next(in_order) for finding in findings]


def by_importance(findings: Iterable[AnyFinding]) -> list[AnyFinding]:
    """Each root is followed by its consequences."""
    tree = folded(_with_run_time_in_order(sorted(findings, key=_importance)))
    return [finding for root, consequences in tree.items() for finding in (root, *consequences)]


def _line(finding: AnyFinding) -> int | None:
    return finding.place.line if finding.place else None


class Merger:
    """A finding that ranks share appears once, with the evidence of the first."""

    def __init__(self) -> None:
        self._merged: dict[tuple[str, str, int | None], AnyFinding] = {}

    def add(self, findings: list[AnyFinding]) -> None:
        for finding in findings:
            key = without_its_number(finding.identity), without_its_number(finding.plain_identity), _line(finding)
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
            if finding.run_seconds is not None:
                first.run_seconds = (first.run_seconds or 0) + finding.run_seconds

    @property
    def findings(self) -> list[AnyFinding]:
        findings = list(self._merged.values())
        # A finding may be a root on one rank, but a consequence on the first rank that has it.
        roots = {finding.identity: finding.root for finding in findings}
        for finding in findings:
            while finding.root and roots.get(finding.root) not in (None, finding.identity):
                finding.root = roots[finding.root]
        return findings

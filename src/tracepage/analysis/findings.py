"""Asks every question, and puts the answers in order."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from tracepage.analysis import breaks, caches, export, failures, recompiles, specializations
from tracepage.analysis.xla import findings as xla
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.pages import short_hash
from tracepage.model.recording import Recording
from tracepage.store.artifacts import Store

QUESTIONS: list[Callable[[Recording, Store], Iterable[Finding]]] = [
    failures.find,
    export.find,
    recompiles.find,
    breaks.find,
    specializations.find,
    caches.find,
    xla.find,
]
_URGENT = (Kind.FAILURE, Kind.RANK_DIVERGENCE, Kind.UNFINISHED)


def by_importance(findings: Iterable[Finding]) -> list[Finding]:
    def importance(finding: Finding) -> tuple[int, bool, float]:
        return list(Severity).index(finding.severity), finding.kind not in _URGENT, -(finding.seconds or 0)

    return sorted(findings, key=importance)


def sign(findings: list[Finding], home: str = "") -> list[Finding]:
    """Give each its fingerprint and page. Those that are alike but for their line are told apart by their order."""
    seen: Counter[tuple[object, ...]] = Counter()
    for finding in sorted(findings, key=lambda finding: (finding.place and finding.place.line) or 0):
        identity = (finding.kind, *finding.identity)
        finding.fingerprint = short_hash(*identity, seen[identity])
        finding.page, finding.home = f"finding/{finding.fingerprint}.html", home
        seen[identity] += 1
    return findings


def find_all(recording: Recording, store: Store, home: str) -> list[Finding]:
    findings = [finding for question in QUESTIONS for finding in question(recording, store)]
    for finding in findings:
        finding.ranks = [] if recording.rank is None else [recording.rank]
    return by_importance(sign(findings, home))


class Merger:
    """Findings that are common to ranks appear once, in the words of the first."""

    def __init__(self) -> None:
        self._merged: dict[object, Finding] = {}

    def add(self, findings: list[Finding]) -> None:
        for finding in findings:
            key = finding.fingerprint, finding.place and finding.place.line
            if (first := self._merged.get(key)) is None:
                self._merged[key] = replace(finding, ranks=[*finding.ranks], compiles=[*finding.compiles])
                continue
            first.count += finding.count
            first.ranks += finding.ranks
            first.compiles += finding.compiles
            first.severity = min(first.severity, finding.severity, key=list(Severity).index)
            if finding.seconds is not None:
                first.seconds = round((first.seconds or 0) + finding.seconds, 6)

    @property
    def findings(self) -> list[Finding]:
        return list(self._merged.values())

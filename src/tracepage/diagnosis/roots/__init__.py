"""What follows from what: one cause, one root."""

from collections import defaultdict

from tracepage.compiles.common import total
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.library_calls.cures import offer_the_parts
from tracepage.diagnosis.library_calls.troubles import troubles_in
from tracepage.diagnosis.roots.rules import RULES, RankFindings
from tracepage.diagnosis.slow_runs.evidence import TimeOutside
from tracepage.model.finding import AnyFinding, Kind

_ADD_UP = (Kind.RECOMPILE, Kind.GRAPH_BREAK, Kind.FAILURE)
"""The kinds whose times are added up. The time of any other kind is already counted in one of these."""


def trace_to_roots(findings: list[AnyFinding], facts: Facts) -> None:
    """Sets each finding's `root`. A root gets the severity and the cost of all its consequences, and any cure that ends
    them all.
    """
    parents: dict[AnyFinding, AnyFinding] = {}

    def root_of(finding: AnyFinding) -> AnyFinding:
        while finding in parents:
            finding = parents[finding]
        return finding

    troubles = list(troubles_in(findings, facts))
    rank = RankFindings(findings, facts.recording.compiles, troubles)
    for rule in RULES:
        for effect, cause in rule(rank):
            if effect not in parents and root_of(cause) is not effect:
                parents[effect] = root_of(cause)
    for trouble in troubles:
        offer_the_parts(root_of(trouble.first), trouble)

    consequences: dict[AnyFinding, list[AnyFinding]] = defaultdict(list)
    for effect in findings:
        if effect in parents:
            consequences[root_of(effect)].append(effect)
    for root, effects in consequences.items():
        for effect in effects:
            effect.root = root.identity
        root.seconds = _cost([root, *effects])
        if root.run_seconds is not None or any(map(_is_time_in_an_abandoned_function, effects)):
            root.run_seconds = _run_cost([root, *effects])
        root.severity = min((one.severity for one in (root, *effects)), key=lambda severity: severity.order)


def _is_time_in_an_abandoned_function(finding: AnyFinding) -> bool:
    evidence = finding.evidence
    return isinstance(evidence, TimeOutside) and evidence.is_given_up and not evidence.is_an_optimizers


def _run_cost(findings: list[AnyFinding]) -> float:
    """Exact costs of breaks add up. Upper bounds do not, since they all cover the same time."""
    breaks = [
        (one.run_seconds or 0, one.evidence.is_cost_a_bound) for one in findings if isinstance(one.evidence, Broke)
    ]
    exact = sum(seconds for seconds, is_a_bound in breaks if not is_a_bound)
    return max(exact, *(finding.run_seconds or 0 for finding in findings))


def _cost(findings: list[AnyFinding]) -> float | None:
    """Two findings of one kind in one compile stand for the same time."""
    counted: set[tuple[Kind, str]] = set()
    parts = []
    for finding in sorted(findings, key=lambda finding: -(finding.seconds or 0)):
        own = {(finding.kind, key) for key in finding.compiles}
        if finding.kind in _ADD_UP and counted.isdisjoint(own):
            counted |= own
            parts.append(finding.seconds)
    candidates = (total(parts), *(finding.seconds for finding in findings))
    return max((seconds for seconds in candidates if seconds is not None), default=None)

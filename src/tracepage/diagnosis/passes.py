"""Finds a rank's findings, and holds the one list of all that changes a finding once it is found."""

from collections.abc import Callable

from tracepage.diagnosis.breaks.run_costs import charge_breaks
from tracepage.diagnosis.costs import share_out_costs
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.fingerprints import identify
from tracepage.diagnosis.marked_pieces import mark_pieces
from tracepage.diagnosis.ordering import by_importance
from tracepage.diagnosis.patching import withdraw_actions
from tracepage.diagnosis.roots import trace_to_roots
from tracepage.diagnosis.settings_in_use import fit_settings
from tracepage.diagnosis.topics import TOPIC_OF, TOPICS
from tracepage.diagnosis.tried import note_trials
from tracepage.model.finding import AnyFinding, Kind, Severity


def _note_the_rank(findings: list[AnyFinding], facts: Facts) -> None:
    for finding in findings:
        finding.ranks = [] if facts.recording.rank is None else [facts.recording.rank]


def _identify(findings: list[AnyFinding], facts: Facts) -> None:
    identify(findings, facts.recording.compiles)


def _offer_fallbacks(findings: list[AnyFinding], facts: Facts) -> None:
    for finding in findings:
        needs_none = finding.diagnosis.is_normal and finding.severity is Severity.INFO
        if not (finding.diagnosis.cures or needs_none):
            TOPIC_OF[type(finding.evidence)].fall_back(finding)


def _demote_the_probes_profile(findings: list[AnyFinding], facts: Facts) -> None:
    """The probe's profile records stacks, which slows Python down. So its times are only information, and the probe's
    own measurements decide what is slow or uncompiled.
    """
    if facts.measurement:
        for finding in findings:
            if finding.kind is Kind.SLOW_RUN and finding.run_seconds is not None:
                finding.severity = Severity.INFO


def _put_in_order(findings: list[AnyFinding], facts: Facts) -> None:
    findings[:] = by_importance(findings)


PASSES: list[Callable[[list[AnyFinding], Facts], None]] = [
    _note_the_rank,
    _demote_the_probes_profile,
    charge_breaks,
    _identify,
    trace_to_roots,  # after `_identify`, since it refers to a root by its identity
    share_out_costs,
    fit_settings,
    _offer_fallbacks,  # a root may now be more severe, or have its consequence's cause
    withdraw_actions,
    note_trials,
    _put_in_order,
    mark_pieces,  # of equal breaks, the first in the order is the worst
]


def findings_of(facts: Facts) -> list[AnyFinding]:
    for topic in TOPICS:
        facts.findings += list(topic.find(facts))
    for change in PASSES:
        change(facts.findings, facts)
    return facts.findings

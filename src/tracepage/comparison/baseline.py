"""`check --baseline`: how a run stands against the findings that a stored `summary.json` accepts."""

from msgspec import Struct

from tracepage.comparison.blind_spots import blind_spot
from tracepage.comparison.compiled_code import CompiledCode, is_much_less
from tracepage.comparison.likeness import Likeness
from tracepage.comparison.sightings import Name, Side, Sighting, side_of
from tracepage.compiles.amount import hashed
from tracepage.compiles.common import named
from tracepage.diagnosis.export.evidence import Assumed
from tracepage.model.analysis import Amount, Analysis
from tracepage.model.changes import OneSided
from tracepage.model.finding import AnyFinding, Kind, Severity, folded
from tracepage.model.text import short_hash


class Baseline(Struct, frozen=True, kw_only=True):
    side: Side
    by_fingerprint: dict[str, Sighting]
    titles: dict[Sighting, str]
    compiles: dict[str, tuple[Name, str]]
    """The function and the status of each compile, by the compile's key."""
    amount: Amount | None


class Standing(Struct, kw_only=True):
    new: list[AnyFinding] = []
    one_sided: list[OneSided] = []
    """The findings that the baseline's logs could not have shown."""
    no_longer_compiled: list[str] = []
    """The titles of the baseline's problems that are gone only because their code is no longer compiled."""
    compiles_less: bool
    amount_before: Amount | None


def against(baseline: Baseline, analysis: Analysis) -> Standing:
    run = side_of(analysis)
    sighting_of = dict(zip(analysis.findings, run.sightings, strict=True))
    same = {old: sighting_of[finding] for finding in analysis.findings if (old := _stored(finding, baseline))}
    likeness = Likeness(baseline.side, run, same)

    def is_accepted(finding: AnyFinding) -> bool:
        old = likeness.earlier.get(sighting_of[finding])
        return old is not None and not (old.severity is Severity.INFO and likeness.is_graver(sighting_of[finding], old))

    # A root takes the severity of its consequences. A baseline of the first release may have it as `info`.
    excused = {
        root
        for root, consequences in folded(analysis.findings).items()
        if sighting_of[root] in likeness.earlier and any(is_accepted(one) for one in consequences if _is_grave(one))
    }
    misread = _misread_compiles(baseline, analysis)
    standing = Standing(
        no_longer_compiled=[baseline.titles[old] for old in _no_longer_compiled(baseline, analysis, run, likeness)],
        compiles_less=is_much_less(analysis.amount and hashed(analysis.amount), than=baseline.amount),
        amount_before=baseline.amount,
    )
    for finding in filter(_is_grave, analysis.findings):
        was_overlooked = finding.kind is Kind.GRAPH_BREAK and not misread.isdisjoint(finding.compiles)
        if (
            is_accepted(finding)
            or finding in excused
            or was_overlooked
            or likeness.goes_with_its_root(sighting_of[finding])
        ):
            continue
        if why := blind_spot(sighting_of[finding], seen_by=run, missed_by=baseline.side):
            standing.one_sided.append(OneSided(finding, True, why))
        else:
            standing.new.append(finding)
    return standing


def _stored(finding: AnyFinding, baseline: Baseline) -> Sighting | None:
    stored = baseline.by_fingerprint
    return stored.get(finding.fingerprint) or stored.get(short_hash(finding.plain_identity))


def _is_grave(finding: AnyFinding) -> bool:
    """Whether a finding can fail the check.

    What is slow depends on the machine, and an export whose failure is only assumed may well have worked.
    """
    is_certain = finding.kind not in (Kind.SLOW_COMPILE, Kind.SLOW_RUN) and not isinstance(finding.evidence, Assumed)
    return is_certain and finding.severity is not Severity.INFO


def _misread_compiles(baseline: Baseline, analysis: Analysis) -> set[str]:
    """The keys of the compiles to which an earlier release of tracepage gave another status in the baseline.

    It applies only if the baseline has the very same compiles as this run.
    """
    compiles = {str(compile.key): compile for rank in analysis.ranks for compile in rank.compiles}
    then = {key: function for key, (function, _) in baseline.compiles.items()}
    now = {key: named(compile.function.place) for key, compile in compiles.items()}
    if not baseline.side.witness.is_an_earlier_release or then != now:
        return set()
    return {key for key, (_, status) in baseline.compiles.items() if status != compiles[key].status}


def _no_longer_compiled(baseline: Baseline, analysis: Analysis, run: Side, likeness: Likeness) -> list[Sighting]:
    """The baseline's problems whose functions are no longer compiled.

    A baseline does not say which lines each function had. So if new functions have appeared, the old ones may only have
    been renamed, and nothing is reported.
    """
    gone = [old for old in baseline.side.sightings if old not in likeness.later and old.severity is not Severity.INFO]
    if not gone or run.witness.is_console or run.functions - baseline.side.functions:
        return []
    entered = CompiledCode(analysis).entered
    visible = (old for old in gone if not blind_spot(old, seen_by=baseline.side, missed_by=run))
    return [old for old in visible if old.function and old.function not in entered]

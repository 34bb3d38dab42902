"""`tracepage check PATH...`"""

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from tracepage import build
from tracepage.cli.annotations import annotations
from tracepage.cli.common import options_of
from tracepage.cli.summary_text import tell_findings, tell_input, tell_totals, tell_verdict
from tracepage.cli.terminal import progress_bar, say, say_verbatim
from tracepage.comparison.baseline import Baseline, Standing, against
from tracepage.diagnosis.wording import wording_of
from tracepage.model.analysis import Analysis
from tracepage.model.finding import AnyFinding, Kind, Severity, folded
from tracepage.reporting.change_words import cannot_show, much_less
from tracepage.reporting.headline import doubt_in_words, scope_of
from tracepage.spelling import duration, plural

_COSTLIEST = 3


class Breach(Struct, frozen=True):
    message: str
    findings: list[AnyFinding] = []


def _of_kind(analysis: Analysis, *kinds: Kind) -> list[AnyFinding]:
    return [finding for finding in analysis.findings if finding.kind in kinds]


def _failures(analysis: Analysis) -> Iterator[Breach]:
    """The failures of the run, which fail the check whatever the baseline holds."""
    yield from (Breach(doubt_in_words(doubt)) for doubt in analysis.verdict.doubts)
    if failures := analysis.totals.failures:
        yield Breach(f"{plural(failures, 'compile')} failed", _of_kind(analysis, Kind.FAILURE))
    elif raised := [one for one in _of_kind(analysis, Kind.FAILURE) if one.severity is Severity.ERROR]:
        yield Breach("the program failed at run time", raised)
    if unfinished := _of_kind(analysis, Kind.UNFINISHED):
        yield Breach("the log ends inside a compile", unfinished)
    limits = _of_kind(analysis, Kind.RECOMPILE_LIMIT)
    if raised := [finding for finding in limits if finding.severity is Severity.ERROR]:
        yield Breach("the recompile limit raised an error", raised)


def _root_of(finding: AnyFinding) -> str:
    return finding.root or finding.identity


def _roots_in(breaches: list[Breach]) -> set[str]:
    return {_root_of(finding) for breach in breaches for finding in breach.findings}


def _too_grave(findings: list[AnyFinding], least: Severity, told: list[Breach]) -> Iterator[Breach]:
    known = _roots_in(told)
    for severity in (one for one in (Severity.ERROR, Severity.WARNING) if one.order <= least.order):
        grave = [one for one in findings if one.severity is severity and _root_of(one) not in known]
        if grave:
            yield Breach(plural(len(folded(grave)), severity), grave)
            known |= set(map(_root_of, grave))


def _over_a_count(
    noun: str, limit: int | None, count: int | None, unlogged: int, findings: list[AnyFinding]
) -> Iterator[Breach]:
    if limit is None:
        return
    if count is None:
        yield Breach(f"this log cannot count {noun}s to hold against the limit")
    elif count > limit:
        yield Breach(f"{plural(count, noun)}, over the limit of {limit}", findings)
    elif count + unlogged > limit:
        signs = f"signs of {unlogged:,} more that it does not record"
        yield Breach(f"the log has {plural(count, noun)} and {signs}, which would pass the limit of {limit}", findings)


def _over_limits(analysis: Analysis, arguments: Namespace) -> Iterator[Breach]:
    totals, unlogged = analysis.totals, [rank.unlogged for rank in analysis.ranks]
    yield from _over_a_count(
        "graph break",
        limit=arguments.max_graph_breaks,
        count=totals.graph_breaks if analysis.was_traced else None,
        unlogged=max(one.graph_breaks for one in unlogged),
        findings=_of_kind(analysis, Kind.GRAPH_BREAK),
    )
    in_xla = sum(finding.count for finding in _of_kind(analysis, Kind.XLA_RECOMPILE))
    has_graphs = any(outline.graphs for rank in analysis.ranks for outline in rank.outlines)
    yield from _over_a_count(
        "recompile",
        limit=arguments.max_recompiles,
        count=totals.recompiles + in_xla if has_graphs or analysis.was_traced else None,
        unlogged=sum(one.recompiles for one in unlogged),
        findings=_of_kind(analysis, Kind.RECOMPILE, Kind.RECOMPILE_LIMIT, Kind.XLA_RECOMPILE),
    )

    limit = arguments.max_compile_seconds
    if limit is not None and totals.compile_seconds is None:
        yield Breach("the log gives no compile time to hold against the limit")
    elif limit is not None and totals.compile_seconds > limit:
        costly = [finding for finding in analysis.findings if finding.seconds and not finding.root]
        costly.sort(key=lambda finding: -(finding.seconds or 0))
        message = f"{duration(totals.compile_seconds)} of compiling, over the limit of {limit:g} s"
        yield Breach(message, costly[:_COSTLIEST])


def _beyond_the_baseline(analysis: Analysis, standing: Standing, told: list[Breach]) -> Iterator[Breach]:
    known = _roots_in(told)
    if new := [finding for finding in standing.new if _root_of(finding) not in known]:
        yield Breach(f"{plural(len(new), 'finding')} that the baseline lacks", new)
    if standing.compiles_less:
        yield Breach(much_less(analysis.amount, than=standing.amount_before))


def _breaches(analysis: Analysis, arguments: Namespace, standing: Standing | None) -> list[Breach]:
    breaches = list(_failures(analysis))
    if standing is None:
        breaches += list(_too_grave(analysis.findings, Severity(arguments.fail_on), breaches))
    else:
        breaches += list(_beyond_the_baseline(analysis, standing, breaches))
    return [*breaches, *_over_limits(analysis, arguments)]


def _baseline_at(path: Path) -> Baseline:
    from tracepage.cli.baseline_file import read_baseline  # pydantic is slow to import, and most checks need none

    return read_baseline(path)


def _tell_what_does_not_compare(standing: Standing) -> None:
    for title in standing.no_longer_compiled:
        say(("no longer compiled: ", "warning"), title)
    for one in standing.one_sided:
        why = cannot_show(one.why, "the baseline's run")
        say(("not compared: ", "bold"), f"{wording_of(one.finding).title} ({why})")


def _at_fault(analysis: Analysis, breaches: list[Breach]) -> list[AnyFinding]:
    """The findings behind the breaches, together with their roots, since the roots have the cures."""
    blamed = {finding for breach in breaches for finding in breach.findings}
    roots = {finding.root for finding in blamed}
    return [finding for finding in analysis.findings if finding in blamed or finding.identity in roots]


def run(arguments: Namespace) -> int:
    baseline = _baseline_at(arguments.baseline) if arguments.baseline else None
    with progress_bar() as progress:
        analysis = build.load(arguments.paths, options_of(arguments, progress))
    standing = against(baseline, analysis) if baseline else None
    breaches = _breaches(analysis, arguments, standing)
    at_fault = _at_fault(analysis, breaches)

    tell_input(analysis, verbose=arguments.verbose)
    tell_totals(analysis)
    if analysis.verdict.has_problems or not breaches or analysis.verdict.doubts:
        tell_verdict(analysis)
    if not breaches:
        say((scope_of(analysis), "dim"))
    tell_findings(analysis.findings if arguments.verbose else at_fault)
    if standing:
        _tell_what_does_not_compare(standing)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for line in annotations(at_fault, [breach.message for breach in breaches if not breach.findings]):
            say_verbatim(line)
    say()
    for breach in breaches:
        say(("Check failed: ", "error"), f"{breach.message}.")
    if not breaches:
        say(("Check passed.", "good"))
    return 1 if breaches else 0

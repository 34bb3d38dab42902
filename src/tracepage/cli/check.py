"""`tracepage check PATH...`"""

import os
from argparse import Namespace
from collections.abc import Iterator

from msgspec import Struct

from tracepage import build
from tracepage.cli.annotations import annotations
from tracepage.cli.baseline import Accepted, accepted_in, not_accepted
from tracepage.cli.common import options_of
from tracepage.cli.telling import tell_findings, tell_input, tell_totals
from tracepage.cli.terminal import progress_bar, say, say_verbatim
from tracepage.model.analysis import Analysis
from tracepage.model.finding import AnyFinding, Kind, Severity
from tracepage.spelling import duration, plural

_COSTLIEST = 3


class Breach(Struct, frozen=True):
    message: str
    findings: list[AnyFinding]


def _of_kind(analysis: Analysis, *kinds: Kind) -> list[AnyFinding]:
    return [finding for finding in analysis.findings if finding.kind in kinds]


def _errors(analysis: Analysis) -> Iterator[Breach]:
    if failures := analysis.totals.failures:
        yield Breach(f"{plural(failures, 'compile')} failed", _of_kind(analysis, Kind.FAILURE))
    if unfinished := _of_kind(analysis, Kind.UNFINISHED):
        yield Breach("the log ends inside a compile", unfinished)
    if analysis.unreadable:
        yield Breach(f"{plural(len(analysis.unreadable), 'log')} of a rank could not be read", [])
    limits = _of_kind(analysis, Kind.RECOMPILE_LIMIT)
    if raised := [finding for finding in limits if finding.severity is Severity.ERROR]:
        yield Breach("the recompile limit raised an error", raised)


def _over_limits(analysis: Analysis, arguments: Namespace) -> Iterator[Breach]:
    totals = analysis.totals
    if arguments.max_graph_breaks is not None and totals.graph_breaks > arguments.max_graph_breaks:
        message = f"{plural(totals.graph_breaks, 'graph break')}, over the limit of {arguments.max_graph_breaks}"
        yield Breach(message, _of_kind(analysis, Kind.GRAPH_BREAK))

    recompiles = totals.recompiles + sum(finding.count for finding in _of_kind(analysis, Kind.XLA_RECOMPILE))
    if arguments.max_recompiles is not None and recompiles > arguments.max_recompiles:
        message = f"{plural(recompiles, 'recompile')}, over the limit of {arguments.max_recompiles}"
        yield Breach(message, _of_kind(analysis, Kind.RECOMPILE, Kind.RECOMPILE_LIMIT, Kind.XLA_RECOMPILE))

    limit = arguments.max_compile_seconds
    if limit is not None and totals.compile_seconds is None:
        yield Breach("the log gives no compile time to hold against the limit", [])
    elif limit is not None and totals.compile_seconds > limit:
        costly = [finding for finding in analysis.findings if finding.seconds and not finding.root]
        costly.sort(key=lambda finding: -(finding.seconds or 0))
        message = f"{duration(totals.compile_seconds)} of compiling, over the limit of {limit:g} s"
        yield Breach(message, costly[:_COSTLIEST])


def _beyond_baseline(analysis: Analysis, accepted: Accepted) -> Iterator[Breach]:
    if new := not_accepted(analysis.findings, accepted):
        yield Breach(f"{plural(len(new), 'finding')} that the baseline lacks", new)


def _at_fault(analysis: Analysis, breaches: list[Breach]) -> list[AnyFinding]:
    """With their roots, which have the cures."""
    blamed = {finding for breach in breaches for finding in breach.findings}
    roots = {finding.root for finding in blamed}
    return [finding for finding in analysis.findings if finding in blamed or finding.identity in roots]


def run(arguments: Namespace) -> int:
    accepted = accepted_in(arguments.baseline) if arguments.baseline else None
    with progress_bar() as progress:
        analysis = build.load(arguments.paths, options_of(arguments, progress))
    breaches = [*_errors(analysis), *_over_limits(analysis, arguments)]
    if accepted is not None:
        breaches += _beyond_baseline(analysis, accepted)
    at_fault = _at_fault(analysis, breaches)

    tell_input(analysis, verbose=arguments.verbose)
    tell_totals(analysis)
    tell_findings(analysis.findings if arguments.verbose else at_fault)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for line in annotations(at_fault, [breach.message for breach in breaches if not breach.findings]):
            say_verbatim(line)
    say()
    for breach in breaches:
        say(("Check failed: ", "error"), f"{breach.message}.")
    if not breaches:
        say(("Check passed.", "good"))
    return 1 if breaches else 0

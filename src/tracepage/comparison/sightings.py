"""A run's findings, boiled down to what a log and a stored `summary.json` both hold."""

from msgspec import Struct

from tracepage.compiles.common import named
from tracepage.model.analysis import Analysis
from tracepage.model.compile import CompileSummary, Status
from tracepage.model.finding import AnyFinding, Kind, Severity, folded
from tracepage.model.measurement import Agreement
from tracepage.model.recording import Gap, Release

Name = tuple[str, ...]
"""A function's file name, and its own name."""

GIVEN_UP = (Status.FALLBACK, Status.FAILED)


class Sighting(Struct, kw_only=True, eq=False):
    """One finding, reduced to the fields that runs are compared by."""

    kind: Kind | None
    """None for a kind that only a later release of tracepage knows."""
    severity: Severity
    cause: str | None
    function: Name
    """The function that was being compiled."""
    file: str | None
    """Without its folder."""
    line: int | None
    source: str
    count: int
    is_given_up: bool
    """Whether a function failed to compile, or runs uncompiled, because of it."""
    root: "Sighting | None" = None


class Witness(Struct, frozen=True, kw_only=True):
    """The kind of log that a run is known from.

    Two different kinds word the same problem differently, and each leaves some problems out.
    """

    torch: Release | None
    """None if it is not known."""
    is_console: bool
    is_an_earlier_release: bool = False
    """Whether an earlier release of tracepage wrote the summary."""


class Side(Struct, frozen=True, kw_only=True):
    witness: Witness
    sightings: list[Sighting]
    functions: set[Name]
    has_a_profile: bool
    knows_its_results: bool
    """Whether `measure` could tell if the compiled results are right."""
    knows_its_compiled_share: bool


def side_of(analysis: Analysis) -> Side:
    """One run as a side of a comparison. The sightings are in the order of the findings."""
    compiles = {compile.key: compile for rank in analysis.ranks for compile in rank.compiles}
    sightings = {one: _sighting(one, [compiles[key] for key in one.compiles]) for one in analysis.findings}
    for root, consequences in folded(analysis.findings).items():
        for consequence in consequences:
            sightings[consequence].root = sightings[root]
    measured = analysis.measurement
    return Side(
        witness=Witness(
            torch=analysis.release if any(analysis.release) else None,
            is_console=all(Gap.CONSOLE_ONLY in rank.gaps for rank in analysis.ranks),
        ),
        sightings=list(sightings.values()),
        functions={named(compile.function.place) for compile in compiles.values()},
        has_a_profile=analysis.run_time is not None,
        knows_its_results=bool(measured and measured.results.agreement is not Agreement.UNKNOWN),
        knows_its_compiled_share=bool(measured and measured.coverage),
    )


def _sighting(finding: AnyFinding, compiles: list[CompileSummary]) -> Sighting:
    place = finding.place
    return Sighting(
        kind=finding.kind,
        severity=finding.severity,
        cause=finding.cause,
        function=named(compiles[0].function.place if compiles else None),
        file=place.short_file if place else None,
        line=place.line if place else None,
        source=(place.source or "").strip() if place else "",
        count=finding.count,
        is_given_up=any(compile.status in GIVEN_UP for compile in compiles),
    )

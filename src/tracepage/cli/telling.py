"""What the terminal says about a run."""

from collections import Counter
from collections.abc import Sequence

from tracepage.cli.terminal import complain, say
from tracepage.model.digest import Result
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.words import clip, duration, plural, ranges, some

_MOST = 5


def _one_line(text: str) -> str:
    return text.replace("\n", " ")


def tell_input(result: Result, verbose: bool) -> None:
    most = None if verbose else 2 * _MOST
    lines = [f"{_one_line(one.path)}:{line or 1}: {message}" for one in result.inputs for line, message in one.problems]
    skipped = [f"skipped {_one_line(path)}: {reason}" for path, reason in result.skipped]
    for group, noun in ((lines, "more problem"), (skipped, "more skipped file")):
        for line in group[:most]:
            complain(line)
        if most and len(group) > most:
            complain(f"and {plural(len(group) - most, noun)} (-v lists them)")
    for repair, count in Counter(repair for source in result.inputs for repair in source.repairs).items():
        complain(f"repair: {repair}" + f" in {count} logs" * (count > 1))
    if result.left_out:
        names = some(result.left_out, len(result.left_out) if verbose else _MOST)
        complain(f"left out {plural(len(result.left_out), 'log')} of other runs (--all-logs takes all): {names}")


def tell_findings(findings: Sequence[Finding], most: int | None = None) -> None:
    for finding in findings[:most]:
        facts = (
            [f"rank {clip(ranges(finding.ranks), 40)}"]
            if finding.ranks and finding.kind is not Kind.RANK_DIVERGENCE
            else []
        )
        facts += [duration(finding.seconds)] if finding.seconds else []
        say()
        say(
            (f"{finding.severity}: ", finding.severity),
            (_one_line(finding.title), "bold"),
            (f" ({', '.join(facts)})" * bool(facts), "dim"),
        )
        if place := finding.place:
            where = place.file if place.line is None else f"{place.file}:{place.line}"
            say(
                "  ", _one_line(where), ("  " + clip(_one_line(place.source or ""), 100) if place.source else "", "dim")
            )
        for line in finding.detail.split("\n")[:2]:
            say("  " + clip(line, 220))
        say(("  What to do: ", "bold"), clip(_one_line(finding.advice), 320))
    if most and len(findings) > most:
        say()
        say((f"And {plural(len(findings) - most, 'more finding')} in the report.", "dim"))


def tell_totals(result: Result) -> None:
    totals, parts = result.totals, []
    if totals.compiles:
        time = "" if totals.compile_seconds is None else f" in {duration(totals.compile_seconds)}"
        ranks = f" on {len(result.digests)} ranks" * (len(result.digests) > 1)
        counts = map(plural, totals[1:4], ("recompile", "graph break", "failure"))
        parts.append(f"{plural(totals.compiles, 'compile')}{time}{ranks}: {', '.join(counts)}")
    parts += [f"{label}: {count:,}" for label, count in result.other_counts.items()]
    say(". ".join(parts or [f"{plural(sum(source.records for source in result.inputs), 'record')}, no compiles"]) + ".")


def tell_run(result: Result, verbose: bool) -> None:
    tell_input(result, verbose)
    tell_totals(result)
    for gap in result.gaps:
        say((gap, "dim"))
    if all(finding.severity is Severity.INFO for finding in result.findings):
        say(("No problems found.", "good"))
    tell_findings(result.findings, None if verbose else _MOST)

"""What the terminal says about a run."""

from collections import Counter
from collections.abc import Container, Sequence

from tracepage.cli.terminal import complain, say
from tracepage.diagnosis.wording import FEW_CONSEQUENCES, cost_of, what_it_led_to, wording_of
from tracepage.inputs.discover import why_skipped
from tracepage.model.analysis import Analysis
from tracepage.model.finding import AnyFinding, Kind, Severity, folded
from tracepage.model.measurement import Measurement
from tracepage.model.trials import Fix
from tracepage.reporting import fix_words
from tracepage.reporting.answers import answers_of, notices_of
from tracepage.reporting.headline import doubts_of, gaps_of, headline, scope_of
from tracepage.reporting.run_time_words import meaning_of
from tracepage.spelling import brief_duration, clip, duration, plural, some, which_ranks

MOST = 5
_OF_AN_ERROR, _OF_OTHER_FINDINGS = (25, 1200), (3, 220)
"""How many lines of the detail are printed, and how long each may be."""
_STYLES_OF_LINES = {"+": "good", "-": "error", "@": "dim"}


def _one_line(text: str) -> str:
    return text.replace("\n", " ")


def _complain_of_some(lines: list[str], noun: str, most: int | None) -> None:
    for line in lines[:most]:
        complain(line)
    if most and len(lines) > most:
        complain(f"and {plural(len(lines) - most, noun)} (-v lists them)")


def tell_input(analysis: Analysis, *, verbose: bool) -> None:
    most, inputs = None if verbose else 2 * MOST, analysis.inputs
    problems = [f"{_one_line(log.path)}:{line or 1}: {message}" for log in inputs for line, message, _ in log.problems]
    _complain_of_some(problems, "more problem", most)
    skipped = [f"skipped {_one_line(file.path)}: {why_skipped(file)}" for file in analysis.skipped]
    _complain_of_some(skipped, "more skipped file", most)
    for repair, count in Counter(repair for log in inputs for repair in log.repairs).items():
        complain(f"repair: {repair} in {count} logs" if count > 1 else f"repair: {repair}")
    if left_out := analysis.left_out:
        names = some(left_out, len(left_out) if verbose else MOST)
        complain(f"left out {plural(len(left_out), 'log')} of other runs (--all-logs takes all): {names}")


def _tell_finding(finding: AnyFinding) -> None:
    wording, facts = wording_of(finding), []
    if finding.ranks and finding.kind is not Kind.RANK_DIVERGENCE:
        facts.append(which_ranks(finding.ranks))
    if cost := cost_of(finding):
        facts.append(cost)
    aside = f" ({', '.join(facts)})" if facts else ""
    say()
    say((f"{finding.severity}: ", finding.severity), (_one_line(wording.title), "bold"), (aside, "dim"))
    if place := finding.place:
        source = f"  {clip(_one_line(place.source), 100)}" if place.source else ""
        say("  ", _one_line(place.where_in_full), (source, "dim"))
    # An error's own message may hold its cure, so more of it is printed.
    is_an_error = finding.kind in (Kind.FAILURE, Kind.EXPORT) or not finding.cause
    most_lines, longest = _OF_AN_ERROR if is_an_error else _OF_OTHER_FINDINGS
    for line in wording.detail.splitlines()[:most_lines]:
        say("  " + clip(line, longest))
    first, *others = wording.advice.split("\n")
    say(("  What to do: ", "bold"), first)
    for line in others:
        say("  " + line)


def tell_findings(findings: Sequence[AnyFinding], most: int | None = None, told: Container[str] = ()) -> None:
    """Prints each root finding with its consequences beneath it, leaving out those whose identities are in `told`."""
    news = {root: [one for one in led_to if one.identity not in told] for root, led_to in folded(findings).items()}
    roots = [(root, consequences) for root, consequences in news.items() if consequences or root.identity not in told]
    for root, consequences in roots[:most]:
        if root.identity in told:
            say()
            say(("As above: ", "bold"), _one_line(wording_of(root).title))
        else:
            _tell_finding(root)
        for line in what_it_led_to(root, consequences, most and FEW_CONSEQUENCES):
            say(("  " + _one_line(line), "dim"))
    if most and len(roots) > most:
        say()
        say((f"And {plural(len(roots) - most, 'more finding')} in the report.", "dim"))


def tell_totals(analysis: Analysis) -> None:
    totals, sentences = analysis.totals, []
    if totals.compiles:
        time = "" if totals.compile_seconds is None else f" in {duration(totals.compile_seconds)}"
        ranks = f" on {len(analysis.ranks)} ranks" if len(analysis.ranks) > 1 else ""
        counts = {"recompile": totals.recompiles, "graph break": totals.graph_breaks, "failure": totals.failures}
        listed = ", ".join(plural(count, noun) for noun, count in counts.items())
        sentences.append(f"{plural(totals.compiles, 'compile')}{time}{ranks}: {listed}.")
    elif analysis.was_traced:
        sentences.append(f"Export or ahead-of-time compile: {plural(totals.failures, 'failure')} logged.")
    sentences += [f"{label}: {count:,}." for label, count in analysis.section_counts.items()]
    records = sum(source.records for source in analysis.inputs)
    if sentences or not analysis.run_time:
        say(" ".join(sentences) or f"{plural(records, 'record')}, no compiles.")
    if (run_time := analysis.run_time) and run_time.seconds:
        say(f"The profile covers {brief_duration(run_time.seconds)}. {meaning_of(run_time)}")
    for gap in gaps_of(analysis):
        say((gap, "dim"))


def tell_verdict(analysis: Analysis, side: str = "") -> None:
    verdict = analysis.verdict
    say((f"{side}{headline(verdict)}.", "good" if verdict.is_clean else "bold"))
    for doubt in doubts_of(verdict):
        say((doubt, "warning"))


def tell_answers(measured: Measurement) -> None:
    for answer in answers_of(measured):
        say((f"{answer.question} ", "bold"), (f"{answer.answer}.", "bold" if answer.tone == "unknown" else answer.tone))
        for detail in answer.details:
            say("  " + _one_line(detail))
    for notice in notices_of(measured):
        say((_one_line(notice), "dim"))
    say()


def _tell_the_patch(fix: Fix, before: Analysis, after: Analysis, most: int | None) -> None:
    say((f"{fix_words.heading_of(fix)}:", "good" if fix.is_proven else "warning"))
    say()
    for line in (fix.patch or "").splitlines():
        say((line.expandtabs(4), _STYLES_OF_LINES.get(line[:1], "")))
    say()
    say((fix_words.gain_of(fix, before, after), "bold"))
    for remark in fix_words.remarks_on(fix, before, after):
        say(remark)
    if after.problems:
        say()
        say((f"Left with the patch: {headline(after.verdict)}.", "bold"))
        say(("These line numbers are those of the patched files.", "dim"))
        tell_findings([one for one in after.findings if one.severity is not Severity.INFO], most)


def _tell_unsafe_cures(analysis: Analysis) -> None:
    if unsafe := list(fix_words.unsafe_cures_for(analysis)):
        say()
        say(("Not tried, since they may change your results:", "bold"))
        for _, cure in unsafe[:MOST]:
            say("  " + _one_line(cure))


def tell_run(analysis: Analysis, *, verbose: bool, told: Container[str] = ()) -> None:
    tell_input(analysis, verbose=verbose)
    if analysis.fix and analysis.patched:
        _tell_the_patch(analysis.fix, analysis, analysis.patched, None if verbose else MOST)
    else:
        _tell_as_it_is(analysis, verbose=verbose, told=told)
    if analysis.fix:
        _tell_unsafe_cures(analysis.patched or analysis)
    if analysis.fix and not analysis.patched:
        say()
        say((f"{fix_words.heading_of(analysis.fix)}.", "bold"))


def _tell_as_it_is(analysis: Analysis, *, verbose: bool, told: Container[str]) -> None:
    if analysis.measurement:
        tell_answers(analysis.measurement)
    tell_totals(analysis)
    tell_verdict(analysis)
    if analysis.verdict.is_clean:
        say((scope_of(analysis), "dim"))
    if earlier := sum(root.identity in told for root in folded(analysis.findings)):
        say((f"{plural(earlier, 'finding was', 'findings were')} printed above, while the job ran.", "dim"))
    tell_findings(analysis.findings, None if verbose else MOST, told)

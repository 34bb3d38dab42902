"""The text behind "Copy as Markdown", for a bug report."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from tracepage.compiles.timing import FunctionTime, by_function
from tracepage.compiles.titles import title_of
from tracepage.diagnosis.wording import cost_of, what_it_led_to, wording_of
from tracepage.model.analysis import Analysis
from tracepage.model.finding import AnyFinding, folded
from tracepage.reporting.answers import answers_of
from tracepage.reporting.headline import verdict_in_words
from tracepage.reporting.run_time_words import meaning_of
from tracepage.spelling import clip, duration, plural, which_ranks

_LIVE = re.compile(r"@\w|#\d|GH-\d|://|www\.|:\w+:")
_MARKUP = re.compile(r"[\\<\[_*~&$|]|^[#>+=-]")
_MOST_FINDINGS = 8
_SLOWEST = 3


def _inert(text: str) -> str:
    """Escapes text so that Markdown shows it as it is.

    Outside code, a renderer would act on HTML and links, and GitHub would turn `@name` and `#12` into mentions.
    """
    text = " ".join(text.split())
    parts = text.split("`") if text.count("`") % 2 == 0 else [text.replace("`", "'")]
    pieces: list[tuple[bool, str]] = []
    for position, part in enumerate(parts):
        is_code = bool(position % 2)
        pieces += [(True, part)] if is_code else [(bool(_LIVE.search(word)), word) for word in re.split("( )", part)]
    # Two pieces of code that touch would read as one longer fence.
    runs = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
    texts = ((is_code, "".join(text for _, text in run)) for is_code, run in runs)
    return "".join(f"`{text}`" if is_code else _MARKUP.sub(r"\\\g<0>", text) for is_code, text in texts)


def markdown(analysis: Analysis) -> str:
    totals = analysis.totals
    versions = ", ".join(f"{product} {version}" for product, version in analysis.versions.items())
    lines = ["### tracepage report", "", _inert(versions or "Versions not logged"), ""]
    if measured := analysis.measurement:
        for answer in answers_of(measured):
            lines += [f"**{answer.question}** {_inert(' '.join([f'{answer.answer}.', *answer.details]))}", ""]
    if totals.compiles:
        cells = (
            totals.compiles,
            totals.recompiles,
            totals.graph_breaks,
            totals.failures,
            duration(totals.compile_seconds),
        )
        lines += ["| Compiles | Recompiles | Graph breaks | Failures | Compile time |", "|---|---|---|---|---|"]
        lines += [f"| {' | '.join(map(str, cells))} |", ""]
    lines += [verdict_in_words(analysis.verdict), ""]
    roots = list(folded(analysis.findings).items())
    for root, consequences in roots[:_MOST_FINDINGS]:
        lines += _item(root, with_ranks=len(analysis.ranks) > 1)
        lines += [f"  - {_inert(line)}" for line in what_it_led_to(root, consequences)]
    if len(roots) > _MOST_FINDINGS:
        lines.append(f"- and {plural(len(roots) - _MOST_FINDINGS, 'more finding')} in the report")
    return "\n".join([*lines, *_times(analysis)]) + "\n"


def _times(analysis: Analysis) -> Iterator[str]:
    compiles = [compile for rank in analysis.ranks for compile in rank.compiles]
    lookups = Counter(lookup for compile in compiles for lookup in compile.lookups)
    slowest = [function for function in by_function(compiles)[:_SLOWEST] if function.seconds]
    timing = analysis.timing
    portions = {
        "in recompiles": timing.recompiles,
        "lost to restarts": timing.restarts,
        "under no compile id": timing.without_id,
    }
    listed = {
        "Phases": [f"{phase} {duration(seconds)}" for phase, seconds in timing.phases.items()],
        "Of that": [f"{duration(seconds)} {where}" for where, seconds in portions.items() if seconds],
        "Slowest functions": list(map(_function_time, slowest)),
        "Caches": [f"{lookup.cache} {lookup.outcome} {count}" for lookup, count in sorted(lookups.items())],
        "Run time": [meaning_of(run_time).rstrip(".")] if (run_time := analysis.run_time) else [],
    }
    yield from (f"\n**{label}:** {_inert('; '.join(items))}." for label, items in listed.items() if items)


def _function_time(timed: FunctionTime) -> str:
    function = timed.function
    place = function.shown_place
    where = f" ({place.where})" if place else ""
    return f"`{title_of(function)}`{where} {duration(timed.seconds)} in {plural(timed.compiles, 'compile')}"


def _item(finding: AnyFinding, *, with_ranks: bool) -> Iterator[str]:
    wording, facts = wording_of(finding), []
    if finding.place:
        facts.append(finding.place.where)
    if cost := cost_of(finding):
        facts.append(cost)
    if with_ranks and finding.ranks:
        facts.append(which_ranks(finding.ranks))
    aside = f" ({', '.join(facts)})" if facts else ""
    yield f"- **{finding.severity}**: {_inert(wording.title + aside)}"
    if finding.place and finding.place.source:
        source = clip(finding.place.source.replace("`", "'"))
        yield f"  - {_inert(f'`{source}`')}"
    yield from (f"  - {_inert(line)}" for line in wording.detail.split("\n")[:2] if line.strip())

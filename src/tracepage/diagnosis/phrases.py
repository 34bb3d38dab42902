"""The parts from which the text of every kind of finding is made."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.finding import AnyFinding, Kind, Severity, Trait
from tracepage.model.shapes import Symbol
from tracepage.model.stack import Origin, Stack, user_frame
from tracepage.model.text import Public
from tracepage.spelling import after, clip
from tracepage.urls import Link, viewer_page

_HAVE_A_CAUSE = (Kind.FAILURE, Kind.GRAPH_BREAK, Kind.RECOMPILE)


class Wording(Struct, kw_only=True):
    """In `title`, `detail` and `advice`, backticks mark code. Links are relative to the finding's folder."""

    title: str
    detail: str
    advice: str
    stacks: list[tuple[str, Stack]] = []
    listings: list[tuple[str, str]] = []
    links: list[Link] = []


def lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))


def as_code(names: Iterable[str]) -> list[str]:
    return [f"`{name}`" for name in names]


def viewer_links(label: str, artifact: Artifact | None) -> list[Link]:
    return [Link(label, viewer_page(artifact))] if artifact else []


def filled(text: str, finding: AnyFinding) -> str:
    return text.format_map(defaultdict[str, object](lambda: "...", finding.diagnosis.blanks.items()))


def phrase_of(finding: AnyFinding) -> str:
    return filled(finding.diagnosis.phrase, finding)


def explanation_of(finding: AnyFinding) -> str:
    return filled(finding.diagnosis.explanation, finding)


def advice_of(finding: AnyFinding) -> str:
    """A line for each cure, with what it gives up."""
    diagnosis = finding.diagnosis
    cures: list[str] = [" ".join(filter(None, (cure.text, cure.tried))) for cure in diagnosis.cures]
    cures[1:] = [after("Or:", cure) for cure in cures[1:]]
    is_normal = diagnosis.is_normal and finding.severity is Severity.INFO
    return filled(lines(diagnosis.why_normal if is_normal else _what_is_unknown(finding), *cures), finding)


def _what_is_unknown(finding: AnyFinding) -> str | None:
    diagnosis = finding.diagnosis
    if not diagnosis.cures and Public("library") in diagnosis.blanks:
        return "The line at fault is inside `{library}`, and tracepage knows no cure for it."
    if finding.severity is Severity.INFO or any(cure.is_in_the_patch for cure in diagnosis.cures):
        return None
    if finding.kind in _HAVE_A_CAUSE and (not diagnosis.cause or finding.has(Trait.ONLY_A_CATEGORY)):
        if finding.kind is Kind.GRAPH_BREAK:
            return "tracepage does not know a sure cure for this break."
        return "tracepage does not know the cause of this, and has no sure cure."
    return None if diagnosis.cures else "tracepage knows no cure for this."


def foreign_line(stack: Stack) -> str | None:
    """The line at fault, if the finding's own place is only the user's call that leads to it."""
    frame = stack[-1] if stack else None
    if frame is None or frame.origin is Origin.USER:
        return None
    quote = f": `{clip(frame.source.strip(), 160)}`" if frame.source else "."
    return f"This happens outside your code, at {frame.where}{quote}"


def origins_of(symbols: list[Symbol]) -> list[str]:
    """Where each number that depends on the data was read."""
    frames = ((symbol, user_frame(symbol.user_stack)) for symbol in symbols)
    return [
        f"`{symbol.name}` is read from the data at {frame.where}" + (f": `{frame.source}`" if frame.source else ".")
        for symbol, frame in frames
        if frame
    ]

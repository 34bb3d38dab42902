"""What the wordings of all kinds are made of."""

from collections.abc import Iterable

from msgspec import Struct

from tracepage.catalogue import CAUSES
from tracepage.model.compile import COMPILED_AUTOGRAD, Artifact, Function
from tracepage.model.finding import AnyFinding, Severity
from tracepage.model.stack import Frame, Origin, Stack
from tracepage.reporting.urls import Link, viewer_page


class Wording(Struct, kw_only=True):
    """In `title`, `detail` and `advice`, backticks mark code. Links are from the finding's own folder."""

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


def phrase_of(finding: AnyFinding, **blanks: object) -> str:
    return CAUSES[finding.cause].phrase.format(**blanks) if finding.cause else ""


def advice_of(finding: AnyFinding, **blanks: object) -> str:
    """Empty if the catalogue has none."""
    if not finding.cause:
        return ""
    cause = CAUSES[finding.cause]
    return (cause.normal if finding.severity is Severity.INFO else cause.cure).format(**blanks)


def frame_title(frame: Frame) -> str:
    resumes = frame.resumes
    return f"{resumes.function}, resumed at line {resumes.line}" if resumes else frame.function


def title_of(function: Function) -> str:
    """The function as a label."""
    if function.place:
        return frame_title(function.place)
    return "compiled autograd" if function == COMPILED_AUTOGRAD else "unknown function"


def subject_of(function: Function | None) -> str:
    """The function as the subject of a sentence. A library's wrapper says little without its package."""
    if function is None:
        return "Export"
    place = function.place
    if place is None:
        return title_of(function).capitalize()
    name = f"`{function.class_name}.{place.plain_function}`" if function.class_name else f"`{place.plain_function}`"
    if place.resumes:
        name += f" (resumed at line {place.resumes.line})"
    package, is_in_a_package, _ = place.short_file.partition("/")
    return f"{name} in {package}" if is_in_a_package and place.origin is not Origin.USER else name

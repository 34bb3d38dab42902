"""The shape of a cause and its cures, and how one is picked.

In their texts, backticks mark code, `{blanks}` are filled in, and `{code}` is what the cure's action writes.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from tracepage.diagnosis.actions.action import Action
from tracepage.model.finding import Diagnosis, Offer, Trait
from tracepage.model.recording import Release
from tracepage.model.text import Public
from tracepage.spelling import after

Clue = TypeVar("Clue")
Blanks = Mapping[str, str | int | None]

EVERY_OTHER = ("*",)
"""As the value of `refines`, it makes a cause win over every other cause in its list."""

_RENAMED_SETTINGS = {
    "recompile_limit": ((2, 7), "cache_size_limit"),
    "accumulated_recompile_limit": ((2, 7), "accumulated_cache_size_limit"),
    "ignore_logging_functions": ((2, 13), "ignore_logger_methods"),
}
_NO_ONES_SECRET = re.compile(
    r"\d{1,6}|b?float\d+|u?int\d+|bool|debug|info|warning(?:_once)?|error|critical|exception"
    r"|(?:Value|Type|Key|Index|Runtime|Assertion|Attribute|NotImplemented)Error"
)
"""Values of blanks that reveal nothing private. Redaction keeps them, since a cure would be nonsense without them."""


class Circumstances(Struct, frozen=True, kw_only=True):
    """What decides which cures can be used at all."""

    release: Release = (0, 0)
    library: str | None = None
    """The package that the line at fault is in, unless it is the user's."""
    may_break: bool = True
    """Whether a graph break is allowed. It is not under `fullgraph=True` or in an export."""


class Cure(Struct, Generic[Clue], frozen=True):
    name: str
    text: str
    gives_up: str = ""
    safe: bool | Callable[[Clue], bool] = False
    """Whether the cure is sure to keep the program's results, apart from rounding."""
    action: Action | None = None
    edits: bool = False
    """Whether the cure changes the line at fault, which is impossible if that line is in a library."""
    breaks: bool = False
    """Whether the cure leaves a graph break."""
    retreats: bool = False
    """Whether the cure only raises a limit or compiles less. `fix` never applies such a cure."""
    since: Release = (0, 0)
    when: Callable[[Clue], object] | None = None

    @property
    def words(self) -> str:
        text = self.text.replace("{code}", self.action.shown) if self.action else self.text
        return after(f"{text} The catch:", self.gives_up) if self.gives_up else text

    def fits(self, clue: Clue, circumstances: Circumstances) -> bool:
        if (self.edits and circumstances.library) or (self.breaks and not circumstances.may_break):
            return False
        return circumstances.release >= self.since and (self.when is None or bool(self.when(clue)))

    def offer(self, clue: Clue) -> Offer:
        return Offer(
            name=Public(self.name),
            text=Public(self.words),
            is_safe=self.safe(clue) if callable(self.safe) else self.safe,
            action=self.action.kind if self.action else None,
            edits_the_line=self.edits,
        )


class Cause(Struct, Generic[Clue], frozen=True, kw_only=True):
    name: str
    shows: Callable[[Clue], object] | None = None
    """Tests a clue for this cause. A match or a dict also fills blanks. None if the topic picks the cause itself."""
    refines: tuple[str, ...] = ()
    """The more general causes. Where this cause shows, it wins over them and over all that they refine."""
    phrase: str = ""
    """The cause in a few words, for the title."""
    explanation: str = ""
    cures: tuple[Cure[Clue], ...] = ()
    """The best cure comes first."""
    normal: str = ""
    """Why the user need not act. A finding with such a cause has the severity `info`."""
    traits: tuple[Trait, ...] = ()


AnyCause = Cause[Any]
AnyCure = Cure[Any]


def refined_by(cause: AnyCause, causes: Sequence[AnyCause]) -> set[str]:
    """The names of the causes that this cause refines, directly or through other causes."""
    by_name = {other.name: other for other in causes}
    if cause.refines == EVERY_OTHER:
        return by_name.keys() - {cause.name}
    refined, waiting = set[str](), list(cause.refines)
    while waiting:
        if (name := waiting.pop()) not in refined:
            refined.add(name)
            waiting += by_name[name].refines
    return refined


def candidates(causes: Sequence[Cause[Clue]], clue: Clue) -> list[tuple[Cause[Clue], Blanks]]:
    """The matching causes that no other matching cause refines. More than one means that a `refines` is missing."""
    showing = [(cause, _blanks_in(shown)) for cause in causes if cause.shows and (shown := cause.shows(clue))]
    refined = {cause.name: refined_by(cause, causes) for cause, _ in showing}
    unrefined = [match for match in showing if not any(match[0].name in names for names in refined.values())]
    # The most specific cause comes first, so that even a tie does not depend on the order of the list.
    return sorted(unrefined, key=lambda match: (-len(refined[match[0].name]), match[0].name))


def diagnose(
    causes: Sequence[Cause[Clue]], clue: Clue, circumstances: Circumstances, blanks: Blanks | None = None
) -> Diagnosis:
    for cause, its_blanks in candidates(causes, clue):
        return diagnosis_of(cause, clue, circumstances, {**(blanks or {}), **its_blanks})
    return Diagnosis()


def diagnosis_of(
    cause: AnyCause, clue: object = None, circumstances: Circumstances | None = None, blanks: Blanks | None = None
) -> Diagnosis:
    circumstances = circumstances or Circumstances()
    cures = tuple(cure.offer(clue) for cure in cause.cures if cure.fits(clue, circumstances))
    known = {"library": circumstances.library, **setting_names(circumstances.release), **(blanks or {})}
    texts = [cause.phrase, cause.explanation, cause.normal, *(cure.words for cure in cause.cures)]
    return Diagnosis(
        cause=Public(cause.name),
        phrase=Public(cause.phrase),
        explanation=Public(cause.explanation),
        why_normal=Public(cause.normal),
        is_normal=bool(cause.normal),
        traits=frozenset(cause.traits),
        cures=cures,
        blanks=blanks_for(texts, known),
    )


def blanks_for(texts: Iterable[str], known: Blanks) -> dict[Public, str | int]:
    """The blanks that the texts use, plus `what` and `library`, by which findings are grouped."""
    joined = "".join(texts)
    used = (name for name in known if name in ("what", "library") or f"{{{name}}}" in joined)
    return {Public(name): _marked(value) for name in used if (value := known[name]) is not None}


def setting_names(release: Release) -> Blanks:
    return {name: Public(name if release >= since else older) for name, (since, older) in _RENAMED_SETTINGS.items()}


def _marked(blank: str | int) -> str | int:
    return Public(blank) if isinstance(blank, str) and _NO_ONES_SECRET.fullmatch(blank) else blank


def _blanks_in(shown: object) -> Blanks:
    if isinstance(shown, re.Match):
        return {name: value for name, value in shown.groupdict().items() if value is not None}
    return shown if isinstance(shown, dict) else {}

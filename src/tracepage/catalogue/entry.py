"""The shape of an entry."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from msgspec import Struct

from tracepage.model.text import Own

Evidence = TypeVar("Evidence")


class Cause(Struct, Generic[Evidence], frozen=True, kw_only=True):
    """In its texts, backticks mark code and `{blanks}` are filled from the evidence by `reporting/wording`."""

    name: Own
    shows: Callable[[Evidence], object] | None = None
    """Whether the evidence is of this cause. None if the question itself picks the entry."""
    phrase: str = ""
    """The cause in a few words, for the title."""
    cure: str = ""
    normal: str = ""
    """Why nothing need be done. A finding with such a cause is `info`."""


AnyCause = Cause[Any]


def diagnose(causes: Iterable[Cause[Evidence]], evidence: Evidence) -> Cause[Evidence] | None:
    return next((cause for cause in causes if cause.shows and cause.shows(evidence)), None)


def name_of(cause: AnyCause | None) -> Own | None:
    return cause.name if cause else None


def says(pattern: str) -> Callable[[str], object]:
    """For a cause that shows in torch's own words."""
    return lambda text: re.search(pattern, text)

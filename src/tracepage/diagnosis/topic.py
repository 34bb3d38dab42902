"""What a topic provides."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

from tracepage.diagnosis.cause import AnyCause, AnyCure
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.phrases import Wording
from tracepage.model.finding import AnyFinding, Finding


class Topic(Struct, frozen=True, kw_only=True):
    title: str
    find: Callable[[Facts], Iterable[AnyFinding]] = lambda facts: ()
    """Makes the findings of one rank."""
    causes: Sequence[AnyCause]
    fallbacks: Sequence[AnyCure] = ()
    fall_back: Callable[[Finding[Any]], None] = lambda finding: None
    """Offers one of the `fallbacks` to a finding that has no cure."""
    words: dict[type, Callable[[Finding[Any]], Wording]] = {}
    """The function that words a finding, for each type of evidence."""

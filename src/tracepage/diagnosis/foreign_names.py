"""Torch names some inputs after the wrapper or the break that they came through. The user has no such variables."""

import re

from msgspec.structs import replace

from tracepage.compiles.names import is_a_wrapper
from tracepage.model.compile import Function
from tracepage.model.finding import Diagnosis
from tracepage.model.shapes import spoken
from tracepage.model.stack import Origin
from tracepage.model.text import Public

_ARGUMENT = re.compile(r"args\[(\d+)\](.*)")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_FROM_BEFORE_THE_BREAK = Public("a value from before the graph break")


def words_for(subject: str, function: Function | None) -> Public | None:
    """A description to show in place of torch's name for an input. None if the name is the user's own."""
    if subject.startswith("___stack"):
        return _FROM_BEFORE_THE_BREAK
    argument, place = _ARGUMENT.fullmatch(subject), function.place if function else None
    if not (argument and place and (place.origin is not Origin.USER or is_a_wrapper(place))):
        return None
    # Other wrappers may have `self` among their arguments.
    is_counted = place.short_file == "torch/_dynamo/external_utils.py" and int(argument[1]) < len(_ORDINALS)
    words = f"the {_ORDINALS[int(argument[1])]} argument" if is_counted else "an argument"
    return Public(f"a part of {words}" if argument[2] else words)


def without_the_name(diagnosis: Diagnosis, words: Public) -> Diagnosis:
    """Puts the description in place of the name, and `x` in code. A value that passes between two graphs is out of the
    user's reach, so cures that name such a value are dropped.
    """

    def told(text: str) -> Public:
        text = text.replace("`{of}`", words)
        return Public(f"{text.replace('{of}', 'x')} Here `x` is {words}." if "{of}" in text else text)

    reachable = (cure for cure in diagnosis.cures if words != _FROM_BEFORE_THE_BREAK or "{of}" not in cure.text)
    cures = tuple(replace(cure, text=told(cure.text)) for cure in reachable)
    return replace(diagnosis, phrase=told(diagnosis.phrase), explanation=told(diagnosis.explanation), cures=cures)


def in_words(text: str, subject: str, words: str | None) -> str:
    """Replaces the subject's name in a title or a detail with its description, if it has one."""
    name = spoken(subject)
    return text.replace(f"`{name}`", words).replace(name, words) if words else text

"""What the causes that lie in the machine have in common."""

import re

from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.failures.general import GENERAL_ERRORS
from tracepage.diagnosis.message import Message, Test
from tracepage.model.finding import Trait

_OF_WINDOWS = re.compile(r"\b[A-Za-z]:\\|\\[Ll]ib\\+site-packages|[A-Za-z]:/.*/Lib/site-packages")


def fault(
    name: str, shows: Test, phrase: str, *cures: Cure[Message], refines: tuple[str, ...] = (), explanation: str = ""
) -> Cause[Message]:
    """A cause that lies in the machine. It hits every function, and neither the program nor torch is to blame."""
    return Cause(
        name=name,
        shows=shows,
        refines=(*GENERAL_ERRORS, "data-parallel", *refines),
        phrase=phrase,
        explanation=explanation,
        cures=cures,
        traits=(Trait.ONE_CURE_FOR_ALL,),
    )


def is_on_windows(message: Message) -> bool:
    return any(map(_OF_WINDOWS.search, (message.text, *(frame.file for frame in message.raised_through))))


def may_be_elsewhere(message: Message) -> bool:
    return not is_on_windows(message)


def may_be_on_windows(message: Message) -> bool:
    """An error that was pasted alone has no path that would reveal the system."""
    has_a_path = any(frame.file.startswith("/") for frame in message.raised_through)
    return is_on_windows(message) or not (has_a_path or re.search(r"[ (']/\w+/", message.text))


def raised_in(pattern: str) -> Test:
    """Tests whether the file of the traceback's innermost frame matches the pattern."""
    return lambda message: any(re.search(pattern, frame.short_file) for frame in message.raised_through[-1:])

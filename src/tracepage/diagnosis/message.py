"""The clue for everything that torch reports as text: graph breaks, errors and cache bypasses."""

import re
from collections.abc import Callable

from msgspec import Struct

from tracepage.diagnosis import usage
from tracepage.diagnosis.cause import Circumstances
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.libraries import Libraries
from tracepage.diagnosis.usage import Usage, Use
from tracepage.model.stack import Frame, Origin, Stack, innermost_outside_torch
from tracepage.source_code.lines import UNKNOWN_LINE, Line
from tracepage.source_code.trees import called

_QUOTED_SOURCE = re.compile(r'^( *)File ".*", line \d+.*\n\1 +\S.*', re.MULTILINE)


class Message(Struct, frozen=True, kw_only=True):
    text: str
    """Torch's words, without the lines of source that they quote."""
    line: Line = UNKNOWN_LINE
    """The line at fault."""
    quote: str = ""
    """The text of that line as the log quotes it. A report may show this, and no more of the source."""
    resumed: Line = UNKNOWN_LINE
    """The same line, rebuilt from the bytecode of its resume function when the source file is not available."""
    site: str = ""
    """The file and function of the innermost frame."""
    around: str = ""
    """The files, functions and classes of libraries that lie on the way to the line."""
    inside: str | None = None
    """The operator, such as `checkpoint`, that was given the function which holds the line."""
    is_in_a_loop: bool = False
    library: str | None = None
    foreign: str | None = None
    """The package that the line is in, if that is not tensor code."""
    may_break: bool = True
    is_export: bool = False
    is_at_run_time: bool = False
    partner: str = ""
    """For a dynamic size that became a constant, the size of another input that it has to match at this line."""
    reached_inductor: bool = False
    """Whether the error came after AOTAutograd had finished."""
    compiles_autograd: bool = False
    raised_through: Stack = ()
    """The traceback of an error, and the callers of its compile."""

    @property
    def read(self) -> Usage:
        """What becomes of the value that the line reads from a tensor."""
        return usage.of_a_read(self.resumed if self.resumed.statements else self.line)

    @property
    def read_for(self) -> frozenset[Use]:
        return self.read.uses | usage.of_a_read(self.line).uses

    @property
    def tested_for(self) -> frozenset[Use]:
        return usage.of_a_test(self.line).uses | usage.of_a_test(self.resumed).uses


Test = Callable[[Message], object]


def says(pattern: str) -> Test:
    return lambda message: re.search(pattern, message.text)


def calls(*names: str) -> Test:
    return lambda message: message.line.calls(*names)


def both(first: Test, second: Test) -> Test:
    """Both tests must pass. The second test supplies the blanks."""
    return lambda message: first(message) and second(message)


def either(*tests: Test) -> Test:
    return lambda message: next(filter(None, (test(message) for test in tests)), None)


def unless(test: Test) -> Test:
    return lambda message: not test(message)


class Messages:
    """Makes the clues of one recording."""

    def __init__(self, facts: Facts) -> None:
        self.code, self._release = facts.code, facts.recording.release
        self._compiles_autograd = any(compile.id.autograd is not None for compile in facts.recording.compiles)
        self.libraries = Libraries(facts.recording.compiles)

    def at(self, stack: Stack, text: str) -> Message:
        at_fault = innermost_outside_torch(stack)
        return Message(
            text=_QUOTED_SOURCE.sub("", text),
            line=self.code.line_at(at_fault),
            quote=(at_fault.source or "").strip() if at_fault else "",
            site=_named(stack[-1]) if stack else "",
            around=" ".join(_named(frame) for frame in stack if frame.library),
            inside="checkpoint" if any(map(self._calls_checkpoint, stack[:-1])) else None,
            library=at_fault.library if at_fault else None,
            foreign=self.libraries.foreign_one_in(stack),
            compiles_autograd=self._compiles_autograd,
        )

    def circumstances_of(self, message: Message) -> Circumstances:
        return Circumstances(release=self._release, library=message.library, may_break=message.may_break)

    def _calls_checkpoint(self, frame: Frame) -> bool:
        if frame.origin is Origin.FRAMEWORK:
            return frame.short_file == "torch/utils/checkpoint.py"
        return any(called(node).endswith("checkpoint") for node in self.code.line_at(frame).nodes)


def _named(frame: Frame) -> str:
    return f"{frame.short_file} {frame.plain_function}"

"""Which compiles failed, and the line of an error's message that says most."""

import re

from tracepage.model.compile import Compile, Records
from tracepage.model.reasons import Failure

_GISTS = (
    r"got (\w+\(.*\))",
    r"raised:\n(.+)",
    r"(Could not guard on .*?) \(unhinted",
    r"^Failed running .*:\n(.+)",
    r"(.+)",
)
_ERROR_LINES = (
    r"(?m)^(?:\S*:\d+:\d+: |\S*: |.*\) ?: )?((?:fatal )?error(?: C\d+)?: .+)|^(\S*ld: .*cannot find.*)",
    r"raised exception (\w+\(.*\))",
)
_LONGEST_LINE = 1000


def error_line(failure: Failure) -> str:
    """For a person: a compiler's own error line, the program's own exception, or else the gist."""
    matches = (re.search(pattern, failure.message) for pattern in _ERROR_LINES)
    return next((match[match.lastindex or 0] for match in matches if match), gist(failure))[:_LONGEST_LINE]


def gist(failure: Failure) -> str:
    """The line of the message that says most, as fingerprints take it."""
    message = failure.message[:5000]
    # For what Dynamo cannot trace, the first line is only a category.
    patterns = (r"(?m)^  Explanation: (.+)", *_GISTS) if failure.type == "Unsupported" else _GISTS
    lines = (match[1] for pattern in patterns if (match := re.search(pattern, message)))
    return next(lines, failure.type or "no message logged")


def failures_of(owner: Records) -> list[Failure]:
    """The failures that count. A compile fails once, however many records tell of it.

    Hitting the recompile limit is reported separately, and is no failure here.
    """
    if not isinstance(owner, Compile):
        return owner.failures
    return [] if owner.hit_limit else owner.failures[-1:]


def count_of(owner: Records) -> int:
    """A backward that failed and was never needed did not fail the compile, and nor did an error at run time."""
    return sum(not ((one.backward and one.suppressed) or one.at_run_time) for one in failures_of(owner))

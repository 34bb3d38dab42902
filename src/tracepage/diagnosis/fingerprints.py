"""What makes a finding the same in another run: after edits, in another checkout and on another torch.

So it leaves out what only some versions log (classes, source text, torch's wording) and what an earlier break decides
(whether the function is a resumed one). Stored baselines rely on all of this, the table of breaks included.
"""

import re
from bisect import bisect_right, insort
from collections import Counter, defaultdict

from tracepage.compiles.common import is_a_fragment, named
from tracepage.compiles.errors import error_line
from tracepage.compiles.noise import without_noise
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.caches.evidence import MissedCache
from tracepage.diagnosis.failures.evidence import Failed, Unfinished
from tracepage.diagnosis.recompiles.evidence import HitLimit, Recompiled
from tracepage.diagnosis.recompiles.reasons import exactly
from tracepage.diagnosis.slow_compiles.evidence import Repeated, SlowStep
from tracepage.diagnosis.specializations import Specialized
from tracepage.model.compile import Compile
from tracepage.model.finding import AnyFinding
from tracepage.model.stack import Frame
from tracepage.model.text import joined

_BREAKS = {
    "print": r"builtin(?: operator|:)? `?print\b",
    "logging": r"Logger",
    "explicit": r"graph_break",
    "excluded": r"\.disable",
    "value": r"Tensor\.item|\.item\(\)|[tT]o_?list",
    # Up to torch 2.5, a branch is the one break that logs no reason.
    "branch": r"Data-dependent branching|data.dependent (?:jump|control flow)|generic_jump|^reason not logged",
    "size": r"[Dd]ynamic shape operator",
    "backward": r"Tensor\.backward",
    "comparison": r"[Dd]ata dependent operator",
    "undecided": r"data-dependent expression",
}
_CALLED = re.compile(r"qualname: ([\w.]+)|skip function ([\w.]+)|builtin(?: operator|:) `?([\w.]+)")
_ERROR_TYPE = re.compile(r"^(?:\w+(?:Error|Exception)(?:: |\())+")
_LONGEST = 300


def identify(findings: list[AnyFinding], compiles: list[Compile]) -> None:
    """Findings that are otherwise alike are told apart by the order of their functions and lines in the file.

    Both are counted from the end, so that a finding keeps its number when an earlier one is fixed.
    """
    starts: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for place in {compile.place for compile in compiles if compile.place and not is_a_fragment(compile)}:
        insort(starts[named(place)], place.line or 0)

    by_line = sorted(findings, key=lambda finding: (finding.place and finding.place.line) or 0)
    seen: Counter[object] = Counter()
    for finding in reversed(by_line):
        frame, essence = _frame_of(finding), _essence_of(finding)
        lines = starts[named(frame)]
        namesakes_below = len(lines) - bisect_right(lines, (frame and frame.line) or 0)
        finding.identity = joined(essence, f"{namesakes_below}.{seen[essence, namesakes_below]}")
        seen[essence, namesakes_below] += 1
    for finding in by_line:
        former = finding.plain_identity
        finding.plain_identity = joined(former, seen[former])
        seen[former] += 1


def _frame_of(finding: AnyFinding) -> Frame | None:
    """The line that the finding is about, or else its function."""
    if isinstance(finding.evidence, Broke):
        return finding.evidence.graph_break.site or finding.place
    if isinstance(finding.evidence, Specialized):
        return finding.place
    return finding.function.place if finding.function else None


def without_its_number(identity: str) -> str:
    return identity.rpartition("\0")[0]


def _essence_of(finding: AnyFinding) -> str:
    function = named(_frame_of(finding))
    parts: tuple[object, ...]
    match finding.evidence:
        case Broke(graph_break=logged):
            text = f"{logged.reason} {logged.explanation} {logged.context}"
            parts = *function, _kind_of_break(text, logged.reason)
        case Failed(failure=failure) if failure.type == "Unsupported":
            parts = *function, _kind_of_break(failure.message, error_line(failure))
        case Failed(failure=failure):
            parts = *function, _words_of(_ERROR_TYPE.sub("", error_line(failure)))
        case Recompiled(blamed=blamed):
            parts = *function, *(exactly(blamed[0].guard) if blamed else (finding.cause,))
        case Specialized(source=source):
            parts = *function, source
        case MissedCache(settings=[]):
            parts = *function, finding.cause
        case HitLimit() | Unfinished():
            parts = function
        case Repeated() | SlowStep():
            parts = *function, finding.cause
        case _:
            return finding.plain_identity
    return without_noise(joined(finding.kind, *parts))


def _kind_of_break(text: str, reason: str) -> str:
    text = text.partition("Hint:")[0]
    if kind := next((kind for kind, pattern in _BREAKS.items() if re.search(pattern, text)), None):
        return kind
    called = _CALLED.search(text)
    return called[called.lastindex or 0] if called else _words_of(reason)


def _words_of(text: str) -> str:
    """The words of the text, without folders, numbers and punctuation."""
    return " ".join(re.findall(r"[^\W\d]+", re.sub(r"\S*[/\\]", "", without_noise(text[:_LONGEST]))))

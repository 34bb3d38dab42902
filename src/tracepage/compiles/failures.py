"""Why did it fail, or stop?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.catalogue import failures as catalogue
from tracepage.catalogue.entry import diagnose, name_of
from tracepage.compiles.common import compiles_among, function_of, keys_of, lineage_of, place_of, stack_of, total
from tracepage.compiles.noise import without_noise
from tracepage.model.compile import Compile, Records, Status
from tracepage.model.evidence import Failed, Unfinished
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.reasons import Failure
from tracepage.model.recording import Recording
from tracepage.model.text import joined
from tracepage.spelling import clip

_GISTS = (
    r"got (\w+\(.*\))",
    r"raised:\n(.+)",
    r"(Could not guard on .*?) \(unhinted",
    r"^Failed running .*:\n(.+)",
    r"(.+)",
)


def gist(failure: Failure) -> str:
    """The line of the message that says most."""
    message = failure.message[:5000]
    # For what Dynamo cannot trace, the first line is only a category.
    patterns = (r"(?m)^  Explanation: (.+)", *_GISTS) if failure.type == "Unsupported" else _GISTS
    lines = (match[1] for pattern in patterns if (match := re.search(pattern, message)))
    return next(lines, failure.type or "no message logged")


def failures_of(owner: Records) -> list[Failure]:
    """A compile fails once, however many records tell of it. The recompile limit is a question of its own."""
    if not isinstance(owner, Compile):
        return owner.failures
    return [] if owner.hit_limit else owner.failures[-1:]


def find(recording: Recording, read: Read) -> Iterator[AnyFinding]:
    grouped: dict[tuple[object, ...], list[tuple[Records, Failure]]] = defaultdict(list)
    for owner in recording.owners():
        for failure in failures_of(owner):
            grouped[place_of(owner, failure.stack), _identity(owner, failure)].append((owner, failure))
    yield from map(_failure, grouped.values())
    yield from (_unfinished(compile) for compile in recording.compiles if compile.status is Status.UNFINISHED)


def _identity(owner: Records, failure: Failure) -> str:
    without_folders_or_numbers = re.sub(r"\S*[/\\]|\d+", "", without_noise(clip(gist(failure), 300)))
    return joined(Kind.FAILURE, *lineage_of(owner), failure.type, without_folders_or_numbers, failure.suppressed)


def _failure(hits: list[tuple[Records, Failure]]) -> Finding[Failed]:
    owner, failure = hits[0]
    # A backward is compiled outside Dynamo, so torch does not wrap the backend's error.
    error_type = "BackendCompilerFailed" if failure.backward else failure.type
    return Finding(
        kind=Kind.FAILURE,
        severity=Severity.WARNING if failure.suppressed else Severity.ERROR,
        cause=name_of(diagnose(catalogue.CAUSES, f"{error_type} {failure.message[:2000]}")),
        evidence=Failed(failure=failure, called_from=stack_of(owner), traceback=owner.artifact("dynamo_error")),
        identity=_identity(owner, failure),
        function=function_of(owner),
        place=place_of(owner, failure.stack),
        count=len(hits),
        seconds=total(compile.seconds for compile in compiles_among(owner for owner, _ in hits)),
        compiles=keys_of(owner for owner, _ in hits),
    )


def _unfinished(compile: Compile) -> Finding[Unfinished]:
    running = [span for span in compile.spans if span.cut_off]
    return Finding(
        kind=Kind.UNFINISHED,
        severity=Severity.ERROR,
        cause=catalogue.LOG_ENDS.name,
        evidence=Unfinished(
            running=[span.name for span in running],
            phase=next((span.phase for span in reversed(running) if span.phase), None),
            backward=any(span.backward for span in running),
            last_output=compile.artifacts[-1] if compile.artifacts else None,
            called_from=compile.stack,
        ),
        identity=joined(Kind.UNFINISHED, *compile.function.lineage),
        function=compile.function,
        place=place_of(compile),
        seconds=compile.seconds,
        compiles=[compile.key],
    )

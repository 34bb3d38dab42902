"""Why did it fail, or stop?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.analysis.common import first_match, function_identity, keys_of, name_of, place_of, stack_of, total
from tracepage.model.causes import Failure
from tracepage.model.compile import Compile, Link, Records, Status
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.noise import without_noise
from tracepage.model.pages import viewer_page
from tracepage.model.recording import Recording
from tracepage.model.words import clip
from tracepage.store.artifacts import Store

DATA_DEPENDENT_ADVICE = (
    "The code decides on a value that is known only at run time. State what you know with `torch._check(...)`, "
    "or branch with `torch.cond` or `torch.where`."
)
_ADVICE = (
    (r"data-dependent expression|GuardOnDataDependent", DATA_DEPENDENT_ADVICE),
    (
        r"ConstraintViolation",
        "The code needs a size that you marked dynamic to be fixed. Drop the mark, or change the code.",
    ),
    (
        r"InvalidCxxCompiler|CppCompileError",
        "Inductor needs a working C++ compiler. Install one, or point `CXX` at it.",
    ),
    (r"OutOfMemory|out of memory", "Memory ran out while compiling. Try a smaller batch, or leave `max-autotune` off."),
    (
        r"^Unsupported",
        "Dynamo cannot trace this, and under `fullgraph=True` or export it may not break the graph. Move it out of "
        "the compiled code, or allow graph breaks.",
    ),
    (
        r"^TorchRuntimeError",
        "This looks like an error in the program itself. Run the function without `torch.compile` and fix it there.",
    ),
    (
        r"^BackendCompilerFailed|^InductorError|^LoweringException",
        'Tracing worked and the backend failed. Try `backend="aot_eager"`: if that works, report the fault to the '
        "backend's makers with this report attached (`--bundle`).",
    ),
)
_GENERAL_ADVICE = (
    "Check that the function runs without `torch.compile`. If it does, exclude it with `torch.compiler.disable` and "
    "report the error to PyTorch with this report attached (`--bundle`)."
)
_GISTS = (
    r"got (\w+\(.*\))",
    r"raised:\n(.+)",
    r"(Could not guard on .*?) \(unhinted",
    r"^Failed running .*:\n(.+)",
    r"(.+)",
)


def gist(failure: Failure) -> str:
    """The line of the message that says most."""
    message = (failure.message or "")[:5000]
    found = (match[1] for pattern in _GISTS if (match := re.search(pattern, message)))
    said = next(found, failure.type or "no message logged")
    # For what Dynamo cannot trace, the first line is only a category.
    explained = re.search(r"^  Explanation: (.+)", message, re.MULTILINE) if failure.type == "Unsupported" else None
    return explained[1] if explained else said


def find(recording: Recording, store: Store) -> Iterator[Finding]:
    grouped: dict[tuple[object, ...], list[tuple[Records, Failure]]] = defaultdict(list)
    for owner in recording.owners():
        if not (isinstance(owner, Compile) and owner.hit_limit):
            for failure in owner.failures[-1:] if isinstance(owner, Compile) else owner.failures:
                place = place_of(owner, failure.stack)
                grouped[place, _identity(owner, failure)].append((owner, failure))
    yield from map(_failure, grouped.values())
    yield from (_unfinished(compile) for compile in recording.compiles if compile.status is Status.UNFINISHED)


def _identity(owner: Records, failure: Failure) -> tuple[object, ...]:
    said = re.sub(r"\S*[/\\]|\d+", "", without_noise(clip(gist(failure), 300)))
    return *function_identity(owner), failure.type, said, failure.suppressed


def _failure(hits: list[tuple[Records, Failure]]) -> Finding:
    owner, failure = hits[0]
    message = (failure.message or "no message logged").strip()
    opening = re.split(r"\n\n|\n  Hint: ", message)[0]
    outcome = "failed to compile and runs uncompiled" if failure.suppressed else "failed to compile"
    note = "\nThe error was hidden by `suppress_errors`." if failure.suppressed else ""
    subject = "The backward of " * failure.backward + name_of(owner)
    traceback = owner.artifact("dynamo_error")
    return Finding(
        Kind.FAILURE,
        Severity.WARNING if failure.suppressed else Severity.ERROR,
        _identity(owner, failure),
        f"{subject} {outcome if isinstance(owner, Compile) else 'failed'}: {clip(gist(failure), 130)}",
        f"{failure.type or 'Error'}: {clip(opening, 700)}{note}",
        first_match(
            _ADVICE,
            f"{'BackendCompilerFailed' if failure.backward else failure.type} {message[:2000]}",
            _GENERAL_ADVICE,
        ),
        place_of(owner, failure.stack),
        len(hits),
        total(owner.seconds for owner, _ in hits if isinstance(owner, Compile)),
        keys_of(owner for owner, _ in hits),
        stacks=[("Your code", failure.stack), ("Traceback", failure.traceback), ("Called from", stack_of(owner))],
        listings=[("The whole message", message)],
        links=[Link("Full traceback", viewer_page(traceback.path))] if traceback else [],
    )


def _unfinished(compile: Compile) -> Finding:
    running = [span for span in compile.spans if span.cut_off]
    phase = next((span.phase for span in reversed(running) if span.phase), None)
    part = "the backward of " if any(span.backward for span in running) else ""
    last = compile.artifacts[-1] if compile.artifacts else None
    lines = [f"Still running: {' › '.join(f'`{span.name}`' for span in running[-4:])}"] if running else []
    lines += [f"The last output was `{last.name}`."] if last else []
    return Finding(
        Kind.UNFINISHED,
        Severity.ERROR,
        function_identity(compile),
        f"The log ends while {part}{name_of(compile)} was compiling" + (f", in {phase}" if phase else ""),
        "\n".join(lines) or "The compile started, and nothing more was logged.",
        "The process was killed, crashed or hung here, or is still running. Look for an out-of-memory kill or a "
        "time limit; if it hangs, `py-spy dump --pid PID` shows where.",
        place_of(compile),
        seconds=compile.seconds,
        compiles=[compile.key],
        stacks=[("Called from", compile.stack)],
        links=[Link("The last output", viewer_page(last.path))] if last else [],
    )

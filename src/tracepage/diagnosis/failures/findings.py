"""One finding for each error, and one for each compile that never ended."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from tracepage.compiles.common import (
    compiles_among,
    function_of,
    keys_of,
    lineage_of,
    place_of,
    stack_of,
    symbols_read_from_data,
    total,
)
from tracepage.compiles.errors import error_line, failures_of, gist
from tracepage.compiles.noise import without_noise
from tracepage.diagnosis.breaks import causes as breaks
from tracepage.diagnosis.cause import diagnose, diagnosis_of
from tracepage.diagnosis.export.fallbacks import for_export
from tracepage.diagnosis.export.outputs import returned_at
from tracepage.diagnosis.export.sizes import partner_at, refused_at
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.failures import causes
from tracepage.diagnosis.failures.evidence import Failed, Unfinished
from tracepage.diagnosis.failures.exports import fixed_size_in
from tracepage.diagnosis.failures.operators import line_of_the_operator
from tracepage.diagnosis.message import Messages
from tracepage.model.compile import Compile, Occasion, Records, Status, text_of
from tracepage.model.finding import AnyFinding, Diagnosis, Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.reasons import Failure, GuardFailure
from tracepage.model.shapes import spoken
from tracepage.model.spans import Phase
from tracepage.model.stack import Stack, is_under_export, user_frame
from tracepage.model.text import joined
from tracepage.spelling import clip

_UNTRACEABLE = ("Unsupported", "UserError", "UncapturedHigherOrderOpError")
_INDUCTORS_OWN_WORK = re.compile(r"torch/_inductor/(?!compile_fx|__init__|standalone_compile|decomposition)")
_MESSAGE_ENDS = 5000
# Innermost first: the code of each phase is called by the next one.
_SIGNS_OF_A_PHASE = {
    "_inductor/": Phase.INDUCTOR,
    "_aot_autograd/": Phase.AOT_AUTOGRAD,
    "call_user_compiler": Phase.BACKEND,
    "symbolic_convert": Phase.DYNAMO,
}


def find(facts: Facts) -> Iterator[AnyFinding]:
    grouped: dict[tuple[object, ...], list[tuple[Records, Failure]]] = defaultdict(list)
    for owner in (*facts.recording.owners(), *facts.recording.without_id):
        for failure in failures_of(owner):
            grouped[place_of(owner, failure.stack), _identity(owner, failure)].append((owner, failure))
    messages = Messages(facts)
    changed: dict[Records, GuardFailure | None] = {
        one.compile: one.guard for _, recompiles in facts.families for one in recompiles if one.compile.is_recompile
    }
    for hits in grouped.values():
        finding = _failure(hits, messages, changed.get(hits[0][0]))
        finding.place = user_frame(line_of_the_operator(*hits[0], facts.read)) or finding.place
        yield finding
    compiles = (*facts.recording.compiles, *facts.recording.without_id)
    yield from (_unfinished(compile, facts.read) for compile in compiles if compile.status is Status.UNFINISHED)


def _identity(owner: Records, failure: Failure) -> str:
    without_folders_or_numbers = re.sub(r"\S*[/\\]|\d+", "", without_noise(clip(gist(failure), 300)))
    return joined(Kind.FAILURE, *lineage_of(owner), failure.type, without_folders_or_numbers, failure.suppressed)


def _diagnosis(owner: Records, failure: Failure, messages: Messages) -> Diagnosis:
    if failure.traceback and not (failure.type or failure.message):
        return diagnosis_of(causes.TRACEBACK_CUT)
    if failure.is_inferred:
        return diagnosis_of(causes.ERROR_NOT_LOGGED)
    # A backward is compiled outside Dynamo, so torch does not wrap the backend's error.
    error_type = "BackendCompilerFailed" if failure.backward else failure.type
    words = failure.message
    if len(words) > 2 * _MESSAGE_ENDS:
        words = f"{words[:_MESSAGE_ENDS]}\n{error_line(failure)}\n{words[-_MESSAGE_ENDS:]}"
    is_export = not isinstance(owner, Compile) or owner.occasion is Occasion.EXPORT or is_under_export(owner.stack)
    is_export |= is_under_export(failure.traceback)
    # Under `mark_dynamic` a size goes by its source, and under export by the name of its `Dim`.
    is_export |= bool(re.match(r"Constraints violated \(\w+[,)]", words))
    # An error at run time has no compile either, but it does not come from an export.
    is_export &= not failure.at_run_time
    text = f"{error_type} {spoken(words) if 'Constraint' in words else words}"
    message = messages.at(_stack_at_fault(owner, failure), text)
    partner = partner_at(message.line, owner, fixed_size_in(words))
    message = replace(
        message,
        may_break=failure.suppressed,
        is_export=is_export,
        is_at_run_time=failure.at_run_time,
        partner=partner,
        raised_through=(*stack_of(owner), *failure.traceback),
        reached_inductor=_reached_inductor(owner, failure),
    )
    circumstances = messages.circumstances_of(message)
    diagnosis = diagnose(causes.CAUSES, message, circumstances)
    if not diagnosis.cause and not failure.at_run_time:
        diagnosis = diagnose(breaks.CAUSES, message, circumstances)
    if is_export and not failure.at_run_time:
        return for_export(diagnosis, message.library)
    if not diagnosis.cures and failure.type in _UNTRACEABLE and not failure.suppressed:
        return diagnosis_of(causes.BREAK_NOT_ALLOWED)
    return diagnosis


def _reached_inductor(owner: Records, failure: Failure) -> bool:
    """`compile_fx` also calls AOTAutograd, so a frame in that file does not prove that Inductor had begun."""
    return (
        bool(re.search("InductorError|LoweringException", f"{failure.type} {failure.message[:200]}"))
        or any(_INDUCTORS_OWN_WORK.match(frame.short_file) for frame in failure.traceback)
        or any(span.phase in (Phase.INDUCTOR, Phase.CODEGEN) for span in owner.spans)
    )


def _stack_at_fault(owner: Records, failure: Failure) -> Stack:
    if failure.stack or failure.type != "ConstraintViolationError":
        return failure.stack
    return refused_at(owner, fixed_size_in(failure.message))


def _failure(hits: list[tuple[Records, Failure]], messages: Messages, changed: GuardFailure | None) -> Finding[Failed]:
    owner, failure = hits[0]
    at_fault = _stack_at_fault(owner, failure) or returned_at(owner, failure, messages.code)
    return Finding(
        kind=Kind.FAILURE,
        severity=Severity.WARNING if failure.suppressed else Severity.ERROR,
        diagnosis=_diagnosis(owner, failure, messages),
        evidence=Failed(
            failure=failure,
            changed=changed,
            called_from=stack_of(owner),
            traceback=owner.artifact("dynamo_error", "eager_compile_backwards_failure"),
            symbols=symbols_read_from_data(owner, failure.message[:_MESSAGE_ENDS]),
        ),
        plain_identity=_identity(owner, failure),
        function=function_of(owner),
        place=place_of(owner, at_fault) or user_frame(failure.traceback),
        count=len(hits),
        seconds=total(compile.seconds for compile in compiles_among(owner for owner, _ in hits)),
        compiles=keys_of(owner for owner, _ in hits),
    )


def _phase_in(traceback: Stack) -> Phase | None:
    """Console text records no steps, but the traceback of the interrupt shows the phase."""
    frames = " ".join(f"{frame.short_file}:{frame.function}" for frame in traceback)
    return next((phase for sign, phase in _SIGNS_OF_A_PHASE.items() if sign in frames), None)


def _unfinished(compile: Compile, read: Read) -> Finding[Unfinished]:
    running = [span for span in compile.spans if span.cut_off]
    phase = next((span.phase for span in reversed(running) if span.phase), None)
    if compile.was_interrupted:
        # The steps were closed as the interrupt passed through them, so the last to begin was running.
        phase = next((span.phase for span in reversed(compile.spans) if span.phase), _phase_in(compile.stack))
    cause = causes.INTERRUPTED if compile.was_interrupted else causes.LOG_ENDS
    workers = compile.artifact("compile_worker_sidecar_death", "compile_worker_status")
    return Finding(
        kind=Kind.UNFINISHED,
        severity=Severity.ERROR,
        diagnosis=diagnosis_of(cause, phase is Phase.DYNAMO),
        evidence=Unfinished(
            running=[span.name for span in running],
            phase=phase,
            backward=any(span.backward for span in running),
            last_output=compile.artifacts[-1] if compile.artifacts else None,
            called_from=compile.stack,
            was_interrupted=compile.was_interrupted,
            workers=text_of(workers, read)[:_MESSAGE_ENDS] or None,
        ),
        plain_identity=joined(Kind.UNFINISHED, *compile.function.lineage),
        function=compile.function,
        place=place_of(compile),
        seconds=compile.seconds,
        compiles=keys_of([compile]),
    )

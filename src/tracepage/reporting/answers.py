"""The three answers of `measure` in words, for the terminal, the front page and the Markdown."""

import math
from collections.abc import Iterator

from msgspec import Struct

from tracepage.diagnosis.uncompiled import REASONS
from tracepage.diagnosis.wrong_results.topic import STAGES, first_difference, relative, value_of
from tracepage.model.measurement import LARGELY_UNCOMPILED, Agreement, Measurement, Results, Speed, Why
from tracepage.model.probe import Stage, Task, ValueKind
from tracepage.model.profile import FEWEST_STEPS
from tracepage.model.stack import user_frame
from tracepage.spelling import brief_duration, duration, percent, plural, size

_MOST_PARTS = 3
_NOTICEABLE = 0.005
_NEARLY_ALL = 0.8
_STEPS_TO_SETTLE = 2
_WIDE_RANGE = 2
_CROWDED = (
    "Torch's threads had to wait for free cores, which can slow a step down many times over. Measure again on a quiet "
    "machine, or with `OMP_NUM_THREADS=1`."
)
_PARTS = {
    ValueKind.OUTPUT: "outputs",
    ValueKind.MUTATED: "mutated inputs",
    ValueKind.STATE: "model state",
    ValueKind.GRADIENT: "gradients",
}
_OBSTACLES = {
    Task.LOAD: "The probe could not be loaded",
    Task.WATCH: "The probe could not follow all of the program",
    Task.RESULTS: "Some results could not be read",
    Task.PROFILE: "The program could not be profiled in full",
    Task.CHECK: "A graph could not be checked by itself",
}
_UNKNOWN: dict[object, str] = {
    Why.NOTHING_COMPARED: "The runs had no call in common that gave a tensor or a number.",
    Why.ENDED_EARLY: "The compiled run ended before the uncompiled one did.",
    Why.RUN_MISSING: "The results differ, and the run that would tell rounding from a fault was not completed.",
    Why.UNEXPLAINED: "The results differ by more than rounding, though no graph was wrong when checked by itself.",
}


class Answer(Struct, frozen=True):
    question: str
    answer: str
    tone: str
    """`good`, `warning`, `error` or `unknown`."""
    details: list[str]
    """Sentences, in which backticks mark code."""


def answers_of(measured: Measurement) -> list[Answer]:
    return [_how_much(measured), how_fast(measured), _how_right(measured.results)]


def notices_of(measured: Measurement) -> Iterator[str]:
    if measured.was_stopped:
        yield f"The command was stopped after {plural(measured.steps, 'step')}. `--steps` lets it run longer."
    yield from (f"{_OBSTACLES[one.task]}: {one.message.rstrip('.')}." for one in measured.obstacles)


def _how_much(measured: Measurement) -> Answer:
    question, coverage = "How much is compiled?", measured.coverage
    if not coverage:
        why = "No call of the model could be profiled." if measured.steps else "The probe saw no call of the model."
        return Answer(question, "Not measured", "unknown", [why])
    parts = [part for part in coverage.uncompiled[:_MOST_PARTS] if part.share >= _NOTICEABLE]
    details = [f"{percent(part.share)} runs uncompiled in `{part.name}`: {REASONS[part.reason]}." for part in parts]
    tone = "good" if coverage.share >= _NEARLY_ALL else "warning" if coverage.share < LARGELY_UNCOMPILED else "unknown"
    return Answer(question, f"{percent(coverage.share)} of the model's work", tone, [*details, _settling(measured)])


def _settling(measured: Measurement) -> str:
    quiet = measured.steps_since_a_compile
    if quiet == measured.steps:
        return f"Nothing was compiled in any of {plural(quiet, 'step')}."
    if quiet >= _STEPS_TO_SETTLE:
        return f"Compiling had settled: the last {quiet} of {measured.steps} steps needed no further compile."
    if measured.steps <= _STEPS_TO_SETTLE:
        return f"With {plural(measured.steps, 'step')}, the run is too short to show whether compiling had settled."
    return f"Compiling had not settled: step {measured.steps - quiet} of {measured.steps} needed another compile."


def _spread(times: tuple[float, float, float]) -> str:
    low, middle, high = map(brief_duration, times)
    return middle if low == high else f"{middle} ({low} to {high})"


def _why_not_timed(measured: Measurement) -> str:
    if measured.results.why is Why.ENDED_EARLY:
        return "The compiled run ended before enough steps could be timed."
    return (
        f"The program ran {plural(measured.steps, 'step')}, which is too few. A step that compiles or is profiled does "
        f"not count, and {FEWEST_STEPS} must remain. Let the program run more steps."
    )


def how_fast(measured: Measurement) -> Answer:
    question, speed = "Is it faster?", measured.speed
    if not speed:
        return Answer(question, "Not measured", "unknown", [_why_not_timed(measured)])
    low, middle, high = speed.speedup
    details = [f"A step takes {_spread(speed.compiled)} compiled, and {_spread(speed.uncompiled)} uncompiled."]
    details.append(f"The speed-up is between {low:.2f} and {high:.2f}, over {plural(speed.steps, 'step')}.")
    if speed.peak_bytes:
        uncompiled, compiled = map(size, speed.peak_bytes)
        details.append(f"The GPU's memory peaks at {compiled} compiled, and {uncompiled} uncompiled.")
    if speed.was_crowded:
        return Answer(question, _unsure_speed(speed), "unknown", [*details, _CROWDED])
    if speed.is_faster:
        return Answer(question, f"Yes, {middle:.1f} times as fast", "good", [*details, *_payback(measured, speed)])
    if speed.is_slower:
        return Answer(question, f"No, it takes {1 / middle:.1f} times as long", "warning", details)
    if high > _WIDE_RANGE * low:
        details.append("The times vary so much that only a large difference would show.")
    return Answer(question, "No difference", "unknown", details)


def _unsure_speed(speed: Speed) -> str:
    middle = speed.speedup[1]
    if speed.is_faster:
        return f"Perhaps {middle:.1f} times as fast"
    return f"Perhaps {1 / middle:.1f} times as slow" if speed.is_slower else "No difference"


def _payback(measured: Measurement, speed: Speed) -> Iterator[str]:
    saved = speed.uncompiled[1] - speed.compiled[1]
    if measured.compile_seconds and saved > 0:
        steps = plural(math.ceil(measured.compile_seconds / saved), "step")
        yield f"Compiling took {duration(measured.compile_seconds)} with an empty cache, which pays off after {steps}."


def _how_right(results: Results) -> Answer:
    question, first = "Is it right?", results.first
    names = [_PARTS[part] for part in results.parts]
    listed = " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
    compared = f"The {listed} were compared at {plural(results.steps, 'step')}."
    where = f", at {place.where}" if (place := user_frame(results.stack)) else ""
    if (hook := results.lost_hook) and results.agreement.is_harmless:
        skipped = f"But compiled code does not run the hook on `{hook.module}`, at {hook.place.where}."
        return Answer(question, "The tensors agree, but a hook is skipped", "warning", [compared, skipped])
    match results.agreement:
        case Agreement.SAME:
            closeness = "in all but their last digits" if results.largest else "to the last bit"
            return Answer(question, "Yes, the same results", "good", [compared, f"They agree {closeness}."])
        case Agreement.ROUNDING:
            return Answer(question, "Yes, but for rounding", "good", [compared, *_rounding(results)])
        case Agreement.RANDOM:
            return Answer(question, "Yes, with other random numbers", "good", [compared, *_random(results, where)])
        case Agreement.DIFFERS:
            stage = [f"The difference begins in {STAGES[results.stage]}{where}."] if results.stage else []
            return Answer(
                question, "No, the results differ", "error", [*map(first_difference, filter(None, [first])), *stage]
            )
    return Answer(question, "Unknown", "unknown", [_why_unknown(results)])


def _rounding(results: Results) -> Iterator[str]:
    drift = f"They drift apart by up to {relative(results.largest)}"
    if results.why is Why.WHOLE_RUNS:
        yield f"{drift}. When Inductor rounds as uncompiled code does, no difference appears suddenly."
    else:
        yield f"{drift}. On equal inputs, each compiled call was as close as rounding allows."
    if results.stage is Stage.INDUCTOR and results.first and results.first.bits == 16:
        yield "To round as uncompiled code does, set `torch._inductor.config.emulate_precision_casts = True`."


def _random(results: Results, where: str) -> Iterator[str]:
    yield f"Compiled code draws other random numbers{where}. With the same numbers, the results agree."
    if results.stage is Stage.DYNAMO:
        yield "To keep numpy's random numbers, set `torch._dynamo.config.use_numpy_random_stream = True`."
    elif results.stage is Stage.INDUCTOR:
        yield "To draw the same numbers as uncompiled code, set `torch._inductor.config.fallback_random = True`."


def _why_unknown(results: Results) -> str:
    if results.why is Why.DOES_NOT_REPEAT and results.first:
        return (
            f"The program does not repeat itself: in two uncompiled runs, {value_of(results.first)} differs at step "
            f"{results.first.step + 1}. Seed any random generator that it creates, and keep it from depending on "
            "the clock."
        )
    if results.why is Why.ENDED_EARLY and results.steps:
        return f"{_UNKNOWN[results.why]} The results of its {plural(results.steps, 'step')} agreed."
    return _UNKNOWN[results.why]

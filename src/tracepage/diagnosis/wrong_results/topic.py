"""The finding for results that differ, and its words."""

import math
from collections.abc import Iterator

from tracepage.compiles.common import library_of
from tracepage.diagnosis.cause import Circumstances, diagnosis_of
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.phrases import Wording, advice_of, explanation_of, foreign_line, lines, phrase_of
from tracepage.diagnosis.topic import Topic
from tracepage.diagnosis.wrong_results.causes import CAUSE_OF
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.measurement import Agreement, Difference, LostHook, Results
from tracepage.model.probe import Stage, ValueKind
from tracepage.model.stack import user_frame
from tracepage.model.text import joined
from tracepage.urls import REPRODUCTION, Link

STAGES = {Stage.DYNAMO: "Dynamo", Stage.AOT: "AOTAutograd", Stage.INDUCTOR: "Inductor"}
_BACKENDS = {Stage.DYNAMO: "eager", Stage.AOT: "aot_eager", Stage.INDUCTOR: "inductor"}


def find(facts: Facts) -> Iterator[AnyFinding]:
    if not facts.measurement:
        return
    results = facts.measurement.results
    if results.agreement is Agreement.DIFFERS:
        yield _of_other_results(results, facts)
    if (hook := results.lost_hook) and results.why is not hook.why:
        yield _of_a_lost_hook(hook, facts)


def _of_a_lost_hook(hook: LostHook, facts: Facts) -> Finding[LostHook]:
    """It is only a warning, since no result is known to depend on this hook."""
    cause = CAUSE_OF[hook.why]
    return Finding(
        kind=Kind.WRONG_RESULT,
        severity=Severity.WARNING,
        diagnosis=diagnosis_of(cause, None, Circumstances(release=facts.recording.release), {"what": hook.module}),
        evidence=hook,
        plain_identity=joined(Kind.WRONG_RESULT, cause.name, None),
        place=hook.place,
    )


def _of_other_results(results: Results, facts: Facts) -> Finding[Results]:
    circumstances = Circumstances(release=facts.recording.release, library=library_of(results.stack, None))
    error = results.first.raised if results.first else None
    blanks = {"what": results.name, "operator": results.operator, "error": error}
    cause = CAUSE_OF[results.why]
    return Finding(
        kind=Kind.WRONG_RESULT,
        severity=Severity.ERROR,
        diagnosis=diagnosis_of(cause, results, circumstances, blanks),
        evidence=results,
        plain_identity=joined(Kind.WRONG_RESULT, cause.name, results.operator),
        place=user_frame(results.stack),
    )


def relative(size: float) -> str:
    return f"{size:.0%}" if size >= 0.095 else f"{size * 100:.2g}%" if size >= 1e-4 else f"{size:.0e} of its size"


def value_of(difference: Difference) -> str:
    callee, name = f"`{difference.callee}`", f"`{difference.name}`"
    return {
        ValueKind.INPUT: f"the input {name} of {callee}",
        ValueKind.OUTPUT: f"the output of {callee}" if difference.name == "output" else f"{name} of {callee}",
        ValueKind.MUTATED: f"{name} as {callee} left it",
        ValueKind.STATE: f"{name} after the call of {callee}",
        ValueKind.GRADIENT: f"the gradient of {name}",
    }[difference.part]


def first_difference(difference: Difference) -> str:
    """People count steps from 1."""
    if difference.raised:
        return f"The error is raised at step {difference.step + 1}, in `{difference.callee}`."
    is_finite = math.isfinite(difference.size)
    # A digest gives only an estimate of the distance.
    how = f"by roughly {relative(difference.size)}" if is_finite else "in its shape, its type or its NaNs"
    return f"The first difference is at step {difference.step + 1}: {value_of(difference)} differs {how}."


def _words(finding: Finding[Results]) -> Wording:
    results = finding.evidence
    stage = results.stage and (
        f"The first compiler stage that gives wrong results is {STAGES[results.stage]} "
        f'(`backend="{_BACKENDS[results.stage]}"`).'
    )
    operator = results.operator and f"The operator is `{results.operator}`."
    first = first_difference(results.first) if results.first else None
    script = results.script and f"`{REPRODUCTION}` in the report shows the fault without your model."
    return Wording(
        title=f"The compiled results are wrong: {phrase_of(finding)}",
        detail=lines(
            first,
            " ".join(filter(None, (stage, operator))),
            " ".join(filter(None, (explanation_of(finding), script))),
            foreign_line(results.stack),
        ),
        advice=advice_of(finding),
        stacks=[("Where it is called", results.stack)] if len(results.stack) > 1 else [],
        listings=[("A script that shows the fault", results.script or "")],
        links=[Link(REPRODUCTION, REPRODUCTION)] if results.script else [],
    )


def _words_for_a_hook(finding: Finding[LostHook]) -> Wording:
    when = f"It was first skipped at step {finding.evidence.step + 1}. Whatever it collects, logs or checks is lost."
    return Wording(
        title=f"Compiled code leaves something out: {phrase_of(finding)}",
        detail=lines(explanation_of(finding), when),
        advice=advice_of(finding),
    )


TOPIC = Topic(
    title="Wrong results",
    find=find,
    causes=list(CAUSE_OF.values()),
    words={Results: _words, LostHook: _words_for_a_hook},
)

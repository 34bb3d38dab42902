"""A failed export leaves several findings. The most informative one becomes the root of the others."""

from collections.abc import Iterator
from typing import Any

from tracepage.diagnosis.export.evidence import Assumed
from tracepage.diagnosis.failures.evidence import Failed
from tracepage.model.finding import AnyFinding, Finding, Kind, Trait
from tracepage.model.stack import is_under_onnx


def links(findings: list[AnyFinding]) -> Iterator[tuple[AnyFinding, AnyFinding]]:
    """Pairs of an effect and its cause."""
    failures: list[Finding[Any]] = [one for one in findings if isinstance(one.evidence, Failed)]
    signs = [one for one in findings if one.kind is Kind.EXPORT]
    fixed = [one for one in findings if one.kind is Kind.SPECIALIZATION and not one.compiles]
    raised = [one for one in failures if not (one.compiles or one.evidence.failure.at_run_time)]
    # `torch.onnx.export` prints the error of its default export. The log has the error of its second, strict try.
    first_tries = [one for one in raised if is_under_onnx(one.evidence.failure.traceback)]
    second_tries = [one for one in raised if not one.evidence.failure.traceback]
    second_tries += [one for one in failures if one.compiles and is_under_onnx(one.evidence.called_from)]
    yield from ((second, first_tries[-1]) for second in second_tries if first_tries)
    yield from _at_the_same_line(signs, failures)

    constraints = [one for one in raised + second_tries if _is_a_constraint(one)]
    others = [one for one in raised + second_tries if not _is_a_constraint(one)]
    yield from _at_the_same_line(fixed, constraints)
    yield from ((one, constraints[0]) for one in fixed if constraints)
    yield from ((one, others[0]) for one in signs if others and one.has(Trait.ERROR_NOT_LOGGED))
    yield from _at_the_same_line([one for one in signs if isinstance(one.evidence, Assumed)], fixed)


def _is_a_constraint(finding: Finding[Failed]) -> bool:
    return finding.evidence.failure.type == "ConstraintViolationError"


def _at_the_same_line(effects: list[AnyFinding], causes: list[AnyFinding]) -> Iterator[tuple[AnyFinding, AnyFinding]]:
    by_line = {cause.place.file_and_line: cause for cause in causes if cause.place}
    for effect in effects:
        if effect.place and effect.place.file_and_line in by_line:
            yield effect, by_line[effect.place.file_and_line]

"""Compiles that failed or never ended."""

import pytest
from made_up_logs import SCRIPT, artifact, compiled, record
from support import findings_in, logs

from tracepage.compiles.errors import gist
from tracepage.model.reasons import Failure


def test_failures_come_first_and_then_the_cost():
    first = findings_in(logs("secrets"))[0]
    assert first.cause == "error-in-the-program" and "[4, 4] X [7, 2]" in first.evidence.failure.message
    costs = [finding.seconds for finding in findings_in(logs("graph_breaks")) if finding.severity == "warning"]
    assert len(costs) > 1 and costs == sorted(costs, reverse=True)


def test_a_log_that_just_ends_names_the_phase():
    [finding] = findings_in(logs("sigkill"), "unfinished")
    assert (finding.function.place.function, finding.evidence.phase) == ("victim", "Inductor")
    assert "post_grad_custom_post_pass" in finding.evidence.running[-1]


def test_a_failed_backward_is_the_backends(findings):
    failed = record("bwd_compilation_metrics", {"fail_type": "RuntimeError", "fail_reason": "boom"}, id=(0, 0))
    [finding] = findings(compiled((0, 0)), failed)
    assert (finding.cause, finding.evidence.failure.backward) == ("backend-failed", True)


@pytest.mark.parametrize(
    ("kind", "message", "expected"),
    [
        ("Unsupported", "A category\n  Explanation: The reason\n  Hint: no", "The reason"),
        ("BackendCompilerFailed", "backend='x' raised:\nKeyError: 3\n\nmore", "KeyError: 3"),
        ("TorchRuntimeError", "Failed running call_function f(*a):\nshapes differ", "shapes differ"),
        ("Error", "", "Error"),
    ],
)
def test_the_gist_of_a_message(kind, message, expected):
    assert gist(Failure(kind, message)) == expected


def test_under_fullgraph_no_cure_that_leaves_a_break_is_offered(findings):
    message = "Data-dependent branching\n  Explanation: Detected data-dependent branching."
    message += f'\n\nfrom user code:\n   File "{SCRIPT}", line 3, in f\n    while x.sum() > 1:\n'
    error = f"Traceback (most recent call last):\ntorch._dynamo.exc.Unsupported: {message}"
    fields = {"fail_type": "<class 'torch._dynamo.exc.Unsupported'>", "fail_reason": message}
    version = artifact("torch_version", '{"pytorch_version": "2.13.0"}', "json")
    [finding] = findings(version, compiled((0, 0), artifact("dynamo_error", error, id=(0, 0)), fields=fields))
    assert (finding.kind, finding.cause) == ("failure", "loop-on-tensor")
    assert [cure.name for cure in finding.diagnosis.cures] == ["use-while-loop"]

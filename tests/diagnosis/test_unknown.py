"""What is said where no cause fits, and what is never said."""

import json
import re

import pytest
from made_up_logs import artifact, compiled, record
from support import EVERY_LOG, FIXTURES, findings_in, uncured_log

from tracepage.diagnosis.torchs_advice import advice_in
from tracepage.diagnosis.wording import wording_of

LONG = "The widget could not be folded, " + "because of its many corners, " * 40 + "so set torch._dynamo.config.fold=0."


def failed(kind, message, **fields):
    return compiled((0, 0), fields={"fail_type": kind, "fail_reason": message, **fields})


def test_an_unknown_error_is_said_to_be_so_and_shown_whole(cli, write):
    _, printed = cli("check", write(failed("WidgetError", f"{LONG}\n  Hint: Try a round one.\n  Hint: Or a flat one.")))
    assert "does not know the cause" in printed and "config.fold=0." in printed
    assert "Torch's hint: Try a round one." in printed and "Torch's hint: Or a flat one." in printed
    assert not re.search("aot_eager|compiler.disable|--bundle", printed)


def test_all_of_torchs_advice_is_found_and_none_of_its_boilerplate():
    message = (
        "It went wrong. Please turn it off with torch._dynamo.config.it=False. Sorry.\n"
        "Suggested fixes:\n  a = b\n  c = Dim('c', max=4)\n\n  Hint: One that goes\n    on and on.\n\n"
        'Set TORCHDYNAMO_VERBOSE=1 for more. For even more, set TORCH_LOGS="+dynamo"'
    )
    assert advice_in(message) == [
        "Torch's hint: One that goes on and on.",
        "Torch suggests: a = b",
        "Torch suggests: c = Dim('c', max=4)",
        "Torch says: Please turn it off with torch._dynamo.config.it=False.",
    ]


@pytest.mark.parametrize(
    ("kind", "message", "helps"),
    [
        ("InductorError", "AssertionError: no such buffer", True),
        ("BackendCompilerFailed", "backend='inductor' raised:\nLoweringException: KeyError: 3", True),
        ("BackendCompilerFailed", "backend='aot_eager' raised:\nKeyError: 3", False),
        ("BackendCompilerFailed", "backend='inductor' raised:\nKeyError: 3", False),
        ("InductorError", "ModuleNotFoundError: No module named 'odd'", False),
    ],
)
def test_another_backend_is_advised_only_where_inductor_itself_failed(findings, kind, message, helps):
    [finding] = findings(failed(kind, message))
    assert ("--bundle" in wording_of(finding).advice) == helps
    assert helps or "aot_eager" not in wording_of(finding).advice


@pytest.mark.parametrize(
    ("scenario", "source"), [("backend-failed", "y.tanh()"), ("overwritten-for-the-backward", "sigmoid")]
)
def test_a_backends_error_is_at_the_line_of_the_operator_that_it_names(scenario, source):
    [finding] = findings_in([uncured_log(scenario)], "failure")
    assert source in finding.place.source


@pytest.mark.parametrize("name", EVERY_LOG)
def test_no_advice_has_a_name_that_the_user_lacks(name):
    for finding in findings_in([EVERY_LOG[name]]):
        assert not re.search(r"\bargs\[\d|<intermediate>|block\.compile\(\)", wording_of(finding).advice)


def test_the_argument_of_torchs_own_wrapper_is_told_in_words():
    words = wording_of(findings_in([FIXTURES / "misleading/train_eval_last_batch/logs"])[0])
    assert words.title.endswith("the size of the first argument changed")
    assert "maybe_mark_dynamic(x, 0)" in words.advice and "Here `x` is the first argument." in words.advice


def size_break(*, captures, version="2.13.0", caller="/home/user/project/main.py"):
    report = "Graph break in user code at /home/user/project/main.py:3\nGraph Break Reason: Dynamic shape operator"
    config = json.dumps({"capture_dynamic_output_shape_ops": captures})
    stack = [{"line": 1, "name": "run", "filename": 1}, {"line": 1, "name": "f", "filename": 0}]
    log = compiled(
        (0, 0),
        artifact("dynamo_graph_break_reason", report, id=(0, 0)),
        fields={"dynamo_config": config, "pytorch_version": version},
    )
    return record("str", [caller, 1]) + log.replace(json.dumps(stack[1:]).encode(), json.dumps(stack).encode())


@pytest.mark.parametrize("captures", [False, True])
def test_a_setting_that_is_in_force_is_no_cure(findings, captures):
    [finding] = findings(size_break(captures=captures))
    assert ("capture-dynamic-sizes" in [cure.name for cure in finding.diagnosis.cures]) != captures


@pytest.mark.parametrize(
    ("version", "caller", "told", "has_an_action"),
    [
        ("2.11.0", "/usr/lib/python3.11/threading.py", "", True),
        ("2.13.0", "/home/user/project/main.py", "in every thread", True),
        ("2.13.0", "/usr/lib/python3.11/threading.py", "in the thread that calls the model", False),
    ],
)
def test_a_setting_comes_in_a_form_that_holds_in_every_thread(findings, version, caller, told, has_an_action):
    [finding] = findings(size_break(captures=False, version=version, caller=caller))
    cure = finding.diagnosis.cures[0]
    assert told in cure.text and ("TORCHDYNAMO_CAPTURE_DYNAMIC_OUTPUT_SHAPE_OPS=1" in cure.text) == bool(told)
    assert bool(cure.action) == has_an_action


def test_an_export_that_raised_before_anything_was_logged_is_read():
    [finding] = findings_in([FIXTURES / "causes/export-not-a-module/uncured.txt.xz"])
    assert finding.cause == "export-not-a-module"


def test_the_id_of_a_pasted_recompile_tells_how_many_came_before(findings):
    prefix = "V0101 10:00:00.000000 7 torch/_dynamo/guards.py:1] [0/7] [__recompiles] "
    lines = [
        "Recompiling function forward in /home/user/project/blocks.py:4",
        "    triggered by the following guard failure(s):",
        *(f"    - 0/{entry}: ___check_obj_id(self.processor, 14{entry})" for entry in (6, 5)),
    ]
    [finding] = findings("".join(f"{prefix}{line}\n" for line in lines).encode())
    assert (finding.severity, finding.evidence.times) == ("warning", 7)


@pytest.mark.parametrize(
    "prefix",
    ["[2023-04-18 22:54:24,618] torch._inductor.utils: [WARNING]", "W0227 20:01:02.8 14 torch/_inductor/a.py:1]"],
)
def test_an_unknown_warning_that_comes_alone_is_shown(findings, prefix):
    [finding] = findings(f"{prefix} the widget is square\n".encode())
    assert (finding.severity, wording_of(finding).detail) == ("info", "It says: the widget is square")

"""A break of no known cause still has a title in plain words, and all that torch said of it."""

import pytest
from made_up_logs import SCRIPT, artifact, compiled

import tracepage
from tracepage.diagnosis.breaks.families import OF_NO_FAMILY, error_in_plain_words, in_plain_words
from tracepage.diagnosis.message import Message
from tracepage.diagnosis.topics import CAUSES
from tracepage.model.reasons import Failure, GraphBreak

EXPLANATION = "The first paragraph. " + "It goes on. " * 60 + "\n\nThe last paragraph."
MESSAGE = f"Missing tp_iternext\n  Explanation: {EXPLANATION}\n  Hint: Do this.\n  Hint: Or report an issue.\n"


def finding_of(write, function):
    logged = (
        f"Graph break in user code at {SCRIPT}:3\nGraph Break Reason: {MESSAGE}\n"
        f'User code traceback:\n  File "{SCRIPT}", line 3, in {function}\n    next(rows)\n'
    )
    log = compiled((0, 0), artifact("dynamo_graph_break_reason", logged, id=(0, 0)), function=function)
    [finding] = tracepage.load(write(log)).findings
    return finding


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("Graph break under GenericContextWrappingVariable", "inside a `with` block"),
        ("HOP: a new kind of side effect", "a change to outside state"),
        ("nb_invert_impl not implemented", "arithmetic on an object"),
        ("torch.scan: something new", "`torch.scan`"),
        ("call_method UserDefinedObjectVariable(SparseHook) run [] {}", "a method call"),
        ("'skip function getsource in file inspect.py'", "a call to `getsource`"),
        ("Entirely new", OF_NO_FAMILY),
    ],
)
def test_old_and_new_types_fall_into_a_family(reason, words):
    assert words in in_plain_words(GraphBreak(reason))


@pytest.mark.parametrize(("owner", "words"), [("Queue", "a call to `Queue.put`"), ("ListVariable", "a method call")])
def test_a_method_is_named_unless_its_class_is_one_of_torchs_own(owner, words):
    logged = GraphBreak("Unsupported method call", explanation=f"Cannot trace method `put` of class `{owner}`")
    assert in_plain_words(logged).startswith(words)


def test_an_unknown_break_has_the_whole_explanation_and_every_hint(write):
    finding = finding_of(write, "step")
    assert finding.title == "Graph break in `step`: going through items in a way that torch cannot follow"
    assert f"Torch says: Missing tp_iternext: {EXPLANATION}" in finding.detail
    assert finding.advice.endswith("Torch's hint: Do this.\nTorch's hint: Or report an issue.")


def test_a_comprehension_goes_by_its_line(write):
    assert finding_of(write, "<dictcomp>").title.startswith("Graph break in the dict comprehension at ")


def test_only_an_error_that_is_a_break_has_a_family():
    assert "going through items" in error_in_plain_words(Failure("Unsupported", MESSAGE))
    assert error_in_plain_words(Failure("ValueError", MESSAGE)) is None


def test_a_first_call_under_a_dispatch_mode_is_told_from_the_error_of_fullgraph(write):
    text = (
        f'Traceback (most recent call last):\n  File "{SCRIPT}", line 9, in <module>\n    model(x)\n'
        '  File "/env/site-packages/torch/_dynamo/eval_frame.py", line 1, in compile_wrapper\n    raise RuntimeError(\n'
        "RuntimeError: torch.compile with fullgraph=True found no compiled frames. Skipped frames:\n"
        f"  - forward ({SCRIPT}:4): non-infra torch dispatch mode present\n"
    )
    [finding] = tracepage.load(write(text.encode(), name="console.txt")).findings
    assert finding.cause == "dispatch-mode"


@pytest.mark.parametrize(
    ("operator", "is_custom"),
    [("mine.double.default", True), ("aten.histc.default", False), ("torch.compile does not support this", False)],
)
def test_only_an_operator_of_ones_own_needs_a_fake_kernel(operator, is_custom):
    assert bool(CAUSES["missing-fake-kernel"].shows(Message(text=f"unsupported operator: {operator}"))) == is_custom

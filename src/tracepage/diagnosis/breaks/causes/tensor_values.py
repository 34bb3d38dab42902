"""Python needs a value that is in a tensor. The cure depends on what the line does with it."""

import ast

from msgspec.structs import replace

from tracepage.diagnosis.actions.branches import ASSERT_ASYNC, COND, WHERE
from tracepage.diagnosis.actions.loops import COMPILE_THE_BODY
from tracepage.diagnosis.actions.masks import MASK_WITH_WHERE
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.actions.values import COMPARE_AS_TENSORS, DETACH
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.message import Message, Test, both, either, says, unless
from tracepage.diagnosis.usage import NEED_A_NUMBER, Use
from tracepage.model.finding import Trait
from tracepage.model.text import Public
from tracepage.source_code.lines import quoted_line
from tracepage.source_code.trees import called

_READS = says(r"Tensor\.item|\.item\(\)|Tensor\.tolist|_local_scalar_dense|Dynamic slicing")
# When code tests a tensor, a non-strict export reads it as a number and compares that number with 1.
_TESTS_IN_AN_EXPORT = both(
    says(r"data-dependent expression (?:Eq|Ne)\(u\d+, 1\)(?s:.*)Caused by: \(\S*non_strict_utils"),
    lambda message: message.line.tests or not message.line.statements,
)
_BRANCHES = either(
    _TESTS_IN_AN_EXPORT,
    says(r"Data-dependent (?:branching|assertion)|data.dependent (?:jump|control flow)|generic_jump"),
    says(r"^Dynamic control flow"),
    # Up to torch 2.5, a branch is the one break that logs no reason.
    both(says(r"^reason not logged"), lambda message: message.line.tests),
)
_COMPARES = says(r"(?:Operator `|operator: )aten\.(?:equal|allclose)\b")
_CANNOT_DECIDE = says(
    r"jump with SymNodeVariable|data-dependent expression|GuardOnDataDependent|Could not extract spec"
)

_UNKNOWN_USE = (
    "The right cure depends on what your code does with the value, which the log does not show. Use `tracepage run` "
    "or `--source-root` so that tracepage can read your code."
)
_LOOK_FOR_BAD_VALUES = ("isnan", "isinf", "isfinite")


def _needs_it_for(*uses: Use) -> Test:
    """Tests whether the value has one of these uses, either through an explicit read or a test of the tensor."""

    def shows(message: Message) -> object:
        if _BRANCHES(message):
            return (message.tested_for or {Use.BRANCH}) & set(uses)
        return (_READS(message) or _COMPARES(message)) and message.read_for & set(uses)

    return shows


_TESTS = _needs_it_for(Use.BRANCH, Use.CHECK)


def _bounds_a_loop(message: Message) -> object:
    if _CANNOT_DECIDE(message):
        return any(isinstance(one, ast.For | ast.While) for one in message.line.statements) or message.line.calls(
            "range"
        )
    return _needs_it_for(Use.LOOP)(message)


def _is_a_check(message: Message) -> object:
    origins = (node for line in (message.line, message.resumed) for node in line.origins())
    looks_for_bad_values = _TESTS(message) and any(called(node) in _LOOK_FOR_BAD_VALUES for node in origins)
    return looks_for_bad_values or _needs_it_for(Use.CHECK)(message)


def _check_may(kind: type[ast.stmt]) -> Test:
    """Tests whether the check may respond to a bad value with a statement of this kind."""

    def may(message: Message) -> bool:
        match message.line.statements if message.line.is_whole else []:
            case [ast.Assert()]:
                return kind is ast.Raise
            case [ast.If(body=[ast.Raise() | ast.Assign() | ast.Expr(ast.Call(ast.Name())) as only], orelse=[])]:
                return isinstance(only, kind)
        return True

    return may


def _asserts_on_a_number_in_a_library(message: Message) -> object:
    """Once the number is captured, torch keeps an `assert` on it in the graph."""
    asserts = any(isinstance(statement, ast.Assert) for statement in message.line.statements)
    return message.library and asserts and _READS(message)


def _lets_one_hot_count(message: Message) -> object:
    """Excludes a call whose number of classes is read from a tensor with `.item()`."""
    one_hots = message.line.calls("one_hot")
    return any(all(called(node) != "item" for node in ast.walk(call)) for call in one_hots)


def _reads_a_list(message: Message) -> object:
    return message.line.calls("tolist") and not message.read_for & NEED_A_NUMBER and Use.PASSED not in message.read_for


def _is_only_a_bound(message: Message) -> object:
    """A mask does away with the read only if nothing else needs the number."""
    return _needs_it_for(Use.SLICE)(message) and not message.read_for & {Use.SIZE, Use.INDEX, Use.PASSED}


def _is_an_integer(message: Message) -> object:
    return message.read_for & {Use.SIZE, Use.INDEX} or message.line.calls("int")


# The warning that names the setting does not tell which release printed it.
_CAPTURED_IN_ANY_RELEASE = either(_is_an_integer, says(r"Graph break from `Tensor\.item\(\)`"))


def _condition(message: Message) -> dict[str, str]:
    """The condition of the line, but only if the log quotes all of it. A report shows no other source."""
    line = quoted_line(message.quote)
    tests = [one.test for one in line.statements if isinstance(one, ast.If | ast.Assert) and line.is_whole]
    return {"condition": ast.unparse(tests[0])} if tests else {}


def _undecided(message: Message) -> object:
    return _CANNOT_DECIDE(message) and not _TESTS_IN_AN_EXPORT(message) and (_condition(message) or True)


def _may_go_both_ways(message: Message) -> bool:
    """A branch that does more than raise was written because both answers occur."""
    branches = (node for node in message.line.nodes if isinstance(node, ast.If | ast.IfExp))
    return any(isinstance(node, ast.IfExp) or not isinstance(node.body[-1], ast.Raise) for node in branches)


def _read_with_a_note(message: Message) -> object:
    return _READS(message) and {"unknown_use": Public("" if message.read_for else _UNKNOWN_USE)}


_CAPTURE_SCALARS: Cure[Message] = Cure(
    "capture-scalar-outputs",
    "Before compiling, set `{code}`.",
    gives_up="A branch or a loop on the number still breaks the graph, and on a GPU the program still waits for the "
    "number. If you keep a float for the next call, that call recompiles.",
    safe=True,
    action=Setting(("torch._dynamo.config.capture_scalar_outputs = True",)),
)
_ONLY_THE_BODY: Cure[Message] = Cure(
    "compile-the-loop-body",
    "Compile only the loop's body, as a function of its own with `{code}`, and leave the loop and its test in Python.",
    gives_up="Nothing is fused across iterations, and the lines around the loop run uncompiled.",
    edits=True,
    breaks=True,
    safe=True,
    action=COMPILE_THE_BODY,
)


CAUSES: list[Cause[Message]] = [
    Cause(
        name="cumulative-batch-norm",
        refines=("scalar-read", "data-dependent-guard"),
        shows=both(either(_READS, _CANNOT_DECIDE), lambda message: "torch/nn/modules/batchnorm" in message.site),
        phrase="a batch norm with `momentum=None`, which reads its count of batches",
        cures=(
            Cure(
                "give-a-momentum",
                "Give the layer a momentum, such as the default `momentum=0.1`.",
                gives_up="The layer's running statistics become a moving average, so results in `eval()` change. To "
                "keep the old results, leave the layer out of the compiled code.",
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="one-hot",
        refines=("scalar-read", "data-dependent-size"),
        shows=both(either(_READS, says(r"[Dd]ynamic shape")), _lets_one_hot_count),
        phrase="`one_hot` finding the number of classes from the data",
        cures=(
            Cure(
                "give-the-number-of-classes",
                "Pass the number of classes: `one_hot(labels, num_classes=...)`.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="loop-on-tensor",
        refines=("check-on-tensor",),
        shows=_bounds_a_loop,
        phrase="a loop whose end depends on a tensor's value",
        cures=(
            _ONLY_THE_BODY,
            Cure(
                "use-while-loop",
                "Write the loop with `torch.while_loop(test, body, (state,))`.",
                gives_up="The loop's state must keep the same shapes, and older releases of torch cannot compute "
                "gradients through the loop.",
                edits=True,
                since=(2, 7),
                when=lambda message: any(
                    isinstance(node, ast.While) for node in [*message.line.nodes, *message.read.nodes(Use.LOOP)]
                ),
            ),
        ),
    ),
    Cause(
        name="check-on-tensor",
        refines=("branch-on-tensor", "data-dependent-guard"),
        shows=_is_a_check,
        phrase="a check of a tensor's value",
        cures=(
            Cure(
                "assert-async",
                "If the check only raises, write it as `{code}`, where the condition is a tensor that must be true.",
                gives_up="A failed check raises a `RuntimeError` whose message holds no values. On a GPU, the "
                "process cannot continue after that error.",
                edits=True,
                when=_check_may(ast.Raise),
                safe=True,
                action=ASSERT_ASYNC,
            ),
            Cure(
                "mend-with-where",
                "If the check replaces bad values, do that without an `if`: `torch.where(is_bad, replacement, x)`.",
                edits=True,
                when=_check_may(ast.Assign),
            ),
            Cure(
                "test-outside",
                "If the check prints or logs, return the condition, and test it outside the compiled function.",
                edits=True,
                when=_check_may(ast.Expr),
                safe=True,
            ),
            replace(_CAPTURE_SCALARS, when=_asserts_on_a_number_in_a_library, since=(2, 13)),
        ),
    ),
    Cause(
        name="data-dependent-guard",
        refines=("branch-in-loop",),
        shows=_undecided,
        phrase="a decision on a number that depends on the data",
        cures=(
            Cure(
                "keep-both-sides",
                "If the test is sometimes true and sometimes false, keep both branches: `torch.cond(test, if_true, "
                "if_false, (inputs,))`.",
                gives_up="Both functions must return new tensors of the same shape and dtype, and must have no side "
                "effects.",
                edits=True,
                when=_may_go_both_ways,
                safe=True,
            ),
            Cure(
                "check-the-condition",
                "If the test always holds, say so on the line before: `torch._check({condition})`. If it never does, "
                "check the opposite. If the test gives a tensor, call `.item()` on it inside `torch._check`.",
                gives_up="`torch._check` raises when its test is false.",
                edits=True,
                when=_condition,
            ),
            Cure(
                "check-the-number",
                "On the line before, state what always holds for that number, by its name in your code: "
                "`torch._check(n > 0)` for a size that is never 0, or `torch._check(n <= x.shape[0])` for a bound.",
                gives_up="`torch._check` raises when its test is false. The condition that you need is often the "
                "opposite of the expression in torch's message.",
                edits=True,
                when=unless(_condition),
            ),
        ),
    ),
    Cause(
        name="branch-in-loop",
        refines=("branch-on-tensor",),
        shows=both(_TESTS, lambda message: message.is_in_a_loop),
        phrase="a branch on a tensor's value, inside a loop",
        cures=(
            _ONLY_THE_BODY,
            Cure(
                "run-every-round",
                "Run every iteration, and keep the right values with `torch.where(test, old, new)`.",
                gives_up="The loop can no longer end early.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="branch-on-tensor",
        refines=("scalar-read", "slice-by-tensor", "tensor-comparison"),
        shows=_TESTS,
        phrase="a branch on a tensor's value",
        cures=(
            Cure(
                "use-cond",
                "Write the branch as `{code}`, with the test left as a tensor.",
                gives_up="Both functions must return new tensors of the same shape, dtype and strides, and must have "
                "no side effects. Calling `.contiguous()` on both results gives equal strides. If one side only "
                "raises, write `torch._assert_async(condition, message)` instead.",
                edits=True,
                safe=True,
                action=COND,
            ),
            Cure(
                "use-where",
                "Compute both sides, and choose with `{code}`.",
                gives_up="A NaN or infinity in the side that is not chosen still spoils the gradient.",
                edits=True,
                action=WHERE,
            ),
        ),
    ),
    Cause(
        name="slice-by-tensor",
        refines=("scalar-read", "list-read"),
        shows=both(_READS, _is_only_a_bound),
        phrase="a slice whose bound is a tensor's value",
        cures=(
            Cure(
                "mask-beyond-the-bound",
                "Keep the full size, and mask what lies beyond the bound: `torch.arange(size) < bound`. If you took "
                "a mean of the slice, take the sum and divide by the bound.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="list-read",
        refines=("scalar-read",),
        shows=either(says(r"tolist\(\) with non-integer"), both(_READS, _reads_a_list)),
        phrase="reading a tensor's values into a Python list",
        cures=(
            Cure(
                "list-the-values-outside",
                "Keep the values in a tensor, and call `tolist()` outside the compiled function.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="scalar-read",
        refines=("data-dependent-size",),
        shows=_read_with_a_note,
        phrase="reading a tensor's value in Python",
        explanation="{unknown_use}",
        cures=(
            Cure(
                "detach-the-value",
                "Keep the value in a tensor, with `{code}` in place of `.item()` or `float()`. If you need the "
                "number, read it outside the compiled function.",
                gives_up="Code that stores the value then gets a tensor instead of a number. A running sum then uses "
                "that tensor's dtype, `+=` changes the tensor in place, and JSON cannot store it.",
                edits=True,
                when=unless(_is_an_integer),
                action=DETACH,
            ),
            # With a float, this setting makes torch 2.8 fail.
            replace(_CAPTURE_SCALARS, when=unless(_CAPTURED_IN_ANY_RELEASE), since=(2, 13)),
            replace(_CAPTURE_SCALARS, when=_CAPTURED_IN_ANY_RELEASE),
        ),
    ),
    Cause(
        name="tensor-comparison",
        shows=_COMPARES,
        phrase="a comparison of tensors that gives a Python bool",
        cures=(
            Cure(
                "compare-as-tensors",
                "Keep the answer in a tensor: `{code}`, or `torch.isclose(a, b).all()`.",
                edits=True,
                safe=True,
                action=COMPARE_AS_TENSORS,
            ),
        ),
    ),
    Cause(
        name="data-dependent-size",
        refines=("backend-needs-values",),
        # The gradient of an assignment through a mask has such an operator, which only the backend meets.
        shows=says(r"[Dd]ynamic shape operator|Backend compiler \S+ failed with aten\.(?:nonzero|masked_select)"),
        phrase="an operator whose output size depends on the data",
        explanation="A boolean index, `nonzero`, `unique` and `masked_select` are such operators.",
        cures=(
            Cure(
                "capture-dynamic-sizes",
                "Before compiling, set `{code}`.",
                gives_up="A branch or a loop on the size still breaks the graph, and CUDA graphs cannot capture such "
                "an operator.",
                when=unless(says(r"no meta kernel")),
                safe=True,
                action=Setting(("torch._dynamo.config.capture_dynamic_output_shape_ops = True",)),
            ),
            Cure(
                "mask-with-where",
                "Keep the full size, and mask with `{code}`.",
                edits=True,
                safe=True,
                action=MASK_WITH_WHERE,
            ),
        ),
    ),
]

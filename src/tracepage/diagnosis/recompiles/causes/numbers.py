"""Numbers and sizes whose exact value is built into the graph. The cure depends on what the line does with them."""

import ast
import re

from tracepage.diagnosis.actions.loops import COMPILE_THE_BODY
from tracepage.diagnosis.actions.numbers import COUNTER_AS_A_TENSOR, NUMBER_AS_A_TENSOR
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.recompiles.changed import Changed
from tracepage.diagnosis.usage import NEED_A_NUMBER, TESTS, Use, is_counted_up
from tracepage.model.finding import Trait
from tracepage.model.reasons import Change
from tracepage.source_code.trees import last_name

_FEWEST_SLOTS = 3
_OF_AN_ITEM = (
    Change.CONSTANT,
    Change.GLOBAL,
    Change.IDENTITY,
    Change.LENGTH,
    Change.KEYS,
    Change.ATTRIBUTE,
    Change.SIZE,
    Change.UNKNOWN,
)


def _is_fixed_integer(clue: Changed) -> bool:
    return (
        clue.is_integer or clue.guard.change is Change.SIZE or (clue.guard.change is Change.LENGTH and clue.is_pinned)
    )


def _picks_an_item(clue: Changed) -> bool:
    if clue.subjects >= _FEWEST_SLOTS:
        return clue.guard.change in _OF_AN_ITEM
    indexed = (node.value for node in clue.usage.nodes(Use.INDEX) if isinstance(node, ast.Subscript))
    is_known_by_name = clue.is_integer and bool(clue.usage.values)
    return is_known_by_name and any(last_name(container) not in clue.tensor_names for container in indexed)


def counts_a_loop(clue: Changed) -> object:
    # The number of pieces is fixed by an equation, and the size itself stays dynamic.
    is_fixed = _is_fixed_integer(clue) or (clue.guard.change is Change.CONDITION and " == " in clue.guard.text)
    if clue.is_integer and clue.usage.uses:
        return Use.LOOP in clue.usage.uses or clue.line.calls("unbind", "split", "chunk")
    return is_fixed and (clue.line.loops or clue.line.calls("range", "unbind", "split", "chunk"))


def _decides_a_branch(clue: Changed) -> object:
    return clue.is_number and clue.usage.uses and clue.usage.uses <= TESTS


def _is_a_modules_integer(clue: Changed) -> bool:
    is_an_attribute = "nn.Module" in (clue.guard.hint or "") or clue.guard.subject.startswith("self.")
    return clue.is_integer and is_an_attribute and not clue.is_pinned


def _is_counted_up(clue: Changed) -> bool:
    """Whether the code adds to the attribute, or its value in one module rose with each compile."""
    numbers = [int(value) for value in clue.values if re.fullmatch(r"-?\d{1,18}", value)]
    keeps_rising = clue.is_of_one_module and len(numbers) > 1 and numbers == sorted(numbers)
    return _is_a_modules_integer(clue) and (keeps_rising or is_counted_up(clue.line, clue.name))


def _could_be_a_tensor(clue: Changed) -> bool:
    return clue.usage.uses.isdisjoint(NEED_A_NUMBER)


def _is_a_pinned_float(clue: Changed) -> bool:
    return clue.is_number and clue.is_pinned and not clue.is_integer


def _is_only_for_arithmetic(clue: Changed) -> bool:
    return bool(clue.usage.uses) and clue.usage.uses <= {Use.ARITHMETIC, Use.KEPT}


def _is_a_plain_number(clue: Changed) -> bool:
    if _is_a_pinned_float(clue):
        return _is_only_for_arithmetic(clue)
    return clue.is_number and not clue.is_pinned and _could_be_a_tensor(clue)


_LET_IT_VARY: Cure[Changed] = Cure(
    "allow-module-integers-to-vary",
    "Before compiling, set `{code}`.",
    gives_up="The setting applies to the integer attributes of all modules.",
    since=(2, 7),
    safe=True,
    action=Setting(("torch._dynamo.config.allow_unspec_int_on_nn_module = True",)),
)


_MAKE_IT_A_TENSOR: Cure[Changed] = Cure(
    "make-the-number-a-tensor",
    "Make the number a tensor wherever it gets its value, as in `{of} = {code}`.",
    safe=True,
    when=_could_be_a_tensor,
    action=NUMBER_AS_A_TENSOR,
)

_PAD: Cure[Changed] = Cure(
    "pad-to-one-size",
    "The loop is inside `{library}`, where you cannot change it. Call that code with fewer different sizes instead: "
    'pad your inputs to one size, or to a few. A tokenizer pads with `padding="max_length"` or `pad_to_multiple_of`.',
    gives_up="The padding is computed too, and changes the results unless the model masks it.",
    when=lambda clue: clue.library and clue.guard.change in (Change.SIZE, Change.CONDITION),
)

CAUSES: list[Cause[Changed]] = [
    Cause(
        name="int-in-schema",
        refines=("loop-count",),
        shows=lambda clue: _is_fixed_integer(clue) and clue.custom_operator and {"operator": clue.custom_operator},
        explanation="The custom operator `{operator}` takes this value as a plain `int`, so torch builds the exact "
        "value into the graph.",
        cures=(
            Cure(
                "declare-a-symint",
                "In the schema of `{operator}`, declare that argument as `SymInt` in place of `int`, and do not call "
                "`int()` on the argument in the fake kernel.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="loop-count",
        refines=("python-index",),
        shows=counts_a_loop,
        explanation="Torch unrolls a Python loop, so each number of iterations gives a different graph.",
        cures=(
            Cure(
                "compile-the-counted-body",
                "Compile only the loop's body, as a function of its own with `{code}`, and "
                "leave the loop outside in Python.",
                gives_up="Nothing is fused across iterations, and the lines around the loop run uncompiled.",
                edits=True,
                safe=True,
                action=COMPILE_THE_BODY,
            ),
            _PAD,
        ),
    ),
    Cause(
        name="python-index",
        refines=("number-decides-branch", "hooks-changed", "different-functions"),
        shows=_picks_an_item,
        explanation="The code picks a different item of a Python container from call to call, and each item needs a "
        "compile of its own.",
        cures=(
            Cure(
                "pick-the-item-outside",
                "Pick the item outside the compiled function, and pass the item in.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="number-decides-branch",
        refines=("module-counter", "float-needed"),
        shows=_decides_a_branch,
        explanation="The code only tests this number, but torch builds its exact value into the graph.",
        cures=(
            Cure(
                "pass-a-bool",
                "Make the test outside the compiled function, and pass in its result as a bool.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="number-became-a-tensor",
        refines=("int-in-schema",),
        shows=lambda clue: clue.is_number and clue.tensor_source and clue.times == 1,
        phrase="`{of}` was a number at first, and then a tensor",
        normal="This is normal: a sum that starts at 0 becomes a tensor in the first call, and stays one.",
    ),
    Cause(
        name="module-counter",
        refines=("module-integer",),
        shows=_is_counted_up,
        explanation="Torch treats the integer attributes of a module as constants.",
        cures=(
            _LET_IT_VARY,
            Cure(
                "count-in-a-tensor",
                "Wrap the counter's first value in `{code}`, and update that tensor with `{of} = {of} + 1`. Avoid "
                "`+=` there: an update in place can change the gradients.",
                gives_up="An `if` or an index that uses the counter then breaks the graph.",
                edits=True,
                safe=True,
                action=COUNTER_AS_A_TENSOR,
            ),
        ),
        traits=(Trait.ENDLESS,),
    ),
    Cause(
        name="module-integer",
        refines=("changing-number",),
        shows=_is_a_modules_integer,
        explanation="Torch treats the integer attributes of a module as constants.",
        cures=(_LET_IT_VARY, _MAKE_IT_A_TENSOR),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="float-needed",
        refines=("changing-constant",),
        shows=lambda clue: _is_a_pinned_float(clue) and not _is_only_for_arithmetic(clue),
        explanation="This number goes to an operator that needs a Python number, so its value is built into the graph.",
        cures=(
            Cure(
                "write-the-operator-out",
                "Pass `torch.tensor({of})`, and write that operator out with tensor operations such as "
                "`torch.where`. For example, dropout is `x * (torch.rand_like(x) > p) / (1 - p)`. You need both "
                "changes, because the original operator breaks the graph if it gets a tensor.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="changing-number",
        refines=("value-needed",),
        shows=_is_a_plain_number,
        explanation="Torch builds the value of this number into the graph.",
        cures=(_MAKE_IT_A_TENSOR,),
    ),
    Cause(
        name="value-needed",
        refines=("changing-constant", "container-length"),
        shows=_is_fixed_integer,
        explanation="This size or number cannot stay dynamic, because the code needs its exact value.",
        cures=(
            Cure(
                "use-the-value-outside",
                "Work out whatever depends on this value outside the compiled function, and pass the result in as a "
                "tensor.",
                edits=True,
                safe=True,
            ),
        ),
    ),
]

"""Sizes, and why they did not become dynamic. What the code does with them is in `numbers.py`."""

import re

from tracepage.diagnosis.actions.arguments import Argument, DroppedArgument
from tracepage.diagnosis.actions.marks import MARK_MAYBE_DYNAMIC, MARK_UNBACKED
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.recompiles.causes.numbers import counts_a_loop
from tracepage.diagnosis.recompiles.changed import Changed
from tracepage.model.finding import Trait
from tracepage.model.reasons import Change

AUTOMATIC_DYNAMIC_SHAPES = "torch._dynamo.config.automatic_dynamic_shapes"

_MOST_NORMAL_COMBINATIONS = 3
_SLOWER_KERNELS = "Kernels that handle any size can be slower. If that matters, pad to a few fixed sizes instead."
_ONE_STEP = "This is normal: torch compiles for the first value, then once more for any value."


def _size_stayed_static(clue: Changed) -> bool:
    return clue.guard.change is Change.SIZE and not (clue.became_dynamic or clue.is_pinned)


def _is_an_integer_argument(clue: Changed) -> bool:
    """A global or a module's attribute stays static even with dynamic shapes."""
    return clue.is_integer and clue.guard.change is Change.CONSTANT and "." not in clue.guard.subject


def _is_a_module_tensor(clue: Changed) -> object:
    source = clue.tensor_source or ""
    return _size_stayed_static(clue) and re.match(r"(?P<source>.*\._(?:buffers|modules)\[.*|L\['self'\]\..*)", source)


def _decides_on_a_kernel(clue: Changed) -> bool:
    """Whether the failed guard is a bound on a size that a convolution tested."""
    guard = clue.guard
    is_in_a_convolution = any(frame.short_file == "torch/nn/modules/conv.py" for frame in guard.stack[-1:])
    is_a_bound = guard.change is Change.CONDITION and bool(re.search(" [<>]=? ", guard.text))
    return is_in_a_convolution and is_a_bound and clue.times <= _MOST_NORMAL_COMBINATIONS


_LET_PARAMETERS_VARY: Cure[Changed] = Cure(
    "allow-dynamic-parameters",
    "Before compiling, set `{code}`.",
    gives_up="Kernels are no longer tuned for each size.",
    safe=True,
    action=Setting(
        (
            "torch._dynamo.config.force_parameter_static_shapes = False",
            "torch._dynamo.config.force_nn_module_property_static_shapes = False",
        )
    ),
)

CAUSES: list[Cause[Changed]] = [
    Cause(
        name="size-one",
        refines=("sizes-zero-and-one", "duck-sizing"),
        shows=lambda clue: clue.is_zero_or_one and clue.times <= _MOST_NORMAL_COMBINATIONS,
        phrase="a size of `{of}` was 0 or 1",
        normal="This is normal: sizes 0 and 1, as in a single-token step or a last batch of one, get a compile of "
        "their own.",
    ),
    Cause(
        name="sizes-zero-and-one",
        refines=("static-parameters", "kernel-choice"),
        shows=lambda clue: clue.is_zero_or_one,
        phrase="sizes of `{of}` and other inputs kept passing through 0 and 1",
        explanation="Sizes 0 and 1 are never dynamic. So torch compiles again for each combination of dimensions "
        "that have one of these sizes.",
        cures=(
            Cure(
                "mark-unbacked",
                "Before the call, mark each such size: `{code}`.",
                gives_up="Code that branches on that size can then no longer be traced.",
                since=(2, 5),
                safe=True,
                action=MARK_UNBACKED,
            ),
        ),
    ),
    Cause(
        name="static-parameters",
        refines=("dynamic-shapes-off",),
        shows=lambda clue: _size_stayed_static(clue) and clue.is_parameter,
        explanation="This tensor is a parameter. Torch keeps a parameter's size static, even if you mark it as "
        "dynamic or pass `dynamic=True`.",
        cures=(_LET_PARAMETERS_VARY,),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="size-of-a-parameter",
        refines=("int-in-schema",),
        shows=lambda clue: clue.fixing_parameter and {"parameter": clue.fixing_parameter},
        explanation="This size must equal a size of the parameter `{parameter}`, which stays static. Modules of "
        "different widths run through this code, and torch compiles each width separately.",
        cures=(_LET_PARAMETERS_VARY,),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="dynamic-shapes-off",
        refines=("static-module-tensor", "size-became-dynamic"),
        shows=lambda clue: clue.dynamic_is_off and (clue.guard.change is Change.SIZE or _is_an_integer_argument(clue)),
        explanation="Dynamic shapes are turned off, so each size or integer needs a compile of its own.",
        cures=(
            Cure(
                "drop-dynamic-false",
                "Remove `{code}` from `torch.compile`, and leave `torch._dynamo.config.automatic_dynamic_shapes` "
                "on. One more compile then serves every value.",
                gives_up=_SLOWER_KERNELS,
                safe=True,
                action=DroppedArgument("dynamic", "False"),
                when=lambda clue: not clue.is_off_by_a_setting,
            ),
            Cure(
                "turn-on-automatic-dynamic-shapes",
                "Set `{code}`, which is the default. One more compile then serves every value.",
                gives_up=_SLOWER_KERNELS,
                safe=True,
                action=Setting((f"{AUTOMATIC_DYNAMIC_SHAPES} = True",)),
                when=lambda clue: clue.is_off_by_a_setting,
            ),
        ),
        traits=(Trait.OUTLIVES_A_BREAK,),
    ),
    Cause(
        name="static-module-tensor",
        refines=("size-stays-fixed",),
        shows=_is_a_module_tensor,
        explanation="Torch keeps the size of a module's buffers static.",
        cures=(
            Cure(
                "name-the-dynamic-source",
                "Before compiling, set `{code}`.",
                since=(2, 7),
                safe=True,
                action=Setting(('torch.compiler.config.dynamic_sources = "{source}"',)),
            ),
        ),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="size-stays-fixed",
        refines=("int-in-schema",),
        shows=lambda clue: _size_stayed_static(clue) and (clue.is_printed or not clue.logs_its_settings),
        explanation="By default, torch makes a size dynamic once it has seen two values. Here either dynamic shapes "
        "are turned off, or a line needs the exact size. The log does not say which.",
        cures=(
            Cure(
                "drop-dynamic-false-if-given",
                "If you pass `{code}`, remove it. Otherwise record a log with `TORCH_TRACE`: on torch 2.6 or later, "
                "it names the line that needs the exact size.",
                safe=True,
                action=DroppedArgument("dynamic", "False"),
            ),
        ),
    ),
    Cause(
        name="duck-sizing",
        refines=("kernel-choice", "loop-count"),
        shows=lambda clue: "duck siz" in (clue.guard.hint or ""),
        phrase="two sizes that were equal by chance came to differ",
        explanation="If two sizes have the same value in the first call, torch gives them one symbol, and so assumes "
        "that they are always equal (duck sizing).",
        cures=(
            Cure(
                "turn-off-duck-sizing",
                "Before compiling, `import torch.fx.experimental._config` and set `{code}`.",
                safe=True,
                action=Setting(
                    ("torch.fx.experimental._config.use_duck_shape = False",),
                    imports=("torch.fx.experimental._config",),
                ),
                since=(2, 5),
            ),
        ),
        traits=(Trait.BOUNDED,),
    ),
    Cause(
        name="size-became-dynamic",
        refines=("value-became-dynamic",),
        shows=lambda clue: clue.became_dynamic and clue.guard.change is Change.SIZE,
        normal=_ONE_STEP,
        cures=(
            Cure(
                "maybe-mark-dynamic",
                "To save a compile, call `{code}` before the first call.",
                safe=True,
                action=MARK_MAYBE_DYNAMIC,
            ),
        ),
    ),
    Cause(
        name="value-became-dynamic",
        refines=("int-in-schema",),
        shows=lambda clue: clue.became_dynamic,
        normal=_ONE_STEP,
        cures=(
            Cure(
                "pass-dynamic-true",
                "To save a compile, pass `{code}`.",
                gives_up="All sizes become dynamic too.",
                safe=True,
                action=Argument("dynamic", "True"),
            ),
        ),
    ),
    Cause(
        name="kernel-choice",
        refines=("size-branch",),
        shows=_decides_on_a_kernel,
        phrase="torch takes another kernel for this size of `{of}`",
        normal="This is normal: torch has several kernels for a convolution, and each needs a compile.",
    ),
    Cause(
        name="size-branch",
        shows=lambda clue: clue.guard.change is Change.CONDITION and not counts_a_loop(clue),
        explanation="The code, or a kernel that torch chose, takes one path when this condition holds and another "
        "when it does not.",
        cures=(
            Cure(
                "test-the-size-outside",
                "If your own code tests the size, work out what depends on the test before the call, and pass the "
                "result in as a tensor.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.BOUNDED,),
    ),
]

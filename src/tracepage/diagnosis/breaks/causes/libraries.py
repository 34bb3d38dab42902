"""Breaks in other people's code, where the cure is a setting or a line of the user's own."""

import ast
import re

from tracepage.diagnosis.actions.exclusion import excluding
from tracepage.diagnosis.actions.input_hooks import TAKE_THE_HOOK_OFF
from tracepage.diagnosis.actions.settings import ModelSetting
from tracepage.diagnosis.cause import EVERY_OTHER, Cause, Cure
from tracepage.diagnosis.library_calls.cures import COMPILE_EACH_LAYER, COMPILE_THE_MODULES
from tracepage.diagnosis.message import Message, Test, both, says
from tracepage.model.finding import Trait
from tracepage.source_code.lines import Line
from tracepage.source_code.trees import called, last_name

_ADD_THE_OUTPUT_HOOKS = ModelSetting(
    "transformers.utils.output_capturing.maybe_install_capturing_hooks($model)",
    imports=("transformers.utils.output_capturing",),
    suits_any_model=True,
)


def _loops_over_experts(message: Message) -> object:
    is_in_a_loop = message.is_in_a_loop or message.line.loops
    decides = is_in_a_loop and re.search(r"Data.dependent|Tensor\.(?:item|tolist)", message.text)
    if not (decides or "Dynamic shape operator" in message.text):
        return False
    if message.library:
        return re.search(r"(?i:expert)|(?<![a-z])moe(?![a-z])|Mo[eE]", message.around)
    return is_in_a_loop and _sends_rows_through_a_module(message.line)


def _sends_rows_through_a_module(line: Line) -> bool:
    """Whether the loop passes the rows at some index to a function, and stores results at that same index."""
    if not line.statements:
        return False
    nodes = list(ast.walk(line.tree.loop_around(line.statements[-1]) or line.statements[-1]))
    stored = [node.slice for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)]
    stored += [
        node.args[1] for node in nodes if isinstance(node, ast.Call) and called(node) == "index_add_" and node.args[1:]
    ]
    modules = (node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Subscript))
    given = (part for call in modules for argument in call.args for part in line.tree.origins(argument))
    indices = {line.tree.first_name_of(index) for index in stored} - {""}
    return any(isinstance(part, ast.Subscript) and line.tree.first_name_of(part.slice) in indices for part in given)


def _drops_layers(message: Message) -> object:
    """These names belong to a library, so a user cannot rename them. Speech models test only `skip_the_layer`."""
    names = map(last_name, message.line.origins())
    return message.library and any(name.endswith(("layerdrop", "skip_the_layer")) for name in names)


def _beneath(function: str) -> Test:
    """Tests whether the line is reached through a library's function, given as the end of its path and its name."""
    return lambda message: re.search(rf"{function}(?!\S)", message.around)


CAUSES: list[Cause[Message]] = [
    Cause(
        name="library-call",
        refines=EVERY_OTHER,
        shows=lambda message: message.foreign and {"what": message.foreign},
        phrase="a call into `{what}`, which is not tensor code",
        explanation="Torch follows the call, and tries to compile each function that runs beneath it.",
        cures=(
            Cure(
                "exclude-the-library-call",
                "Exclude the call from compiling: put it in a function of its own, and decorate that function with "
                "`{code}`.",
                gives_up="One graph break stays, at the call.",
                breaks=True,
                safe=True,
                action=excluding(),
            ),
        ),
        traits=(Trait.AT_THE_CALL,),
    ),
    Cause(
        name="use-cache-with-checkpointing",
        refines=("logging-call",),
        shows=says(r"(?s)Logger.*use_cache.*checkpointing"),
        phrase="a logging call, which warns that `use_cache=True` does not go with gradient checkpointing",
        cures=(
            Cure(
                "turn-off-the-cache-for-training",
                "Set `{code}` while you train. Checkpointing turns the cache off anyway. Models such as T5 copy "
                "their config, so pass `use_cache=False` when you call them.",
                gives_up="`generate` is slow until you turn the cache on again.",
                safe=True,
                action=ModelSetting("$model.config.use_cache = False"),
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="input-gradient-hook",
        refines=("requires-grad-call",),
        shows=both(says(r"requires_grad_"), lambda message: "make_inputs_require_grad" in message.site),
        phrase="a hook that turns on the gradient of the embedding's output",
        explanation="`enable_input_require_grads` adds the hook, and so do peft and `gradient_checkpointing_enable`. "
        "Only reentrant checkpointing needs the hook.",
        cures=(
            Cure(
                "remove-the-input-hook",
                "After the model is set up, call "
                '`model.gradient_checkpointing_enable(gradient_checkpointing_kwargs={{"use_reentrant": False}})` if '
                "you use checkpointing, and then `{code}`. Register any hook of your own on the embedding after "
                "that. With `Trainer`, also take `gradient_checkpointing=True` out of `TrainingArguments`, or "
                "`Trainer` adds the hook again.",
                safe=True,
                action=TAKE_THE_HOOK_OFF,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="output-hooks",
        refines=EVERY_OTHER,
        shows=_beneath(r"output_capturing\.py maybe_install_capturing_hooks"),
        phrase="transformers adding the hooks that collect hidden states or attentions",
        explanation="The library adds these hooks in the first call that needs such outputs, and torch cannot trace "
        "that.",
        cures=(
            Cure(
                "add-the-output-hooks-first",
                "Add the hooks before compiling: `import transformers.utils.output_capturing`, and call `{code}`.",
                safe=True,
                action=_ADD_THE_OUTPUT_HOOKS,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="output-collector",
        refines=EVERY_OTHER,
        shows=both(says(r"ContextVar"), _beneath(r"output_capturing\.py output_capturing_hook")),
        phrase="a hook of transformers that collects hidden states or attentions",
        explanation="Torch can trace this hook only if the whole model is one graph.",
        cures=(
            Cure(
                "compile-the-model-with-its-hooks",
                "Compile the whole model instead of its layers. Before that, `import "
                f"transformers.utils.output_capturing`, and call `{_ADD_THE_OUTPUT_HOOKS.shown}`.",
                gives_up="One large compile takes longer.",
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL, Trait.NEEDS_ONE_GRAPH, Trait.IN_A_HOOK),
    ),
    Cause(
        name="lightning-log",
        refines=EVERY_OTHER,
        shows=_beneath(r"lightning\S*/core/module\.py log(?:_dict)?"),
        phrase="Lightning's `self.log`, which torch cannot trace",
        explanation="Compiling a `LightningModule` compiles all of its steps, with their logging and their metrics.",
        cures=(COMPILE_THE_MODULES,),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="layer-drop",
        refines=("branch-in-loop", "check-on-tensor", "expert-loop"),
        shows=both(says(r"Data.dependent|Tensor\.item"), _drops_layers),
        phrase="LayerDrop, which draws a number to decide whether to skip a layer",
        cures=(COMPILE_EACH_LAYER,),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="dynamic-rope",
        refines=("check-on-tensor",),
        shows=both(says(r"Data.dependent"), lambda message: "modeling_rope_utils" in message.site),
        phrase="a rotary embedding that looks at the positions to decide whether to rescale",
        cures=(
            Cure(
                "use-the-default-rope",
                "If the model's `rope_type` is `dynamic`, and no input is longer than the length that the model was "
                'first trained for, load the model with `"rope_type": "default"` in its config.',
                gives_up="Longer inputs would then give different results.",
            ),
            COMPILE_EACH_LAYER,
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="expert-loop",
        refines=("loop-on-tensor", "data-dependent-size"),
        shows=_loops_over_experts,
        phrase="a loop over experts, whose share of the tokens depends on the data",
        cures=(
            Cure(
                "batch-the-experts",
                "With transformers 5 or later, call `{code}` before compiling.",
                gives_up="The model then needs more memory for long inputs.",
                when=lambda message: message.library == "transformers",
                safe=True,
                action=ModelSetting('$model.set_experts_implementation("batched_mm")'),
            ),
            Cure(
                "run-every-expert",
                "Run every expert on all tokens, and weight each result by its gate, which is 0 for the tokens that "
                "did not choose that expert.",
                gives_up="The work grows with the number of experts.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="optimizer-step",
        refines=("explicit-break",),
        shows=lambda message: (
            message.may_break
            and (
                re.search(r"module: torch\.optim\.|skipped \S*torch.optim|Optimizer\.zero_grad", message.text)
                or re.search(r"method `step` of class `(?:Ada\w+|[NR]Adam|A?SGD|RMSprop|Rprop)`", message.text)
                or (message.site.startswith("torch/optim/") and "graph_break" in message.text)
            )
        ),
        phrase="the optimizer's step",
        normal="This is normal: torch compiles an optimizer's step as a graph of its own.",
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
]

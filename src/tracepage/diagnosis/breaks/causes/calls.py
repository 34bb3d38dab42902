"""Calls and objects that torch cannot trace."""

import ast
import re

from tracepage.diagnosis.actions.exclusion import excluding
from tracepage.diagnosis.actions.seeds import SEED_BEFORE_THE_CALL
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.actions.statements import REMOVE_THE_BREAK, SKIP_THE_TIMING
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.message import Message, both, says, unless
from tracepage.model.finding import Trait
from tracepage.model.text import Public
from tracepage.source_code.trees import last_name


def _exclude(name: str, what: str, *packages: str) -> Cure[Message]:
    return Cure(
        name,
        f"Put {what} in a function of its own, and decorate that function with `{{code}}`.",
        action=excluding(*packages),
        gives_up="That part runs uncompiled, and one graph break stays.",
        edits=True,
        breaks=True,
        safe=True,
    )


def _uses_a_generator(message: Message) -> object:
    is_given_one = any(isinstance(node, ast.keyword) and node.arg == "generator" for node in message.line.nodes)
    return is_given_one or message.line.calls("Generator")


def _raises_openly(message: Message) -> bool:
    return any(isinstance(statement, ast.Raise | ast.Assert) for statement in message.line.statements)


def _raises(message: Message) -> object:
    raised = re.search(r"(?s)Observed exception.*raised exception (\w+)", message.text)
    return raised and {
        "what": raised[1],
        "while_traced": Public("" if _raises_openly(message) else " as torch traces it"),
    }


def _uses_an_opaque_subclass(message: Message) -> object:
    """Torch reports the subclass as a plain object. Only a tensor method or the class's source shows what it is."""
    if by_its_method := re.search(r"type=(?P<what>\w+), method=<\w+ '\w+' of 'torch\._C\._?TensorBase'", message.text):
        return by_its_method
    named = re.findall(r"(?:UserDefinedObjectVariable\(|of class `)(\w+)", message.text)
    for node in ast.walk(message.line.tree.root) if named else ():
        if isinstance(node, ast.ClassDef) and node.name in named:
            methods = {method.name for method in node.body if isinstance(method, ast.FunctionDef)}
            is_a_tensor = any(last_name(base) == "Tensor" for base in node.bases)
            if is_a_tensor and "__torch_dispatch__" in methods and "__tensor_flatten__" not in methods:
                return {"what": node.name}
    return None


CAUSES: list[Cause[Message]] = [
    Cause(
        name="missing-fake-kernel",
        shows=says(
            r"(?:no fake impl registered for <CustomOpDef\(|unsupported operator: (?!aten\.|torch\.compile ))"
            r"(?P<space>\w+)(?:::|\.)(?P<what>\w+)"
        ),
        phrase="the custom operator `{space}::{what}` has no fake kernel",
        explanation="Torch traces without real data, so it needs a fake kernel: a function that gives only the shape "
        "and dtype of the operator's output.",
        cures=(
            Cure(
                "register-a-fake-kernel",
                'Register a fake kernel: put `@torch.library.register_fake("{space}::{what}")` on a function that '
                "takes the operator's arguments. That function must return an empty tensor shaped like the real "
                "result, such as `torch.empty_like(x)`, or `None` if the operator returns nothing.",
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="own-exception",
        refines=("retain-grad",),
        shows=_raises,
        phrase="the code raises `{what}`{while_traced}",
        cures=(
            Cure(
                "fix-the-exception",
                "Your own code raises this, compiled or not. Run the call without `torch.compile` to see its "
                "traceback, and fix the input or the condition.",
                when=_raises_openly,
            ),
            Cure(
                "see-whose-exception-it-is",
                "Run the call without `torch.compile`. If it raises there too, fix that. If not, the line fails only "
                "on the placeholder values that torch traces with, so move the line out of the compiled code.",
                when=unless(_raises_openly),
            ),
        ),
    ),
    Cause(
        name="excluded-function",
        shows=both(
            lambda message: message.may_break, says(r"torch\.(?:compiler|_dynamo)\.disable\(?\)?`?(?:d| \(| wrapped)")
        ),
        phrase="a call to a function that is excluded with `torch.compiler.disable`",
        normal="This is normal: the function was excluded on purpose.",
        traits=(Trait.ASKED_FOR,),
    ),
    Cause(
        name="explicit-break",
        shows=says(r"Call to `torch\._dynamo\.graph_break|function graph_break|'skip function graph_break"),
        phrase="a call to `torch._dynamo.graph_break()`",
        cures=(
            Cure(
                "remove-the-explicit-break",
                "Remove the call of `{code}` if the break is no longer needed.",
                edits=True,
                safe=True,
                action=REMOVE_THE_BREAK,
            ),
        ),
    ),
    Cause(
        name="non-compliant-operator",
        shows=says(r"PT2.compliant"),
        phrase="a custom operator that is not marked PT2-compliant",
        cures=(
            Cure(
                "tag-the-operator",
                "Check the operator with `torch.library.opcheck`, and define it with "
                "`tags=[torch.Tag.pt2_compliant_tag]`.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="clock",
        refines=("untraceable-function",),
        shows=says(r"module: (?:time|datetime)\b|builtin `?time\."),
        phrase="reading the clock",
        cures=(
            Cure(
                "take-the-time-outside",
                "Read the clock outside the compiled function, before and after the call. If the time is only "
                "printed, put the timing lines under `{code}`.",
                edits=True,
                safe=True,
                action=SKIP_THE_TIMING,
            ),
        ),
    ),
    Cause(
        name="seeding",
        refines=("random-generator",),
        shows=says(r"manual_seed|qualname: seed\b"),
        phrase="setting the random seed",
        cures=(
            Cure(
                "seed-outside",
                "Set the seed outside the compiled function: call `{code}` before you call that function.",
                edits=True,
                safe=True,
                action=SEED_BEFORE_THE_CALL,
            ),
        ),
    ),
    Cause(
        name="random-generator",
        shows=both(says(r"Generator|as_proxy"), _uses_a_generator),
        phrase="a random operation with a `torch.Generator`",
        cures=(
            Cure(
                "draw-outside",
                "Draw the random values outside the compiled function, and pass them in.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="python-random",
        shows=says(r"the function `Random\.(?!seed)(?P<what>\w+)`"),
        phrase="a call to Python's `random.{what}`",
        cures=(
            Cure(
                "draw-before-the-call",
                "Draw the random number before the compiled call, and pass the result in as a tensor.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="deep-copy",
        shows=says(r"copy\.deepcopy"),
        phrase="a call to `copy.deepcopy`",
        cures=(Cure("clone-the-tensors", "Copy each tensor with `.detach().clone()`.", edits=True, safe=True),),
    ),
    Cause(
        name="made-in-forward",
        shows=says(r"torch\.nn\.Parameter\(\)` constructor"),
        phrase="making a parameter or a layer",
        cures=(
            Cure(
                "make-the-parameter-once",
                "Create the parameter or layer once, in `__init__` or before the first compiled call.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="recurrent-module",
        shows=says(r"RNN, GRU,? (?:or )?LSTM"),
        phrase="an `nn.RNN`, `nn.GRU` or `nn.LSTM`",
        explanation="Torch does not trace recurrent layers. Each of them already runs as one fast operator.",
        cures=(
            _exclude("exclude-the-layer", "the call of that layer"),
            Cure(
                "allow-recurrent-layers",
                "Before compiling, set `{code}`.",
                gives_up="The layer may be unrolled over the sequence, which compiles slowly and recompiles for each "
                "sequence length. With this setting, training an `nn.LSTM` on the CPU can fail.",
                # This setting can make an LSTM fail, so excluding the layer is better where a break is allowed.
                when=lambda message: not (message.may_break and "LSTM(" in message.text),
                safe=True,
                action=Setting(("torch._dynamo.config.allow_rnn = True",)),
            ),
        ),
    ),
    Cause(
        name="nested-tensor",
        shows=says(r"strided NestedTensor|aten\._nested_tensor_from_tensor_list"),
        phrase="a nested tensor with the strided layout",
        explanation="Torch traces nested tensors only in the jagged layout.",
        cures=(
            Cure(
                "use-the-jagged-layout",
                "Make the nested tensor with `layout=torch.jagged`, outside the compiled function.",
                gives_up="The tensors inside it may then differ in one dimension only.",
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="class-assignment",
        shows=says(r"__class__ assignment|mutate attribute '__class__'|setattr\(\w*Tensor.*, __class__,"),
        phrase="an assignment to an object's `__class__`",
        cures=(
            Cure(
                "change-the-class-outside",
                "Change the class before the compiled call, or keep the difference in an attribute of one class. "
                "For a tensor, `x.as_subclass(torch.Tensor)` before the call gives a view of another class.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="opaque-tensor-subclass",
        shows=_uses_an_opaque_subclass,
        phrase="the tensor subclass `{what}`, which torch cannot take apart",
        explanation="Torch can trace a subclass with `__torch_dispatch__` only if the class tells torch which "
        "tensors it holds.",
        cures=(
            Cure(
                "flatten-the-subclass",
                "Give `{what}` two methods. `__tensor_flatten__` returns the names of the inner tensors and any "
                "other state. The static method `__tensor_unflatten__(tensors, state, size, stride)` builds the "
                "object again. If the class comes from a library, pass plain tensors to the compiled code instead.",
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="inference-mode-test",
        shows=says(r"Encountered (?:tensor\.is_inference|torch\.is_inference_mode_enabled)\(\)"),
        phrase="asking whether inference mode is on",
        explanation="Torch traces with inference mode off, so it cannot give the true answer.",
        cures=(
            Cure(
                "ask-for-inference-mode-outside",
                "Test for inference mode before the compiled call, and pass the answer in as a `bool`. If the code "
                "only needs to know whether gradients are recorded, `torch.is_grad_enabled()` can be traced.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="scripted-module",
        shows=says(r"torch\.jit\.script|ScriptModule"),
        phrase="a TorchScript module",
        cures=(
            Cure(
                "use-the-unscripted-module",
                "Use the module as it was before `torch.jit.script` or `torch.jit.trace`.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="sparse-tensor",
        shows=says(r"sparse Tensor"),
        phrase="a sparse tensor",
        cures=(_exclude("exclude-the-sparse-code", "the sparse operations", "torch.sparse"),),
    ),
    Cause(
        name="unsupported-numpy",
        shows=says(r"trace numpy|numpy function|numpy\.\*|ndarray attribute|NumPy"),
        phrase="a NumPy function that has no counterpart in torch",
        cures=(_exclude("exclude-the-numpy-code", "the NumPy code", "numpy"),),
    ),
    Cause(
        name="context-manager",
        shows=says(r"Unsupported context manager|skip function \w+ in file \S*contextlib\.py"),
        phrase="a `with` block that torch cannot enter",
        cures=(
            Cure(
                "enter-the-block-outside",
                "Move the `with` out of the compiled function, and compile what is inside it.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="backend-needs-values",
        shows=says(r"Backend compiler `?(?P<backend>[^`\s]+)`? failed with (?P<what>[\w.]*\w)"),
        phrase="the backend `{backend}` needed the value of `{what}`, which depends on the data",
        cures=(
            Cure(
                "mend-the-backend",
                "A backend gets tensors without data. Change the backend so that it leaves `{what}` in the graph, or "
                "use another backend.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="untraceable-function",
        shows=says(r"(?:not know how to trace the|due to unsupported) (?:Python )?builtin `?(?P<what>[\w.]*\w)"),
        phrase="a call to `{what}`, which is not written in Python",
        cures=(
            Cure(
                "call-it-outside",
                "Make the call at this line outside the compiled function, and pass its result in. If the function "
                "is a kernel that takes tensors, wrap it with `torch.library.custom_op` instead.",
                edits=True,
                safe=True,
            ),
        ),
    ),
]

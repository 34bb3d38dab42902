"""Why tracing stopped. The evidence is the break's type, explanation and context, as one text."""

from tracepage.catalogue.entry import Cause, says
from tracepage.model.text import Own

CAUSES: list[Cause[str]] = [
    Cause(
        name=Own("print"),
        shows=says(r"builtin(?: operator|:)? `?print\b"),
        phrase="a call to `print`",
        cure="Move the `print` out of the compiled code, or add it to "
        "`torch._dynamo.config.reorderable_logging_functions`.",
    ),
    Cause(
        name=Own("logging-call"),
        shows=says(r"logging\.Logger|Logger not supported"),
        phrase="a logging call",
        cure="Move the logging call out of the compiled code, or skip it while `torch.compiler.is_compiling()`.",
    ),
    Cause(
        name=Own("tolist-of-floats"),
        shows=says(r"tolist\(\) with non-integer"),
        phrase="reading a tensor's values in Python",
        cure="Keep the values as a tensor, or call `tolist()` outside the compiled function.",
    ),
    Cause(
        name=Own("untraceable-builtin"),
        shows=says(r"does not know how to trace the builtin"),
        cure="Call it outside the compiled function and pass its result in, or wrap it with `torch.library.custom_op`.",
    ),
    Cause(
        name=Own("excluded-function"),
        shows=says(r"torch\.(?:compiler|_dynamo)\.disable"),
        phrase="a call to a function that is excluded with `torch.compiler.disable`",
        normal="This is normal: the function was excluded on purpose.",
    ),
    Cause(
        name=Own("scalar-read"),
        shows=says(r"Tensor\.item|\.item\(\)|Tensor\.tolist"),
        phrase="reading a tensor's value in Python",
        cure="Keep the value as a tensor, or set `torch._dynamo.config.capture_scalar_outputs = True`.",
    ),
    Cause(
        name=Own("branch-on-tensor"),
        shows=says(r"Data-dependent branching|data.dependent (?:jump|control flow)|generic_jump"),
        phrase="a branch on a tensor's value",
        cure="Compute both sides and choose with `torch.where`, or use `torch.cond`.",
    ),
    Cause(
        name=Own("explicit-break"),
        shows=says(r"graph_break\(\)|function graph_break"),
        phrase="a call to `torch._dynamo.graph_break()`",
        cure="Remove the call if the break is no longer needed.",
    ),
    Cause(
        name=Own("backward-call"),
        shows=says(r"Tensor\.backward"),
        phrase="a call to `backward()`",
        cure="Compile the forward pass alone and call `backward()` outside it: its backward is compiled all the same.",
    ),
    Cause(
        name=Own("data-dependent-size"),
        shows=says(r"[Dd]ynamic shape operator"),
        phrase="an operator whose output size depends on the data",
        cure="Use a mask of fixed size, or set `torch._dynamo.config.capture_dynamic_output_shape_ops = True`.",
    ),
    Cause(
        name=Own("non-compliant-operator"),
        shows=says(r"PT2.compliant"),
        phrase="a custom operator that is not marked PT2-compliant",
        cure="Define it with `torch.library.custom_op`, or check it with `torch.library.opcheck` and tag it.",
    ),
    Cause(
        name=Own("scheduler-wrapper"),
        shows=says(r"force-skipped \S*torch.optim.lr_scheduler"),
        normal="This is normal: it comes from the scheduler's wrapper around `step`.",
    ),
]

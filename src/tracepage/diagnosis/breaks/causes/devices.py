"""Several ranks, and what only an accelerator has."""

from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.message import Message, says
from tracepage.model.finding import Trait

CAUSES: list[Cause[Message]] = [
    Cause(
        name="async-collective",
        shows=says(r"(?:^|support `?)async_op=True|method `wait` of class `Work`|Variable\(Work\) wait\b"),
        phrase="asynchronous communication between ranks",
        explanation="Torch traces neither a collective with `async_op=True` nor the `wait()` on a handle.",
        cures=(
            Cure(
                "make-the-collective-synchronous",
                "If the handle comes from a collective, call the collective without `async_op=True`, and remove the "
                "`wait()`. Torch then puts the collective and the wait into the graph.",
                gives_up="The compiler decides what overlaps with the communication.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="fsdp-flat-parameters",
        shows=says(r"FSDP with use_orig_params"),
        phrase="an FSDP model that was wrapped without `use_orig_params=True`",
        cures=(
            Cure(
                "use-the-original-parameters",
                "Pass `use_orig_params=True` to `FullyShardedDataParallel`, or set it in your trainer's FSDP options.",
                gives_up="An optimizer state that was saved for the flat parameters may have to be converted.",
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="triton-kernel",
        shows=says(r"triton kernel unsupported feature|grid type for triton|(?i:triton kernels? .{0,40}not supported)"),
        phrase="a Triton kernel that uses a feature that torch cannot trace",
        cures=(
            Cure(
                "wrap-the-triton-kernel",
                "Launch the kernel in a function that is decorated with `torch.library.custom_op`, and give that "
                "function a fake kernel with `register_fake`. Torch then calls the function without looking inside.",
                gives_up="If gradients flow through the kernel, the operator also needs `register_autograd`.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="triton-allocator",
        shows=says(r"triton\.set_allocator (?:is )?not supported"),
        phrase="a call to `triton.set_allocator`",
        cures=(
            Cure(
                "set-the-allocator-outside",
                "Set the allocator once, before the first compiled call.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="device-event",
        shows=says(r"Unsupported event method|event method \w+ unsupported"),
        phrase="a method of a device's event that torch cannot trace",
        cures=(
            Cure(
                "use-the-event-outside",
                "Make this call outside the compiled function. To time the function, record the events around its "
                "call, and read `elapsed_time` there.",
                edits=True,
                safe=True,
            ),
        ),
    ),
]

"""Why a compile failed or never ended. The text of a clue is the error's type, a space and its message."""

from tracepage.diagnosis.actions.arguments import Argument, DroppedArgument
from tracepage.diagnosis.actions.in_place import OUT_OF_PLACE
from tracepage.diagnosis.cause import AnyCause, Cause, Cure
from tracepage.diagnosis.failures import exports, run_time, setups, toolchain, triton, wrappers
from tracepage.diagnosis.failures.general import GENERAL_ERRORS
from tracepage.diagnosis.message import Message, both, calls, either, says, unless
from tracepage.model.finding import Trait

_ONLY_WITHOUT_DATA = says(r"no fake impl|data-dependent expression|\bNYI\b|with symbolic sizes")
_REFUSED_WHILE_TRACING = both(says(r"^TorchRuntimeError"), unless(_ONLY_WITHOUT_DATA))
_REFUSED_AT_RUN_TIME = says(
    r"^(?:Runtime|Index)Error (?:.*(?:must have|to have|should be) the same|Expected all tensors to be on the"
    r"|expected scalar type|.*shapes cannot be multiplied|The size of tensor a|index out of range)"
)
_OF_THE_MACHINE = says(
    r"(?:Import|ModuleNotFound|OS|FileNotFound|FileExists|Permission|CalledProcess|Memory|Unicode\w+|Timeout)Error"
    r"|BrokenProcessPool|CUDA (?:driver )?error"
)


def _is_inductors_own(message: Message) -> bool:
    """An error from before Inductor would hit any backend, and a broken machine is not Inductor's fault."""
    return message.reached_inductor and not (message.is_export or _OF_THE_MACHINE(message))


CAUSES: list[Cause[Message]] = [
    *toolchain.CAUSES,
    *triton.CAUSES,
    *setups.CAUSES,
    *exports.CAUSES,
    *run_time.CAUSES,
    *wrappers.CAUSES,
    Cause(
        name="overwritten-for-the-backward",
        refines=GENERAL_ERRORS,
        shows=says(r"needed for gradient computation has been modified by an inplace operation"),
        phrase="an in-place operation overwrites a tensor that the backward needs",
        explanation="Torch compiles the backward pass along with the forward pass, so this error appears even if you "
        "never call `backward()`. If a line is shown, that line makes the tensor, which is overwritten there or "
        "later.",
        cures=(
            Cure(
                "work-out-of-place",
                "Make that operation out of place: pass `{code}` to an activation, write `x = x + y` instead of `x "
                "+= y`, or `.clone()` the tensor before it is overwritten.",
                safe=True,
                action=OUT_OF_PLACE,
            ),
            Cure(
                "call-it-without-gradients",
                "If you need no gradients, call the model under `torch.no_grad()`.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="recompile-forbidden",
        shows=says(r"^RecompileError"),
        phrase="it had to recompile, and the program forbids that",
        cures=(
            Cure(
                "remove-the-recompile",
                "You asked for this error with `error_on_recompile`. Remove the reason for the recompile.",
                safe=True,
            ),
        ),
        traits=(Trait.ASKED_FOR,),
    ),
    Cause(
        name="limit-raised-as-an-error",
        shows=says(r"^Unsupported (?P<what>(?:accumulated_)?(?:cache_size|recompile)_limit) reached"),
        phrase="it hit the recompile limit, which is an error under `fullgraph=True`",
        cures=(
            Cure(
                "allow-more-variants",
                "Remove what keeps changing. If you need this many variants, raise `{what}` in `torch._dynamo.config`.",
                gives_up="Each variant costs a compile.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="inference-tensors",
        refines=GENERAL_ERRORS,
        shows=says(r"Inference tensors (?:do not track|cannot be saved)|[Ii]nplace update to inference tensor"),
        phrase="it met a tensor that was made in inference mode",
        cures=(
            Cure(
                "use-no-grad",
                "Use `torch.no_grad()` in place of `torch.inference_mode()`, also where the inputs and weights are "
                "made. Compiled code is as fast under `torch.no_grad()`.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="shape-as-tensor",
        refines=("data-pointer",),
        shows=both(calls("_shape_as_tensor"), says(r"not allocated yet|Cannot access data pointer")),
        phrase="a call to `torch._shape_as_tensor`, which needs real memory",
        cures=(Cure("build-the-shape-tensor", "Write `torch.tensor(x.shape)` in its place.", edits=True, safe=True),),
    ),
    Cause(
        name="missing-backward",
        refines=GENERAL_ERRORS,
        shows=says(r"backward through (?P<space>\w+)\.(?P<what>\w+)\S* but no autograd formula"),
        phrase="the custom operator `{space}::{what}` has no backward",
        explanation="The operator's input needs a gradient, so torch compiles the backward pass along with the "
        "forward pass.",
        cures=(
            Cure(
                "register-a-backward",
                'Register a backward for the operator: `torch.library.register_autograd("{space}::{what}", backward)`.',
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="missing-derivative",
        refines=GENERAL_ERRORS,
        shows=says(r"derivative for '?(?:aten::)?(?P<what>\w+)[^\n]{0,40} is not implemented"),
        phrase="torch has no derivative for `{what}`",
        explanation="The operator's input needs a gradient, so torch compiles the backward pass along with the "
        "forward pass, even if you never call `backward()`.",
        cures=(
            Cure(
                "detach-its-input",
                "Call `.detach()` on what goes into `{what}`, or make the call under `torch.no_grad()`.",
                gives_up="No gradient flows through that operator.",
            ),
        ),
    ),
    Cause(
        name="fake-kernel-returns-a-value",
        refines=GENERAL_ERRORS,
        shows=says(r"Expected \w+ for (?P<what>\w+::[\w.]+) to return None"),
        phrase="the fake kernel of `{what}` returns a value, though the operator returns nothing",
        explanation="Torch traces with the fake kernel in place of the operator, so both must return the same kind of "
        "result.",
        cures=(
            Cure(
                "return-none-from-the-fake-kernel",
                "Let the function that you registered with `register_fake` for `{what}` return `None`.",
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="data-pointer",
        refines=(*GENERAL_ERRORS, "untraceable-branch"),
        shows=says(r"Cannot access data pointer|\.numpy\(\) is not supported for tensor subclasses|not allocated yet"),
        phrase="a function reads a tensor's memory, which does not exist while tracing",
        cures=(
            Cure(
                "make-it-a-custom-operator",
                "Make that function an operator with `torch.library.custom_op`, in place of `allow_in_graph`, and "
                "give it a fake kernel with `register_fake`.",
                gives_up="If gradients flow through it, the operator needs `register_autograd` too.",
                since=(2, 4),
                safe=True,
            ),
        ),
    ),
    Cause(
        name="cond-branches",
        refines=("untraceable-branch", *GENERAL_ERRORS),
        shows=says(r"merging two branches|[Ee]xpected branches to return|true_fn.*false_fn.*same"),
        phrase="the two branches of `torch.cond` give different kinds of result",
        cures=(
            Cure(
                "match-the-branches",
                "Make both branches return the same number of tensors, with the same dtypes and devices.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="untraceable-branch",
        shows=says(r"^UncapturedHigherOrderOpError"),
        phrase="a function that is given to `torch.cond` or the like cannot be traced whole",
        cures=(
            Cure(
                "simplify-the-branch",
                "Such a function may not raise, print, change its inputs or return them unchanged. Move such code "
                "out of the function. For a check, write `torch._assert_async(condition, message)`. To return an "
                "input unchanged, return `x.clone()`.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="error-in-the-program",
        shows=either(_REFUSED_WHILE_TRACING, _REFUSED_AT_RUN_TIME),
        cures=(
            Cure(
                "fix-the-program",
                "An operator refuses its inputs, as it does when shapes, dtypes or devices do not fit. Run the call "
                "without `torch.compile`, where it should fail too, and fix it there.",
            ),
        ),
    ),
    Cause(
        name="backend-failed",
        shows=says(r"^(?:BackendCompilerFailed|InductorError|LoweringException)"),
        cures=(
            Cure(
                "avoid-the-failing-backend",
                "Inductor failed after tracing had worked. As a workaround, compile with `{code}`. If a newer torch "
                "fails too, report the error to PyTorch with this report attached (`--bundle`).",
                when=_is_inductors_own,
                gives_up="That backend generates no kernels, so the code gets no faster.",
                safe=True,
                action=Argument("backend", '"aot_eager"'),
                retreats=True,
            ),
        ),
        traits=(Trait.ONLY_A_CATEGORY,),
    ),
    Cause(
        name="dispatch-mode",
        shows=says(r"non-infra torch dispatch mode"),
        phrase="it was first called under a dispatch mode, such as a FLOP counter",
        explanation="Torch skips a function that it first meets under such a mode, and does not try it again.",
        cures=(
            Cure(
                "use-the-mode-uncompiled",
                "Under the mode, call the model as it was before `torch.compile`. Call the compiled model only "
                "outside the mode.",
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
]

BREAK_NOT_ALLOWED: Cause[None] = Cause(
    name="break-not-allowed",
    cures=(
        Cure(
            "allow-the-break",
            "Torch cannot trace this line, and is not allowed to break the graph. Move the line out of the compiled "
            "code, or, if this is not an export, drop `{code}`.",
            gives_up="Without `fullgraph`, the graph is cut here, or the whole function runs uncompiled.",
            safe=True,
            action=DroppedArgument("fullgraph", "True"),
        ),
    ),
    traits=(Trait.ONLY_A_CATEGORY,),
)
TRACEBACK_CUT: Cause[None] = Cause(
    name="traceback-cut",
    phrase="the text ends before the error message",
    cures=(
        Cure("give-the-whole-traceback", "Give the traceback down to its last line, which names the error.", safe=True),
    ),
)
ERROR_NOT_LOGGED: Cause[None] = Cause(
    name="error-not-logged",
    explanation="This graph was compiled without a compile id, and torch logs no error for such compiles. An "
    "exception or Ctrl-C ended the compile.",
    cures=(
        Cure(
            "give-the-terminals-text",
            "The error is in the program's own output. Give that output to tracepage along with the log, or use "
            "`tracepage run`.",
            safe=True,
        ),
    ),
)
LOG_ENDS: Cause[None] = Cause(
    name="log-ends",
    cures=(
        Cure(
            "look-for-the-kill",
            "The process was killed, crashed or hung here, or is still running. Look for an out-of-memory kill or a "
            "time limit. If the process hangs, `py-spy dump --pid PID` shows where.",
            safe=True,
        ),
    ),
)
INTERRUPTED: Cause[bool] = Cause(
    name="interrupted",
    cures=(
        Cure(
            "compile-one-step",
            "Tracing takes long when it unrolls a long Python loop or follows many blocks. Compile one step or one "
            "block, and leave the loop outside in Python.",
            when=lambda was_tracing: was_tracing,
            safe=True,
        ),
    ),
)

PICKED: list[AnyCause] = [BREAK_NOT_ALLOWED, TRACEBACK_CUT, ERROR_NOT_LOGGED, LOG_ENDS, INTERRUPTED]

"""The causes of wrong results. The probe's evidence picks the cause directly, so none of them has a `shows` test."""

from tracepage.diagnosis.actions.arguments import Argument
from tracepage.diagnosis.actions.declarations import DECLARE_THE_MUTATION
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import AnyCause, AnyCure, Cause, Cure
from tracepage.model.measurement import Why
from tracepage.model.probe import FaultKind, Stage, SuspectKind

CACHE_FOLDER = (
    "`torchinductor_<your name>` in the folder for temporary files, or `TORCHINDUCTOR_CACHE_DIR` if you set that"
)
_CLEAR_THE_CACHE = (
    f" Then delete the compiler's cache, since an old entry would go on giving the wrong result. It is {CACHE_FOLDER}."
)

_EXCLUDE_THE_LINE: AnyCure = Cure(
    "exclude-the-wrong-operator",
    "Move `{operator}` into a function of its own, with `@torch.compiler.disable`.",
    "That leaves a graph break.",
    safe=True,
    edits=True,
    breaks=True,
    when=lambda results: results.operator and results.stack,
)
_GUARD_ON_HOOKS: AnyCure = Cure(
    "guard-on-hooks",
    "Set `{code}` before the first compile, so that a new hook leads to a recompile.",
    "A hook that adds to a list then recompiles in every call, unless you give it `@torch.compiler.disable`.",
    safe=True,
    action=Setting(("torch._dynamo.config.skip_nnmodule_hook_guards = False",)),
)
_STOP_BEFORE_INDUCTOR: AnyCure = Cure(
    "avoid-the-wrong-backend",
    "Until the fault is fixed, compile with `{code}`.",
    "No kernels are generated, so the program is no faster than uncompiled.",
    safe=True,
    action=Argument("backend", '"aot_eager"'),
    retreats=True,
    when=lambda results: results.stage is not Stage.AOT,
)
_LEAVE_IT_UNCOMPILED: AnyCure = Cure(
    "compile-without-the-wrong-part",
    "Compile the model's parts one by one, and run `tracepage measure` each time. Leave uncompiled the part that "
    "makes the results differ.",
    safe=True,
)

CAUSE_OF: dict[Why | FaultKind | SuspectKind | None, AnyCause] = {
    SuspectKind.HOOK: Cause(
        name="hook-added-late",
        phrase="a hook that was added after compiling never runs",
        explanation="`{what}` got this hook after its first compiled call. Torch does not check for new hooks.",
        cures=(
            _GUARD_ON_HOOKS,
            Cure(
                "add-the-hook-first",
                "Register the hook before the first call, and use a tensor as a flag to turn the hook on.",
                safe=True,
            ),
        ),
    ),
    Why.HOOK_IN_A_SHARED_GRAPH: Cause(
        name="hook-in-a-shared-graph",
        phrase="a hook on one of several like modules never runs",
        explanation="`{what}` runs in a graph that was compiled for another module of its class, which has no such "
        "hook. Torch does not check for hooks where it has seen none.",
        cures=(_GUARD_ON_HOOKS,),
    ),
    SuspectKind.CONSTANT: Cause(
        name="result-assumed-constant",
        phrase="probably, the result of `{what}` was frozen",
        explanation="The function is marked with `assume_constant_result`, so torch calls it once, while it traces.",
        cures=(
            Cure(
                "drop-assume-constant", "Remove `assume_constant_result`, or pass the value in as a tensor.", safe=True
            ),
        ),
    ),
    SuspectKind.CACHE: Cause(
        name="lru-cache-ignored",
        phrase="probably, `{what}` is run without its cache",
        explanation="Torch traces through `functools.lru_cache`, so the function gives a new result each time.",
        cures=(
            Cure(
                "call-the-cached-function-outside",
                "Call the cached function outside the compiled code, and pass its result in.",
                safe=True,
            ),
        ),
    ),
    SuspectKind.QUESTION: Cause(
        name="other-code-when-compiling",
        phrase="probably, the program runs other code when it is compiled",
        explanation="The program calls `{what}()`, and the results start to differ at the first call that passes "
        "through that test.",
        cures=(Cure("match-both-paths", "Make both sides of that test compute the same result.", safe=True),),
    ),
    Why.GUARDS_SKIPPED: Cause(
        name="guards-skipped",
        phrase="probably, a change went unnoticed because guards are skipped",
        explanation="With `guard_filter_fn` or `skip_guard_eval_unsafe`, torch goes on using code that no longer fits.",
        cures=(Cure("keep-the-guards", "Remove that option.", "Each call spends more time on checks.", safe=True),),
    ),
    Why.TRACING: Cause(
        name="traced-otherwise",
        phrase="tracing changes what the program does",
        explanation='The results differ with `backend="eager"` too, so no generated code is at fault. If the first '
        "steps are right, look for Python state that changes at this step and that torch has frozen.",
        cures=(_LEAVE_IT_UNCOMPILED,),
    ),
    Why.ERROR_LOST: Cause(
        name="error-lost",
        phrase="the uncompiled program raises `{error}`, and the compiled one does not",
        explanation="Compiled code leaves out some checks, and any operator whose result is not used.",
        cures=(
            Cure(
                "mend-the-hidden-error",
                "Run the program with `TORCH_COMPILE_DISABLE=1`, and fix that error.",
                safe=True,
            ),
        ),
    ),
    Why.SHARED_MEMORY: Cause(
        name="output-shares-memory",
        phrase="probably, an output shares its memory with another tensor",
        explanation="Each call is right by itself. But the compiled outputs share memory in a different way from the "
        "uncompiled ones, so a later write in place changes other tensors.",
        cures=(Cure("clone-the-output", "Call `.clone()` on the output, outside the compiled code.", safe=True),),
    ),
    Why.WHOLE_RUNS: Cause(
        name="differs-in-whole-runs",
        phrase="neither rounding nor different random numbers explain the difference",
        explanation="The graphs could not be checked one by one, so the operator is not known.",
        cures=(_STOP_BEFORE_INDUCTOR, _LEAVE_IT_UNCOMPILED),
    ),
    FaultKind.MUTATION: Cause(
        name="undeclared-mutation",
        phrase="`{operator}` writes to `{what}`, and does not declare that",
        explanation="The compiler assumes that such an operator has no side effects, and may drop or move it.",
        cures=(
            Cure(
                "declare-the-mutation",
                "Declare the write with `{code}`, or with `Tensor(a!)` in a schema." + _CLEAR_THE_CACHE,
                safe=True,
                action=DECLARE_THE_MUTATION,
            ),
        ),
    ),
    FaultKind.ALIAS: Cause(
        name="undeclared-alias",
        phrase="`{operator}` returns the memory of an input",
        explanation="The compiler assumes that the result is a new tensor, and may use its memory for something else.",
        cures=(Cure("return-a-clone", "Return a `.clone()` from the operator." + _CLEAR_THE_CACHE, safe=True),),
    ),
    FaultKind.FAKE_KERNEL: Cause(
        name="wrong-fake-kernel",
        phrase="the fake kernel of `{operator}` does not describe its real result",
        explanation="The shape, the type or the strides differ, and the generated code relies on what the fake "
        "kernel gave.",
        cures=(
            Cure(
                "match-the-fake-kernel",
                "Make the fake kernel give what the real one does. `torch.library.opcheck` shows how they differ."
                + _CLEAR_THE_CACHE,
                safe=True,
            ),
        ),
    ),
    FaultKind.FROZEN: Cause(
        name="python-state-frozen",
        phrase="a Python value was frozen when the graph was compiled",
        explanation="Torch runs a custom operator's backward, or a function under `allow_in_graph`, only once, and "
        "does not check what it read. That value has changed since: a fresh compile gives the right result.",
        cures=(
            Cure(
                "pass-the-state-in",
                "Pass the value in as an argument. For a backward, save it in `ctx`." + _CLEAR_THE_CACHE,
                safe=True,
            ),
        ),
    ),
    FaultKind.FROZEN_WEIGHTS: Cause(
        name="weights-frozen",
        phrase="the weights changed after Inductor froze them",
        explanation="With `freezing`, the weights of the first call become constants of the compiled code.",
        cures=(
            Cure(
                "thaw-the-weights",
                "Set `{code}`.",
                "Inference may be a little slower.",
                safe=True,
                action=Setting(("torch._inductor.config.freezing = False",)),
            ),
        ),
    ),
    FaultKind.CUSTOM_PASS: Cause(
        name="wrong-with-a-custom-pass",
        phrase="probably, a custom pass changes what the graph computes",
        explanation="The graph is right before Inductor, which runs a pass of the program's own.",
        cures=(
            Cure(
                "measure-without-the-pass",
                "Measure again without the pass. If the results are then right, fix the pass.",
                safe=True,
            ),
        ),
    ),
    FaultKind.BACKEND: Cause(
        name="wrong-backend",
        phrase="the backend changes what the graph computes",
        explanation="On the same inputs, the graph is right when it runs uncompiled or with `aot_eager`.",
        cures=(_EXCLUDE_THE_LINE, _STOP_BEFORE_INDUCTOR),
    ),
    FaultKind.COMPILER: Cause(
        name="miscompile",
        phrase="torch compiles this code wrongly",
        explanation="On the same inputs, the compiled graph is further from the uncompiled one than rounding can "
        "explain. That is a fault of torch, and worth a bug report.",
        cures=(_EXCLUDE_THE_LINE, _STOP_BEFORE_INDUCTOR, _LEAVE_IT_UNCOMPILED),
    ),
}

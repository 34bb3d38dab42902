"""Why a compile failed. The evidence is the error's type, a space and its message."""

from tracepage.catalogue.entry import Cause, says
from tracepage.model.text import Own

DATA_DEPENDENT_CURE = (
    "The code decides on a value that is known only at run time. State what you know with `torch._check(...)`, "
    "or branch with `torch.cond` or `torch.where`."
)

LOG_ENDS: Cause[str] = Cause(
    name=Own("log-ends"),
    cure="The process was killed, crashed or hung here, or is still running. Look for an out-of-memory kill or a "
    "time limit; if it hangs, `py-spy dump --pid PID` shows where.",
)

CAUSES: list[Cause[str]] = [
    LOG_ENDS,
    Cause(
        name=Own("data-dependent-guard"),
        shows=says(r"data-dependent expression|GuardOnDataDependent"),
        cure=DATA_DEPENDENT_CURE,
    ),
    Cause(
        name=Own("constraint-violated"),
        shows=says(r"ConstraintViolation"),
        cure="The code needs a size that you marked dynamic to be fixed. Drop the mark, or change the code.",
    ),
    Cause(
        name=Own("cpp-compiler"),
        shows=says(r"InvalidCxxCompiler|CppCompileError"),
        cure="Inductor needs a working C++ compiler. Install one, or point `CXX` at it.",
    ),
    Cause(
        name=Own("out-of-memory"),
        shows=says(r"OutOfMemory|out of memory"),
        cure="Memory ran out while compiling. Try a smaller batch, or leave `max-autotune` off.",
    ),
    Cause(
        name=Own("break-not-allowed"),
        shows=says(r"^Unsupported"),
        cure="Dynamo cannot trace this, and under `fullgraph=True` or export it may not break the graph. Move it out "
        "of the compiled code, or allow graph breaks.",
    ),
    Cause(
        name=Own("error-in-the-program"),
        shows=says(r"^TorchRuntimeError"),
        cure="This looks like an error in the program itself. Run the function without `torch.compile` and fix it "
        "there.",
    ),
    Cause(
        name=Own("backend-failed"),
        shows=says(r"^BackendCompilerFailed|^InductorError|^LoweringException"),
        cure='Tracing worked and the backend failed. Try `backend="aot_eager"`: if that works, report the fault to '
        "the backend's makers with this report attached (`--bundle`).",
    ),
]

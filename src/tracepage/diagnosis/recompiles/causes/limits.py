"""The limits on recompiles, and compiles that no guard explains."""

from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import Blanks, Cause, Cure
from tracepage.model.recording import Release
from tracepage.model.text import Public

_COST = "Each variant costs a compile, and each call may have to check its inputs against every variant."
_ARGUMENT = ", or a higher `recompile_limit=` where `torch.compile` is given one"
_ARGUMENT_SINCE = (2, 13)


def blanks_for(compiles: int, release: Release) -> Blanks:
    return {"higher": max(2 * compiles, 16), "argument": Public(_ARGUMENT if release >= _ARGUMENT_SINCE else "")}


OWN: Cause[None] = Cause(
    name="recompile-limit",
    cures=(
        Cure(
            "raise-the-recompile-limit",
            "Remove what keeps changing. If you do need this many variants, set `{code}`{argument}.",
            gives_up=_COST,
            safe=True,
            action=Setting(("torch._dynamo.config.{recompile_limit} = {higher}",)),
            retreats=True,
        ),
    ),
)
ACCUMULATED: Cause[None] = Cause(
    name="accumulated-limit",
    explanation="This limit counts the compiles of all the objects that share the function.",
    cures=(
        Cure(
            "raise-the-accumulated-limit",
            "Remove what keeps changing. If you do need this many variants, set `{code}`.",
            gives_up=_COST,
            safe=True,
            action=Setting(("torch._dynamo.config.{accumulated_recompile_limit} = {higher}",)),
            retreats=True,
        ),
    ),
)
APART: Cause[None] = Cause(
    name="compiled-apart",
    phrase="was compiled separately for another `torch.compile` call",
    explanation="With `isolate_recompiles=True`, each call of `torch.compile` keeps a cache of its own.",
    normal="This is normal, and does not count as a recompile.",
)
PRECOMPILE_MISSED: Cause[None] = Cause(
    name="precompile-missed",
    phrase="was compiled although it had been loaded from the precompile cache",
    explanation="The call matched none of the loaded entries. Torch does not log which guard failed.",
    normal="This is normal for inputs that the run which saved the cache did not have.",
)
NO_REASON: Cause[None] = Cause(
    name="reason-not-logged",
    cures=(
        Cure(
            "log-the-reason",
            "Run with `TORCH_LOGS=recompiles` to see what changed, and keep that the same from call to call.",
            safe=True,
        ),
    ),
)

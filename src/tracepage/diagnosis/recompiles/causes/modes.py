"""Modes and settings of the whole process."""

from tracepage.diagnosis.actions.hoisting import BACKEND_ONCE
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.recompiles.changed import Changed, changed
from tracepage.model.finding import Trait
from tracepage.model.reasons import Change


def _autocast_changed(clue: Changed) -> bool:
    if clue.guard.change is Change.DISPATCH_KEYS:
        return "Autocast" in f"{clue.guard.old}"
    return clue.guard.change is Change.GLOBAL_STATE and "autocast" in clue.guard.subject


CAUSES: list[Cause[Changed]] = [
    Cause(
        name="new-backend",
        # Some versions log an empty reason when the backend changes.
        shows=changed(text=r"BACKEND_MATCH|check_current_backend|^[\d/]+:$"),
        explanation="Torch reuses compiled code only with the backend object that made it, and with the same options.",
        cures=(
            Cure(
                "make-the-backend-once",
                "Create the `{code}` object once, and give that same object and options to every `torch.compile` call.",
                safe=True,
                action=BACKEND_ONCE,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="grad-mode",
        refines=("global-setting",),
        shows=changed(Change.GLOBAL_STATE, subject=r"^grad_mode$"),
        normal="This is normal: a pass with gradients and one under `no_grad` each need a compile.",
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="train-and-eval",
        refines=("flag", "new-object", "shared-code"),
        shows=changed(Change.CONSTANT, Change.GLOBAL, Change.IDENTITY, subject=r"\.training$"),
        normal="This is normal: `train()` and `eval()` each need a compile.",
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="autocast",
        refines=("global-setting", "inference-tensor"),
        shows=_autocast_changed,
        explanation="The casts of `torch.autocast` are built into the graph.",
        cures=(
            Cure(
                "use-one-autocast",
                "Make every call under the same `torch.autocast`, including the warm-up calls.",
                gives_up="A call that was meant to run in full precision no longer does.",
            ),
        ),
        traits=(Trait.BOUNDED, Trait.ONE_CURE_FOR_ALL),
    ),
    Cause(
        name="function-mode",
        refines=("global-setting",),
        shows=changed(Change.GLOBAL_STATE, subject=r"function_mode|CURRENT_DEVICE|torch_function"),
        explanation="Torch compiles separately for each function mode. `with torch.device(...)`, "
        "`set_default_device` and a `TorchFunctionMode` each turn on such a mode.",
        cures=(
            Cure("use-one-function-mode", "Call the compiled function always inside that mode, or always outside it."),
        ),
        traits=(Trait.BOUNDED,),
    ),
    Cause(
        name="global-setting",
        shows=changed(Change.GLOBAL_STATE),
        cures=(
            Cure(
                "choose-the-setting-once", "Choose this setting once, before the first call of any compiled function."
            ),
        ),
        traits=(Trait.BOUNDED,),
    ),
]

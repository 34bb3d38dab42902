"""A compiled optimizer step. Its code is torch's, so no cure edits it."""

from tracepage.diagnosis.actions.learning_rates import LEARNING_RATE_AS_A_TENSOR
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.recompiles.changed import Changed, changed
from tracepage.model.finding import Trait
from tracepage.model.reasons import Change

_LEAVE_IT_OUT: Cure[Changed] = Cure(
    "step-outside",
    "Call `optimizer.step()` outside the compiled function.",
    gives_up="Torch no longer fuses the update. Passing `foreach=True` or `fused=True` on the optimizer makes up for "
    "most of that.",
    safe=True,
)
_NUMBER = (Change.CONSTANT, Change.GLOBAL)

CAUSES: list[Cause[Changed]] = [
    Cause(
        name="learning-rate",
        refines=("optimizer-setting",),
        shows=changed(*_NUMBER, subject=r"param_groups.*\['lr'\]$"),
        phrase="the learning rate changed",
        explanation="A learning rate that is a Python float is built into the compiled step.",
        cures=(
            Cure(
                "tensor-learning-rate",
                # The advice does not show the logged rate, which a scheduler may have changed already.
                "Give the optimizer its learning rate as a tensor: `lr={code}`. Do the same for each group of "
                "parameters that has a rate of its own. Torch's schedulers then update the tensor in place. If you "
                'set the rate yourself, write `group["lr"].fill_(value)`.',
                safe=True,
                action=LEARNING_RATE_AS_A_TENSOR,
            ),
        ),
        traits=(Trait.ENDLESS, Trait.ONE_CURE_FOR_ALL),
    ),
    Cause(
        name="optimizer-gradients",
        refines=("optional-argument", "shared-code"),
        shows=changed(text=r"\['params'\]\[\d+\]\.grad\b"),
        phrase="a different set of parameters had gradients",
        explanation="A compiled step is made for one set of parameters that have gradients.",
        cures=(_LEAVE_IT_OUT,),
    ),
    Cause(
        name="optimizer-setting",
        refines=("value-became-dynamic", "changing-number", "float-needed"),
        shows=changed(*_NUMBER, subject=r"param_groups\[\d+\]\["),
        explanation="An optimizer's settings are built into its compiled step. `OneCycleLR` and `CyclicLR` change "
        "the momentum at each step.",
        cures=(_LEAVE_IT_OUT,),
        traits=(Trait.ENDLESS,),
    ),
    Cause(
        name="optimizer-state",
        refines=("python-index",),
        shows=lambda clue: clue.times <= clue.subjects and clue.guard.subject.startswith("self.state[list("),
        phrase="the optimizer made its state",
        normal="This is normal: the first step makes the optimizer's state, and the later ones use it.",
    ),
]

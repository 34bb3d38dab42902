"""Why a function compiled again. In the texts, `{of}` is what changed, `{dim}` is its dimension, and `{first}` is its
first value.
"""

from tracepage.diagnosis.cause import AnyCause, AnyCure, Cause, Cure
from tracepage.diagnosis.recompiles.causes import limits, modes, numbers, objects, optimizers, sizes, tensors, values
from tracepage.diagnosis.recompiles.changed import Changed

CAUSES: list[Cause[Changed]] = [
    *modes.CAUSES,
    *optimizers.CAUSES,
    *tensors.CAUSES,
    *sizes.CAUSES,
    *numbers.CAUSES,
    *values.CAUSES,
    *objects.CAUSES,
]

PICKED: list[AnyCause] = [limits.OWN, limits.ACCUMULATED, limits.APART, limits.PRECOMPILE_MISSED, limits.NO_REASON]

FALLBACK: AnyCure = Cure(
    "keep-it-the-same",
    "Keep what the failed guard tests the same in every call, or test it outside the compiled function.",
)

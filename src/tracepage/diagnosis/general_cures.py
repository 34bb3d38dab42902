"""The cures that `fix` tries where a finding has none of its own that works. Only a run can tell if they help."""

from tracepage.diagnosis.actions.arguments import Argument
from tracepage.diagnosis.actions.exclusion import excluding
from tracepage.diagnosis.cause import AnyCure, Cure

CLEAN_PARTS: AnyCure = Cure(
    "compile-the-clean-parts",
    "Compile the largest modules that trace cleanly, instead of the code around them.",
    "The code between those modules runs uncompiled.",
    safe=True,
)
REPEATED_BLOCKS: AnyCure = Cure(
    "compile-the-repeated-blocks",
    "Compile each of the model's repeated blocks instead of the whole model.",
    "The code outside the blocks runs uncompiled.",
    safe=True,
)
WHOLE_MODEL: AnyCure = Cure(
    "compile-around-the-blocks",
    "Compile the module that calls the blocks, instead of each block separately.",
    "One large compile takes longer.",
    safe=True,
)
ALSO_COMPILE: AnyCure = Cure(
    "compile-the-rest", "Compile the uncompiled modules too, with the same options.", safe=True
)
DYNAMIC_SIZES: AnyCure = Cure(
    "make-all-sizes-dynamic",
    "Compile with `{code}`.",
    "The kernels may be a little slower.",
    safe=True,
    action=Argument("dynamic", "True"),
)
EXCLUDE_THE_CALL: AnyCure = Cure(
    "exclude-the-call",
    "Put the call at this line in a function of its own, and decorate that function with `{code}`.",
    "One graph break stays, at the call.",
    safe=True,
    action=excluding(),
)

CURES = [CLEAN_PARTS, REPEATED_BLOCKS, WHOLE_MODEL, ALSO_COMPILE, DYNAMIC_SIZES, EXCLUDE_THE_CALL]
# These move the compile to smaller modules, which goes around a problem and leaves its cause in place.
MOVES = {CLEAN_PARTS.name, REPEATED_BLOCKS.name}

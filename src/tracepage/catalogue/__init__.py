"""What is known about torch: one entry a cause. In each module, the first entry that fits the evidence is taken."""

from tracepage.catalogue import breaks, caches, export, failures, ranks, recompiles, specializations, xla
from tracepage.catalogue.entry import AnyCause

_MODULES = (recompiles, specializations, breaks, failures, export, caches, ranks, xla)

CAUSES: dict[str, AnyCause] = {cause.name: cause for module in _MODULES for cause in module.CAUSES}

"""What follows when a dynamic size is fixed."""

from tracepage.catalogue.entry import Cause
from tracepage.model.evidence import Specialized
from tracepage.model.text import Own

_KEEP_IT_DYNAMIC = "To keep it dynamic, do not compare it with `==`, loop over it or combine it with a fixed size."

CAUSES: list[Cause[Specialized]] = [
    Cause(
        name=Own("specialized-repeatedly"),
        shows=lambda evidence: len(evidence.values) > 1,
        cure="Each new value compiles again. " + _KEEP_IT_DYNAMIC,
    ),
    Cause(
        name=Own("specialized-against-a-mark"),
        shows=lambda evidence: evidence.is_an_error,
        cure=_KEEP_IT_DYNAMIC,
    ),
    Cause(
        name=Own("specialized-once"),
        shows=lambda evidence: True,
        normal="If it never changes, this is harmless. " + _KEEP_IT_DYNAMIC,
    ),
]

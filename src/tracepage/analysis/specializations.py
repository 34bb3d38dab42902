"""Why was this dimension specialized?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.analysis.common import identity_of, keys_of, place_of, stack_of, total
from tracepage.model.compile import Compile, Records
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.recording import Recording
from tracepage.model.shapes import Specialization, plain_source
from tracepage.model.stack import Frame, Origin
from tracepage.model.words import clip, some
from tracepage.store.artifacts import Store

_DIMENSION = re.compile(r"(.*)\.size\(\)\[(\d+)\]")


def _is_noise(owner: Records, found: Specialization) -> bool:
    """A constant that torch's own code reads, such as an epsilon, or a size that compiled autograd made up."""
    if not found.sources or (isinstance(owner, Compile) and owner.id.autograd is not None):
        return True
    if ".size()" in found.sources[0]:
        return False
    read_by_torch = not found.user_stack or found.user_stack[-1].origin is Origin.FRAMEWORK
    return read_by_torch and ("." in found.sources[0] or not found.value.lstrip("-").isdigit())


def find(recording: Recording, store: Store) -> Iterator[Finding]:
    grouped: dict[tuple[Frame | None, str], list[tuple[Records, Specialization]]] = defaultdict(list)
    for owner in recording.owners():
        for found in owner.specializations:
            if not _is_noise(owner, found):
                # Under Dynamo, the framework stack holds only the callers of the compiled function.
                stacks = [found.user_stack] if stack_of(owner) else [found.user_stack, found.stack]
                grouped[place_of(owner, *stacks), plain_source(found.sources[0])].append((owner, found))
    for (place, source), hits in grouped.items():
        yield _finding(place, source, hits)


def _finding(place: Frame | None, source: str, hits: list[tuple[Records, Specialization]]) -> Finding:
    owner, found = hits[0]
    values = list(dict.fromkeys(re.sub(r"(\.\d{1,30}?)0+$", r"\1", found.value) for _, found in hits))
    dimension = _DIMENSION.fullmatch(source)
    subject = f"Dimension {dimension[2]} of `{clip(dimension[1], 70)}`" if dimension else f"`{clip(source, 70)}`"
    costly = len(values) > 1
    # Export, and `mark_dynamic`, take it for an error.
    harmless = not costly and isinstance(owner, Compile) and not owner.failures
    return Finding(
        Kind.SPECIALIZATION,
        Severity.INFO if harmless else Severity.WARNING,
        (*identity_of(place), source),
        f"{subject} was dynamic, but the code fixed it at {some(values)}",
        f"Symbol `{found.symbol}` stands for `{some([plain_source(name) for name in found.sources])}`, "
        f"and was specialized to {some(values)}.",
        ("Each new value compiles again. " if costly else "If it never changes, this is harmless. " * harmless)
        + "To keep it dynamic, do not compare it with `==`, loop over it or combine it with a fixed size.",
        place,
        len({owner for owner, _ in hits}),
        total({owner: owner.seconds for owner, _ in hits[1:] if isinstance(owner, Compile)}.values())
        if costly
        else None,
        keys_of(owner for owner, _ in hits),
        stacks=[("Your code", found.user_stack), ("Framework stack", found.stack)],
    )

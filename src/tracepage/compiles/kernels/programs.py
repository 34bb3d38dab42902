"""One piece of generated code, to its kernels."""

from collections import defaultdict

from tracepage.compiles.kernels.lowered import Lowered
from tracepage.compiles.kernels.names import operators_in
from tracepage.compiles.kernels.partitions import cuts_in
from tracepage.model.kernels import Kernel, Program, bare_name
from tracepage.model.sources import Lowering
from tracepage.model.stack import Frame


def program_of(lowering: Lowering, lowered: Lowered) -> Program:
    recorded: dict[int, list[Frame | None]] = defaultdict(list)
    for node in lowered.post_grad:
        for at in lowered.positions.get(node.name, ()):
            recorded[at].append(node.origin)

    for at, callers in lowered.traced.items():
        recorded[at] += callers.values()

    sequence, generated = [], dict[str, Kernel]()
    for at, (site, frames) in enumerate(zip(lowered.sites, lowered.origins.of_each_site(), strict=True)):
        line = site.body.start or site.line
        kernel = Kernel(site.name, site.kind, lowering.code.backward, lowering.compile, code=lowering.code, line=line)
        if site.kind.is_generated:
            kernel = generated.setdefault(site.name, kernel)
            commented = tuple(operator.partition(".")[2] for operator in site.comment.operators)
            kernel.operators = commented or operators_in(site.name)
            kernel.are_frames_inferred |= not (any(site.comment) or at in recorded)
        else:
            kernel.operators = (bare_name(site.name),)
        kernel.frames = tuple(dict.fromkeys(filter(None, (*kernel.frames, *recorded.get(at, frames)))))
        sequence.append(kernel)
    copies = [node.origin for node in lowered.post_grad if "prims.device_put" in node.target]
    return Program(
        lowering.code.backward,
        sequence,
        copies,
        compile=lowering.compile,
        cache_key=lowering.cache_key,
        partitions=lowered.partitions.recorded,
        cuts=cuts_in(lowered.partitions, list(zip(lowered.sites, sequence, strict=True)), lowered.post_grad),
    )

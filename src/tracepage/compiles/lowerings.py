"""What Inductor made of each graph: its kernels, and where they came from."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from tracepage.compiles.kernels.lowered import lowered_of
from tracepage.compiles.kernels.programs import program_of
from tracepage.compiles.provenance import provenance_of
from tracepage.model.compile import Compile, Records
from tracepage.model.kernels import Program
from tracepage.model.mapping import Map, in_batches
from tracepage.model.payload import Read
from tracepage.model.reasons import Cache
from tracepage.model.recording import Recording
from tracepage.model.sources import Lowering, Provenance

_PRE_GRAD = ("dynamo_output_graph", "before_pre_grad_graph", "inductor_pre_grad_graph")
_POST_GRAD = ("inductor_post_grad_graph", "after_post_grad_graph")
_CODE = ("inductor_output_code", "inductor_aot_wrapper_code", "inductor_aot_code")
_MAPPINGS = "inductor_provenance_tracking_node_mappings"
_STACK_TRACES = "inductor_provenance_tracking_kernel_stack_traces"
_LOWERINGS_IN_A_BATCH = 10


def read_lowerings(recording: Recording, read: Read, map: Map) -> tuple[list[Program], list[Provenance]]:
    lowerings = [lowering for owner in recording.owners() for lowering in _lowerings(owner)]
    results = list(chain.from_iterable(map(partial(_read_each, read), in_batches(lowerings, _LOWERINGS_IN_A_BATCH))))
    return [program for program, _ in results], [provenance for _, provenance in results if provenance]


def _lowerings(owner: Records) -> list[Lowering]:
    lowerings: list[Lowering] = []
    pre_grad = post_grad = None
    for artifact in owner.artifacts:
        if artifact.name in _PRE_GRAD:
            pre_grad = artifact
        elif artifact.name in _POST_GRAD:
            post_grad = artifact
        elif artifact.name in _CODE:
            lowerings.append(Lowering(pre_grad, post_grad, artifact, owner.key if isinstance(owner, Compile) else None))
            post_grad = None
        elif artifact.name == _MAPPINGS and lowerings:
            lowerings[-1].mappings = artifact
        elif artifact.name == _STACK_TRACES and lowerings:
            lowerings[-1].stack_traces = artifact
    lookups = [lookup for lookup in owner.caches if lookup.cache is Cache.INDUCTOR]
    if len(lookups) == len(lowerings):
        for lowering, lookup in zip(lowerings, lookups, strict=True):
            lowering.cache_key = lookup.key
    return lowerings


def _read_each(read: Read, lowerings: Sequence[Lowering]) -> list[tuple[Program, Provenance | None]]:
    results = []
    for lowering in lowerings:
        lowered = lowered_of(lowering, read)
        results.append((program_of(lowering, lowered), provenance_of(lowering, lowered, read)))
    return results

"""One piece of generated code, to its kernels."""

import re
from collections import defaultdict

from tracepage.compiles.fx import nodes_of
from tracepage.compiles.kernels.code import sites_in
from tracepage.compiles.kernels.origins import Origins, operators_in
from tracepage.model.compile import text_of
from tracepage.model.kernels import Kernel, Program, bare_name
from tracepage.model.payload import Read
from tracepage.model.sources import Lowering
from tracepage.model.stack import Frame

_DIRECTION = re.compile(r"# AOT ID: \['\d+_(\w+)'\]")
_HEAD = 5000


def program_of(lowering: Lowering, mapped: dict[str, list[str]], read: Read) -> Program:
    """`mapped` has the kernels of each post-grad node, if provenance was recorded."""
    code = text_of(lowering.code, read)
    # On a cache hit, the backward is loaded along with the forward.
    direction = _DIRECTION.search(code, 0, _HEAD)
    backward = direction[1] == "backward" if direction else lowering.code.backward
    sites, post_grad = sites_in(code), nodes_of(text_of(lowering.post_grad, read))
    origins = Origins(nodes_of(text_of(lowering.pre_grad, read)), post_grad, backward=backward)
    exact: dict[str, list[Frame | None]] = defaultdict(list)
    for node in post_grad if mapped else ():
        for handle in mapped.get(node.name, ()):
            exact[handle.partition(":")[0]].append(node.origin)

    sequence, generated = [], dict[str, Kernel]()
    for (name, kind, line, comment), frames in zip(sites, origins.of_each(sites), strict=True):
        kernel = Kernel(name, kind, backward, compile=lowering.compile, code=lowering.code, line=line)
        if kind.is_generated:
            kernel = generated.setdefault(name, kernel)
            kernel.operators = tuple(operator.partition(".")[2] for operator in comment.operators) or operators_in(name)
            kernel.are_frames_inferred = not (any(comment) or name in exact)
            frames = exact.get(name, frames)
        else:
            kernel.operators = (bare_name(name),)
        kernel.frames = tuple(dict.fromkeys((*kernel.frames, *filter(None, frames))))
        sequence.append(kernel)
    copies = [node.origin for node in post_grad if "prims.device_put" in node.target]
    return Program(backward, sequence, copies, compile=lowering.compile, cache_key=lowering.cache_key)

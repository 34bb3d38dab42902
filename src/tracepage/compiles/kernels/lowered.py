"""One piece of generated code with its graphs, read once for the kernels and for the provenance view."""

from collections import defaultdict

from msgspec import Struct

from tracepage.compiles.common import fields_in
from tracepage.compiles.fx import Node, nodes_of
from tracepage.compiles.kernels.code import KernelSite, sites_in
from tracepage.compiles.kernels.origins import Origins
from tracepage.compiles.kernels.partitions import Partitions, partitions_in
from tracepage.model.compile import text_of
from tracepage.model.payload import Read
from tracepage.model.sources import Lowering
from tracepage.model.stack import Frame, Origin, user_frame
from tracepage.model.tracebacks import frames_in

Line = tuple[str, int | None]
_Callers = dict[str, dict[Line, Frame]]
"""By a kernel's handle and the line that a graph quotes, the user's line that led there."""


class Lowered(Struct, kw_only=True):
    pre_grad: list[Node]
    post_grad: list[Node]
    sites: list[KernelSite]
    partitions: Partitions
    origins: Origins
    parents: dict[str, list[str]]
    """By a post-grad node, its pre-grad nodes. This and `positions` are known if provenance was recorded."""
    positions: dict[str, list[int]]
    """For each post-grad node, the positions of the sites that run it."""
    traced: dict[int, dict[Line, Frame]]
    """By a site's position and a line that the graphs quote, the user's line. For a backward, torch gives only this."""


def lowered_of(lowering: Lowering, read: Read) -> Lowered:
    mappings = fields_in(lowering.mappings, read)
    parents, handles = _lists_in(mappings.get("postToPre")), _lists_in(mappings.get("postToCppCode"))
    pre_grad, post_grad = nodes_of(text_of(lowering.pre_grad, read)), nodes_of(text_of(lowering.post_grad, read))
    code = text_of(lowering.code, read)
    sites = sites_in(code)
    callers = _callers(_lists_in(fields_in(lowering.stack_traces, read)))
    if parents or handles:
        pre_grad, post_grad = _at_the_users_lines(pre_grad, post_grad, parents, handles, callers)
    origins = Origins(pre_grad, post_grad, sites, backward=lowering.code.backward)
    positions = _positions(sites, origins, parents, handles) if handles else {}
    traced = {at: callers[handle] for at, site in enumerate(sites) for handle in site.handles if handle in callers}
    return Lowered(
        pre_grad=pre_grad,
        post_grad=post_grad,
        sites=sites,
        partitions=partitions_in(code),
        origins=origins,
        parents=parents,
        positions=positions,
        traced={} if positions else traced,
    )


def _lists_in(table: object) -> dict[str, list[str]]:
    rows = table.items() if isinstance(table, dict) else ()
    lists = ((name, items) for name, items in rows if isinstance(items, list) and items)
    return {name: [item for item in items if isinstance(item, str)] for name, items in lists}


def _callers(traces: dict[str, list[str]]) -> _Callers:
    callers: _Callers = {}
    for handle, texts in traces.items():
        for text in texts:
            stack = frames_in(text)
            if caller := user_frame(stack):
                callers.setdefault(handle, {})[stack[-1].file_and_line] = caller
    return callers


def _at_the_users_lines(
    pre_grad: list[Node],
    post_grad: list[Node],
    parents: dict[str, list[str]],
    handles: dict[str, list[str]],
    callers: _Callers,
) -> tuple[list[Node], list[Node]]:
    """Gives each node the user's line.

    A node that a pass made has no line, and one inside `nn.Linear` may have a line of torch's.
    """
    before, after = {node.name: node for node in pre_grad}, []
    for node in post_grad:
        its_parents = [before[name] for name in parents.get(node.name, ()) if name in before]
        origin = node.origin or next((parent.origin for parent in its_parents), None)
        if origin:
            tables = (callers.get(handle, {}) for handle in handles.get(node.name, ()))
            line = origin.file_and_line
            origin = next((table[line] for table in tables if line in table), origin)
        after.append(node._replace(origin=origin))
        for parent in its_parents:
            if parent.origin and parent.origin.origin is not Origin.USER:
                before[parent.name] = parent._replace(origin=origin)
    return [before[node.name]._replace(offset=node.offset) for node in pre_grad], after


def _sites_by_handle(sites: list[KernelSite], mapped: set[str]) -> dict[str, list[int]]:
    """Version 2 of the mappings names one call, as "kernel:number". Version 1 names only the kernel."""
    by_handle: dict[str, list[int]] = defaultdict(list)
    for at, site in enumerate(sites):
        for handle in site.handles:
            by_handle[handle].append(at)
        if site.kind.is_generated:
            by_handle[site.name].append(at)
    # Where the code has no comments with these numbers, they count the kernel's calls in order.
    numbered: dict[str, list[str]] = defaultdict(list)
    for handle in sorted((one for one in mapped if ":" in one), key=lambda one: (len(one), one)):
        numbered[handle.rpartition(":")[0]].append(handle)
    for kernel, its_handles in numbered.items():
        if len(its_handles) == len(by_handle[kernel]):
            for handle, at in zip(its_handles, by_handle[kernel], strict=True):
                by_handle[handle] = by_handle[handle] or [at]
    return by_handle


def _positions(
    sites: list[KernelSite], origins: Origins, parents: dict[str, list[str]], handles: dict[str, list[str]]
) -> dict[str, list[int]]:
    by_handle = _sites_by_handle(sites, {handle for own in handles.values() for handle in own})
    # An operator's call is mapped to the nodes that feed it too.
    positions = {node.name: [at] for at, node in origins.calls.items()}
    for node, own in handles.items():
        for handle in own:
            calls = [at for at in by_handle[handle] or by_handle[handle.rpartition(":")[0]] if at not in origins.calls]
            named = [at for at in calls if {node, *parents.get(node, ())}.intersection(sites[at].comment.nodes)]
            positions.setdefault(node, []).extend(named or calls)
    return positions

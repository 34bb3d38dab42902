"""One piece of generated code with its graphs, read once for the kernels and for the provenance view."""

import re
from collections import defaultdict
from typing import Any

import orjson
from msgspec import Struct

from tracepage.compiles.fx import Node, nodes_of
from tracepage.compiles.kernels.code import Site, sites_in
from tracepage.compiles.kernels.origins import Origins
from tracepage.model.compile import Artifact, text_of
from tracepage.model.kernels import bare_name
from tracepage.model.payload import Read
from tracepage.model.sources import Lowering
from tracepage.model.stack import Frame, Origin, user_frame

_FRAME = re.compile(r'File "(.*?)", line (\d{1,9}), in (.*)(?:\n +(?!File ")(.*))?')


class Lowered(Struct, kw_only=True):
    pre_grad: list[Node]
    post_grad: list[Node]
    sites: list[Site]
    origins: Origins
    parents: dict[str, list[str]]
    """By a post-grad node, its pre-grad nodes. This and `positions` are known if provenance was recorded."""
    positions: dict[str, list[int]]
    """By a post-grad node, those of the sites that run it."""


def lowered_of(lowering: Lowering, read: Read) -> Lowered:
    mappings = _json(lowering.mappings, read)
    parents, handles = _lists_in(mappings.get("postToPre")), _lists_in(mappings.get("postToCppCode"))
    pre_grad, post_grad = nodes_of(text_of(lowering.pre_grad, read)), nodes_of(text_of(lowering.post_grad, read))
    sites = sites_in(text_of(lowering.code, read))
    callers = _callers(_lists_in(_json(lowering.stack_traces, read)))
    handles = handles or _handles_by_line(post_grad, sites, callers)
    if parents or handles:
        pre_grad, post_grad = _at_the_users_lines(pre_grad, post_grad, parents, handles, callers)
    origins = Origins(pre_grad, post_grad, sites, backward=lowering.code.backward)
    positions = _positions(sites, origins, parents, handles) if handles else {}
    return Lowered(
        pre_grad=pre_grad, post_grad=post_grad, sites=sites, origins=origins, parents=parents, positions=positions
    )


def _json(artifact: Artifact | None, read: Read) -> dict[str, Any]:
    try:
        logged = orjson.loads(text_of(artifact, read))
    except orjson.JSONDecodeError:
        return {}
    return logged if isinstance(logged, dict) else {}


def _lists_in(table: object) -> dict[str, list[str]]:
    rows = table.items() if isinstance(table, dict) else ()
    lists = ((name, items) for name, items in rows if isinstance(items, list) and items)
    return {name: [item for item in items if isinstance(item, str)] for name, items in lists}


def _callers(traces: dict[str, list[str]]) -> dict[tuple[object, ...], Frame]:
    """By a kernel's handle and the line that a graph quotes, the user's line that led there."""
    callers: dict[tuple[object, ...], Frame] = {}
    for handle, texts in traces.items():
        for text in texts:
            stack = tuple(Frame(file, int(line), name, code or None) for file, line, name, code in _FRAME.findall(text))
            if caller := user_frame(stack):
                callers[handle, stack[-1].file, stack[-1].line] = caller
    return callers


def _handles_by_line(
    post_grad: list[Node], sites: list[Site], callers: dict[tuple[object, ...], Frame]
) -> dict[str, list[str]]:
    """For a backward torch maps no nodes, but it gives each kernel's lines."""
    by_line: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for handle, *place in callers:
        by_line[tuple(place)].append(str(handle))
    called = {bare_name(site.name) for site in sites if not site.kind.is_generated}
    fused = (node for node in post_grad if by_line and bare_name(node.target) not in called)
    return {node.name: by_line[node.origin[:2]] for node in fused if node.origin and node.origin[:2] in by_line}


def _at_the_users_lines(
    pre_grad: list[Node],
    post_grad: list[Node],
    parents: dict[str, list[str]],
    handles: dict[str, list[str]],
    callers: dict[tuple[object, ...], Frame],
) -> tuple[list[Node], list[Node]]:
    """A node that a pass made has no line, and one inside `nn.Linear` may have torch's."""
    before, after = {node.name: node for node in pre_grad}, []
    for node in post_grad:
        own = [before[name] for name in parents.get(node.name, ()) if name in before]
        origin = node.origin or next((parent.origin for parent in own), None)
        called = (callers.get((handle, *origin[:2])) for handle in handles.get(node.name, ()) if origin)
        after.append(node._replace(origin=next(filter(None, called), origin)))
        for parent in (parent for parent in own if parent.origin and parent.origin.origin is not Origin.USER):
            before[parent.name] = parent._replace(origin=after[-1].origin)
    return [before[node.name]._replace(offset=node.offset) for node in pre_grad], after


def _positions(
    sites: list[Site], origins: Origins, parents: dict[str, list[str]], handles: dict[str, list[str]]
) -> dict[str, list[int]]:
    """Version 2 of the mappings names one call, as "kernel:number". Version 1 names only the kernel."""
    by_handle: dict[str, list[int]] = defaultdict(list)
    for at, site in enumerate(sites):
        for handle in site.handles:
            by_handle[handle].append(at)
        if site.kind.is_generated:
            by_handle[site.name].append(at)
    numbered: dict[str, list[str]] = defaultdict(list)
    for handle in sorted(
        {one for own in handles.values() for one in own if ":" in one}, key=lambda one: (len(one), one)
    ):
        numbered[handle.rpartition(":")[0]].append(handle)
    for kernel, own in numbered.items():
        if len(own) == len(by_handle[kernel]):
            by_handle |= {
                handle: [at] for handle, at in zip(own, by_handle[kernel], strict=True) if not by_handle[handle]
            }

    # An operator's call is mapped to the nodes that feed it too.
    positions = {node.name: [at] for at, node in origins.calls.items()}
    for node, own in handles.items():
        for handle in own:
            calls = [at for at in by_handle[handle] or by_handle[handle.rpartition(":")[0]] if at not in origins.calls]
            named = [at for at in calls if {node, *parents.get(node, ())}.intersection(sites[at].comment.nodes)]
            positions.setdefault(node, []).extend(named or calls)
    return positions

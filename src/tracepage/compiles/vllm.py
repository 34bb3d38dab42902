"""What did each call of vLLM's backend compile?"""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from tracepage.compiles.common import fields_in
from tracepage.compiles.without_id import running_in
from tracepage.model.analysis import Summaries
from tracepage.model.compile import Artifact, Compile, Records, text_of
from tracepage.model.payload import Read
from tracepage.model.recording import Recording
from tracepage.model.vllm import CompileCall, Pass, Piece, SizeRange

_TENSOR = re.compile(r'\w+: "\w+\[[^"\n]*"')


class _Call(Struct, eq=False):
    shown: CompileCall
    owner: Records | None
    tensors: frozenset[str] = frozenset()
    """The names and shapes in its split graph."""


class _Logged(Struct):
    """A piece as it was logged, before it is known which call of the backend owns it."""

    start: Artifact
    owner: Records
    sizes: SizeRange
    piece: Piece
    calls_before: int


def compile_calls(recording: Recording, summaries: Summaries, read: Read) -> list[CompileCall]:
    calls, pieces = _read_in_order(recording, summaries, read)
    unknown = CompileCall(compile=None, is_unknown=True)
    for logged in pieces:
        fitting = _fitting(logged, calls[: logged.calls_before], read)
        call = fitting[0].shown if len(fitting) == 1 else unknown
        piece = logged.piece
        # A piece's graph is logged for its first range only.
        if not piece.graph and call is not unknown:
            namesakes = (other for others in call.ranges.values() for other in others if other.name == piece.name)
            piece.graph = next((other.graph for other in namesakes), None)
        call.ranges.setdefault(logged.sizes, []).append(piece)
    return [call.shown for call in calls] + ([unknown] if unknown.ranges else [])


def _read_in_order(recording: Recording, summaries: Summaries, read: Read) -> tuple[list[_Call], list[_Logged]]:
    owners = [owner for owner in recording.owners() if any(one.name.startswith("vllm_") for one in owner.artifacts)]
    logged = sorted(((one, owner) for owner in owners for one in owner.artifacts), key=lambda pair: pair[0].number)
    calls, pieces = list[_Call](), list[_Logged]()
    piece = graph = None
    for artifact, owner in logged:
        name = artifact.name
        if name == "vllm_compilation_config" or (name.startswith("vllm_") and not calls):
            calls.append(_Call(CompileCall(compile=summaries.get(owner)), owner))
            piece = None
        if name == "vllm_compilation_config":
            calls[-1].shown.settings = {setting: str(value) for setting, value in fields_in(artifact, read).items()}
        elif name == "vllm_piecewise_split_graph":
            calls[-1].shown.split_graph, calls[-1].tensors = artifact, _tensors_in(artifact, read)
        elif name == "vllm_piecewise_compile_start":
            fields, graph = fields_in(artifact, read), None
            piece = Piece(name=str(fields.get("submod_name") or f"piece {fields.get('piecewise_index')}"))
            pieces.append(_Logged(artifact, owner, _sizes_in(fields), piece, len(calls)))
        elif piece is None or artifact.piece is None:
            continue
        elif name.startswith(("vllm_submod_", "vllm_subgraph_")):
            piece.graph = artifact
        elif name.startswith("vllm_post_grad."):
            piece.passes.append(Pass(graph, artifact, not graph or read(graph.payload) != read(artifact.payload)))
            graph = artifact
        elif name == "before_post_grad_graph":
            graph = artifact
        elif name == "inductor_output_code":
            piece.code = artifact
    return calls, pieces


def _sizes_in(fields: dict[str, Any]) -> SizeRange:
    first, last = (str(fields.get(f"compile_range_{end}", "?")) for end in ("start", "end"))
    # In spite of its name, the field says whether the range starts at one of the `compile_sizes`.
    return SizeRange(first, last, is_a_compile_size=first == last and bool(fields.get("is_cudagraph_capture_size")))


def _tensors_in(graph: Artifact | None, read: Read) -> frozenset[str]:
    return frozenset(_TENSOR.findall(text_of(graph, read)))


def _fitting(logged: _Logged, calls: list[_Call], read: Read) -> list[_Call]:
    """The calls that may own the piece. No record names the owner, so each sign rules some out, the surest first."""
    if len(calls) == 1:
        return calls
    if isinstance(logged.owner, Compile) and (own := [call for call in calls if call.owner is logged.owner]):
        return own[-1:]
    callers = running_in(logged.start.stack, (call.owner for call in calls if isinstance(call.owner, Compile)))
    tensors = _tensors_in(logged.piece.graph, read)
    signs: tuple[Callable[[_Call], bool], ...] = (
        lambda call: call.owner in callers,
        lambda call: all(other.name != logged.piece.name for other in call.shown.ranges.get(logged.sizes, ())),
        lambda call: tensors <= call.tensors,
    )
    for sign in signs:
        calls = list(filter(sign, calls)) or calls
    return calls

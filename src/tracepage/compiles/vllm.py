"""What did each call of vLLM's backend compile?"""

from typing import Any

from tracepage.compiles.common import fields_in
from tracepage.model.analysis import Summaries
from tracepage.model.compile import Artifact
from tracepage.model.payload import Read
from tracepage.model.recording import Recording
from tracepage.model.vllm import CompileCall, Pass, Piece, SizeRange


def compile_calls(recording: Recording, summaries: Summaries, read: Read) -> list[CompileCall]:
    """Pieces may be compiled later and under no id, so it is the order of the log that gives them to a call."""
    owners = [owner for owner in recording.owners() if any(one.name.startswith("vllm_") for one in owner.artifacts)]
    logged = sorted(((one, owner) for owner in owners for one in owner.artifacts), key=lambda pair: pair[0].number)
    calls: list[CompileCall] = []
    piece = graph = None
    graphs: dict[str, Artifact] = {}
    for artifact, owner in logged:
        name = artifact.name
        if name == "vllm_compilation_config" or (name.startswith("vllm_") and not calls):
            calls.append(CompileCall(compile=summaries.get(owner)))
            piece, graphs = None, {}
        if name == "vllm_compilation_config":
            calls[-1].settings = {setting: str(value) for setting, value in fields_in(artifact, read).items()}
        elif name == "vllm_piecewise_split_graph":
            calls[-1].split_graph = artifact
        elif name == "vllm_piecewise_compile_start":
            piece, graph = _begin_a_piece(calls[-1], fields_in(artifact, read)), None
            piece.graph = graphs.get(piece.name)  # it is logged for the first range only
        elif piece is None or artifact.piece is None:
            continue
        elif name.startswith(("vllm_submod_", "vllm_subgraph_")):
            piece.graph = graphs[piece.name] = artifact
        elif name.startswith("vllm_post_grad."):
            piece.passes.append(Pass(graph, artifact, not graph or read(graph.payload) != read(artifact.payload)))
            graph = artifact
        elif name == "before_post_grad_graph":
            graph = artifact
        elif name == "inductor_output_code":
            piece.code = artifact
    return calls


def _begin_a_piece(call: CompileCall, fields: dict[str, Any]) -> Piece:
    first, last = (str(fields.get(f"compile_range_{end}", "?")) for end in ("start", "end"))
    piece = Piece(name=str(fields.get("submod_name") or f"piece {fields.get('piecewise_index')}"))
    call.ranges.setdefault(SizeRange(first, last, bool(fields.get("is_cudagraph_capture_size"))), []).append(piece)
    return piece

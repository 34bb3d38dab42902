"""What each artifact is, and where in the pipeline it stands."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from tracepage.model.compile import Artifact, Records
from tracepage.model.reasons import Cache, Outcome
from tracepage.urls import artifact_address, diff_page, drawing_page, viewer_page

_ARTIFACTS = {
    "Dynamo": (
        (r"recompile_reasons", "The guards that failed, one for each earlier compile"),
        (r"dynamo_graph_break_reason", "Why tracing stopped"),
        (r"dynamo_error", "The traceback of the error"),
        (r"dynamo_output_graph", "The operations captured from your Python code"),
        (r"dynamo_(cpp_)?guards(_str)?", "What must hold for this compile to be reused"),
        (r"dynamo_side_effects", "Changes to Python objects, replayed after the graph"),
        (r".*_ORIGINAL_BYTECODE", "The function's bytecode as it was"),
        (r".*_MODIFIED_BYTECODE", "The bytecode that calls the compiled graph"),
        (r"compiled_autograd_graph.*", "The backward pass as compiled autograd captured it"),
        (r"compiled_autograd_compile_reasons", "Why the backward pass was captured anew"),
        (r"optimize_ddp_split_graph", "The graph, split at DDP's buckets"),
        (r"optimize_ddp_split_child", "One part of the split graph"),
        (r"vllm_piecewise_split_graph", "The graph, split into vLLM's pieces"),
        (r"vllm_submod_.*", "One piece of the split graph"),
        (r"vllm_post_grad\..*", "The graph after one of vLLM's passes"),
        (r"vllm_compilation_config", "vLLM's settings"),
        (r"vllm_piecewise_compile_start", "Which piece is compiled, and for which sizes"),
        (r"<eval_with_key>.*", "Generated source that stacks refer to"),
        (r"exported_program", "The program that export produced"),
        (r"make_fx_fail_partial", "The graph up to the point where tracing failed"),
        (r"compiler_collective|(get|put)_\w+_code_state", "Which sizes are known to vary"),
    ),
    "AOTAutograd": (
        (r"before_pre_grad_graph|inductor_pre_grad_graph", "The graph before the passes that precede autograd"),
        (r"after_pre_grad_graph", "The graph after those passes"),
        (r"aot_joint_graph", "Forward and backward as one graph of ATen operators"),
        (r"aot_forward_graph", "The forward pass in ATen operators"),
        (r"aot_backward_graph", "The backward pass in ATen operators"),
        (r"aot_inference_graph", "The graph in ATen operators; it needs no gradients"),
        (r"aot_forward_graph_fw_\w*metadata", "Which inputs are mutated or aliased"),
        (r"aotautograd_cache_pickle_failure", "Why the result could not be stored in the cache"),
        (r"aotautograd_cache_\w+", "The lookup in the AOTAutograd cache"),
        (r"torch\._functorch\.config", "AOTAutograd's settings"),
        (r"min_cut_failed_\w+", "The graph that could not be divided into forward and backward"),
        (r"min_cut_\w+", "What is saved for the backward pass, and what is computed again"),
        (
            r"\w+_wrappers?(_orchestration)?|backward_\w+|compiled_function_\w+|mutation_epilogue",
            "Generated glue around the graph",
        ),
    ),
    "Inductor": (
        (r"(before|after)_joint_graph", "The graph around the joint passes"),
        (r"fx_graph_runnable", "A script that runs this graph by itself, for bug reports"),
        (r"before_post_grad_graph", "The graph before Inductor's passes"),
        (r"inductor_post_grad_graph|after_post_grad_graph", "The optimized graph that code is generated from"),
        (r"fx_graph_\w*cache_\w+", "The lookup in Inductor's cache, with its key"),
        (r"inductor_provenance_\w+|inductor_\w+_nodes", "Which node became which kernel"),
        (r"inductor_spmd_graph_mismatch", "How the graphs of the ranks differ"),
        (r"inductor_collective_schedule", "The collectives, in order"),
        (r"inductor_runtime_and_tensor_meta", "Each operation's outputs and estimated time"),
        (r"\w+_(pre|post)_grad", "The graph at one of Inductor's passes"),
    ),
    "Output code": (
        (r"inductor_output_code", "The generated kernels and the code that calls them"),
        (r"inductor_aot_\w*code", "Generated C++ for ahead-of-time use"),
        (r"inductor_autotune_at_compile_time_code", "The script that tunes the kernels"),
        (r"triton_kernel_info", "Compile time and tuning of each Triton kernel"),
    ),
    "Other": (
        (r"torch_version", "The version of torch"),
        (r"(inductor_)?graph_execution", "The order in which graphs ran"),
        (r"compile_worker_\w+", "The state of the processes that compile kernels"),
        (r"dynamo_cache_bypass", "A precompiled function whose code was not stored"),
        (r"xla_graph", "A graph that PyTorch/XLA dumped"),
        (r".*", "Kept as logged"),
    ),
}
_STAGES = list(_ARTIFACTS)
_A_GRAPH = re.compile(r"_graph$|_(?:pre|post)_grad$|^(?:before|after)_|\.\d+\.\w|^exported_program$")
"""Matches the name of a graph: a stage of the pipeline, or a pass such as `vllm_post_grad.2.FusionPass`."""
_SKIPPED = {
    Cache.AOT_AUTOGRAD: (
        "The graphs around the pre-grad and joint passes are absent: the AOTAutograd cache hit, so those passes "
        "did not run."
    ),
    Cache.INDUCTOR: (
        "The graphs from Inductor's passes are absent: its cache hit, so they did not run. The code comes from "
        "the cache."
    ),
}


class Description(NamedTuple):
    stage: str
    about: str


@lru_cache(maxsize=2048)
def describe(name: str) -> Description:
    rows = ((stage, pattern, about) for stage, table in _ARTIFACTS.items() for pattern, about in table)
    return next(Description(stage, about) for stage, pattern, about in rows if re.fullmatch(pattern, name[:200], re.S))


class FileRow(Struct, frozen=True):
    artifact: Artifact
    about: str
    viewer: str
    drawing: str
    raw: str
    earlier_stage: str
    """The name of the graph that `stage_diff` compares it with."""
    stage_diff: str
    compile_diff: str


class FileGroup(Struct, frozen=True):
    heading: str
    files: list[FileRow]


class _Position(NamedTuple):
    piece: int
    backward: bool
    stage: int


def label_of(artifact: Artifact) -> str:
    """A name for the artifact that tells it from its compile's other artifacts of the same name."""
    return ", ".join(
        filter(None, (artifact.name, artifact.piece, artifact.region, "backward" if artifact.backward else None))
    )


def skipped_by_caches(owner: Records) -> list[str]:
    hit = {lookup.cache for lookup in owner.caches if lookup.outcome is Outcome.HIT}
    return [note for cache, note in _SKIPPED.items() if cache in hit]


def _earlier_stages(artifacts: list[Artifact]) -> Iterator[Artifact | None]:
    """For each artifact that is a graph, the graph that it was made from."""
    forward = backward = None
    for artifact in artifacts:
        if not _A_GRAPH.search(artifact.name):
            yield None
        elif artifact.backward or artifact.name == "aot_backward_graph":
            yield backward or forward
            backward = artifact
        else:
            yield forward
            forward = artifact
            # The backward graph branches off from the joint one, and goes on when the backward is compiled.
            if artifact.name == "aot_joint_graph":
                backward = artifact


def in_pipeline_order(owner: Records, of_previous_compile: dict[str, Artifact]) -> list[FileGroup]:
    groups: dict[_Position, FileGroup] = {}
    pieces: dict[str | None, int] = {None: 0}
    for artifact, earlier in zip(owner.artifacts, _earlier_stages(owner.artifacts), strict=True):
        stage, about = describe(artifact.name)
        if artifact.piece or artifact.region:
            heading = f"vLLM: {artifact.piece}" if artifact.piece else f"Region: {artifact.region}"
            position = _Position(pieces.setdefault(heading, len(pieces)), False, 0)
        else:
            position = _Position(0, artifact.backward, _STAGES.index(stage))
            heading = f"{stage}, backward" if artifact.backward else stage
        previous = of_previous_compile.get(artifact.name)
        row = FileRow(
            artifact=artifact,
            about=about,
            viewer=viewer_page(artifact),
            drawing=drawing_page(artifact) if _A_GRAPH.search(artifact.name) else "",
            raw=artifact_address(artifact),
            earlier_stage=earlier.name if earlier else "",
            stage_diff=diff_page(earlier, artifact) if earlier else "",
            compile_diff=diff_page(previous, artifact) if previous else "",
        )
        groups.setdefault(position, FileGroup(heading, [])).files.append(row)
    return [groups[position] for position in sorted(groups)]

"""What each artifact is, and where in the pipeline it stands."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from tracepage.model.causes import Cache, Outcome
from tracepage.model.compile import Artifact, Compile, Records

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
        (r"aotautograd_cache_\w+", "The lookup in the AOTAutograd cache"),
        (r"torch\._functorch\.config", "AOTAutograd's settings"),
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
        (r"xla_graph", "A graph that PyTorch/XLA dumped"),
        (r".*", "Kept as logged"),
    ),
}
_STAGES = list(_ARTIFACTS)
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


@lru_cache(maxsize=2048)
def describe(name: str) -> tuple[str, str]:
    """Its stage and a line on what it is."""
    rows = ((stage, *row) for stage, table in _ARTIFACTS.items() for row in table)
    return next((stage, about) for stage, pattern, about in rows if re.fullmatch(pattern, name[:200], re.DOTALL))


class Listed(NamedTuple):
    artifact: Artifact
    about: str
    earlier_stage: Artifact | None
    earlier_compile: Artifact | None


def skipped_by_caches(owner: Records) -> list[str]:
    hit = {lookup.cache for lookup in owner.caches if lookup.outcome is Outcome.HIT}
    return [note for cache, note in _SKIPPED.items() if cache in hit]


def in_pipeline_order(owner: Records, previous: Compile | None = None) -> list[tuple[str, list[Listed]]]:
    groups: dict[tuple[int, bool, int], list[Listed]] = defaultdict(list)
    pieces: dict[str | None, int] = {None: 0}
    last: dict[bool, Artifact] = {}
    for artifact in owner.artifacts:
        stage, about = describe(artifact.name)
        earlier = None
        if artifact.name.endswith("_graph"):
            # The backward graph branches off from the joint one, and goes on when the backward is compiled.
            is_backward = artifact.backward or artifact.name == "aot_backward_graph"
            earlier = last.get(is_backward) or last.get(False)
            last[is_backward] = artifact
            if artifact.name == "aot_joint_graph":
                last[True] = artifact
        compared = previous and artifact.name in ("dynamo_output_graph", "dynamo_cpp_guards_str")
        piece = pieces.setdefault(artifact.piece, len(pieces))
        listed = Listed(artifact, about, earlier, previous.artifact(artifact.name) if previous and compared else None)
        groups[piece, artifact.backward and not piece, 0 if piece else _STAGES.index(stage)].append(listed)
    names = list(pieces)
    return [
        (f"vLLM: {names[piece]}" if piece else _STAGES[stage] + ", backward" * backward, listed)
        for (piece, backward, stage), listed in sorted(groups.items(), key=lambda group: group[0])
    ]

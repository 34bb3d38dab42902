"""Tells from a traceback whether torch was compiling or running compiled code, and whether the program went on."""

import re

from tracepage.formats.torch_console import lone_errors
from tracepage.formats.torch_console.openings import OVERWRITTEN, TORCHS_EXCEPTION
from tracepage.model.stack import Origin, Stack
from tracepage.model.tracebacks import frames_in

_COMPILING = re.compile(
    r"torch/_dynamo/(?:convert_frame|symbolic_convert|output_graph|compiled_autograd|guards|variables/)"
    r"|torch/_inductor/(?:compile_fx|codecache|async_compile|cpp_builder|graph|scheduler|lowering|codegen/)"
    r"|torch/_functorch/_aot_autograd/(?:graph_c|jit_compile)|torch/export/(?:_trace|__init__|_draft)|torch/_export/"
    r"|triton/(?:compiler/|runtime/build)"
)
_RUNNING = re.compile(
    r"torch/_functorch/_aot_autograd/runtime_wrappers|torch/_inductor/(?:output_code|cudagraph_trees)"
    r"|torch/export/_unlift"
)
# These runners print a traceback that starts in the user's function, and then more text, although the run ends.
_OF_A_RUNNER = re.compile(r"HYDRA_FULL_ERROR|^Ran \d+ tests? in |^FAILED ")


def _enters_compiled_code(frames: Stack) -> bool:
    """Older versions give the wrapper of `torch.compile` the same name as that of a function which torch excludes."""
    callers = ("", *(frame.short_file for frame in frames))
    return any(
        frame.short_file == "torch/_dynamo/eval_frame.py"
        and frame.function in ("compile_wrapper", "_fn")
        and caller != "torch/_compile.py"
        for caller, frame in zip(callers, frames, strict=False)
    )


def is_compiling(frames: Stack) -> bool:
    called = (frame for frame in frames if frame.function != "<module>")
    return any(_COMPILING.match(frame.short_file) or "bw_compiler" in frame.function for frame in called)


def is_of_run_time(lines: list[str], frames: Stack) -> bool:
    """Compiled code was running, and nothing was being compiled."""
    if any(OVERWRITTEN in line for line in lines):
        return True
    if "from user code:" in lines or any(map(TORCHS_EXCEPTION.match, lines)) or is_compiling(frames):
        return False
    if any(map(lone_errors.is_of_run_time, lines)):
        return True
    return _enters_compiled_code(frames) or any(_RUNNING.match(frame.short_file) for frame in frames)


def was_caught(traceback: str, later_lines: list[str]) -> bool:
    """Whether the program went on after the error.

    A traceback starts at the frame that caught it, so one that nothing caught starts in a module or a launcher.
    """
    _, is_whole, last = traceback.rpartition("Traceback (most")
    # Overwritten output of CUDA graphs is a fault in how torch is used, even if the error is caught.
    frames = frames_in(last) if is_whole and OVERWRITTEN not in last else ()
    starts_in_a_function = bool(frames) and frames[0].origin is Origin.USER and frames[0].function != "<module>"
    return starts_in_a_function and any(later_lines) and not any(map(_OF_A_RUNNER.search, later_lines))

"""Errors that are known by their words, since neither their type nor a traceback need show that torch compiled."""

import re

# Each is given by its fixed words, which are quick to search for, and the pattern that must follow them.
_OF_COMPILING = {
    "Cannot find a working triton installation": "",
    "too old to be supported by the triton": "",
    "Failed to find C compiler": "",
    "No working C++ compiler found": "",
    "C++ compile error": "",
    "Compiler: ": r"\S{1,200} is not found",
    "OpenMP support not found": "",
    "libcuda.so cannot found": "",
    "cannot find -lcuda": "",
    ": fatal error: ": r"(?:Python|cuda)\.h: No such file",
    "cuda_utils.c": r"\w{0,20}[-.'][^\n]{0,3000}returned non-zero exit status",
    "__triton_launcher.c": r"\w{0,20}[-.'][^\n]{0,3000}returned non-zero exit status",
    "' from 'triton": r"[.']",
    "No module named 'triton": r"\.",
    "module 'triton": r"[\w.]{0,100}' has no attribute",
    "triton.runtime.errors.": r"[A-Z]",
    "triton.runtime.autotuner.OutOfResources": "",
    "triton.compiler.errors.": r"[A-Z]",
    "CompilationError: at ": r"\d+:\d+",
    "PassManager::run failed": "",
    "Triton Error [": r"(?:CUDA|HIP)\]",
    "0 active drivers": "",
    "PTXAS error": "",
    "Internal Triton PTX codegen error": "",
    "ptxas fatal": "",
    "Cannot find ptxas": "",
    "out of resource: ": r"(?:shared memory|tensor memory|threads|triton_)",
    "No valid triton configs": "",
    "not supported in this architecture": "",
    "fp8e4nv data type is not supported": "",
    "requires .target sm_": "",
    "NoValidChoicesError": "",
    "No choices to select": "",
    "A compilation subprocess exited unexpectedly": "",
    "An exception occurred in a subprocess": "",
    "DDPOptimizer backend: ": "",
    "torch.compile is not supported on Python": "",
    "Dynamo is not supported on Python": "",
    "not yet supported for torch.compile": "",
    "a dynamo-optimized function. This is not supported": "",
    "Could not guard on data-dependent expression": "",
    "Could not extract specialized integer from data-dependent": "",
    "Constraints violated (": "",
    "mix of the legacy and new APIs": "",
    "LoweringException: ": "",
    "CppCompileError: ": "",
    "InvalidCxxCompiler: ": "",
    "/torchinductor_": r"[^\n]{0,300}(?:failed to map segment|file too short|undefined symbol)",
    "GLIBCXX_": r"[^\n]{0,300}(?:torchinductor|\.triton)",
    "Permission denied: '": r"[^\n']{0,300}(?:torchinductor|\.triton)",
    "No space left on device: '": r"[^\n']{0,300}(?:torchinductor|\.triton)",
    "Not a directory: '": r"[^\n']{0,300}(?:torchinductor|\.triton)",
    "Read-only file system: '": r"[^\n']{0,300}(?:torchinductor|\.triton)",
}
_OF_RUN_TIME = {
    "compiled with non-empty donated buffers": "",
    "does not currently support double backward": "",
    "expected size ": r"\d+==\d+, stride \d+==\d+ at dim=",
    "wrong number of dimensions": r" for op: ",
    "of CUDAGraphs that has been overwritten": "",
    "stance is 'fail_on_recompile'": "",
    "static input data pointer changed.": r"\s*input name",
    "Missing key(s) in state_dict: ": r'"(?:\w+\.)*_orig_mod\.',
    "Unexpected key(s) in state_dict: ": r'"(?:\w+\.)*_orig_mod\.',
    "Guard failed: ": r"[\w.\[\]']{1,200}\.size\(\)\[",
    "Expected input at *args": "",
    # A compiled model that is printed begins with this word.
    "OptimizedModule": r"(?<=[^\n]OptimizedModule)(?!\()",
    " does not support len()": "",
    ".numpy() is not supported for tensor subclasses": "",
    "Please convert all Tensors to FakeTensors first": "",
    "Unknown type annotation: 'Callable[..., Any]'": "",
    "Can't pickle <function ": r"[^\n]{1,200}not the same object as",
    "cannot pickle 'ConfigModuleInstance'": "",
    " local object '": r"(?:convert_frame|_TorchDynamoContext|catch_errors|OptimizeContext)",
    "Invalid backend: '": r"\S{1,100}, see `torch",
    "Unrecognized mode=": r"[^\n]{1,100}reduce-overhead",
    "Unexpected optimization option ": "",
    "already has a get_compiler_config": "",
    "AttributeError: torch._": r"\w{1,20}\.config\.[\w.]{1,100} does not exist",
    "module 'torch' has no attribute 'compile": "",
    "module 'torch.compiler' has no attribute": "",
    "Either mode or options can be specified": "",
    "in the cudagraph pool not tracked as outputs": "",
    "These live storage data ptrs are in the cudagraph pool": "",
}


def _pattern_of(errors: dict[str, str]) -> str:
    return "|".join(re.escape(words) + rest for words, rest in errors.items())


HINTS = (*_OF_COMPILING, *_OF_RUN_TIME)
PATTERN = _pattern_of(_OF_COMPILING | _OF_RUN_TIME)

_ANY = re.compile(PATTERN)
_AT_RUN_TIME = re.compile(_pattern_of(_OF_RUN_TIME))
_OF_A_TOOL = re.compile(r"\S*\.c:\d+:\d+: fatal error: |\S*ld: cannot find |ptxas\S* (?:fatal|.*error)")
_TYPED = re.compile(r"[\w.]*(?:Error|Exception|OutOfResources|Missing|Compiler|ForTriton): ")
_BARE = re.compile(
    r"This backward function|torch\.compile with aot_autograd|Detected (?:recompile|that you are using FX)"
    r"|Error: accessing|type fp8|Found .{1,100} which is too old"
)
_OF_ANOTHER_PROGRAM = re.compile(r"fatal error: (?:Python|cuda)\.h")
_TRITONS_SOURCE = re.compile(r"(?:main|cuda_utils|hip_utils|__triton_launcher)\.c:")


def is_named_in(line: str) -> bool:
    """Whether the line has the words of a known error.

    Any package may lack a header while it is built, so that error counts only in one of Triton's files.
    """
    if _OF_ANOTHER_PROGRAM.search(line) and not _TRITONS_SOURCE.search(line):
        return False
    return bool(_ANY.search(line))


def is_one(line: str) -> bool:
    """Whether the line is such an error itself, and not a warning or a sentence that quotes one."""
    begins_as_one = _TYPED.match(line) or _ANY.match(line) or _BARE.match(line) or _OF_A_TOOL.match(line)
    return bool(begins_as_one) and is_named_in(line)


def is_of_run_time(line: str) -> bool:
    return bool(_AT_RUN_TIME.search(line)) and is_one(line)


def is_of_a_tool(line: str) -> bool:
    """Triton lets the C compiler and `ptxas` print for themselves, before the traceback that tells of their failure."""
    return bool(_OF_A_TOOL.match(line))


def split(line: str) -> tuple[str | None, str]:
    """The error's type, if it was pasted too, and its words."""
    typed = _TYPED.match(line)
    return (typed[0][:-2].rpartition(".")[2], line[typed.end() :]) if typed else (None, line)

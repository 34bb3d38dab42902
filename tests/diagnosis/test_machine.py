"""Errors and warnings of the machine and the GPU, in the forms that the sources of torch and Triton give them."""

import pytest
from made_up_logs import compiled
from support import clues_in

import tracepage
from tracepage.diagnosis.cause import candidates

GCC = (
    "CalledProcessError: Command '['/usr/bin/gcc', '/tmp/tmpa1/main.c', '-O3', '-shared', '-lcuda', '-o', "
    "'/tmp/tmpa1/cuda_utils.cpython-312-x86_64-linux-gnu.so']' returned non-zero exit status 1."
)
NO_HEADER = "/tmp/tmpa1/main.c:5:10: fatal error: Python.h: No such file or directory"
# The error, its cause, and words of its cure.
ERRORS = [
    (GCC, "triton-build-failed", "python3-dev"),
    ("AssertionError: libcuda.so cannot found!", "no-libcuda", "ldconfig"),
    ("RuntimeError: Failed to find C compiler. Please specify via CC environment variable.", "no-c-compiler", "gcc"),
    ("ImportError: cannot import name 'triton_key' from 'triton.compiler.compiler'", "triton-does-not-fit", "pins"),
    ("ModuleNotFoundError: No module named 'triton.ops'", "triton-does-not-fit", "pins"),
    ("RuntimeError: Cannot find a working triton installation.", "no-triton", "pins"),
    ("RuntimeError: Found GTX 1080 which is too old to be supported by the triton GPU", "gpu-too-old", "cudagraphs"),
    ("RuntimeError: 0 active drivers ([]). There should only be one.", "no-gpu-driver", "nvidia-smi"),
    ("RuntimeError: Triton Error [CUDA]: device kernel image is invalid", "driver-too-old", "driver"),
    ("PTXASError: PTXAS error: Internal Triton PTX codegen error", "ptxas-failed", "TRITON_PTXAS_PATH"),
    (
        "PTXASError: PTXAS error: Internal Triton PTX codegen error\n`ptxas` stderr:\n"
        "ptxas fatal   : Value 'sm_121a' is not defined for option 'gpu-name'",
        "gpu-too-new",
        "newest",
    ),
    (
        "RuntimeError: Internal Triton PTX codegen error:\n"
        "ptxas /tmp/a.ptx, line 9; error   : Feature '.bf16' requires .target sm_80 or higher",
        "gpu-lacks-bfloat16",
        "float16",
    ),
    ("ValueError: type fp8e4nv not supported in this architecture.", "gpu-lacks-float8", "float8_e5m2"),
    (
        "RuntimeError: No valid triton configs. OutOfMemoryError: out of resource: shared memory, Required: 131072, "
        "Hardware limit: 101376. Reducing block sizes or `num_stages` may help.",
        "kernel-too-large",
        "num_stages",
    ),
    (
        "RuntimeError: No valid triton configs. OutOfMemoryError: out of resource: triton_per_fused_sum_0 Required: "
        "131072 Hardware limit:101376 Reducing block sizes or `num_stages` may help.",
        "kernel-too-large",
        "persistent_reductions",
    ),
    ("NoValidChoicesError: No choices to select, please consider adding ATEN", "no-kernel-to-choose", "ATEN"),
    ("RuntimeError: A compilation subprocess exited unexpectedly.", "compile-worker-failed", "COMPILE_THREADS"),
    ("NotImplementedError: DDPOptimizer backend: Found a higher order op", "ddp-splitter", "optimize_ddp = False"),
    (
        "CppCompileError: C++ compile error\ncl /I C:\\py\nLNK1104: cannot open file 'python312.lib'",
        "embedded-python",
        "libs",
    ),
    ("RuntimeError: Compiler: cl is not found.", "msvc-not-set-up", "vcvars64"),
    (
        "CppCompileError: C++ compile error\n\nOutput:\na.h:8:10: fatal error: 'omp.h' file not found",
        "no-openmp",
        "omp",
    ),
    ("PermissionError: [Errno 13] Permission denied: '/tmp/torchinductor_u/ab'", "cache-not-usable", "CACHE_DIR"),
    ("ImportError: /tmp/torchinductor_u/ab/c.so: file too short", "damaged-cache", "new folders"),
    (
        "ImportError: /opt/lib/libstdc++.so.6: version `GLIBCXX_3.4.32' not found "
        "(required by /tmp/torchinductor_u/c.so)",
        "old-cpp-library",
        "libstdcxx",
    ),
    ("RuntimeError: torch.compile is not supported on Python 3.15+", "unsupported-python", "newer torch"),
    ("RuntimeError: Windows not yet supported for torch.compile", "unsupported-platform", "newer torch"),
]
WARNINGS = [
    ("TensorFloat32 tensor cores for float32 matrix multiplication available but not enabled.", "tf32-is-off", "info"),
    ("Not enough SMs to use max_autotune_gemm mode", "too-few-sms", "info"),
    ("Torchinductor does not support code generation for complex operators.", "complex-not-fused", "info"),
    ("Dynamo detected a call to a `functools.lru_cache`-wrapped function.", "lru-cache-traced", "info"),
    ("Profiler function <class 'torch.autograd.profiler.record_function'> will be ignored", "profiler-ignored", "info"),
    ("Online softmax is disabled on the fly since Inductor decides to", "softmax-in-two-passes", "info"),
    ("Tesla T4 does not support bfloat16 compilation natively, skipping", "bfloat16-not-compiled", "warning"),
    ("Unable to hit fast path of CUDAGraphs because of pending backwards.", "cudagraph-pending-backward", "warning"),
    (
        "CUDAGraph supports dynamic shapes by recording a new graph for each size. We have observed 9 distinct sizes.",
        "cudagraph-many-sizes",
        "warning",
    ),
]


def traceback(error, script="/home/u/train.py", inner="/opt/site-packages/torch/_inductor/compile_fx.py"):
    return (
        f'Traceback (most recent call last):\n  File "{script}", line 7, in <module>\n    model(x)\n'
        f'  File "{inner}", line 9, in run\n    raise error\n{error}\n'
    )


def wrapped(error, **paths):
    return traceback(f"torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\n{error}", **paths)


@pytest.fixture
def findings_of(tmp_path):
    def load(text, log=None):
        (tmp_path / "console.txt").write_text(text)
        if log:
            (tmp_path / "dedicated_log_torch_trace_a.log").write_bytes(log)
        run, clues = clues_in(lambda: tracepage.load(sorted(tmp_path.iterdir())))
        assert [
            names for causes, clue in clues if len(names := [one.name for one, _ in candidates(causes, clue)]) > 1
        ] == []
        return run.findings

    return load


@pytest.mark.parametrize("form", [wrapped, lambda error: f"step 3\n{error}\n"], ids=["wrapped", "alone"])
@pytest.mark.parametrize(("error", "cause", "cure"), ERRORS, ids=[row[1] for row in ERRORS])
def test_an_error_gets_its_own_cure(findings_of, form, error, cause, cure):
    (finding,) = findings_of(form(error))
    assert (finding.cause, finding.severity) == (cause, "error")
    assert cure in finding.advice
    assert "aot_eager" not in finding.advice
    assert "--bundle" not in finding.advice


@pytest.mark.parametrize(
    "prefix", ["", "/opt/torch/_inductor/a.py:3: UserWarning: ", "W1230 10:00:00.1 7 a.py:1] [0/0] "]
)
@pytest.mark.parametrize(("warning", "cause", "severity"), WARNINGS, ids=[row[1] for row in WARNINGS])
def test_a_warning_is_read_with_any_prefix(findings_of, prefix, warning, cause, severity):
    (finding,) = findings_of(f"step 1\n{prefix}{warning}\n  warnings.warn(\nstep 2\n")
    assert (finding.cause, finding.severity) == (cause, severity)


def test_the_paths_tell_which_triton_to_install(findings_of):
    error = "RuntimeError: Cannot find a working triton installation."
    (on_linux,) = findings_of(wrapped(error))
    (on_windows,) = findings_of(wrapped(error, script=r"D:\paint.py", inner=r"D:\Lib\site-packages\torch\a.py"))
    assert ("triton-windows" in on_linux.advice, "triton-windows" in on_windows.advice) == (False, True)
    assert "install torch again" not in on_windows.advice


@pytest.mark.parametrize(
    ("said", "cause"), [(NO_HEADER, "python-headers"), ("/usr/bin/ld: cannot find -lcuda", "no-libcuda")]
)
def test_what_the_c_compiler_printed_names_the_cause(findings_of, said, cause):
    fields = {"fail_type": "BackendCompilerFailed", "fail_reason": f"backend='inductor' raised:\n{GCC}"}
    text = f"{said}\ncompilation terminated.\n{wrapped(GCC)}"
    assert [finding.cause for finding in findings_of(said + "\n")] == [cause]
    assert [finding.cause for finding in findings_of(text)] == [cause]
    assert [finding.cause for finding in findings_of(text, compiled((0, 0), fields=fields))] == [cause]


@pytest.mark.parametrize(
    "error",
    [
        "RuntimeError: This backward function was compiled with non-empty donated buffers which requires it all.",
        "AssertionError: expected size 64==64, stride 1==49 at dim=1; expected size 7==7, stride 448==7 at dim=2",
        "RuntimeError: Detected recompile when torch.compile stance is 'fail_on_recompile'. filename: 'a.py'",
    ],
)
def test_the_last_line_of_an_error_at_run_time_is_no_failed_compile(findings_of, error):
    (finding,) = findings_of(error + "\n")
    assert finding.title.startswith("The program failed")
    assert error in finding.detail


@pytest.mark.parametrize(
    "text",
    [
        "No valid triton configs. OutOfResources: out of resource: shared memory, Required: 9.\nIgnoring this choice.",
        "WARNING:xformers:Failed to find C compiler, going on without it",
        "src/parser.c:5:10: fatal error: Python.h: No such file or directory",
        "ModuleNotFoundError: No module named 'triton'\nstep 1",
    ],
)
def test_what_the_program_lived_through_is_no_failure(findings_of, text):
    assert [one.cause for one in findings_of(f"{text}\n{WARNINGS[1][0]}\n")] == ["too-few-sms"]


def test_data_parallel_is_blamed_only_for_what_it_causes(findings_of):
    replica = "/opt/site-packages/torch/nn/parallel/parallel_apply.py"
    nested = (
        "RuntimeError: Detected that you are using FX to symbolically trace a dynamo-optimized function. "
        "This is not supported"
    )
    assert findings_of(traceback(nested, inner=replica))[0].cause == "data-parallel"
    assert (
        findings_of(traceback(nested, inner="/opt/site-packages/torch/fx/a.py"))[0].cause == "compiled-under-a-tracer"
    )
    assert findings_of(wrapped(GCC, inner=replica))[0].cause == "triton-build-failed"


def test_the_reason_is_taken_from_earlier_in_a_chain(findings_of):
    last = wrapped("CompilationError: at 8:11:\ndef triton_(in_ptr0):")
    reason = traceback("AssertionError: fp8e4nv data type is not supported on CUDA arch < 89")
    chain = f"{reason}\nThe above exception was the direct cause of the following exception:\n\n{last}"
    assert [finding.cause for finding in findings_of(last)] == ["triton-refuses-a-kernel"]
    assert [finding.cause for finding in findings_of(chain)] == ["gpu-lacks-float8"]


def test_a_frame_of_inductor_is_enough_to_read_a_traceback(findings_of):
    (finding,) = findings_of(traceback("KeyError: 'buf3'", inner="/opt/site-packages/torch/_inductor/scheduler.py"))
    assert (finding.kind, finding.line) == ("failure", 7)
    assert "buf3" in finding.detail

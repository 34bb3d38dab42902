"""Failures of Triton, the GPU's driver and the GPU itself."""

from tracepage.diagnosis.actions.arguments import Argument
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.failures.machine import fault, is_on_windows, may_be_elsewhere, may_be_on_windows, raised_in
from tracepage.diagnosis.message import Message, both, either, says

_TRITONS_C_FILES = r"(?:main|cuda_utils|hip_utils|__triton_launcher)\.c\b"
_PTXAS = r"PTXAS ?[Ee]rror|PTX codegen error|ptxas\S* (?:fatal|.*error)|(?:Cannot|Could not) find ptxas"

_FOR_WINDOWS: Cure[Message] = Cure(
    "install-triton-windows",
    "On Windows, torch comes without Triton. Run `python -m pip install triton-windows` in the version that fits your "
    "torch: 3.1 for torch 2.4 and 2.5, 3.2 for 2.6, 3.3 for 2.7, 3.4 for 2.8, 3.5 for 2.9 and 3.6 for 2.10.",
    safe=True,
    when=may_be_on_windows,
)
_THE_PINNED_VERSION: Cure[Message] = Cure(
    "install-triton",
    "Install the version of `triton` that this torch pins: uninstall `triton` and `pytorch-triton`, and install torch "
    "again with pip, in its present version and from the same index. `python -m pip check` names a mismatch.",
    safe=True,
    when=may_be_elsewhere,
)
_WITHOUT_TRITON: Cure[Message] = Cure(
    "avoid-triton",
    "Use a newer GPU, or `{code}`, which needs no Triton.",
    "Nothing is fused.",
    action=Argument("backend", '"cudagraphs"'),
    retreats=True,
)
USE_FLOAT16: Cure[Message] = Cure(
    "use-float16",
    "`bfloat16` needs compute capability 8.0, as in the RTX 30 series and A100. On this GPU use "
    "`torch.float16` or `torch.float32`, for the weights and for `autocast`.",
    "`float16` overflows sooner, so training in it needs a `GradScaler`.",
)

CAUSES: list[Cause[Message]] = [
    fault(
        "no-triton",
        says(r"TritonMissing|Cannot find a working triton|No module named 'triton'"),
        "Triton is missing or does not fit this torch",
        _THE_PINNED_VERSION,
        _FOR_WINDOWS,
    ),
    fault(
        "triton-does-not-fit",
        either(
            says(r"cannot import name '\w+' from 'triton|No module named 'triton\.|module 'triton[\w.]*' has no attr"),
            says(r"'(?:CompiledKernel|KernelMetadata|JITFunction|ASTSource|AttrsDescriptor)' (?:object )?has no attr"),
            says(r"(?:ASTSource|AttrsDescriptor)[\w.]*\(\) (?:got an unexpected|missing|takes)"),
            says(r"DLL load failed while importing libtriton|libtriton\S*: undefined"),
        ),
        "the installed Triton does not fit this torch",
        _THE_PINNED_VERSION,
        _FOR_WINDOWS,
        refines=("no-triton", "triton-refuses-a-kernel"),
        explanation="Each version of torch works with one version of Triton. Installing another package often "
        "replaces that Triton.",
    ),
    fault(
        "gpu-too-old",
        says(r"GPUTooOldForTriton|too old to be supported by the triton"),
        "the GPU is too old for Triton",
        _WITHOUT_TRITON,
        refines=("no-triton",),
    ),
    fault(
        "triton-build-failed",
        either(
            says(rf"(?s)Command .{{0,600}}{_TRITONS_C_FILES}.*returned non-zero|{_TRITONS_C_FILES}:\d+:\d+: fatal"),
            both(says(r"returned non-zero exit status"), raised_in(r"^triton/runtime/build")),
            says(r"DLL load failed while importing (?:cuda_utils|__triton_launcher)"),
        ),
        "Triton cannot build its launcher with the C compiler",
        Cure(
            "complete-the-c-toolchain",
            "Most often `Python.h` is missing: install `python3-dev` (`python3-devel` on Fedora and RHEL) for the "
            "Python that you run, and `gcc`. If the compiler says `cannot find -lcuda`, set `TRITON_LIBCUDA_PATH` to "
            "a folder that has `libcuda.so`.",
            safe=True,
            when=may_be_elsewhere,
        ),
        Cure(
            "complete-python-on-windows",
            "An embedded Python lacks the folders `include` and `libs`: copy them from a full Python of the same "
            "version. Then update `triton-windows` to the newest that fits your torch, and delete `.triton\\cache` in "
            "your home folder.",
            safe=True,
            when=is_on_windows,
        ),
        refines=("compile-worker-failed",),
        explanation="The compiler prints its own reason to the terminal, above the traceback.",
    ),
    fault(
        "no-libcuda",
        says(r"libcuda\.so(?:\.1)?:? cannot (?:found|open)|cannot find -lcuda\b"),
        "Triton cannot find the driver's library, `libcuda.so`",
        Cure(
            "show-the-way-to-libcuda",
            "Find the library with `find / -name 'libcuda.so*'`. Run `ldconfig` on its folder, or set "
            "`TRITON_LIBCUDA_PATH` to that folder; if it has only `libcuda.so.1`, link `libcuda.so` to that. A "
            "container has the file only when it is started with the GPU, as by `--gpus all`.",
            safe=True,
        ),
        refines=("triton-build-failed", "cpp-compiler-failed"),
    ),
    fault(
        "no-gpu-driver",
        says(r"0 active drivers|Found no NVIDIA driver|No (?:CUDA|HIP) GPUs are available"),
        "no GPU is visible to the compiler",
        Cure(
            "make-the-gpu-visible",
            "Check that `nvidia-smi` or `rocm-smi` works in the same shell or container, that `CUDA_VISIBLE_DEVICES` "
            "is not empty, and that your torch is a build for that GPU.",
            safe=True,
        ),
        refines=("compile-worker-failed",),
    ),
    fault(
        "driver-too-old",
        says(
            r"device kernel image is invalid|PTX was compiled with an unsupported toolchain|driver version is insuff"
            r"|NVIDIA driver on your system is too old|undefined symbol: cu[A-Z]\w+"
        ),
        "the GPU's driver is older than the CUDA that Triton compiles for",
        Cure(
            "update-the-driver",
            "Update the driver. If you cannot, set `TRITON_PTXAS_PATH` to the `ptxas` of a CUDA toolkit that is no "
            "newer than the version that `nvidia-smi` shows.",
            safe=True,
        ),
        refines=("compile-worker-failed", "damaged-cache"),
    ),
    fault(
        "triton-refuses-a-kernel",
        says(r"CompilationError:? at \d+:\d+|PassManager::run failed"),
        "Triton cannot compile a kernel",
        Cure(
            "check-the-type-and-the-version",
            "If the model has `float8_e4m3fn` weights and the GPU is older than the RTX 40 series, use another type. "
            "Otherwise check that `triton` has the version that this torch pins. With "
            "`TORCHINDUCTOR_COMPILE_THREADS=1`, Triton's own reason is printed above this error.",
        ),
        refines=("compile-worker-failed",),
    ),
    fault(
        "ptxas-failed",
        says(_PTXAS),
        "NVIDIA's assembler `ptxas` failed",
        Cure(
            "use-a-fitting-ptxas",
            "Set `TRITON_PTXAS_PATH` to the `ptxas` of a CUDA toolkit that knows your GPU, or unset the variable if "
            "it names an old toolkit. If `ptxas` was killed (code -9), memory ran out: set "
            "`TORCHINDUCTOR_COMPILE_THREADS=1`.",
            safe=True,
        ),
        refines=("triton-refuses-a-kernel", "no-kernel-to-choose"),
    ),
    fault(
        "gpu-too-new",
        says(
            r"'sm_\w+' is not (?:defined for option|a recognized processor)|no kernel image is available"
            r"|computeCapability not supported|Unsupported \.version"
        ),
        "this build of torch or Triton does not know the GPU",
        Cure(
            "install-a-build-for-the-gpu",
            "Install a torch that was built for your GPU. For a new GPU, that means the newest torch with the newest "
            "CUDA. If only `ptxas` refuses the GPU, set `TRITON_PTXAS_PATH` to the `ptxas` of a newer CUDA toolkit.",
            safe=True,
        ),
        refines=("ptxas-failed",),
    ),
    fault(
        "gpu-lacks-float8",
        says(
            r"type fp8\w+ not supported in this arch|fp8\w+ data type is not supported"
            r"|(?:f8|e4m3|e5m2)\S* .*sm_(?:89|90)"
            r"|f8e4m3nv is only supported on"
        ),
        "the GPU has no such 8-bit float",
        Cure(
            "use-a-type-that-the-gpu-has",
            "`float8_e4m3fn` needs compute capability 8.9, as in the RTX 40 series, L4 and H100. On an older GPU, use "
            "weights in `float8_e5m2` or in 16 bits.",
            "Results change a little, and 16 bits take more memory.",
        ),
        refines=("ptxas-failed",),
    ),
    fault(
        "gpu-lacks-bfloat16",
        says(r"bf16\S*'? requires \.target sm_80|BF16 is not supported"),
        "the GPU has no `bfloat16`",
        USE_FLOAT16,
        refines=("ptxas-failed",),
    ),
    fault(
        "kernel-too-large",
        says(r"out of resource: (?:shared memory|tensor memory|threads|triton_)"),
        "a kernel needs more shared memory or threads than the GPU has for one block",
        Cure(
            "shrink-attentions-blocks",
            'For `flex_attention`, pass smaller blocks: `kernel_options={{"BLOCK_M": 32, "BLOCK_N": 32, "BLOCK_M1": '
            '16, "BLOCK_N1": 32, "BLOCK_M2": 32, "BLOCK_N2": 16}}`.',
            "Smaller blocks may be slower.",
            safe=True,
            when=lambda message: "flex" in message.text or not says(r"triton_(?:per|red|poi|mm|bmm)")(message),
        ),
        Cure(
            "loop-in-reductions",
            "Set `{code}`, so that a reduction does not hold a whole row at once.",
            "Some reductions get slower.",
            safe=True,
            action=Setting(("torch._inductor.config.triton.persistent_reductions = False",)),
            when=says(r"triton_per_"),
        ),
        Cure(
            "shrink-the-blocks",
            "For a Triton kernel in your code or in a library, lower its block sizes or `num_stages`. For a kernel "
            'that autotuning made, compile with `mode="reduce-overhead"` in place of `max-autotune`.',
            safe=True,
        ),
        refines=("no-kernel-to-choose", "out-of-memory"),
        explanation="The limit is fixed by the GPU's hardware, and what the kernel needs depends on its block sizes. "
        "A smaller batch or more free memory does not help.",
    ),
    fault(
        "no-kernel-to-choose",
        says(r"NoValidChoicesError|No choices to select"),
        "autotuning has no kernel that works for an operator",
        Cure(
            "allow-the-librarys-kernels",
            "If you narrowed `TORCHINDUCTOR_MAX_AUTOTUNE_GEMM_BACKENDS` or `TORCHINDUCTOR_MAX_AUTOTUNE_CONV_BACKENDS`, "
            "or their settings, put `ATEN` back into the list.",
            safe=True,
            when=lambda message: "flex_" not in message.text,
        ),
        Cure(
            "give-attention-other-blocks",
            "`flex_attention` has only Triton's kernels. Pass it smaller `BLOCK_M` and `BLOCK_N` in "
            "`kernel_options`; both must divide the block size of the attention mask.",
            safe=True,
            when=says(r"flex_"),
        ),
        refines=("compile-worker-failed",),
    ),
]

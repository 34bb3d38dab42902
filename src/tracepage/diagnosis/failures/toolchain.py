"""Failures of the machine, its Python and its C++ compiler, which hit every function alike."""

from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.failures.machine import fault, is_on_windows, may_be_elsewhere, may_be_on_windows
from tracepage.diagnosis.message import Message, both, either, says

_IN_A_CACHE = r"(?:torchinductor|[/\\]\.?triton[/\\'_]|inductor_cache|torch_compile_cache)"
_REFUSED = r"(?:Permission denied|No space left|Read-only file system|Not a directory|quota exceeded)"
_OF_THE_BACKEND = says(r"^(?:BackendCompilerFailed|InductorError)")

CAUSES: list[Cause[Message]] = [
    fault(
        "python-headers",
        says(r"Python\.h'?:? (?:No such file|file not found|not found)"),
        "the C++ compiler cannot find `Python.h`",
        Cure(
            "install-python-headers",
            "Install the development headers of the Python that you run: `python3-dev` on Debian and Ubuntu, "
            "`python3-devel` on Fedora and RHEL.",
            safe=True,
        ),
        refines=("cpp-compiler-failed", "triton-build-failed"),
    ),
    fault(
        "embedded-python",
        both(is_on_windows, says(r"Python\.h'?:? (?:No such file|not found)|cannot open file 'python\d+\.lib'")),
        "this Python lacks the files that a compiler needs",
        Cure(
            "copy-python-headers",
            "An embedded Python lacks the folders `include` and `libs`: copy them from a full Python of the same "
            "version.",
            safe=True,
        ),
        refines=("python-headers",),
    ),
    fault(
        "no-cpp-compiler",
        says(r"InvalidCxxCompiler|No working C\+\+ compiler|Compiler: \S+ is not found"),
        "there is no working C++ compiler",
        Cure(
            "install-a-cpp-compiler",
            "Install a C++ compiler (`g++` on Linux, Xcode's tools on macOS, MSVC on Windows), or point the "
            "environment variable `CXX` at it. For a GPU, Triton looks at `CC`.",
            safe=True,
        ),
        refines=("cpp-compiler-failed",),
    ),
    fault(
        "no-c-compiler",
        either(
            says(r"Failed to find C compiler"),
            both(_OF_THE_BACKEND, says(r"No such file or directory: '[^']*\b(?:gcc|clang|cc)'")),
        ),
        "Triton finds no C compiler",
        Cure(
            "install-a-c-compiler",
            "Install `gcc` (`build-essential` on Debian and Ubuntu), or point the environment variable `CC` at a C "
            "compiler. Slim and runtime container images have no C compiler.",
            safe=True,
            when=may_be_elsewhere,
        ),
        Cure(
            "get-a-c-compiler-on-windows",
            "On Windows, update `triton-windows`, which now brings a C compiler, or point `CC` at `cl.exe`.",
            safe=True,
            when=may_be_on_windows,
        ),
        refines=("compile-worker-failed",),
    ),
    fault(
        "msvc-not-set-up",
        says(
            r"Compiler: cl(?:\.exe)? is not found"
            r"|Cannot open include file: '(?:algorithm|omp\.h|crtdbg\.h|\w*std\w+\.h)'"
            r"|LNK1104: cannot open file '(?!python)\w+\.lib'"
        ),
        "Microsoft's C++ compiler is missing, or not set up in this shell",
        Cure(
            "start-from-the-developer-prompt",
            'Install the Build Tools for Visual Studio with "Desktop development with C++". Start Python from the '
            '"x64 Native Tools Command Prompt", or after `vcvars64.bat`; `cl.exe` on the `PATH` is not enough.',
            safe=True,
        ),
        refines=("no-cpp-compiler",),
    ),
    fault(
        "no-openmp",
        says(
            r"OpenMP support not found|omp\.h'?:? (?:file not found|No such file)|(?:find|found for) -lg?omp"
            r"|unsupported option '-fopenmp'|Library not loaded: \S*libomp"
        ),
        "the C++ compiler has no OpenMP",
        Cure(
            "install-openmp",
            "Install OpenMP: `brew install libomp` or `conda install llvm-openmp` on macOS, and `libomp-dev` for "
            "clang on Linux. If OpenMP is already installed, set `OMP_PREFIX` to the folder that has `include/omp.h`.",
            safe=True,
        ),
        refines=("cpp-compiler-failed", "msvc-not-set-up"),
    ),
    Cause(
        name="cpp-compiler-failed",
        refines=("backend-failed",),
        shows=says(
            r"CppCompileError|C\+\+ compile error"
            r"|^CalledProcessError Command '\['[^']*(?:g|clang|c)\+\+[^']*', '[^']*\.cpp'"
        ),
        cures=(
            Cure(
                "update-the-cpp-compiler",
                "The compiler's own error is above. If it names a flag, a header or a library, the compiler is too "
                "old or incompletely installed: point the environment variable `CXX` at a current `g++`.",
                safe=True,
            ),
        ),
    ),
    fault(
        "old-cpp-library",
        says(r"version .(?:GLIBCXX|CXXABI)_[\d.]+' not found"),
        "Python has loaded an older `libstdc++` than the compiler builds for",
        Cure(
            "update-libstdcxx",
            "In a conda environment, run `conda install -c conda-forge libstdcxx-ng`. Elsewhere, put the compiler's "
            "own `libstdc++.so.6` first on `LD_LIBRARY_PATH`.",
            safe=True,
        ),
        refines=("damaged-cache",),
    ),
    fault(
        "cache-not-usable",
        either(
            says(rf"{_REFUSED}.*{_IN_A_CACHE}"),
            says(rf"{_IN_A_CACHE}.*failed to map segment"),
            both(_OF_THE_BACKEND, says(r"No space left on device|Disk quota exceeded|getpwuid\(\): uid not found")),
        ),
        "the folder for compiled code is full, is not writable, or does not allow running code",
        Cure(
            "move-the-cache",
            "Set `TORCHINDUCTOR_CACHE_DIR` and `TRITON_CACHE_DIR` to folders of your own, on a local disk that has "
            "room and is not mounted `noexec`. If the disk of `/tmp` is full, set `TMPDIR` too.",
            safe=True,
        ),
        refines=("cpp-compiler-failed", "damaged-cache", "triton-build-failed", "ptxas-failed"),
    ),
    fault(
        "damaged-cache",
        either(
            says(rf"(?:FileNotFoundError|FileExistsError|Stale file handle).*{_IN_A_CACHE}"),
            says(rf"{_IN_A_CACHE}\S*: (?:file too short|invalid ELF header|cannot open shared object)"),
            both(_OF_THE_BACKEND, says(r"JSONDecodeError|pickle data was truncated|Stale file handle")),
        ),
        "a file in the cache of compiled code is missing or damaged",
        Cure(
            "start-a-fresh-cache",
            "Set `TORCHINDUCTOR_CACHE_DIR` and `TRITON_CACHE_DIR` to new folders on a local disk. Jobs that run at "
            "the same time need separate folders. On Windows keep the paths short, since a path may have only 260 "
            "characters.",
            "The next run compiles everything again.",
            safe=True,
        ),
        refines=("compile-worker-failed",),
    ),
    fault(
        "wrong-encoding",
        both(_OF_THE_BACKEND, says(r"Unicode(?:De|En)codeError: '[\w-]+' codec can't")),
        "the compiler's files or messages are not in the system's encoding",
        Cure(
            "use-utf-8",
            "Set `PYTHONUTF8=1`. With Microsoft's compiler, also install its English language pack and set "
            "`VSLANG=1033`.",
            safe=True,
        ),
    ),
    fault(
        "compile-worker-failed",
        either(
            says(r"compilation subprocess exited unexpectedly"),
            both(_OF_THE_BACKEND, says(r"BrokenProcessPool|process pool was terminated|daemonic processes are not")),
        ),
        "a process that compiles kernels died, or could not start",
        Cure(
            "compile-in-one-process",
            "Set `TORCHINDUCTOR_COMPILE_THREADS=1`. If the workers ran out of memory, that solves the problem. If a "
            "kernel crashes Triton, you will then see the real error.",
            "Kernels compile one after another.",
            safe=True,
        ),
    ),
    fault(
        "unsupported-python",
        says(r"(?:torch\.compile|Dynamo) is not supported on Python|Python \S+ not yet supported for torch\.compile"),
        "this torch cannot compile on this version of Python",
        Cure("match-python-and-torch", "Install a newer torch, or use a Python that the message allows.", safe=True),
    ),
    fault(
        "unsupported-platform",
        says(r"Windows not yet supported for torch\.compile|Device \w+ not supported|Unsupported device type"),
        "this torch cannot compile for this system or device",
        Cure(
            "update-torch-for-the-platform",
            "Install a newer torch: Inductor came to Windows in 2.5, and to Apple's GPUs in 2.7. For another device, "
            "use the backend that the device's maker provides.",
            safe=True,
        ),
    ),
    fault(
        "out-of-memory",
        says(
            r"OutOfMemoryError(?!: out of resource)|(?:CUDA|HIP|MPS backend|XPU)(?: error:|\]:)? out of memory"
            r"|can't allocate memory|Killed signal terminated program"
        ),
        "memory ran out",
        Cure(
            "use-less-memory",
            "Use a smaller batch, or leave `max-autotune` off, since that mode runs kernels while it compiles.",
            'Without that mode there are no CUDA graphs either, unless you pass `mode="reduce-overhead"`.',
            when=lambda message: "Killed signal" not in message.text,
        ),
        Cure(
            "compile-fewer-at-once",
            "The C++ compiler was killed. Set `TORCHINDUCTOR_COMPILE_THREADS=1`, or give the job more memory.",
            safe=True,
            when=says(r"Killed signal"),
        ),
        refines=("cpp-compiler-failed", "compile-worker-failed"),
    ),
]

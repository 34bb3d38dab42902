"""What a kernel's name tells. In the replay of a CUDA graph, a profile has only the name on the device."""

import re
from collections import Counter

from tracepage.model.kernels import Kernel, KernelKind, Program, bare_name, kind_of
from tracepage.model.profile import Occurrence, Tally

_AN_OPERATOR = re.compile(r"\w+::\w+")
_OF_A_VENDOR = re.compile(r"(?i)(?:maxwell|volta|turing|ampere|sm\d+|nvjet|cutlass\w*?|cudnn|cijk|miopen|igemm)_")
_OF_A_LIBRARY = re.compile(
    r"(?i)gem[mv]|cutlass|cublas|cudnn|miopen|conv(?!ert)|winograd|[dw]grad|flash|fmha|attention"
)
_FUNCTION = re.compile(r"(?:void )?([\w:]*)")
_OPERATORS = {"aten::topk": re.compile(r"(?i)at::native::.*topk"), "aten::sort": re.compile(r"(?i)at::native::.*sort")}


def called_by(name: str) -> tuple[str, KernelKind]:
    """A name to show and a kind, for an operator or a kernel in compiled code."""
    kind = kind_of(name)
    if kind.is_generated or _AN_OPERATOR.fullmatch(name):
        return name, kind
    if name.isidentifier():
        # A C++ kernel has its arguments in its name, so this one is a library's assembly or the user's Triton.
        if is_communication(name):
            return name, KernelKind.COLLECTIVE
        return name, KernelKind.EXTERN if _OF_A_VENDOR.match(name) else KernelKind.TRITON
    plain = _FUNCTION.match(name.replace("(anonymous namespace)::", ""))
    function = plain[1] if plain and plain[1] else name
    if is_communication(function):
        return function, KernelKind.COLLECTIVE
    if _OF_A_LIBRARY.search(function):
        return function, KernelKind.EXTERN
    return next((op for op, pattern in _OPERATORS.items() if pattern.match(function)), function), KernelKind.FALLBACK


def is_communication(kernel: str) -> bool:
    return bool(re.match(r"(?:void )?(?:[nr]ccl|mscclpp|nvshmem|vllm::cross_device_reduce|c10d::)", kernel))


def communicates(tally: Tally) -> bool:
    return tally.communicating > tally.device / 2


def measured_kind(name: str, tally: Tally) -> KernelKind:
    """An operator of any name is a collective if that is what it runs on the device."""
    return KernelKind.COLLECTIVE if communicates(tally) else called_by(name)[1]


def own_triton_kernel(name: str, program: Program | None) -> Kernel | None:
    """The log knows a Triton kernel of the user's with a number after its name, and the device without."""
    kernels = (kernel for kernel in program.sequence if kernel.kind is KernelKind.TRITON) if program else ()
    return next((kernel for kernel in kernels if kernel.name.rpartition("_")[0] == name), None)


def kernels_by_occurrence(program: Program) -> dict[Occurrence, Kernel]:
    seen: Counter[str] = Counter()
    kernels = {}
    for kernel in program.sequence:
        name = bare_name(kernel.name)
        kernels[Occurrence(name, seen[name])] = kernel
        seen[name] += 1
    return kernels


_IN_A_NAME = re.compile(
    r"_?(?:native_|unsafe_|_to_|to_|max_pool\dd_with_|all_(?=reduce|gather)|masked_|scalar_|index_(?=put|add|select)|constant_pad_)?"
    r"(?:(?:layer|batch|group|rms|vector)_norm\w*?(?:_legit\w*?_(?:training|functional))?|log_softmax|nll_loss"
    r"|embedding_dense|[a-z\d]+)(?:_like|_forward|_backward(?:_data)?)?(?=_)"
)


def operators_in(kernel: str) -> tuple[str, ...]:
    """The operators that a kernel's name lists. They are joined by underscores, which their own names may hold too."""
    _, is_fused, listed = kernel.partition("_fused_")
    return tuple(name.lstrip("_") for name in _IN_A_NAME.findall(listed)) if is_fused else ()

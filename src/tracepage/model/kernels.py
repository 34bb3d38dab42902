"""What Inductor made of a graph: the kernels that its code calls."""

import re

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.reasons import CudagraphSkip
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Operator, Private, Public, Term

_TUNED = re.compile(
    r"mm_?$|^_?(?:mkl|cudnn|miopen|(?:mkl|one)dnn)|^_?(?:linear|matmul|einsum|conv(?!ert)|lstm|gru|addmv|mv$)|attention"
)
_INDUCTORS_CHOICES = ("triton", "cpp", "cuda", "cutlass", "decompose", "rocm_ck", "cutedsl", "nv_universal_gemm")
_COLLECTIVE = re.compile(r"c10d|_dtensor|symm_mem|nccl|all_?(?:reduce|gather|to_?all)|reduce_?scatter")
_NAMESPACE = re.compile(r"^(?:torch\.ops\.\w+\.|extern_kernels\.(?:bias_)?|aten\.|\w+::|aoti_torch_[a-z]+_|graph_\d+_)")


class KernelKind(Term):
    TRITON = "triton"
    CPP = "cpp"
    EXTERN = "extern"
    FALLBACK = "fallback"
    COLLECTIVE = "collective"

    @property
    def is_generated(self) -> bool:
        return self in (KernelKind.TRITON, KernelKind.CPP)


def bare_name(called: str) -> str:
    """The same for an operator in a graph, in generated code and in a profile: `mm`, `sort`."""
    return _NAMESPACE.sub("", called).partition(".")[0].removesuffix("_out")


def is_tuned(called: str) -> bool:
    """A matmul, a convolution or attention, for which torch calls a library whether it compiles or not."""
    return bool(_TUNED.search(bare_name(called))) and not _is_generated(called)


def _is_generated(called: str) -> bool:
    """A generated kernel is named after the operators near it, so `mm` in its name need not mean a matmul."""
    return bare_name(called).startswith(("triton_", "cpp_"))


def kind_of(called: str) -> KernelKind:
    """The kind of an operator, or of a generated kernel that has Inductor's usual name."""
    if _is_generated(called):
        return KernelKind.TRITON if "triton_" in called else KernelKind.CPP
    if _COLLECTIVE.search(called):
        return KernelKind.COLLECTIVE
    is_extern = called.startswith("extern_kernels.") or (is_tuned(called) and not called.startswith("torch.ops."))
    return KernelKind.EXTERN if is_extern else KernelKind.FALLBACK


class Kernel(Struct, eq=False):
    """A generated kernel with all its calls in one graph, or one call of an operator."""

    name: Operator
    kind: KernelKind
    backward: bool
    compile: Public | None = None
    """The key of its compile."""
    operators: tuple[Operator, ...] = ()
    frames: Stack = ()
    are_frames_inferred: bool = False
    code: Artifact | None = None
    line: int = 1
    calls: int | None = None
    seconds: float | None = None
    hidden_seconds: float = 0
    """The part of `seconds` in which other work ran too, and which so adds nothing to a step."""


class Program(Struct, eq=False):
    """The generated code of one graph."""

    backward: bool
    sequence: list[Kernel]
    """The kernels in the order of their calls, so a generated kernel may come more than once."""
    copies: list[Frame | None]
    """The line of each copy from one device to another."""
    compile: Public | None = None
    cache_key: str | None = None
    partitions: int = 0
    """The pieces of it that are recorded as CUDA graphs."""
    cuts: list[CudagraphSkip] = []

    @property
    def kernels(self) -> list[Kernel]:
        return list(dict.fromkeys(self.sequence))


class Tuning(Struct, frozen=True):
    """What autotuning chose for one operator."""

    compile: Public | None
    operator: Operator
    choices: int
    winner: Operator
    milliseconds: float
    settings: Private[str | None]

    @property
    def kept_the_library(self) -> bool:
        return not self.winner.startswith(_INDUCTORS_CHOICES)

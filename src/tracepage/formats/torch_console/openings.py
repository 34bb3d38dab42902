"""The words that each of torch's messages begins with. Nothing else marks a message."""

import re
from enum import Enum, auto
from typing import NamedTuple

from tracepage.formats.torch_console import lone_errors, marks
from tracepage.inputs.log import Marker


class Topic(Enum):
    RECOMPILE = auto()
    BREAK = auto()
    BUILTIN = auto()
    LIMIT = auto()
    SUPPRESSED = auto()
    CUDA_GRAPHS = auto()
    NOTICE = auto()
    REMARK = auto()
    """A notice so common and so harmless that it is told only where the text has nothing else."""
    SYMBOL = auto()
    TRACEBACK = auto()


class Opening(NamedTuple):
    topic: Topic
    pattern: str
    hints: tuple[str, ...]
    """The fixed words that it may begin with, which are quick to search for."""
    is_a_proof: bool = True
    """Whether only torch prints these words, so that they prove the text to be torch's."""
    ends_a_prefix: bool = False
    """Whether the words are never quoted inside a line, so that what stands before them is another program's prefix."""


_BARE_NAMES = (
    "BackendCompilerFailed",
    "ConstraintViolationError",
    "FailOnRecompileLimitHit",
    "GuardOnDataDependentSymNode",
    "InductorError",
    "InternalTorchDynamoError",
    "TorchExportError",
    "TorchRuntimeError",
)
"""A notebook leaves out an exception's module."""
_MODULES = ("_dynamo", "_inductor", "_export", "export", "_subclasses", "fx.experimental", "onnx")
_WITH_ITS_MODULE = rf"torch\.(?:{'|'.join(map(re.escape, _MODULES))})\.[\w.]*[A-Z]\w*:"
_BARE = "|".join(f"{name}:" for name in _BARE_NAMES)

OVERWRITTEN = "accessing tensor output of CUDAGraphs that has been overwritten"
TORCHS_EXCEPTION = re.compile(rf"{_WITH_ITS_MODULE}|{_BARE}|RuntimeError: Error: {OVERWRITTEN}")

_OPENINGS = (
    Opening(Topic.RECOMPILE, r"(?:\(')?Recompiling function \S+ in ", ("Recompiling function",), ends_a_prefix=True),
    Opening(
        Topic.BREAK, r"Graph break(?: \([^)]*suppressed[^)]*\))? in user code at ", ("Graph break",), ends_a_prefix=True
    ),
    Opening(Topic.BREAK, r"Graph break from `", ("Graph break",)),
    Opening(Topic.BREAK, r"Graph break:", ("Graph break",), is_a_proof=False),
    Opening(Topic.BREAK, r"Backend compiler exception", ("Backend compiler",)),
    Opening(
        Topic.BUILTIN,
        r"UserWarning: (?:Dynamo does not know how to trace the|Graph break due to unsupported) ",
        ("UserWarning: Dynamo does", "UserWarning: Graph"),
        ends_a_prefix=True,
    ),
    Opening(Topic.LIMIT, r"torch\._dynamo hit config\.\w+", ("torch._dynamo hit",), ends_a_prefix=True),
    Opening(Topic.SUPPRESSED, r"WON'T CONVERT \S+ ", ("WON'T CONVERT",)),
    Opening(
        Topic.CUDA_GRAPHS,
        r"(?:skipping|disabling) cudagraphs? (?:for backward )?due to ",
        ("skipping cudagraph", "disabling cudagraph"),
        ends_a_prefix=True,
    ),
    Opening(Topic.CUDA_GRAPHS, r"cudagraph partition (?:due to|into) ", ("cudagraph partition",), ends_a_prefix=True),
    Opening(Topic.CUDA_GRAPHS, r"Created \d+ graph partitions: ", (), is_a_proof=False, ends_a_prefix=True),
    Opening(Topic.CUDA_GRAPHS, r"op\w+: reason=.*, ir=", (": reason=",), is_a_proof=False),
    Opening(Topic.CUDA_GRAPHS, r"(?:\[\S*\] )?Re-recording function=", ("Re-recording function",), is_a_proof=False),
    *(
        Opening(topic, words, (words,), ends_a_prefix=True)
        for topic, words in (
            (Topic.CUDA_GRAPHS, "CUDAGraph supports dynamic shapes by recording"),
            (Topic.CUDA_GRAPHS, "Unable to hit fast path of CUDAGraphs"),
            (Topic.NOTICE, "TensorFloat32 tensor cores for float32"),
            (Topic.NOTICE, "Not enough SMs to use max_autotune_gemm"),
            (Topic.NOTICE, "does not support bfloat16 compilation natively"),
            (Topic.NOTICE, "Online softmax is disabled on the fly"),
            (Topic.NOTICE, "Torchinductor does not support code generation for complex"),
            (Topic.REMARK, "Dynamo detected a call to a `functools"),
            (Topic.REMARK, "Please use the new API settings to control TF32"),
            (Topic.REMARK, "Profiler function <class 'torch"),
        )
    ),
    Opening(Topic.NOTICE, r".{1,300} does not support bfloat16 compilation natively", (), is_a_proof=False),
    Opening(Topic.SYMBOL, r"create_(?:unbacked_)?sym\w+ [su]\d+", ("create_sym", "create_unbacked_sym")),
    Opening(Topic.SYMBOL, r"(?:eval|runtime_assert) .*\[guard added\]", (), is_a_proof=False),
    Opening(
        Topic.TRACEBACK,
        r"Traceback \(most recent call last\)",
        ("Traceback (most",),
        is_a_proof=False,
        ends_a_prefix=True,
    ),
)
_FIRST_LINE = re.compile("|".join(f"({opening.pattern})" for opening in _OPENINGS))

# What still proves the text to be torch's when the opening is cut off: how it begins, and the pattern from there on.
_REMAINS = {
    "triggered by the": r"triggered by the following guard",
    "[__recompiles": r"\[__recompiles",
    "[__graph_breaks": r"\[__graph_breaks",
    "last reason: ": r"last reason: (?:\d+/\d+: |tensor ')",
    "from user code": r"from user code(?: at)?:",
    "backend='": r"backend='\w+' raised:",
    OVERWRITTEN: OVERWRITTEN,
    "Re-recording function": r"Re-recording function=",
    " graph partitions: ": r" graph partitions: \d+ cudagraphable",
    ": reason=": r": reason=[^\n]{1,200}, ir=",
}
_FRAMES = {
    "convert_frame.py": "_dynamo",
    "symbolic_convert.py": "_dynamo",
    "eval_frame.py": "_dynamo",
    "runtime_wrappers.py": "_aot_autograd",
    "_trace.py": "export",
}
"""Files whose frames also prove the text to be torch's, with the folder of each."""

EXCEPTION_HINTS = (
    *(f"torch.{module}.".encode() for module in _MODULES),
    *(f"{name}:".encode() for name in _BARE_NAMES),
)
_PROOF_HINTS = (
    *(hint for opening in _OPENINGS if opening.is_a_proof for hint in opening.hints),
    *_REMAINS,
    *_FRAMES,
    *lone_errors.HINTS,
    "torch._inductor.",
    "torch/_inductor/",
    "torch\\_inductor\\",
    "torch/export/",
    "torch\\export\\",
)
_PROOF_PATTERNS = (
    *(opening.pattern for opening in _OPENINGS if opening.is_a_proof),
    *_REMAINS.values(),
    *(rf"(?<={folder}[/\\]){re.escape(file)}(?:\", line|:\d+, in| in )" for file, folder in _FRAMES.items()),
    TORCHS_EXCEPTION.pattern,
    lone_errors.PATTERN,
    r"torch\._inductor[\w.]{0,100}: \[WARNING\]",
    r"torch[/\\]_inductor[/\\][\w/\\]{1,100}\.py:\d+\] (?:\[[\d/_]+\] )?\w",
    r'torch[/\\](?:_inductor|export)[/\\][\w/\\]{1,100}\.py", line',
)

MARKER = Marker(
    re.compile("|".join(_PROOF_PATTERNS).encode()),
    (*(hint.encode() for hint in dict.fromkeys(_PROOF_HINTS)), *EXCEPTION_HINTS),
    is_a_last_resort=True,
    is_anywhere_in_a_line=True,
    mark=re.compile(marks.MARK.pattern.encode()),
)
SIGNS = tuple(
    sign.encode()
    for sign in (
        *dict.fromkeys(hint for opening in _OPENINGS for hint in opening.hints),
        *_REMAINS,
        *lone_errors.HINTS,
        *("torch/_inductor/", "torch\\_inductor\\", "torch._inductor."),
        *('File "', "Cell In", ".__recompiles", ".__graph_breaks"),
        *("function: '", "[guard added]", "`tlparse "),
    )
)
"""One of these, or an exception, is in each line that opens a message or leads to another log."""
AFTER_A_PREFIX = re.compile(
    "|".join((*(one.pattern for one in _OPENINGS if one.ends_a_prefix), _WITH_ITS_MODULE, "from user code:"))
)


def topic_opened_by(text: str) -> Topic | None:
    match = _FIRST_LINE.match(text)
    return _OPENINGS[match.lastindex - 1].topic if match and match.lastindex else None

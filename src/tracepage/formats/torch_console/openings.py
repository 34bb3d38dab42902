"""The words that each of torch's messages begins with. Nothing else marks a message."""

import re
from enum import Enum, auto
from typing import NamedTuple

from tracepage.inputs.log import Marker


class Topic(Enum):
    RECOMPILE = auto()
    BREAK = auto()
    BUILTIN = auto()
    LIMIT = auto()
    SUPPRESSED = auto()
    CUDA_GRAPHS = auto()
    SYMBOL = auto()
    TRACEBACK = auto()


class Opening(NamedTuple):
    topic: Topic
    pattern: str
    hint: str | None
    """A part of it that is quick to search for. None if it does not prove the text to be torch's."""
    ends_a_prefix: bool = False
    """It is never quoted inside a line, so whatever stands before it is another program's."""


_BARE_NAMES = (
    "BackendCompilerFailed",
    "ConstraintViolationError",
    "FailOnRecompileLimitHit",
    "GuardOnDataDependentSymNode",
    "InductorError",
    "InternalTorchDynamoError",
    "TorchRuntimeError",
)
"""A notebook leaves out an exception's module."""
_WITH_ITS_MODULE = r"torch\.(?:_dynamo|_inductor|_export|export|_subclasses|fx\.experimental)\.[\w.]*[A-Z]\w*:"
_BARE = "|".join(f"{name}:" for name in _BARE_NAMES)

OVERWRITTEN = "accessing tensor output of CUDAGraphs that has been overwritten"
TORCHS_EXCEPTION = re.compile(rf"{_WITH_ITS_MODULE}|{_BARE}|RuntimeError: Error: {OVERWRITTEN}")

_OPENINGS = (
    Opening(Topic.RECOMPILE, r"(?:\(')?Recompiling function \S+ in ", "Recompiling f", ends_a_prefix=True),
    Opening(Topic.BREAK, r"Graph break(?: \(user stack[^)]*\))? in user code at ", "raph break", ends_a_prefix=True),
    Opening(Topic.BREAK, r"Graph break from `", "raph break"),
    Opening(Topic.BREAK, r"Graph break:", None),
    Opening(Topic.BREAK, r"Backend compiler exception", "Backend compiler"),
    Opening(Topic.BUILTIN, r"UserWarning: Dynamo does not know how to trace the ", "Dynamo does", ends_a_prefix=True),
    Opening(Topic.BUILTIN, r"UserWarning: Graph break due to unsupported ", "raph break", ends_a_prefix=True),
    Opening(Topic.LIMIT, r"torch\._dynamo hit config\.\w+", "torch._", ends_a_prefix=True),
    Opening(Topic.SUPPRESSED, r"WON'T CONVERT \S+ ", "WON'T"),
    Opening(
        Topic.CUDA_GRAPHS,
        r"(?:skipping|disabling) cudagraphs? (?:for backward )?due to ",
        "cudagraph",
        ends_a_prefix=True,
    ),
    Opening(Topic.SYMBOL, r"create_(?:unbacked_)?sym\w+ [su]\d+", "create_symbol"),
    Opening(Topic.SYMBOL, r"(?:eval|runtime_assert) .*\[guard added\]", None),
    Opening(Topic.TRACEBACK, r"Traceback \(most recent call last\)", None, ends_a_prefix=True),
)
_FIRST_LINES = [(re.compile(opening.pattern), opening.topic) for opening in _OPENINGS]

# What still proves the text to be torch's when the opening is cut off, by its hint.
_REMAINS = {
    "triggered by the": r"triggered by the following guard",
    "[__": r"\[__(?:recompiles|graph_breaks)",
    "last reason: ": r"last reason: (?:\d+/\d+: |tensor ')",
    "from user code": r"from user code(?: at)?:",
    "' raised:": r"backend='\w+' raised:",
    "CUDAGraphs": OVERWRITTEN,
    "torch.": _WITH_ITS_MODULE,
    "_dynamo": r"torch[/\\]_dynamo[/\\](?:convert_frame|symbolic_convert)\.py(?:\", line|:\d+, in| in )",
    "_trace.py": r"torch[/\\]export[/\\]_trace\.py(?:\", line|:\d+, in| in )",
    **{name: f"{name}:" for name in _BARE_NAMES},
}
_PROOFS = [*((opening.hint, opening.pattern) for opening in _OPENINGS if opening.hint), *_REMAINS.items()]

MARKER = Marker(
    re.compile(rf"^(?=[^\n]{{0,1500}}?(?:{'|'.join(pattern for _, pattern in _PROOFS)}))".encode(), re.MULTILINE),
    tuple(dict.fromkeys(hint.encode() for hint, _ in _PROOFS)),
    is_a_last_resort=True,
)
AFTER_A_PREFIX = re.compile(
    "|".join((*(one.pattern for one in _OPENINGS if one.ends_a_prefix), _WITH_ITS_MODULE, "from user code:"))
)


def topic_opened_by(text: str) -> Topic | None:
    return next((topic for first, topic in _FIRST_LINES if first.match(text)), None)

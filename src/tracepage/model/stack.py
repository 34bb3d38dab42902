"""Places in source code, and whose code they are."""

import re
from functools import lru_cache
from typing import NamedTuple

from tracepage.model.words import Term

UNKNOWN_FILE = "<unknown>"

_PACKAGES = re.compile(r"/(?:site|dist)-packages/(.*)")
_FRAMEWORK_PACKAGE = re.compile(r"(?:torch|torch_xla|functorch|triton|sympy)/")
# A source checkout of torch has no site-packages in its path, and a user may call a folder "torch".
_FRAMEWORK_PATH = re.compile(
    r"(?:^|/)(torch/(?:_\w+|nn|fx|ao|amp|autograd|compiler|cuda|distributed|export|func|functional|jit|library|onnx"
    r"|optim|overrides|profiler|testing|utils)(?:/.*|\.py)|torch_xla/.*)$"
    r"|/(?:lib(?:64)?/python\d[.\d]*t?|Lib)/(.*)|/torchinductor_[^/]*/(.*)"
)
_TYPED_IN = ("<stdin>", "<string>", "<ipython-input", "<python-input")
_COMMENT = re.compile(r"(.{1,1000}?):(\d{1,9}) in (\S{1,1000}), code: (.*)")
_RESUMED = re.compile(r"(?:torch_dynamo_resume_in_)+(.+?)(?:_at_\d+)*_at_(\d{1,9})")


class Origin(Term):
    USER = "user"
    LIBRARY = "library"
    FRAMEWORK = "framework"


@lru_cache(maxsize=8192)
def classify(file: str) -> tuple[Origin, str]:
    """Whose file this is, and its short name."""
    path = file.replace("\\", "/")
    if found := _PACKAGES.search(path):
        return Origin.FRAMEWORK if _FRAMEWORK_PACKAGE.match(found[1]) else Origin.LIBRARY, found[1]
    if found := _FRAMEWORK_PATH.search(path):
        return Origin.FRAMEWORK, found[found.lastindex or 0]
    if path.startswith("<"):
        return Origin.USER if path.startswith(_TYPED_IN) else Origin.FRAMEWORK, path
    return Origin.USER, path.rpartition("/")[2]


class Frame(NamedTuple):
    file: str
    line: int | None
    function: str
    source: str | None = None

    @property
    def origin(self) -> Origin:
        return classify(self.file)[0]

    @property
    def short_file(self) -> str:
        return classify(self.file)[1]

    @property
    def where(self) -> str:
        return self.short_file if self.line is None else f"{self.short_file}:{self.line}"

    @property
    def resumes(self) -> tuple[str, int] | None:
        """For the rest of a function after a graph break: that function's name and the line of the break."""
        found = _RESUMED.fullmatch(self.function) if len(self.function) < 2000 else None
        return (found[1], int(found[2])) if found else None

    @property
    def plain_function(self) -> str:
        return resumed[0] if (resumed := self.resumes) else self.function

    @property
    def title(self) -> str:
        return "{}, resumed at line {}".format(*resumed) if (resumed := self.resumes) else self.function


Stack = tuple[Frame, ...]


def quoted_frame(graph: str) -> Frame | None:
    """The line of source that the last `# File:` comment in this text quotes."""
    _, comment, text = graph.rpartition("# File: ")
    found = _COMMENT.match(text) if comment else None
    return Frame(found[1], int(found[2]), found[3], found[4]) if found else None


"""Outermost frame first."""


def user_frame(*stacks: Stack) -> Frame | None:
    """The innermost frame of the user's own code, trying each stack in turn; failing that, of a library."""
    for wanted in (Origin.USER, Origin.LIBRARY):
        for stack in stacks:
            for frame in reversed(stack):
                if frame.origin is wanted:
                    return frame
    return None

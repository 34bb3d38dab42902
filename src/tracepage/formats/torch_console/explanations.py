"""The graph breaks in what `torch._dynamo.explain` gives, whether it is printed whole or as its list of reasons."""

import re
from collections.abc import Iterator

_FRAME = r"<FrameSummary file (.{1,500}?), line (\d{1,9}) in (<?\w+>?)>"
_AS_A_LIST = re.compile(r"""reason=(['"])(?P<reason>.{1,5000}?)\1,\s+user_stack=\[(?P<stack>[^\]]*)""", re.DOTALL)
_PRINTED = re.compile(
    rf"(?m)^Reason: (?P<reason>(?s:.{{1,5000}}?))\s+User Stack:(?P<stack>(?:\s*{_FRAME})*)",
)
_ENDS_A_FUNCTION = ("return_value", "return_const")


def breaks_in(text: str) -> Iterator[list[str]]:
    """The lines of each graph break, as `TORCH_LOGS=graph_breaks` would print them."""
    for match in list(_PRINTED.finditer(text)) or _AS_A_LIST.finditer(text):
        reason = match["reason"].replace("\\n", "\n").replace("\\'", "'")
        frames = re.findall(_FRAME, match["stack"])
        if reason not in _ENDS_A_FUNCTION:
            yield [
                *(f"Graph break in user code at {file}:{line}" for file, line, _ in frames[-1:]),
                *(line.strip() for line in f"Graph Break Reason: {reason}".split("\n")),
                "User code traceback:",
                *(f'File "{file}", line {line}, in {function}' for file, line, function in frames),
            ]

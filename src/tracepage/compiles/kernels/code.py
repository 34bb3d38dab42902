"""The calls in Inductor's output code, which is Python or, for AOTInductor, C++."""

import re
from typing import NamedTuple

from tracepage.model.kernels import KernelKind, kind_of

_STATEMENT = re.compile(
    r"\n *(?! )"
    r"(?:(?:#|//) (?:Topologically Sorted )?Source Nodes: \[(?P<nodes>.*)\], Original ATen: \[(?P<operators>.*)\]"
    r"|(?:#|//) \[Provenance debug handles\] (?P<handles>.*)"
    r"|#   %(?P<fragment>\w+) : .*call_function"
    r"|(?P<defined>\w+) = async_compile\.(?P<how>\w+)\("
    r"|async_compile\.triton\('(?P<embedded>\w+)'"
    r"|extern \"C\" +void +(?!kernel\()(?P<exported>\w+)\("
    r"|(?P<launched>\w+)\.run\("
    r"|(?:\w+ = |AOTI_TORCH_ERROR_CODE_CHECK\()?(?:call_(?=triton_))?"
    r"(?P<called>(?:extern_kernels|torch\.ops|aten)\.[\w.]+|(?:cpp|triton)_(?!wrapper)\w+|aoti_torch_(?:cpu|cuda|xpu)_\w+)\()"
)
_TUNING_BLOCK = re.compile(r'\s*r?"""\s*Compile-time auto-tuning block.*?\n"""', re.DOTALL)
_END_OF_A_FUNCTION = re.compile(r"\n\}")
_END_OF_A_STRING = re.compile(r"\n *'''")
_HOUSEKEEPING = re.compile(r"aten\.(?:set_|view|reshape|sym_|_local_scalar)|inductor\.resize|_(?:stream|guard)$")


class Comment(NamedTuple):
    """What Inductor wrote above a call or a definition."""

    nodes: tuple[str, ...] = ()
    """The nodes of Dynamo's graph that it names. Those that feed an operator come before the operator's own."""
    operators: tuple[str, ...] = ()
    fragment: tuple[str, ...] = ()
    """Nodes of the post-grad graph."""


class KernelSite(NamedTuple):
    name: str
    kind: KernelKind
    line: int
    comment: Comment
    body: range = range(0)
    """The lines of its definition."""
    handles: tuple[str, ...] = ()
    """What the provenance mappings call it."""


def sites_in(code: str) -> list[KernelSite]:
    tuning = _TUNING_BLOCK.match(code)
    position, line = 0, 1
    sites, defined, comment, handles = [], dict[str, KernelSite](), Comment(), tuple[str, ...]()
    read_up_to = tuning.end() if tuning else 0
    while statement := _STATEMENT.search(code, read_up_to):
        read_up_to = statement.end()
        if statement.lastgroup == "operators":
            comment = Comment(_listed(statement["nodes"]), _listed(statement["operators"]))
            continue
        if statement.lastgroup == "fragment":
            comment = comment._replace(fragment=(*comment.fragment, statement["fragment"]))
            continue
        if statement.lastgroup == "handles":
            handles += tuple(re.findall(r"[\w.]+:\d+", statement["handles"]))
            continue
        line += code.count("\n", position, statement.start() + 1)
        position = statement.start() + 1
        if name := statement["defined"] or statement["embedded"] or statement["exported"]:
            is_cpp = statement["exported"] or (statement["how"] or "").startswith("cpp")
            read_up_to = _end_of_definition(code, statement)
            body = range(line, line + code.count("\n", position, read_up_to) + 1)
            defined[name] = KernelSite(name, KernelKind.CPP if is_cpp else KernelKind.TRITON, line, comment, body)
        elif definition := defined.get(statement["launched"] or statement["called"]):
            own = comment._replace(fragment=definition.comment.fragment) if comment.operators else definition.comment
            sites.append(definition._replace(line=line, comment=own, handles=handles))
        elif (name := statement["called"]) and not _HOUSEKEEPING.search(name):
            sites.append(KernelSite(name, kind_of(name), line, comment, handles=handles))
        comment, handles = Comment(), ()
    return sites


def _end_of_definition(code: str, statement: re.Match[str]) -> int:
    if statement["exported"]:
        end = _END_OF_A_FUNCTION.search(code, statement.end())
        return end.end() if end else len(code)
    following = code.find(" = async_compile", statement.end())
    limit = len(code) if following < 0 else max(code.rfind("\n", statement.end(), following), statement.end())
    end = _END_OF_A_STRING.search(code, statement.end(), limit)
    return end.end() if end else statement.end()


def _listed(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(", ")))

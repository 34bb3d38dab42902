"""Graph break reports, as every version words them."""

import re

from tracepage.model.reasons import GraphBreak
from tracepage.model.stack import Frame
from tracepage.model.tracebacks import frames_after

_SITE = re.compile(
    r"Graph break (?:\((?:user stack|details) suppressed[^)]*\) )?in user code at (.*):(\d{1,9})$", re.MULTILINE
)
_END = re.compile(
    r"^(?:User code traceback:|Stack variable source attribution:|Traceback \(most|from user code:)", re.M
)
_CHAIN = re.compile(r"^\*\*\* While handling.*", re.MULTILINE)
_FIELD = re.compile(
    r"^ {0,2}(Explanation|Hint|Developer debug context|For more details about this graph break)[:,]", re.M
)
_LEAD = re.compile(r"^(?:Graph Break Reason|Graph break|Reason): (?:Unsupported: )?", re.MULTILINE)
_LEAD_IN = re.compile(r"Encountered graph break when attempting|Failed to handle graph break gracefully")
_OPERATOR = re.compile(r"^ *Higher Order Operator: (.*)", re.MULTILINE)
_REGISTRY = re.compile(r"https://[\w./-]{1,200}/gb/gb\d+\.html", re.ASCII)
_NOT_A_BREAK = re.compile(r"RestartAnalysis|[Tt]ensorify|[Uu]nspecializ|fail_and_restart_analysis|compiler.collective")


def is_break(restart_reason: str) -> bool:
    return "Explanation:" in restart_reason or not _NOT_A_BREAK.search(restart_reason)


def parse_reason(text: str) -> GraphBreak:
    """The reason alone, as in `restart_reasons`."""
    cause, *later = _CHAIN.split(_END.split(text, 1)[0])
    head, *rest = _FIELD.split(cause)
    fields = [(name, value.strip()) for name, value in zip(rest[::2], rest[1::2], strict=True)]
    first = dict(reversed(fields))
    lines = _LEAD.split(head, 1)[-1].strip().split("\n")
    # Where there are fields, the type is the last line before them and what precedes it is a generic lead-in.
    lead = lines[-1] if "Explanation" in first else lines[0]
    operator = _OPERATOR.search(head)
    told = [line for line in lines if line.strip() and not (_OPERATOR.match(line) or _LEAD_IN.match(line))] or [lead]
    reason = told[-1] if "Explanation" in first else told[0]
    links = _REGISTRY.findall(fields[-1][1]) if fields else []
    return GraphBreak(
        reason.strip() or "no reason logged",
        explanation=first.get("Explanation"),
        hints=tuple(value for name, value in fields if name == "Hint"),
        context=first.get("Developer debug context") or None,
        url=links[-1] if links else None,
        inside=operator[1] if operator else None,
        lead=None if lead == reason else lead.strip(),
        effect=later[-1].strip().partition("\n")[0] if later else None,
    )


def parse_break(text: str) -> GraphBreak:
    """A whole `dynamo_graph_break_reason` record."""
    stack = frames_after("User code traceback:", text) or frames_after("from user code:", text)
    site = stack[-1] if stack else None
    if heading := _SITE.match(text):
        text, file, line = text[heading.end() :], heading[1], int(heading[2])
        if site is None or site.file_and_line != (file, line):
            there = (frame for frame in stack if frame.file_and_line == (file, line))
            site = next(there, Frame(file, line, "?"))
    if site and not stack:
        stack = (site,)
    return parse_reason(text)._replace(site=site, stack=stack)

"""Why did export fail?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.analysis.common import identity_of, keys_of, place_of
from tracepage.analysis.failures import DATA_DEPENDENT_ADVICE
from tracepage.model.compile import Compile, Link, Records
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.pages import viewer_page
from tracepage.model.recording import Recording
from tracepage.model.shapes import ExportIssue, Expression, Obstacle, plain_source
from tracepage.model.stack import Frame, Stack, quoted_frame, user_frame
from tracepage.model.words import clip
from tracepage.store.artifacts import Store

_WORDS = {
    Obstacle.DATA_DEPENDENT: ("Export cannot decide `{}`, which depends on the data", DATA_DEPENDENT_ADVICE),
    Obstacle.GUARD_ADDED: (
        "Export had to assume `{}`",
        "The code needs this of a size that you marked dynamic. Change the code, or say so in `dynamic_shapes`.",
    ),
    Obstacle.MISSING_FAKE: (
        "`{}` has no fake kernel",
        "Register one with `torch.library.register_fake`, so that export knows the shape of its output.",
    ),
    Obstacle.MISMATCHED_FAKE: (
        "The fake kernel of `{}` disagrees with the real one",
        "Make the fake kernel return the same shape, strides and dtype. `torch.library.opcheck` tests it.",
    ),
    Obstacle.TRACE_STOPPED: (
        "Export stopped on an error here",
        "The error itself is in the program's output. `torch.export.draft_export` goes on past such errors and "
        "logs them all.",
    ),
}
_EVIDENCE = {
    Obstacle.DATA_DEPENDENT: "The example input gave {0.note}, which export then assumed.",
    Obstacle.MISSING_FAKE: "Export ran the real operator to learn the shape of its output.",
    Obstacle.TRACE_STOPPED: "The last thing traced was `{0.subject}`, which depends on the data.",
}


def _has_evidence(issue: ExportIssue) -> bool:
    if issue.obstacle is Obstacle.TRACE_STOPPED:
        return bool(issue.subject)
    return bool(issue.note) or issue.obstacle is Obstacle.MISSING_FAKE


def find(recording: Recording, store: Store) -> Iterator[Finding]:
    programs = [found for owner in recording.owners() if (found := owner.artifact("exported_program"))]
    program = store.text(programs[-1]) if programs else ""
    grouped: dict[tuple[Obstacle, str, Frame | None], list[tuple[Records, ExportIssue]]] = defaultdict(list)
    for owner in recording.owners():
        # Under TORCH_DTRACE, an ordinary compile logs its guards and its graph breaks in the same way.
        if isinstance(owner, Compile) and owner.stack and not programs:
            continue
        for issue in owner.export_issues:
            stack = issue.user_stack or _call_of(issue.subject, program)
            place = place_of(owner, stack, issue.stack)
            grouped[issue.obstacle, issue.subject, place].append((owner, issue._replace(user_stack=stack)))
    for (_, _, place), hits in grouped.items():
        finding = _finding(place, max((issue for _, issue in hits), key=lambda issue: issue.origin is not None))
        finding.compiles = keys_of(owner for owner, _ in hits)
        shown = programs[-1] if programs else hits[0][0].artifact("make_fx_fail_partial")
        if shown:
            finding.links = [Link("The exported program" if programs else "The graph so far", viewer_page(shown.path))]
        yield finding


def _call_of(operator: str, program: str) -> Stack:
    """A fake kernel's record has no stack, but the exported program says where its operator is called."""
    before, called, _ = program.partition(f"torch.ops.{operator}(")
    return (frame,) if called and (frame := quoted_frame(before)) else ()


def _tree(expression: Expression, depth: int = 0) -> Iterator[str]:
    frame = user_frame(expression.user_stack)
    made = f"  ({expression.method or 'read from a tensor'}{f' at {frame.where}' if frame else ''})"
    yield "    " * depth + expression.text + made + (f"  {frame.source}" if frame and frame.source else "")
    for argument in expression.arguments:
        yield from _tree(argument, depth + 1)


def _finding(place: Frame | None, issue: ExportIssue) -> Finding:
    title, advice = _WORDS[issue.obstacle]
    lines = [_EVIDENCE.get(issue.obstacle, "{0.note}").format(issue)] if _has_evidence(issue) else []
    lines += [f"`{symbol}` is `{plain_source(source)}`" for symbol, source in issue.sources]
    lines += [f"Local `{name}` = {clip(value)}" for name, value in issue.locals[:4]]
    if issue.obstacle is Obstacle.TRACE_STOPPED and issue.subject:
        advice = DATA_DEPENDENT_ADVICE
    return Finding(
        Kind.EXPORT,
        Severity.ERROR,
        (issue.obstacle, *identity_of(place), re.sub(r"\b[su]\d+", "", issue.subject)),
        title.format(clip(issue.subject, 100)),
        "\n".join(filter(None, lines)).strip() or issue.subject or "The log holds the graph up to this line.",
        advice,
        place,
        stacks=[("Your code", issue.user_stack), ("Framework stack", issue.stack)],
        listings=[
            ("Where the expression came from", "\n".join(_tree(issue.origin)) if issue.origin else ""),
            ("Locals", "\n".join(f"{name} = {value}" for name, value in issue.locals)),
        ],
    )

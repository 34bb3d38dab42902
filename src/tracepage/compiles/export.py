"""Why did export fail?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.catalogue import export as catalogue
from tracepage.catalogue.entry import diagnose, name_of
from tracepage.compiles.common import function_of, identity_of, keys_of, place_of, stack_of
from tracepage.model.compile import Records, text_of
from tracepage.model.evidence import ExportObstacle
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.recording import Recording
from tracepage.model.shapes import ExportIssue, Obstacle
from tracepage.model.stack import Frame, Stack, quoted_frame
from tracepage.model.text import joined

_SYMBOL = re.compile(r"\b[su]\d+")


def find(recording: Recording, read: Read) -> Iterator[Finding[ExportObstacle]]:
    programs = [program for owner in recording.owners() if (program := owner.artifact("exported_program"))]
    program = programs[-1] if programs else None
    program_text = text_of(program, read)
    grouped: dict[tuple[Obstacle, str, Frame | None], list[tuple[Records, ExportIssue]]] = defaultdict(list)
    for owner in recording.owners():
        # Under TORCH_DTRACE, an ordinary compile logs its guards and its graph breaks in the same way.
        if stack_of(owner) and not program:
            continue
        for issue in owner.export_issues:
            stack = issue.user_stack or _call_of(issue.subject, program_text)
            place = place_of(owner, stack, issue.stack)
            grouped[issue.obstacle, issue.subject, place].append((owner, issue._replace(user_stack=stack)))

    for (obstacle, subject, place), hits in grouped.items():
        owner = hits[0][0]
        fullest = max((issue for _, issue in hits), key=lambda issue: issue.origin is not None)
        yield Finding(
            kind=Kind.EXPORT,
            severity=Severity.ERROR,
            cause=name_of(diagnose(catalogue.CAUSES, fullest)),
            evidence=ExportObstacle(
                issue=fullest, program=program, partial_graph=owner.artifact("make_fx_fail_partial")
            ),
            identity=joined(Kind.EXPORT, obstacle, *identity_of(place), _SYMBOL.sub("", subject)),
            function=function_of(owner),
            place=place,
            compiles=keys_of(owner for owner, _ in hits),
        )


def _call_of(operator: str, program: str) -> Stack:
    """A fake kernel's record has no stack, but the exported program says where its operator is called."""
    before, called, _ = program.partition(f"torch.ops.{operator}(")
    frame = quoted_frame(before) if called else None
    return (frame,) if frame else ()

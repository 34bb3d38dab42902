"""What the log shows of an export."""

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.shapes import ExportIssue
from tracepage.model.stack import Stack
from tracepage.model.text import Variable


class Assumed(Struct, kw_only=True):
    """A non-strict export that logged no program, and so may have raised an error."""

    assumptions: list[Variable]
    inputs_with_a_one: list[Variable]
    stack: Stack


class ExportObstacle(Struct, kw_only=True):
    issue: ExportIssue
    program: Artifact | None
    partial_graph: Artifact | None

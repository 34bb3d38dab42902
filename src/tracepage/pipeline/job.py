"""What a worker is given. It can be pickled."""

from dataclasses import dataclass, field

from tracepage.inputs.log import Log
from tracepage.pipeline.options import Options
from tracepage.pipeline.privacy import Privacy
from tracepage.site.folder import Site


@dataclass
class Job:
    logs: list[Log]
    rank: int | None
    slot: int
    home: str
    site: Site | None
    """The top of the report. Without one, nothing is written."""
    options: Options
    privacy: Privacy
    second_core: bool = False
    skipped: list[tuple[str, str]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

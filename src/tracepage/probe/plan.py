"""What tracepage asks of one run. `trials/plans.py` writes it."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

VARIABLE = "TRACEPAGE_PROBE"


class Plan(NamedTuple):
    role: str
    folder: str
    """Where the journals and the profiles go."""
    cache: str
    most_steps: int | None
    is_brief: bool
    """Whether slow steps may end the run before `most_steps`."""
    calls: dict[str, int]
    """How often the uncompiled run made each kind of call."""
    steps: int
    """How many steps the uncompiled run made."""
    stops_with_the_first_run: bool
    backend: str | None
    """A backend that replaces the program's own."""
    settings: list[tuple[str, str, object]]
    """Each is a config module of torch, a name and a value."""
    files: dict[str, str]
    """The text that stands in for each of the user's files, by its real path."""

    @property
    def compiles(self) -> bool:
        return self.role not in ("uncompiled", "repeated")

    @property
    def measures(self) -> bool:
        """Whether this run is timed and profiled. The other runs are made only for their results."""
        return self.role in ("uncompiled", "compiled")


def read_plan() -> Plan:
    with open(os.environ[VARIABLE], encoding="utf-8") as file:
        return Plan(**json.load(file))

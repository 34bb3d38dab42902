"""The models of the sweep, and where their runs are kept."""

import os
from pathlib import Path
from typing import NamedTuple

SWEEP = Path(__file__).resolve().parent
PROGRAMS = SWEEP / "programs"
MODELS = SWEEP / "models.txt"
RUNS = Path(os.environ.get("SWEEP_RUNS", SWEEP.parent / ".venv-sweep/runs")).absolute()


class Case(NamedTuple):
    program: str
    model: str
    group: str
    """`tuned`, or `aside` for the third that is not looked at."""

    @property
    def name(self) -> str:
        return f"{self.program}/{self.model}"

    @property
    def is_an_export(self) -> bool:
        return self.program == "export"

    @property
    def folder(self) -> Path:
        return RUNS / self.name


def cases(words: list[str]) -> list[Case]:
    """Those that one of the words names, by its group, its program, its model or in full. All if there is no word."""
    every = [Case(*line.split()) for line in MODELS.read_text().splitlines()]
    return [case for case in every if not words or {*case, case.name} & set(words)]

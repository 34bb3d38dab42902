"""What one run of the user's command left behind, and the journals of several runs together."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from tracepage.model.command import Command
from tracepage.model.journals import Journal, Runs
from tracepage.model.probe import Process, Record, Role


class Run(Struct, kw_only=True):
    folder: Path
    logs: Path
    command: Command = Command(None)
    seconds: float = 0
    ran_out_of_time: bool = False
    was_interrupted: bool = False
    journals: dict[Path, Journal] = {}

    @property
    def console(self) -> Path:
        return self.folder / "console"

    def marks(self, name: str) -> set[str]:
        """The `VALUE` of each file `<name>_VALUE_*.mark` that the probe left in the run's folder."""
        return {mark.name.split("_")[1] for mark in self.folder.glob(f"{name}_*.mark")}


def main_run(runs: list[Run]) -> Run:
    """The compiled run, which follows the uncompiled one. A program that only exports has one run for both."""
    return runs[1] if len(runs) > 1 else runs[0]


def runs_of(runs: Iterable[Run], rank: int | None = None) -> Runs:
    journals = (journal for run in runs for journal in run.journals.values())
    return Runs(journal for journal in journals if journal.process.rank == rank)


def runs_of_all_ranks(runs: Iterable[Run]) -> Runs:
    return Runs(journal for run in runs for journal in run.journals.values())


def ranks_of(runs: Iterable[Run]) -> list[int | None]:
    return list(dict.fromkeys(journal.process.rank for run in runs for journal in run.journals.values()))


def add_a_journal(run: Run, role: Role, record: Record) -> None:
    """Adds a record of tracepage's own to the run, as a journal of the run's first rank."""
    rank = min(ranks_of([run]), key=lambda rank: (rank is None, rank), default=None)
    process, file = Process(role, rank, "", 0), run.folder / f"{role}.jsonl"
    header = {"tracepage_probe": 1, **msgspec.to_builtins(process)}
    file.write_bytes(msgspec.json.Encoder().encode_lines([header, record]))
    run.journals[file] = Journal(process)


def keep_journals(runs: list[Run], logs: Path) -> None:
    """Joins the journals of each rank into one file in `logs`."""
    for rank in ranks_of(runs):
        files = [file for run in runs for file, journal in run.journals.items() if journal.process.rank == rank]
        with (logs / ("probe.jsonl" if rank is None else f"probe_rank_{rank}.jsonl")).open("wb") as joined:
            joined.writelines(file.read_bytes() for file in files)

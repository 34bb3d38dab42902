"""The Python API: `load`, `report` and what they return."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from pathlib import Path

from tracepage.exports.summary import Summary, summary_fields
from tracepage.inputs.runs import Choice
from tracepage.pipeline.options import Options, Workers
from tracepage.pipeline.report import analyse, write_report
from tracepage.site.engine import environment
from tracepage.store.staging import Target

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Run(Summary):
    """One run, with the fields of `summary.json`: `compiles`, `findings`, `totals`, `inputs` and more."""

    def _repr_html_(self) -> str:
        return environment().get_template("notebook.html").render(totals=self.totals, findings=self.findings)

    def __repr__(self) -> str:
        return f"<Run: {len(self.compiles)} compiles, {len(self.findings)} findings>"


def _listed(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _options(all_logs: bool) -> Options:
    return Options(Choice.ALL if all_logs else Choice.RUN)


def load(paths: Paths, *, all_logs: bool = False, executor: Executor | None = None) -> Run:
    """Read logs without writing a report. Raises `TracepageError` if none can be read."""
    return Run.model_validate(summary_fields(analyse(_listed(paths), _options(all_logs), Workers(1, executor))))


def report(
    paths: Paths,
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    all_logs: bool = False,
    executor: Executor | None = None,
) -> Run:
    """Write the report into the folder `out`. Ranks are read by `executor`, or else one after the other."""
    result = write_report(_listed(paths), Target(Path(out), overwrite), _options(all_logs), Workers(1, executor))
    return Run.model_validate(summary_fields(result))

"""The Python API: `load`, `report` and what they return."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from pathlib import Path
from typing import cast

from msgspec.structs import replace
from pydantic import PrivateAttr

from tracepage import build
from tracepage.inputs.runs import Choice
from tracepage.model.analysis import Analysis
from tracepage.model.verdict import Verdict
from tracepage.options import Options
from tracepage.output.staging import Remedies, Target
from tracepage.reporting.data_files.summary import summary_of
from tracepage.reporting.data_files.summary_model import Summary
from tracepage.reporting.pages.notebook import notebook_html
from tracepage.reporting.plain_text import in_brief, in_full

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_PATH = (str, bytes, os.PathLike)
_REMEDIES = Remedies(other_folder="give another folder as `out`", overwrite="Pass `overwrite=True`")


class OwnLogs(list[Path]):
    """Logs that this process has recorded, so that the source files which they name may be read."""


class Run(Summary):
    """One run, with the fields of `summary.json`: `compiles`, `findings`, `totals`, `inputs` and more."""

    _verdict: Verdict = PrivateAttr(Verdict())

    def _repr_html_(self) -> str:
        return notebook_html(self, self._verdict)

    def __repr__(self) -> str:
        return f"<Run: {in_brief(self, self._verdict)}>"

    def __str__(self) -> str:
        return in_full(self, self._verdict)


def _run_of(analysis: Analysis) -> Run:
    run = Run.model_validate(summary_of(analysis))
    run._verdict = analysis.verdict
    return run


def _text_of(path: object, argument: str) -> str:
    if not isinstance(path, _PATH):
        raise TypeError(f"`{argument}` takes paths, such as a `str` or a `Path`, and not {type(path).__name__}.")
    return os.fsdecode(path)


def _listed(paths: Paths) -> list[str]:
    is_several = isinstance(paths, Iterable) and not isinstance(paths, (*_PATH, Run))
    return [_text_of(path, "paths") for path in (cast(Iterable[object], paths) if is_several else [paths])]


def _words(words: str | Iterable[str]) -> tuple[str, ...]:
    listed = tuple(words) if isinstance(words, Iterable) and not isinstance(words, str) else (words,)
    if not all(isinstance(word, str) for word in listed):
        raise TypeError("`redact_words` takes a `str`, or a list of them.")
    return listed


def _options(paths: Paths, all_logs: bool, executor: Executor | None) -> Options:
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"`executor` takes a `concurrent.futures.Executor`, and not {type(executor).__name__}.")
    choice = Choice.ALL if all_logs else Choice.RUN
    return Options(choice=choice, executor=executor, is_own_log=isinstance(paths, OwnLogs))


def load(paths: Paths, *, all_logs: bool = False, executor: Executor | None = None) -> Run:
    """Read logs without writing a report. Raises `TracepageError` if none can be read."""
    return _run_of(build.load(_listed(paths), _options(paths, all_logs, executor)))


def report(
    paths: Paths,
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    all_logs: bool = False,
    executor: Executor | None = None,
    redact: bool = False,
    redact_words: str | Iterable[str] = (),
    redact_code: bool = False,
) -> Run:
    """Write the report into the folder `out`. The work is shared out to `executor`, or else done in this process."""
    words = _words(redact_words)
    options = replace(_options(paths, all_logs, executor), redact=redact, redact_words=words, redact_code=redact_code)
    analysis = build.report(_listed(paths), Target(Path(_text_of(out, "out")), overwrite, remedies=_REMEDIES), options)
    return _run_of(analysis)

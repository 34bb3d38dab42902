"""`tracepage check PATH...`"""

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tracepage.cli.report import options_of
from tracepage.cli.telling import tell_findings, tell_input, tell_totals
from tracepage.cli.terminal import harmless, progress_bar, say, say_verbatim
from tracepage.exports.summary import SCHEMA_VERSION
from tracepage.model.digest import Result
from tracepage.model.errors import TracepageError
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.words import duration, plural
from tracepage.pipeline.options import Workers
from tracepage.pipeline.report import analyse, explained

Breach = tuple[str, list[Finding]]


class _Accepted(BaseModel):
    fingerprint: str
    severity: str


class _Baseline(BaseModel):
    """Only what is needed, so that a summary from any release opens."""

    schema_version: int
    findings: list[_Accepted]


def _accepted(file: Path) -> set[str]:
    file = file / "summary.json" if file.is_dir() else file
    with explained(f"read the baseline {file}"):
        text = file.read_bytes().removeprefix(b"\xef\xbb\xbf")
    try:
        baseline = _Baseline.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise TracepageError(
            f"{file} is not a tracepage summary.json ({where}{': ' * bool(where)}{first['msg']})."
        ) from None
    if baseline.schema_version > SCHEMA_VERSION:
        raise TracepageError(f"{file} has schema version {baseline.schema_version}; upgrade tracepage to read it.")
    return {finding.fingerprint for finding in baseline.findings if finding.severity != Severity.INFO}


def _breaches(result: Result, arguments: Namespace, accepted: set[str] | None) -> Iterator[Breach]:
    def of_kind(*kinds: Kind) -> list[Finding]:
        return [finding for finding in result.findings if finding.kind in kinds]

    totals = result.totals
    if totals.failures:
        yield f"{plural(totals.failures, 'compile')} failed", of_kind(Kind.FAILURE)
    if unfinished := of_kind(Kind.UNFINISHED):
        yield "the log ends inside a compile", unfinished
    if result.unreadable:
        yield f"{plural(len(result.unreadable), 'log')} of a rank could not be read", []
    if raised := [finding for finding in of_kind(Kind.RECOMPILE_LIMIT) if finding.severity is Severity.ERROR]:
        yield "the recompile limit raised an error", raised
    recompiles = totals.recompiles + sum(finding.count for finding in of_kind(Kind.XLA_RECOMPILE))
    for limit, count, noun, kinds in (
        (arguments.max_graph_breaks, totals.graph_breaks, "graph break", [Kind.GRAPH_BREAK]),
        (arguments.max_recompiles, recompiles, "recompile", [Kind.RECOMPILE, Kind.RECOMPILE_LIMIT, Kind.XLA_RECOMPILE]),
    ):
        if limit is not None and count > limit:
            yield f"{plural(count, noun)}, over the limit of {limit}", of_kind(*kinds)
    if (limit := arguments.max_compile_seconds) is not None:
        if totals.compile_seconds is None:
            yield "the log gives no compile time to hold against the limit", []
        elif totals.compile_seconds > limit:
            costly = sorted(
                (found for found in result.findings if found.seconds), key=lambda found: -(found.seconds or 0)
            )
            yield f"{duration(totals.compile_seconds)} of compiling, over the limit of {limit:g} s", costly[:3]
    if accepted is not None:
        new = [one for one in result.findings if one.severity is not Severity.INFO and one.fingerprint not in accepted]
        if new:
            yield f"{plural(len(new), 'finding')} that the baseline lacks", new


def _escaped(text: str, also: str = "") -> str:
    for sign in "%\r\n" + also:
        text = text.replace(sign, f"%{ord(sign):02X}")
    return harmless(text)


def annotation(finding: Finding) -> str:
    """A GitHub Actions workflow command. Its file must be relative to the checkout."""
    properties = {}
    if place := finding.place:
        workspace = os.environ.get("GITHUB_WORKSPACE", os.getcwd()).rstrip("/\\") + os.sep
        properties = {"file": place.file.removeprefix(workspace), **({"line": str(place.line)} if place.line else {})}
    properties["title"] = finding.title.replace("`", "")
    listed = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
    level = "error" if finding.severity is Severity.ERROR else "warning"
    return f"::{level} {listed}::" + _escaped(f"{finding.detail}\n{finding.advice}")


def run(arguments: Namespace) -> int:
    accepted = _accepted(arguments.baseline) if arguments.baseline else None
    with progress_bar() as progress:
        result = analyse(arguments.paths, options_of(arguments), Workers(arguments.jobs, None, progress))
    tell_input(result, arguments.verbose)
    tell_totals(result)
    for gap in result.gaps:
        say((gap, "dim"))
    breaches = list(_breaches(result, arguments, accepted))
    at_fault = list({finding.fingerprint: finding for _, findings in breaches for finding in findings}.values())
    tell_findings(result.findings if arguments.verbose else at_fault)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for line in [*map(annotation, at_fault), *(f"::error::{message}" for message, found in breaches if not found)]:
            say_verbatim(line)
    say()
    for message, _ in breaches:
        say(("Check failed: ", "error"), f"{message}.")
    if not breaches:
        say(("Check passed.", "good"))
    return int(bool(breaches))

"""Findings as GitHub Actions workflow commands."""

import os
from collections.abc import Iterator

from tracepage.cli.terminal import harmless
from tracepage.diagnosis.wording import what_it_led_to, wording_of
from tracepage.model.finding import AnyFinding, Severity, folded
from tracepage.spelling import plural

_KEPT_OF_A_LEVEL = 10
"""GitHub shows only this many annotations of each level."""


def _escaped(text: str, also: str = "") -> str:
    for sign in "%\r\n" + also:
        text = text.replace(sign, f"%{ord(sign):02X}")
    return harmless(text)


def annotations(findings: list[AnyFinding], errors: list[str]) -> Iterator[str]:
    """One annotation for each root finding, and one for each error that has no finding."""
    by_level: dict[str, list[str]] = {"error": [f"::error::{_escaped(error)}" for error in errors], "warning": []}
    for root, consequences in folded(findings).items():
        level = "error" if root.severity is Severity.ERROR else "warning"
        by_level[level].append(_annotation(level, root, consequences))
    for commands in by_level.values():
        if more := len(commands[_KEPT_OF_A_LEVEL:]):
            commands[_KEPT_OF_A_LEVEL - 1] += _escaped(f"\nThe step's log has {plural(more, 'more finding')}.")
        yield from commands[:_KEPT_OF_A_LEVEL]


def _annotation(level: str, finding: AnyFinding, consequences: list[AnyFinding]) -> str:
    wording, properties = wording_of(finding), {}
    if place := finding.place:
        # The file must be relative to the checkout.
        workspace = os.environ.get("GITHUB_WORKSPACE", os.getcwd()).rstrip("/\\") + os.sep
        properties["file"] = place.file.removeprefix(workspace)
        if place.line:
            properties["line"] = str(place.line)
    properties["title"] = wording.title.replace("`", "")
    listed = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
    message = [wording.detail, wording.advice, *what_it_led_to(finding, consequences)]
    return f"::{level} {listed}::" + _escaped("\n".join(message))

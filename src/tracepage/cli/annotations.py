"""Findings as GitHub Actions workflow commands."""

import os

from tracepage.cli.terminal import harmless
from tracepage.model.finding import AnyFinding, Severity
from tracepage.reporting.wording import wording_of


def _escaped(text: str, also: str = "") -> str:
    for sign in "%\r\n" + also:
        text = text.replace(sign, f"%{ord(sign):02X}")
    return harmless(text)


def annotation(finding: AnyFinding) -> str:
    wording, properties = wording_of(finding), {}
    if place := finding.place:
        # The file must be relative to the checkout.
        workspace = os.environ.get("GITHUB_WORKSPACE", os.getcwd()).rstrip("/\\") + os.sep
        properties["file"] = place.file.removeprefix(workspace)
        if place.line:
            properties["line"] = str(place.line)
    properties["title"] = wording.title.replace("`", "")
    listed = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
    level = "error" if finding.severity is Severity.ERROR else "warning"
    return f"::{level} {listed}::" + _escaped(f"{wording.detail}\n{wording.advice}")

"""`--bundle`: writes the finished report as one file."""

import os
import tempfile
from argparse import Namespace
from collections import Counter
from pathlib import Path

from tracepage.cli.terminal import complain, say
from tracepage.model.errors import TracepageError, explained
from tracepage.output.bundle import SIGNATURE, Contents, write_html, write_zip
from tracepage.output.staging import report_entries
from tracepage.reporting.assets import resource
from tracepage.spelling import size

GITHUB_LIMIT = 25_000_000


def _is_bundle(file: Path) -> bool:
    with file.open("rb") as stream:
        head = stream.read(200)
        stream.seek(max(file.stat().st_size - len(SIGNATURE), 0))
        return SIGNATURE[:-1] in head + stream.read()


def check_bundles(arguments: Namespace) -> None:
    """Refuses a bundle that would replace another file. It is called first, so that no work is wasted."""
    for file in arguments.bundle:
        with explained(f"write {file}"):
            if file.is_dir():
                raise TracepageError(f"{file} is a folder, so it is not replaced; name another bundle.")
            if file.exists() and not arguments.overwrite and not _is_bundle(file):
                raise TracepageError(f"{file} exists and is no bundle. Add --overwrite, or name another file.")


def _shell() -> bytes:
    from tracepage.reporting.engine import environment  # `check` imports this module, and needs no Jinja

    script = (resource("static") / "bundle" / "shell.js").read_text(encoding="utf-8")
    return environment().get_template("bundle.html").render(script=script, signature=SIGNATURE.decode()).encode()


def _write(folder: Path, target: Path, omitted: list[Contents]) -> Counter[Contents]:
    entries = (folder.resolve() / name for name in report_entries(folder))
    if target.exists() and any(target.resolve().is_relative_to(entry) for entry in entries):
        raise TracepageError(f"{target} is part of the report itself; name another bundle.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tracepage-bundle-", dir=target.parent) as work:
        draft = Path(work, "bundle")
        with draft.open("wb") as file:
            is_zip = target.suffix.lower() == ".zip"
            sizes = write_zip(folder, file, omitted) if is_zip else write_html(folder, file, omitted, _shell())
        index = (folder / "index.html").stat()
        draft.chmod(index.st_mode & (0o666 if draft.stat().st_gid == index.st_gid else 0o606))
        os.replace(draft, target)
    return sizes


def write_bundles(folder: Path, arguments: Namespace) -> None:
    omitted = list(map(Contents, dict.fromkeys(arguments.bundle_omit)))
    for target in arguments.bundle:
        with explained(f"write {target}"):
            sizes = _write(folder, target, omitted)
        total = target.stat().st_size
        say(("Bundle: ", "bold"), f"{target.absolute()} ({size(total)}{''.join(f', no {part}' for part in omitted)})")
        if total > GITHUB_LIMIT:
            parts = ", ".join(f"{part} {size(count)}" for part, count in sizes.most_common())
            largest = sizes.most_common(1)[0][0]
            remedy = (
                "Name fewer logs or ranks."
                if largest is Contents.PAGES
                else f"--bundle-omit {largest} leaves out the largest."
            )
            complain(f"{target} is over GitHub's limit of {size(GITHUB_LIMIT)} for an attachment: {parts}. {remedy}")

"""`tracepage PATH...`"""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from tracepage.cli.telling import tell_run
from tracepage.cli.terminal import complain, progress_bar, say
from tracepage.inputs.runs import Choice
from tracepage.model.digest import Result
from tracepage.model.words import plural
from tracepage.pipeline.options import Options, Workers
from tracepage.pipeline.report import write_report
from tracepage.store.staging import Target


def options_of(arguments: Namespace) -> Options:
    """Not every command has every option."""
    given = vars(arguments)
    choices = {"latest": Choice.LATEST, "all_logs": Choice.ALL, "all_ranks_html": Choice.EACH_RANK}
    return Options(
        next((choice for flag, choice in choices.items() if given[flag]), Choice.RUN),
        given.get("redact", False),
        given.get("redact_code", False),
        tuple(given.get("redact_word", ())),
        given.get("source_root"),
        given.get("custom_header_html", ""),
    )


def target_of(arguments: Namespace, default: str, inputs: Sequence[str]) -> Target:
    folder = arguments.out or Path(default)
    if arguments.bundle:
        from tracepage.cli.bundling import check_bundles

        check_bundles(arguments, inputs)
    return Target(folder, arguments.overwrite, replace_ours=arguments.out is None)


def open_browser(address: str, arguments: Namespace) -> None:
    has_display = sys.platform in ("win32", "darwin") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_display and sys.stdout.isatty() and not arguments.no_browser:
        import webbrowser

        webbrowser.open(address)


def hand_over(folder: Path, arguments: Namespace) -> None:
    """Write the bundles, say where the report is, and show it."""
    say()
    try:
        if arguments.bundle:
            from tracepage.cli.bundling import write_bundles

            write_bundles(folder, arguments)
    finally:
        index = folder.absolute() / "index.html"
        say(("Report: ", "bold"), str(index))
    if getattr(arguments, "serve", False) or getattr(arguments, "port", None) is not None:
        from tracepage.cli.serve import serve

        serve(folder, arguments.port, lambda address: open_browser(address, arguments))
    else:
        open_browser(index.as_uri(), arguments)


def _complaints(result: Result, arguments: Namespace) -> list[str]:
    problems = sum(len(source.problems) for source in result.inputs)
    without_id = sum(source.without_id for source in result.inputs)
    complaints = [f"--strict: {plural(problems, 'problem')} in the input"] if arguments.strict and problems else []
    if arguments.strict_compile_id and without_id:
        complaints.append(f"--strict-compile-id: {plural(without_id, 'record')} without a compile id")
    return complaints


def run(arguments: Namespace) -> int:
    target = target_of(arguments, "tl_out", arguments.paths)
    with progress_bar() as progress:
        result = write_report(arguments.paths, target, options_of(arguments), Workers(arguments.jobs, None, progress))
    tell_run(result, arguments.verbose)
    complaints = _complaints(result, arguments)
    for complaint in complaints:
        complain(complaint)
    hand_over(target.folder, arguments)
    return int(bool(complaints))

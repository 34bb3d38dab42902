"""What the commands share: from arguments to a build, and from a finished report to the person."""

import os
import sys
import webbrowser
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from tracepage.cli.bundle import check_bundles, write_bundles
from tracepage.cli.terminal import say
from tracepage.inputs.runs import Choice
from tracepage.options import Options
from tracepage.output.staging import Target
from tracepage.workers import usable_cores

_CHOICES = {"latest": Choice.LATEST, "all_logs": Choice.ALL, "all_ranks_html": Choice.EACH_RANK}


def options_of(
    arguments: Namespace, progress: Callable[[int, int], object] = lambda just_read, in_all: None
) -> Options:
    """Not every command has every option."""
    given = vars(arguments)
    return Options(
        choice=next((choice for flag, choice in _CHOICES.items() if given[flag]), Choice.RUN),
        source_root=given.get("source_root"),
        is_own_log="command" in given,
        patched_files=given.get("patched_files", {}),
        header_html=given.get("custom_header_html", ""),
        redact=given.get("redact", False),
        redact_code=given.get("redact_code", False),
        redact_words=tuple(given.get("redact_word", ())),
        processes=arguments.jobs or usable_cores(),
        progress=progress,
    )


def target_of(arguments: Namespace, default: str) -> Target:
    check_bundles(arguments)
    folder = arguments.out or Path(default)
    return Target(folder, arguments.overwrite, replace_ours=arguments.out is None, bundles=tuple(arguments.bundle))


def _open_browser(address: str, arguments: Namespace) -> None:
    has_display = sys.platform in ("win32", "darwin") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_display and sys.stdout.isatty() and not arguments.no_browser:
        webbrowser.open(address)


def deliver(folder: Path, arguments: Namespace) -> None:
    """Write the bundles, say where the report is, and show it."""
    index = folder.absolute() / "index.html"
    say()
    try:
        write_bundles(folder, arguments)
    finally:
        say(("Report: ", "bold"), str(index))
    show(folder, arguments)


def show(folder: Path, arguments: Namespace) -> None:
    """If it is served, this returns only at Ctrl-C."""
    given = vars(arguments)
    if given.get("serve") or given.get("token") or given.get("port") is not None:
        # Like a command of its own, it is imported only when asked for: an HTTP server is slow to import.
        from tracepage.cli.serve import serve

        serve(folder, arguments.port, lambda address: _open_browser(address, arguments), with_token=arguments.token)
    else:
        _open_browser((folder.absolute() / "index.html").as_uri(), arguments)

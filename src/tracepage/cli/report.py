"""`tracepage PATH...`"""

import os
from argparse import Namespace
from collections.abc import Container
from contextlib import ExitStack
from pathlib import Path

from tracepage import build
from tracepage.cli.common import deliver, options_of, target_of
from tracepage.cli.summary_text import tell_run
from tracepage.cli.terminal import complain, progress_bar, say
from tracepage.cli.watch import Watcher, until_stopped
from tracepage.model.analysis import Analysis
from tracepage.model.errors import TracepageError, explained
from tracepage.model.recording import PROFILE
from tracepage.model.verdict import Lack
from tracepage.output.staging import Target
from tracepage.reporting.headline import doubt_in_words
from tracepage.spelling import plural


def _complaints(analysis: Analysis, arguments: Namespace) -> list[str]:
    # A profile that merely lies in the folder is none of the log's problems.
    problems = sum(len(one.problems) for one in analysis.inputs if one.format != PROFILE or one.has_losses)
    without_id = sum(source.without_id for source in analysis.inputs)
    complaints = []
    if arguments.strict and problems:
        complaints.append(f"--strict: {plural(problems, 'problem')} in the input")
    if arguments.strict:
        losses = (doubt for doubt in analysis.verdict.losses if doubt.lack is not Lack.DAMAGED)
        complaints += [f"--strict: {doubt_in_words(doubt)}" for doubt in losses]
    if arguments.strict_compile_id and without_id:
        complaints.append(f"--strict-compile-id: {plural(without_id, 'record')} without a compile id")
    return complaints


def run(arguments: Namespace) -> int:
    target = target_of(arguments, "tl_out")
    if not arguments.watch:
        return finish(arguments, target)
    if "-" in arguments.paths:
        raise TracepageError("--watch follows files and folders, and cannot follow standard input.")
    with explained(f"write the report to {target.folder}"):
        target.check(map(Path, arguments.paths))
    for path in arguments.paths:
        if not os.path.exists(path):
            complain(f"{path} does not exist yet. It will be read once it does.")
    watcher = Watcher(arguments, target)
    with until_stopped() as is_stopped:
        say("Watching until Ctrl-C.")
        watcher.follow(is_stopped)
    watcher.hand_over()
    return finish(arguments, watcher.target, watcher.told)


def build_and_tell(arguments: Namespace, target: Target, told: Container[str] = ()) -> tuple[Analysis, bool]:
    """`told` has the identities of findings that the terminal has shown. Also gives whether `--strict` objects."""
    with ExitStack() as bar:

        def tell(analysis: Analysis) -> None:
            bar.close()
            tell_run(analysis, verbose=arguments.verbose, told=told)

        analysis = build.report(arguments.paths, target, options_of(arguments, bar.enter_context(progress_bar())), tell)
    complaints = _complaints(analysis, arguments)
    for complaint in complaints:
        complain(complaint)
    return analysis, bool(complaints)


def finish(arguments: Namespace, target: Target, told: Container[str] = ()) -> int:
    _, is_refused = build_and_tell(arguments, target, told)
    deliver(target.folder, arguments)
    return int(is_refused)

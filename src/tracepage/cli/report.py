"""`tracepage PATH...`"""

from argparse import Namespace

from tracepage import build
from tracepage.cli.common import deliver, options_of, target_of
from tracepage.cli.telling import tell_run
from tracepage.cli.terminal import complain, progress_bar
from tracepage.model.analysis import Analysis
from tracepage.model.verdict import Lack
from tracepage.reporting.wording.run import doubt_in_words
from tracepage.spelling import plural


def _complaints(analysis: Analysis, arguments: Namespace) -> list[str]:
    problems = sum(len(source.problems) for source in analysis.inputs)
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
    with progress_bar() as progress:
        analysis = build.report(arguments.paths, target, options_of(arguments, progress))
    tell_run(analysis, verbose=arguments.verbose)
    complaints = _complaints(analysis, arguments)
    for complaint in complaints:
        complain(complaint)
    deliver(target.folder, arguments)
    return 1 if complaints else 0

"""`tracepage diff BEFORE AFTER`"""

from argparse import Namespace

from tracepage.cli.report import hand_over, options_of, target_of
from tracepage.cli.telling import tell_findings, tell_input
from tracepage.cli.terminal import say
from tracepage.model.words import clip, duration, plural
from tracepage.pipeline.diff import write_diff
from tracepage.pipeline.options import Workers


def run(arguments: Namespace) -> int:
    paths = arguments.before, arguments.after
    target = target_of(arguments, "tl_diff", paths)
    changes, before, after = write_diff(paths, target, options_of(arguments), Workers(arguments.jobs))
    for result in (before, after):
        tell_input(result, arguments.verbose)
    most = None if arguments.verbose else 5
    if before.totals.compile_seconds != after.totals.compile_seconds:
        say(f"Compile time: {duration(before.totals.compile_seconds)} to {duration(after.totals.compile_seconds)}.")
    if not changes:
        say(("No changes in findings, versions, config or graphs.", "good"))
    else:
        counts = (
            (len(changes.new), "new finding"),
            (len(changes.fixed), "fixed finding"),
            (len(changes.config), "changed setting"),
        )
        rest = [
            plural(len(changes.graphs), "changed graph"),
            plural(len(changes.lost_entries), "lost cache entry", "lost cache entries"),
        ]
        say(", ".join([*(plural(*count) for count in counts), *rest]) + ".")
    for name, old, new in (changes.versions + changes.config)[:most]:
        say(clip(f"  {name}: {' and '.join(old)} to {' and '.join(new)}", 200))
    for finding in changes.fixed[:most]:
        say(("fixed: ", "good"), finding.title)
    for earlier, finding in changes.recounted[:most]:
        say((f"{earlier.count} to {finding.count}: ", "bold"), finding.title)
    tell_findings(changes.new, most)
    hand_over(target.folder, arguments)
    return 0

"""`tracepage diff BEFORE AFTER`"""

from argparse import Namespace

from tracepage import build
from tracepage.cli.common import deliver, options_of, target_of
from tracepage.cli.summary_text import MOST, tell_findings, tell_input, tell_verdict
from tracepage.cli.terminal import progress_bar, say
from tracepage.compiles.titles import subject_of
from tracepage.diagnosis.caches.words import why_lost
from tracepage.diagnosis.wording import wording_of
from tracepage.model.changes import Changes
from tracepage.reporting.change_words import blind_side, cannot_show, caveats
from tracepage.reporting.run_time_words import run_change_in_words
from tracepage.spelling import clip, duration, plural, some, times


def _tell_counts(changes: Changes) -> None:
    before, after = changes.before.totals.compile_seconds, changes.after.totals.compile_seconds
    if before != after and before is not None and after is not None:
        say(f"Compile time: {duration(before)} to {duration(after)}.")
    earlier, later = changes.before.amount, changes.after.amount
    if earlier and later and earlier.operations != later.operations and not changes.compiles_less:
        say(f"Operations compiled: {earlier.operations:,} to {later.operations:,}.")
    for caveat in caveats(changes):
        say((caveat, "warning"))
    if changes.run_time:
        say((run_change_in_words(changes.run_time), "warning" if changes.run_time.is_slower else ""))
    for side, analysis in (("Before: ", changes.before), ("After: ", changes.after)):
        tell_verdict(analysis, side)
    if changes.is_empty and not changes.is_in_doubt:
        say(("No changes in findings, versions, config or graphs.", "good" if changes.after.verdict.is_clean else ""))
        return
    counts = (
        plural(len(changes.new), "new finding"),
        plural(len(changes.fixed), "fixed finding"),
        plural(len(changes.config), "changed setting"),
        plural(len(changes.graphs), "changed graph"),
        plural(len(changes.lost_entries), "lost cache entry", "lost cache entries"),
    )
    say(", ".join(counts) + ".")
    for what, graphs in (("added", changes.graphs_added), ("removed", changes.graphs_removed)):
        if graphs:
            titles = list(dict.fromkeys(subject_of(graph.compile.function) for graph in graphs))
            say(f"{plural(len(graphs), 'graph')} {what}: {some(titles)}.")
    if changes.not_reached:
        say((f"The later run did not get as far as {plural(len(changes.not_reached), 'finding')}.", "warning"))


def _tell_changes(changes: Changes, most: int | None) -> None:
    settings = [f"{product}: {old} to {new}" for product, old, new in changes.versions]
    settings += [f"{name}: {' and '.join(old)} to {' and '.join(new)}" for name, old, new in changes.config]
    for setting in settings[:most]:
        say(clip(f"  {setting}", 200))
    reasons = dict.fromkeys(reason for entry in changes.lost_entries for reason in why_lost(entry))
    for reason in list(reasons)[:most]:
        say(("cache miss: ", "bold"), clip(reason, 200))
    for finding in changes.fixed[:most]:
        say(("fixed: ", "good"), wording_of(finding).title)
    if more := len(changes.fixed) - len(changes.fixed[:most]):
        say(("fixed: ", "good"), f"{more:,} more (-v lists them)")
    for finding in changes.no_longer_compiled[:most]:
        say(("no longer compiled: ", "warning"), wording_of(finding).title)
    for one in changes.one_sided[:most]:
        why = cannot_show(one.why, blind_side(one.is_in_after))
        say(("not compared: ", "bold"), f"{wording_of(one.finding).title} ({why})")
    for earlier, later in [pair for pair in changes.recounted if pair[0] not in changes.fixed][:most]:
        say((f"was {times(earlier.count)}, now {times(later.count)}: ", "bold"), wording_of(later).title)
    tell_findings(changes.new, most)


def run(arguments: Namespace) -> int:
    target = target_of(arguments, "tl_diff")
    with progress_bar() as progress:
        changes = build.diff(arguments.before, arguments.after, target, options_of(arguments, progress))
    for analysis in (changes.before, changes.after):
        tell_input(analysis, verbose=arguments.verbose)
    _tell_counts(changes)
    _tell_changes(changes, None if arguments.verbose else MOST)
    deliver(target.folder, arguments)
    return 0

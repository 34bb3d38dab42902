"""Two runs to a report on each and a page on what changed."""

from dataclasses import replace

from tracepage.analysis.changes import SIDES, Changes, compare
from tracepage.exports.diff import diff_json
from tracepage.model.digest import Result
from tracepage.pipeline.options import Options, Workers
from tracepage.pipeline.report import new_site
from tracepage.pipeline.whole import build
from tracepage.site.diff_site import write_diff_site
from tracepage.store.staging import Target


def write_diff(
    paths: tuple[str, str], target: Target, options: Options, workers: Workers
) -> tuple[Changes, Result, Result]:
    with new_site(target, [[path] for path in paths], replace(options, for_diff=True)) as (site, plans):
        privacy = plans[0].privacy(plans[1])
        before, after = (
            build(plan, site.within(side), privacy, workers) for side, plan in zip(SIDES, plans, strict=True)
        )
        changes = compare(before, after)
        write_diff_site(site, changes, before, after)
        site.sink.write("diff.json", diff_json(changes, before, after))
    return changes, before, after

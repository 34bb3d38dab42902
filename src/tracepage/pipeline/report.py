"""A report from start to finish: checked, built beside its target, and swapped in."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tracepage.model.digest import Result
from tracepage.model.errors import TracepageError
from tracepage.pipeline.options import Options, Workers
from tracepage.pipeline.privacy import Privacy
from tracepage.pipeline.whole import Plan, build
from tracepage.site.assets import write_assets
from tracepage.site.folder import Site
from tracepage.store.staging import Target, staged


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn a refusal by the system into a message."""
    try:
        yield
    except OSError as error:
        raise TracepageError(f"cannot {doing}: {error.strerror or error}.") from error


@contextmanager
def new_site(target: Target, sides: Sequence[Sequence[str]], options: Options) -> Iterator[tuple[Site, list[Plan]]]:
    """An empty site and a plan for each list of paths. The site replaces the target if the block ends well."""
    with explained(f"write the report to {target.folder}, which is left as it was"):
        target.check(Path(path) for paths in sides for path in paths if path != "-")
        with staged(target.folder) as staging:
            plans = [Plan.of(paths, staging.scratch, options) for paths in sides]
            sources = [source for plan in plans for source in plan.discovery.sources]
            target.check(sources)
            sink = staging.sink(log.stat for plan in plans for log in plan.logs)
            write_assets(sink)
            yield Site(sink, header_html=options.header_html), plans
            staging.swap(sink)


def write_report(paths: Sequence[str], target: Target, options: Options, workers: Workers) -> Result:
    with new_site(target, [paths], options) as (site, [plan]):
        return build(plan, site, plan.privacy(), workers)


def analyse(paths: Sequence[str], options: Options, workers: Workers) -> Result:
    with explained("read the logs"), tempfile.TemporaryDirectory(prefix="tracepage-") as scratch:
        return build(Plan.of(paths, Path(scratch), options), None, Privacy(), workers)

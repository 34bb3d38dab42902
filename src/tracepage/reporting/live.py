"""What an open page needs in order to follow its report under `--watch`."""

import orjson

from tracepage import urls
from tracepage.model.analysis import Analysis
from tracepage.output.sink import Sink


def write_stamp(sink: Sink, analysis: Analysis, stamp: str) -> None:
    """Writes `live.js`, which open pages poll.

    It lists the pages whose names change as the log grows, so that an open one can find its successor.
    """
    folders = urls.Folders(is_job=analysis.is_job)
    compiles = [
        folders.of_rank(rank.number) + urls.compile_page(one) for rank in analysis.ranks for one in rank.compiles
    ]
    facts = {"isJob": analysis.is_job, "pages": [*compiles, *map(folders.finding_page, analysis.findings)]}
    sink.write(
        "static/live.js", b'tracepage.liveStamp = "%b";\ntracepage.live = %b;\n' % (stamp.encode(), orjson.dumps(facts))
    )


def stamp_tag(analysis: Analysis, stamp: str) -> str:
    """The tag that marks a page as live. `data-home` is where a lone rank's pages move once a second rank appears."""
    home = urls.rank_folder(analysis.ranks[0].number) if analysis.ranks and not analysis.is_job else ""
    return f'<meta name="tracepage-live" content="{stamp}" data-home="{home}">'

"""What the front page shows of `fix`: the patch, the program with it, and the trials."""

from msgspec import Struct

from tracepage import urls
from tracepage.diagnosis.tried import reason_of
from tracepage.diagnosis.wording import wording_of
from tracepage.model.analysis import Analysis
from tracepage.reporting import fix_words
from tracepage.reporting.pages.module_tree import TreeRow, rows_of
from tracepage.reporting.pages.program_map import ProgramMap, usual_map

_KINDS_OF_LINES = {"+++": "file", "---": "hidden", "@@": "place", "+": "added", "-": "removed"}


class TrialRow(Struct, frozen=True):
    label: str
    is_kept: bool
    reason: str
    figures: str
    is_cheap: bool


class FixView(Struct, kw_only=True):
    heading: str
    is_proven: bool
    gain: str = ""
    remarks: list[str] = []
    lines: list[tuple[str, str]]
    """The lines of the patch, each after its kind."""
    left: list[urls.Link] = []
    unsafe: list[tuple[str, str]]
    trials: list[TrialRow]
    modules: list[TreeRow] = []
    map: ProgramMap | None = None


def _lines_of(patch: str) -> list[tuple[str, str]]:
    lines = []
    for line in patch.splitlines():
        is_a_name = line.startswith(("+++ b/", "--- a/"))
        kind = _KINDS_OF_LINES.get(line[:3] if is_a_name else line[:2] if line.startswith("@@") else line[:1], "same")
        lines.append((kind, line.removeprefix("+++ b/")))
    return [line for line in lines if line[0] != "hidden"]


def fix_view(analysis: Analysis) -> FixView | None:
    if not (fix := analysis.fix):
        return None
    after = analysis.patched
    view = FixView(
        heading=fix_words.heading_of(fix),
        is_proven=fix.is_proven,
        lines=_lines_of(fix.patch or ""),
        unsafe=list(fix_words.unsafe_cures_for(after or analysis)),
        trials=[
            TrialRow(fix_words.label_of(one), one.is_kept, reason_of(one), fix_words.figures_of(one), one.is_cheap)
            for one in fix.trials
        ],
    )
    if after:
        folders = urls.Folders(after.is_job, urls.PATCHED)
        view.gain = fix_words.gain_of(fix, analysis, after)
        view.remarks = list(fix_words.remarks_on(fix, analysis, after))
        view.left = [urls.Link(wording_of(one).title, folders.finding_page(one)) for one in after.problems]
        view.modules = rows_of(after.measurement.coverage) if after.measurement and after.measurement.coverage else []
        view.map = usual_map(after, folders)
    return view

"""Nothing is new or fixed between two recordings of one program, and compiling less is no cure."""

import functools
import itertools
import json

import pytest
from made_up_logs import SCRIPT, artifact, compiled
from reports import page_text
from support import FIXTURES, analysis_of

from tracepage.cli.baseline_file import read_baseline
from tracepage.comparison.baseline import against
from tracepage.comparison.compiled_code import is_much_less
from tracepage.comparison.findings import finding_changes
from tracepage.reporting.data_files.json_stream import json_pieces
from tracepage.reporting.data_files.summary import summary_of

PROGRAMS = FIXTURES / "same-program"
EVERYDAY = PROGRAMS / "everyday"
TODAY = "2.13.0.log.xz"
ALIKE = [
    *(
        (folder / TODAY, folder / other)
        for folder in sorted(PROGRAMS.iterdir())
        for other in ("2.5.1.log.xz", "2.13.0.txt.xz")
    ),
    *((folder / "2.5.1.log.xz", folder / "2.5.1.txt.xz") for folder in sorted(PROGRAMS.iterdir())),
    *((EVERYDAY / TODAY, EVERYDAY / f"{edit}.log.xz") for edit in ("renamed", "shifted")),
    *(
        (FIXTURES / "recordings/torch-2.13.0" / folder.name / "logs", folder / "logs")
        for folder in sorted(FIXTURES.glob("recordings/torch-*/*"))
        # Torch 2.4 really does otherwise with a module's counter, and never reaches the limit.
        if folder.parent.name != "torch-2.13.0" and (folder.parent.name, folder.name) != ("torch-2.4.1", "recompiles")
    ),
]
BOTH_WAYS = [pair for one in ALIKE for pair in itertools.permutations(one)]


@functools.cache
def loaded(path):
    return analysis_of([path])


def name_of(path):
    return "/".join(path.relative_to(FIXTURES).parts[1:3])


def causes(findings):
    return sorted(str(finding.cause) for finding in findings)


def summary_json(analysis):
    return b"".join(json_pieces(summary_of(analysis)))


@pytest.mark.parametrize(("before", "after"), BOTH_WAYS, ids=name_of)
def test_a_diff_has_nothing_new_or_fixed(before, after):
    changes = finding_changes(loaded(before), loaded(after))
    assert causes([*changes.new, *changes.fixed, *changes.not_reached, *changes.no_longer_compiled]) == []
    assert not is_much_less(loaded(after).amount, than=loaded(before).amount)


@pytest.mark.parametrize(("before", "after"), BOTH_WAYS, ids=name_of)
def test_a_baseline_accepts_it_all(write, before, after):
    standing = against(read_baseline(write(summary_json(loaded(before)))), loaded(after))
    assert (causes(standing.new), standing.no_longer_compiled, standing.compiles_less) == ([], [], False)


@pytest.mark.parametrize("recording", ["2.5.1.log.xz", "2.13.0.txt.xz", "renamed.log.xz"])
def test_real_news_is_still_news_to_another_witness(write, recording):
    lacking, having = loaded(EVERYDAY / "step-uncompiled.log.xz"), loaded(EVERYDAY / recording)
    expected = {"branch-on-tensor", "logging-call", "scalar-read"}
    assert expected <= set(causes(finding_changes(lacking, having).new))
    assert expected <= set(causes(against(read_baseline(write(summary_json(lacking))), having).new))


def test_what_one_side_cannot_show_is_said_so(cli, out):
    _, printed = cli("diff", EVERYDAY / "2.5.1.log.xz", EVERYDAY / TODAY, "-o", out)
    [finding] = json.loads((out / "diff.json").read_bytes())["not_compared"]
    assert finding["title"].startswith("`own_loop` runs uncompiled")
    for text in (printed, page_text(out / "index.html")):
        assert "the earlier run has an older torch" in text and "different versions of torch" in text


def test_a_problem_that_went_with_its_code_is_not_fixed(cli, out):
    _, printed = cli("diff", EVERYDAY / TODAY, EVERYDAY / "step-uncompiled.log.xz", "-o", out)
    changes = json.loads((out / "diff.json").read_bytes())
    assert (changes["fixed"], changes["not_reached"], changes["operations"]["much_less"]) == ([], [], True)
    assert {finding["cause"] for finding in changes["no_longer_compiled"]} >= {"print", "branch-on-tensor"}
    assert "no longer compiled: Graph break in `own_step`" in printed
    assert "Nothing is fixed: less is compiled" in page_text(out / "index.html")


def test_a_large_drop_fails_a_baseline(cli, write):
    baseline = write(summary_json(loaded(EVERYDAY / TODAY)))
    code, printed = cli("check", EVERYDAY / "step-uncompiled.log.xz", "--baseline", baseline)
    assert code == 1 and "much less is compiled" in printed and "no longer compiled: Graph break" in printed


@pytest.mark.parametrize("cured", sorted(FIXTURES.glob("public-reports/*/fixed")), ids=name_of)
def test_a_real_cure_is_not_taken_for_compiling_less(cured):
    before, after = loaded(cured.with_name("logs")), loaded(cured)
    changes = finding_changes(before, after)
    assert causes(changes.no_longer_compiled + changes.not_reached) == []
    assert not is_much_less(after.amount, than=before.amount)


def test_console_text_removes_no_graph(cli, out):
    cli("diff", EVERYDAY / TODAY, EVERYDAY / "2.13.0.txt.xz", "-o", out)
    assert json.loads((out / "diff.json").read_bytes())["graphs_removed"] == []


def test_a_new_function_neither_hides_a_loss_nor_passes_for_a_rename(write):
    def printing(function, line, source):
        stack = f'User code traceback:\n  File "{SCRIPT}", line {line}, in {function}\n    {source}'
        report = f"Graph break in user code at {SCRIPT}:{line}\nGraph Break Reason: builtin: print\n{stack}"
        log = compiled((0, 0), artifact("dynamo_graph_break_reason", report, id=(0, 0)), function=function, line=line)
        return analysis_of([write(log)])

    changes = finding_changes(printing("encode", 3, "print(x)"), printing("report", 9, "print('loss', t)"))
    assert (len(changes.new), len(changes.no_longer_compiled), changes.fixed) == (1, 1, [])

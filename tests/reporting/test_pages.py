"""What the pages say."""

from support import cache_run, compiled, logs, page_text, record

import tracepage


def test_the_compile_page_has_every_section(built):
    run = tracepage.load(logs("specialization"))
    text = page_text(built("specialization") / run.compiles[3].page)
    expected = (
        "Compilation Info for [2/1]|← [2/0]|dynamo_output_graph|Entire frame|Dynamo before restart|No "
        "failures|No restarts|"
        "Cache size|Guard count 10|Shape env guards 1|Graph ops 11|Non-compliant none|x [5, 9] [9, 1] "
        "float32 cpu False|"
        "s77 L['x'].size()[0] 5 scenario.py:24|framework frames|Symbols created|Eq(s77, 5)"
    )
    assert [part for part in expected.split("|") if part not in text] == []


def test_custom_ops_are_listed(built):
    text = page_text(built("custom_ops") / tracepage.load(logs("custom_ops")).compiles[0].page)
    assert "Compliant shop::tidy_scale Non-compliant shop::legacy_shift" in text


def findings(name, version="2.13.0", kind=None):
    return [finding for finding in tracepage.load(logs(name, version)).findings if kind in (None, finding.kind)]


def test_the_function_page_shows_the_inputs_that_differ(built):
    texts = [page_text(page) for page in built("recompiles").glob("function/*.html")]
    [pool] = [text for text in texts if "Compiles of pool" in text]
    assert "float32[4, 5] cpu" in pool and "float32[7, 5] cpu" in pool


def test_a_hit_says_what_it_saved_and_skipped(out):
    run = tracepage.report(cache_run("2warm"), out)
    assert "Saved by caches 3.10 s" in page_text(out / "index.html")
    assert "absent: its cache hit" in page_text(out / run.compiles[0].page)


def test_an_epsilon_stays_on_the_compile_page(write, out):
    stack = [{"line": 9, "name": "forward", "filename": 1}]
    logged = {"symbol": "zf0", "sources": ["L['self']._modules['norm'].eps"], "value": "1e-05", "user_stack": stack}
    inside = record("str", ["/venv/site-packages/torch/nn/modules/normalization.py", 1])
    run = tracepage.report(
        write(compiled((0, 0), inside, record("symbolic_shape_specialization", logged, id=(0, 0)))), out
    )
    assert run.findings == [] and "1e-05" in page_text(out / run.compiles[0].page)


def test_draft_export_shows_locals_and_where_an_expression_came_from(built):
    [finding] = [finding for finding in findings("draft_export") if finding.line == 27]
    text = page_text(built("draft_export") / finding.page)
    expected = (
        "2*u4 + 1 > 8 (gt at scenario.py:27)",
        "u4 (read from a tensor at scenario.py:26)",
        "n = u4",
        "The exported program",
    )
    assert [part for part in expected if part not in text] == []


def test_findings_reach_the_terminal_the_pages_and_the_notebook(cli, out):
    _, printed = cli(logs("graph_breaks")[0], "-o", out)
    run = tracepage.load(logs("graph_breaks"))
    assert "/home/user/project/scenario.py:27" in printed and printed.endswith(f"{out}/index.html\n")
    assert "Graph break in noisy" in page_text(out / run.compiles[0].page)
    assert "Graph break in <code>noisy</code>" in run._repr_html_()

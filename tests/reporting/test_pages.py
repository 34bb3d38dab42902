"""What the pages say."""

import json
import re

from made_up_logs import artifact, compiled, record
from playwright.sync_api import expect
from reports import dead_links, page_text, visit
from support import cache_run, logs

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


def test_compiles_of_several_processes_name_theirs(built):
    assert len(set(re.findall(r"\[0/0\] pid (\d+)", page_text(next(built("inductor_train").glob("function/*")))))) == 3


def test_the_front_page_and_its_markdown(built):
    html = (built("hf_train") / "index.html").read_text()
    assert re.search(r'<a href="function/\w+\.html">GPT2LMHeadModel.forward</a>\s*<span class="muted">×2', html)
    assert all(
        f"**{part}:**" in page_text(built("inductor_train") / "index.html")
        for part in ("Phases", "Slowest functions", "Caches")
    )
    assert "- `print(" in page_text(built("failures") / "index.html")


def test_a_symbol_is_listed_once(built):
    html = next(built("hf_train").glob("-_2_1_*/compilation_metrics_*")).read_text()
    names = re.findall(r"<td><code>(s\d+)</code>", html.partition("Symbols created")[2].partition("</table>")[0])
    assert names and len(names) == len(set(names))


def test_failed_exports_are_failures(cli, out):
    assert "1 failure logged" in cli(logs("export")[0], "-o", out)[1]
    assert "Could not guard" in page_text(out / "failures_and_restarts.html")


def test_a_rank_says_that_it_diverged(built):
    odd, usual = (page_text(built("ddp_diverge") / f"rank_{rank}/index.html") for rank in (1, 0))
    assert "This rank differs" in odd and "This rank differs" not in usual
    assert "Back to the job" in usual and dead_links(built("ddp_diverge")) == []


def test_vllm_has_a_summary_and_a_diff_for_each_pass(page, write, out):
    def call(prefix):
        yield artifact("vllm_compilation_config", json.dumps({"prefix": prefix, "backend": "inductor"}), "json")
        for first, last in ((1, 8), (4, 4)):
            fields = {"submod_name": "submod_0", "compile_range_start": first, "compile_range_end": last}
            yield artifact("vllm_piecewise_compile_start", json.dumps(fields), "json")
            yield artifact("before_post_grad_graph", "a = norm(x)\nb = quant(a)")
            for name, text in (("0.NoOp", "a = norm(x)\nb = quant(a)"), ("1.Fusion", "b = fused(x)")):
                yield record("graph_dump", {"name": f"vllm_post_grad.{name}"}, text)

    tracepage.report(write(*call("backbone"), *call("draft")), out)
    assert re.search(
        "call 1: backbone 1 piece 2 size ranges Sizes 1 to 8 .*0.NoOp: no change 1.Fusion "
        "Size 4 .*inductor.*call 2: draft",
        page_text(out / "vllm.html"),
    )
    assert dead_links(out) == []
    visit(page, out)
    page.get_by_role("link", name="vLLM").click()
    page.get_by_role("link", name="1.Fusion").first.click()
    expect(page.locator(".sides a")).to_contain_text(["0.NoOp", "1.Fusion"])
    expect(page.locator(".added")).to_have_text(["b = fused(x)"])

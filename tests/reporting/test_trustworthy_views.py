"""Views that must not mislead: diffs, copies, provenance, labels and links."""

import json
import re

import pytest
from playwright.sync_api import expect
from support import FIXTURES, artifact, cache_run, compiled, crawl, event, logs, page_text, record, view, visit

import tracepage

IDS = "___check_obj_id(L['a'], 140000000000001)\n___check_obj_id(L['b'], {})"
SUM = "x_1 = f()\nx_2 = g()\ny = x_{} - x_{}"
CHAIN = "a = load()\n{}b = relu(add{})\nadd{} = b + 1\nc = tanh(add{})"


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        (IDS.format(140000000000002), IDS.format(140000000000003), 1),
        ("check(140000000000001)", "check(150000000000001)", 0),
        ("L['name'] == 'stage_1'", "L['name'] == 'stage_2'", 1),
        ("%a.1 = s32[4]{0} parameter(0)", "%a.1 = s64[4]{0} parameter(0)", 1),
        ('x: "f32[s0, s0]" = f()', 'x: "f32[s0, s1]" = f()', 1),
        ("y = self.layer_1(x)", "y = self.layer_2(x)", 1),
        (SUM.format(1, 2), SUM.format(2, 1), 1),
        ("%p.1 = f32[] f()\n%n.2 = f32[] g(f32[] %p.1)", "%p.7 = f32[] f()\n%n.9 = f32[] g(f32[] %p.7)", 0),
        ("buf1 = f()\nbuf2 = buf1[0]", "buf3 = f()\nbuf4 = buf3[0]", 0),
        ("G['__builtins_dict___1']['len']", "G['__builtins_dict___14']['len']", 0),
        (
            CHAIN.format("add = a + 2\n", "", "_1", "_1"),
            CHAIN.format("add = a + 3\nadd_1 = add + 2\n", "_1", "_2", "_2"),
            2,
        ),
    ],
)
def test_a_diff_evens_out_only_what_is_the_same(page, write, out, before, after, changed):
    tracepage.report(write(artifact("text", before), artifact("text", after)), out)
    visit(page, out, "compare.html", "#a=-_-_-_-/text_0.txt&b=-_-_-_-/text_1.txt")
    expect(page.get_by_role("status")).to_contain_text(f"{changed} line" if changed else "No differences but in")


def test_two_compiles_of_a_model_differ_in_few_guards(page, built):
    visit(page, built("hf_train"), "-_2_1_*/compilation_metrics_*")
    page.locator("tr", has_text="dynamo_cpp_guards_str").get_by_role("link", name="diff with previous").click()
    expect(page.locator(".added").first).to_be_visible()
    expect(page.locator(".pair mark", has_text="__builtins_dict")).to_have_count(0)


def test_a_copy_has_the_lines_that_are_not_drawn(page, write, out):
    lines = [f"line_{number} = {number}" for number in range(1, 5001)]
    tracepage.report(write(artifact("text", "\n".join(lines))), out)
    view(page, out, "*/text_*")
    page.get_by_text("line_3 = 3", exact=True).click()
    page.locator("[data-part=code]").evaluate("code => code.scrollTo(0, 60_000)")
    page.get_by_text("line_3010 = 3010").click(modifiers=["Shift"])
    for keys, expected in ((["Control+c"], lines[2:3010]), (["Control+a", "Control+c"], lines)):
        for key in keys:
            page.keyboard.press(key)
        assert page.evaluate("navigator.clipboard.readText()") == "\n".join(expected)


def test_a_name_is_marked_within_its_own_kernel_by_keyboard_too(page, built):
    folder = built("provenance")
    lines = next(folder.glob("*/inductor_output_code_*")).read_text().split("\n")
    starts = [number for number, line in enumerate(lines, 1) if "async_compile.cpp" in line]
    first_use = next(number for number, line in enumerate(lines, 1) if "auto tmp1 = " in line)
    view(page, folder, "*/inductor_output_code_*", f"&line={first_use}")
    page.locator("[data-part=code]").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("tmp1")
    marked = page.locator(".line:has(.use, .definition)").evaluate_all("lines => lines.map((line) => line.number)")
    assert marked and starts[0] < min(marked) and max(marked) < starts[1]


def test_a_link_in_a_bundle_has_an_address_that_opens(cli, page, tmp_path):
    cli(logs("graph_breaks")[0], "--bundle", "report.html")
    visit(page, tmp_path, "report.html")
    address = page.frame_locator("iframe").locator(".finding .chip").first.evaluate("link => link.href")
    page.goto("about:blank")
    page.goto(address)
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("Compilation Info")


def test_provenance_gives_each_call_of_a_kernel_its_own_line_backward_too(page, out):
    tracepage.report(FIXTURES / "profiled/provenance/slow", out)
    source, code = (page.locator(".code-view").nth(pane) for pane in (0, 3))
    calls = code.locator(".related", has_text=re.compile(r"^\s+(?:cpp_fused|extern_kernels)"))
    seen = []
    for graph, line in ((0, 15), (0, 16), (0, 17), (0, 18), (1, 15)):
        visit(page, out, "provenance_tracking_*", f"#graph={graph}")
        page.reload()
        source.locator(".line", has_text=f"program.py:{line}").click()
        code.evaluate("code => code.scrollTo(0, code.scrollHeight)")
        expect(calls.first).to_be_attached()
        seen.append([text.strip() for text in calls.all_text_contents()])
    assert [len(own) for own in seen[:4]] == [1] * 4 and len({own[0] for own in seen}) == 5
    assert ["extern" in own[0] for own in seen[:4]] == [True, False, True, False]


def test_provenance_names_the_users_line_and_not_torchs(write, out):
    torchs = "/site-packages/torch/nn/modules/a.py"
    graph = f"def forward(x):\n    # File: {torchs}:9 in forward, code: F.relu(x)\n    relu = f(x)"
    trace = f'File "/m.py", line 4, in f\n    y = self.act(x)\n  File "{torchs}", line 9, in forward'
    log = write(
        artifact("before_pre_grad_graph", graph),
        artifact("after_post_grad_graph", graph),
        record("inductor_output_code", payload="\ntriton_a = async_compile.triton('', '''\n''')\ntriton_a.run(x)"),
        artifact(
            "inductor_provenance_tracking_node_mappings",
            json.dumps({"postToPre": {"relu": ["relu"]}, "postToCppCode": {"relu": ["triton_a:1"]}}),
        ),
        artifact("inductor_provenance_tracking_kernel_stack_traces", json.dumps({"triton_a:1": [trace]})),
    )
    [kernel] = tracepage.report(log, out).kernels
    text = next(out.glob("provenance_tracking_*")).read_text()
    assert (kernel.file, kernel.lines) == ("/m.py", [4]) and "y = self.act(x)" in text and "F.relu" not in text


def test_a_cache_hit_tells_forward_from_backward(page, out):
    run = tracepage.report(cache_run("2warm"), out)
    assert "Output code, backward inductor_output_code" in page_text(out / run.compiles[0].page)
    view(page, out, "*/inductor_output_code_*")
    expect(page.get_by_label("Other files").get_by_text("inductor_output_code")).to_have_text(
        ["inductor_output_code", "inductor_output_code, backward"]
    )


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


def test_a_kernel_that_compiles_in_the_background_stays_under_its_compile(write, out):
    steps = [
        ("dynamo", "B", 0),
        ("compile_file", "B", 1),
        ("wait", "B", 2),
        ("compile_file", "E", 3),
        ("wait", "E", 4),
        ("dynamo", "E", 5),
    ]
    tracepage.report(
        write(event(*steps[0], (0, 0)), compiled((0, 0), *(event(*step, (0, 0)) for step in steps[1:]))), out
    )
    slices = [one for one in json.loads((out / "trace.json").read_bytes())["traceEvents"] if one["ph"] == "X"]
    assert {one["tid"] for one in slices} == {1}
    assert [sum(one["dur"] for one in slices if one["name"] == name) for name in ("compile_file", "wait")] == [2e6, 2e6]


def test_a_source_root_without_the_files_is_noticed(cli, tmp_path):
    assert "None of the files" in cli(logs("reset")[0], "--source-root", tmp_path)[1]


def test_a_rank_says_that_it_diverged(built):
    odd, usual = (page_text(built("ddp_diverge") / f"rank_{rank}/index.html") for rank in (1, 0))
    assert "This rank differs" in odd and "This rank differs" not in usual
    assert "Back to the job" in usual and crawl(built("ddp_diverge"))[1] == []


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
    assert crawl(out)[1] == []
    visit(page, out)
    page.get_by_role("link", name="vLLM").click()
    page.get_by_role("link", name="1.Fusion").first.click()
    expect(page.locator(".sides a")).to_contain_text(["0.NoOp", "1.Fusion"])
    expect(page.locator(".added")).to_have_text(["b = fused(x)"])

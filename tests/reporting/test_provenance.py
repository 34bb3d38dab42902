"""The page that ties source lines, graphs and kernels together."""

import json
import re

import pytest
from made_up_logs import artifact, record
from playwright.sync_api import expect
from reports import visit
from support import FIXTURES

import tracepage


@pytest.mark.parametrize("version", ["2.13.0", "2.16.0"])
def test_provenance_marks_the_other_panes(page, built, version):
    visit(page, built("provenance", version), "provenance_tracking_-_0_0_0.html")
    source, pre, post, code = (page.locator(".code-view").nth(pane) for pane in range(4))
    source.locator(".line", has_text="gelu").click()
    expect(pre.locator(".related")).to_contain_text(["gelu("])
    expect(post.locator(".related")).to_have_count(5)
    code.locator(".related", has_text="cpp_fused_gelu_1(").click()
    page.reload()
    expect(source.locator(".related")).to_contain_text(["scenario.py:16"])


@pytest.mark.parametrize(
    ("kind", "kernel", "code"),
    [
        (
            "inductor_output_code",
            "triton_sin_0",
            "other()\ntriton_sin_0 = async_compile.triton('triton_sin_0', '''\nbody\n''')\ntriton_sin_0.run(a)",
        ),
        (
            "graph_dump",
            "triton_sin_0:1",
            "other();\n  async_compile.triton('triton_sin_0', '''\nbody\n''')\n// [Provenance debug handles] "
            "triton_sin_0:1\ncall_triton_sin_0(a);",
        ),
    ],
    ids=["triton, version 1", "ahead of time, version 2"],
)
def test_provenance_of_triton_kernels(page, write, out, kind, kernel, code):
    graph = "def forward(x):\n    # File: /m.py:3 in f, code: x.sin()\n    sin = x.sin()"
    mappings = f'{{"postToPre": {{"sin": ["sin"]}}, "postToCppCode": {{"sin": ["{kernel}"]}}}}'
    graphs = artifact("before_pre_grad_graph", graph) + artifact("after_post_grad_graph", graph)
    output = record(kind, {"name": "inductor_aot_wrapper_code"}, code)
    tracepage.report(write(graphs, output, artifact("inductor_provenance_tracking_node_mappings", mappings)), out)
    visit(page, out, "provenance_tracking_*", "#pane=0&line=1")
    expect(page.locator(".code-view").last.locator(".line:not(.related)")).to_contain_text(["other()"])
    expect(page.locator(".code-view").last.locator(".related")).to_have_count(4)


def test_without_mappings_provenance_says_how_to_record_them(page, built):
    visit(page, built("cache_near_miss"))
    page.get_by_role("link", name="Provenance").click()
    expect(page.locator("main")).to_contain_text("INDUCTOR_PROVENANCE=1")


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

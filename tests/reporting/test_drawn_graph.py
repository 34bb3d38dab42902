"""The viewer's drawing of a graph."""

import re

import pytest
from made_up_logs import compiled, record
from playwright.sync_api import expect
from reports import view, visit
from support import XLA

import tracepage

UNFOLD_ALL = """() => {
  for (let group; (group = document.querySelector('.sheet > .group')); ) group.click();
  const boxes = [...document.querySelectorAll('.sheet .node')].map((node) => node.getBoundingClientRect());
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return boxes.filter((a) => boxes.some((b) => a !== b && meet(a, b))).length;
}"""


@pytest.mark.parametrize(
    "stage", ["dynamo_output_graph", "aot_joint_graph", "aot_backward_graph", "inductor_post_grad_graph"]
)
def test_every_stage_has_each_node_once_and_none_on_another(page, built, stage):
    folder = built("inductor_train")
    view(page, folder, f"*/{stage}_*", "&graph=1")
    expect(page.locator(".sheet")).to_be_visible()
    assert page.evaluate(UNFOLD_ALL) == 0
    text = next(folder.glob(f"*/{stage}_*")).read_text()
    computed = re.findall(r'(?m)^ +(\w+): "(\w+\[[^\]]*\]).*?" = ', text)
    titles = page.locator(".sheet .node").evaluate_all("nodes => nodes.map((node) => node.title)")
    assert computed and [titles.count(f"{name}: {type}") for name, type in computed] == [1] * len(computed)


@pytest.mark.parametrize(
    "name", ["loop-hlo-meta", "loop-hlo-optimized", "loop-stablehlo-meta", "loop-text-meta", "loop-dot"]
)
def test_every_syntax_of_xla(page, out, name):
    graph = tracepage.report(XLA / name, out).xla.graphs[0]
    visit(page, out, graph.page)
    page.get_by_role("button", name="Graph: draw it").click()
    assert page.evaluate(UNFOLD_ALL) == 0
    assert page.locator(".sheet .node").count() >= graph.instructions
    page.locator(".sheet .node:not(.input)", has_text=re.compile(r"f32\[4,8\]")).first.click()
    expect(page.locator(".producer").first).to_be_attached()
    expect(page.locator(".consumer").first).to_be_attached()


def test_a_model_opens_folded_by_its_modules(page, built):
    view(page, built("llama12_train"), "-_0_0_0/dynamo_output_graph_*", "&graph=1")
    layers = page.locator(".sheet > .group", has_text="model.layers.")
    expect(layers).to_have_count(12)
    layers.nth(3).press("Enter")
    expect(page.locator(".frame .group")).to_be_focused()
    page.reload()
    expect(page.locator(".frame")).to_contain_text("model.layers.3")
    expect(page.locator(".sheet > .group", has_text="apply_rotary_pos_emb").first).to_be_visible()
    page.get_by_role("button", name="Fold all").click()
    expect(page.locator(".frame")).to_have_count(0)


def test_a_selection_is_shared_with_the_text_the_source_and_the_url(page, built):
    visit(page, built("graph_breaks"), "-_0_0_*/compilation_metrics_*")
    page.locator("tr", has_text="dynamo_output_graph").get_by_role("link", name="draw").click()
    page.locator(".node", has_text="sin").click()
    page.reload()
    expect(page.locator(".producer")).to_contain_text("x")
    expect(page.locator(".consumer")).to_contain_text("add")
    page.keyboard.press("d")
    expect(page.locator(".line:has(.definition)")).to_contain_text("l_x_.sin()")
    page.locator(".line", has_text="return").locator(".name").first.click()
    page.keyboard.press("d")
    expect(page.locator(".node.current")).to_contain_text("add")
    page.locator(".picked a").click()
    expect(page.locator("tr.target")).to_contain_text("y = x.sin() + 1")


def test_what_is_changed_in_place_feeds_its_later_uses(page, write, out):
    lines = ["y = x * 2", "y[0] = 0;  setitem = y;  setitem = None", "relu_ = y.relu_()", "add = y + 1"]
    graph = "\n        ".join(["    def forward(self, x):", *lines])
    tracepage.report(write(compiled((0, 0), record("dynamo_output_graph", payload=graph, id=(0, 0)))), out)
    for line, follows in ((5, "relu_"), (4, "setitem")):
        view(page, out, "*/dynamo_output_graph_*", f"&graph=1&line={line}")
        expect(page.locator(".producer b")).to_have_text("mul")
        expect(page.locator(".picked p", has_text="Follows").locator("button")).to_have_text(follows)
        expect(page.locator("path.follows.picked").first).to_be_attached()


def test_a_backward_folds_into_as_many_blocks_as_the_model_has_layers(page, built):
    view(page, built("llama12_train"), "-_0_0_0/aot_backward_graph_*", "&graph=1")
    expect(page.locator(".sheet > .group", has_text=re.compile(r"block \d+ of"))).to_have_count(12)


def test_find_picks_the_input_that_matches(page, write, out):
    graph = '    def forward(self, first: "f32[1]", second: "f32[2]", third: "f32[3]"):\n        return (first, third)'
    tracepage.report(write(compiled((0, 0), record("dynamo_output_graph", payload=graph, id=(0, 0)))), out)
    view(page, out, "*/dynamo_output_graph_*", "&graph=1")
    for query, name in (("second", "second"), ("f32[1", "first")):
        page.get_by_label("Find in this file").fill(query)
        expect(page.locator(".node.current b")).to_have_text(name)


def test_a_missing_file_leaves_nothing_of_the_last(page, built):
    view(page, built("graph_breaks"), "*/dynamo_output_graph_*", "&graph=1")
    expect(page.locator(".sheet")).to_be_visible()
    page.evaluate("location.hash = 'file=gone.txt&graph=1'")
    expect(page.locator("[data-part=message]")).to_contain_text("no file gone.txt")
    expect(page.locator(".sheet")).to_have_count(0)
    page.go_back()
    expect(page.locator(".sheet")).to_be_visible()


@pytest.mark.parametrize(("name", "opcode"), [("loop-hlo-meta", "reduce"), ("loop-hlo-optimized", "fusion")])
def test_hlo_opens_as_its_entry_with_each_body_folded_beside_its_call(page, out, name, opcode):
    visit(page, out, tracepage.report(XLA / name, out).xla.graphs[0].page, "#graph=1")
    expect(page.locator(".sheet .node b", has_text=opcode).first).to_be_visible()
    expect(page.locator(".frame")).to_have_count(0)
    assert 0 < page.locator(".sheet > .group").count() <= page.locator("path.follows").count()


@pytest.mark.parametrize(("name", "line"), [("loop-hlo-meta", 15), ("loop-stablehlo-meta", 18), ("loop-text-meta", 15)])
def test_each_syntax_of_xla_leads_to_the_source(page, out, name, line):
    visit(page, out, tracepage.report(XLA / name, out).xla.graphs[0].page)
    link = page.locator(f".line a.comment[href$='#L{line}']").first
    link.dispatch_event("click")
    expect(page.locator("h1")).to_contain_text("train_loop.py")
    expect(page.locator("tr.target")).to_have_id(f"L{line}")


def test_five_thousand_nodes_draw_little_in_a_bundle_too(cli, page, write, tmp_path):
    nodes = "".join(f'\n        v{n}: "f32[4]" = v{n - 1} + v{n // 2}' for n in range(1, 5001))
    log = write(
        compiled((0, 0), record("dynamo_output_graph", payload=f"    def forward(self, v0):{nodes}", id=(0, 0)))
    )
    cli(log, "--bundle", "report.html")
    visit(page, tmp_path, "report.html", "#/viewer.html#file=-_0_0_0/dynamo_output_graph_0.txt&graph=1&line=4001")
    inner = page.frame_locator("iframe")
    expect(inner.locator(".node.current")).to_have_attribute("title", "v4000: f32[4]")
    expect(inner.locator(".node.current")).to_be_in_viewport()
    assert inner.locator(".sheet button").count() < 200

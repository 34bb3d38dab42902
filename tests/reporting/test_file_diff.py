"""The diff of two files: a graph that is printed another way has no change, and a planted change is the only one."""

import json
import lzma
import re

import pytest
from playwright.sync_api import expect
from support import FIXTURES, compiled, record, visit

import tracepage

PRINTED = json.loads(lzma.decompress((FIXTURES / "fx-graphs/torch-2.13.0.json.xz").read_bytes()))
LISTED = [one["text"] for one in PRINTED if "return (\n" in one["text"] and len(one["text"]) < 20_000]


@pytest.fixture
def compare(page, write, out):
    def compare(*pairs):
        """Shows each pair of texts in turn."""
        texts = [text for pair in pairs for text in pair]
        graphs = (record("dynamo_output_graph", payload=text, id=(at, 0)) for at, text in enumerate(texts))
        tracepage.report(write(*(compiled((at, 0), graph, line=at + 1) for at, graph in enumerate(graphs))), out)
        files = [next(out.glob(f"-_{at}_0_0/dynamo_output_graph_*")).relative_to(out) for at in range(len(texts))]
        for first, second in zip(files[::2], files[1::2], strict=True):
            visit(page, out, "compare.html", f"#a={first}&b={second}")
            expect(page.locator("[data-part=b]")).to_have_attribute("href", re.compile(f"{second}$"))
            yield page.locator("[data-part=message]")

    return compare


def printed_another_way(text):
    """All on one line, without comments, strides or freed values, and with other numbers in the inputs' names."""
    text = re.sub(r"(?m) *#.*|;  (\w+ = )+None$", "", text)
    text = re.sub(r"(?<=[(,])\n +(?=[\w)])", " ", text)
    text = re.sub(r'(: "\w+\[[^\]"]*\])[^"]*"', r'\1"', text)
    return re.sub(r"primals_(\d+)", lambda name: f"primals_{int(name[1]) + 3}", text)


def test_a_graph_that_is_printed_another_way_has_no_change(compare):
    assert len(LISTED) > 3
    for message in compare(*((text, printed_another_way(text)) for text in LISTED)):
        expect(message).to_contain_text("No differences but")


def test_a_planted_change_is_the_only_one_marked(compare, page):
    plants = [(r"torch\.ops\.aten\.\w+", "torch.ops.aten.planted"), (r'(?<=: "f32\[)[^\]]*', "77")]
    texts = [text for text in LISTED if "primals_1" in text][:3]
    pairs = [(text, re.sub(*plant, printed_another_way(text), count=1)) for text in texts for plant in plants]
    for message in compare(*pairs):
        expect(message).to_contain_text(re.compile(r"^1 line of"))
        expect(page.locator(".added mark", has_text=re.compile("planted|77"))).to_have_count(1)


def test_few_changes_among_lines_that_differ_only_in_their_numbers(compare, page):
    def chain(changed):
        return "\n".join(f"x_{n} = {'mul' if n == changed else 'add'}(x_{n - 1}, 1)" for n in range(1, 1001))

    for message in compare((chain(1000), chain(500))):
        expect(message).to_contain_text("2 lines of 1,000 changed")
        assert page.locator(".added mark").all_text_contents() == ["mul", "add"]


def test_two_stages_that_did_not_change_the_graph(page, built):
    folder = built("inductor_train")
    first, second = (min(folder.glob(f"*/{name}_*")) for name in ("aot_forward_graph", "inductor_post_grad_graph"))
    operators = [re.findall(r"= torch\.ops\.\S+?\(", file.read_text()) for file in (first, second)]
    assert operators[0] == operators[1]
    visit(page, folder, "compare.html", f"#a={first.relative_to(folder)}&b={second.relative_to(folder)}")
    expect(page.locator("[data-part=message]")).to_contain_text("No differences but")


def test_numbers_of_globals_and_locations_and_added_inputs(compare):
    graph = '    def forward(self, {}):\n        sub: "f32[4]" = {}\n        return (sub,)'.format
    before = graph('primals_1: "f32[4]", primals_2: "f32[4]"', "primals_1 - primals_2")
    cases = {
        ("G['_140672774690096_c0']", "G['_140672774690096_c5']"): "No differences",
        ('#loc1 = a.py:1:0\n%0 = f "g"(#loc1)', '#loc7 = #loc1\n at #loc2\n%0 = f "g"(#loc7)'): "No differences",
        (
            before,
            graph('primals_1: "Sym(s0)", primals_2: "f32[4]", primals_3: "f32[4]"', "primals_2 - primals_3"),
        ): "1 line",
        (before, before.replace("primals_1 - primals_2", "primals_2 - primals_1")): "1 line",
    }
    for message, expected in zip(compare(*cases), cases.values(), strict=True):
        expect(message).to_contain_text(re.compile(f"^{expected}"))


def test_a_selection_is_copied_from_the_side_where_it_began(compare, page):
    [_] = compare(("left one\nsame\nleft two", "right one\nsame\nright two"))
    first, last = (page.locator(".added .text").nth(at).bounding_box() for at in (0, 1))
    page.mouse.move(first["x"] + 1, first["y"] + 8)
    page.mouse.down()
    page.mouse.move(last["x"] + 200, last["y"] + 8, steps=4)
    page.mouse.up()
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == "right one\nsame\nright two"

"""The diff of two files: a graph that is printed another way has no change, and a planted change is the only one."""

import json
import re

import pytest
from made_up_logs import artifact, compiled, record
from playwright.sync_api import expect
from reports import visit
from support import FIXTURES, content

import tracepage

PRINTED = json.loads(content(FIXTURES / "fx-graphs/torch-2.13.0.json.xz"))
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


def test_diffs_even_out_addresses_and_names(page, built):
    folder = built("recompiles")
    visit(page, folder, "-_0_1_0/compilation_metrics_*")
    page.locator("tr", has_text="dynamo_output_graph").get_by_role("link", name="diff with previous compile").click()
    expect(page.locator(".pair mark")).to_have_text(["2", "3"])
    visit(page, folder, "-_0_0_0/compilation_metrics_*")
    page.locator("tr", has_text="aot_joint_graph").get_by_role("link", name="diff", exact=True).click()
    expect(page.locator(".sides a")).to_contain_text(["dynamo_output_graph", "aot_joint_graph"])


def test_the_diff_is_right_for_small_and_large_changes(page, write, out):
    before = [f"buf{number} = step{'abcdefg'[number % 7]}(0x7f00{number:04x}, {number})" for number in range(9000)]
    moved = [line.replace("buf", "buf1").replace("0x7f", "0x55") for line in before]
    texts = [
        before,
        moved,
        ["first", *moved[:40], *moved[42:], "last"],
        [line + "!" * (at % 2) for at, line in enumerate(before)],
    ]
    tracepage.report(write(*(artifact("text", "\n".join(lines)) for lines in texts)), out)
    for number, told in (
        (1, "No differences"),
        (2, "4 lines of 9,002 changed"),
        (3, "4,500 lines of 9,000 changed"),
        ("1.txt&exact=1&x=", "9,000 lines"),
    ):
        visit(page, out, "compare.html", f"#a=-_-_-_-/text_0.txt&b=-_-_-_-/text_{number}.txt")
        expect(page.get_by_role("status")).to_contain_text(told)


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

"""The viewer of one file: finding, marking, quoting and copying."""

import re

from made_up_logs import artifact, compiled, record
from playwright.sync_api import expect
from reports import page_text, view, visit
from support import cache_run

import tracepage


def test_from_a_finding_to_a_value_and_its_source_line(page, built):
    visit(page, built("graph_breaks"))
    page.locator(".finding", has_text="in noisy").locator(".chip").first.click()
    page.get_by_role("link", name="dynamo_output_graph").click()
    page.locator(".line", has_text="y: ").locator(".name", has_text="sin").first.click()
    expect(page.locator(".line:has(.definition)")).to_contain_text("l_x_.sin()")
    page.reload()
    expect(page.locator(".use")).to_have_count(2)
    page.locator("a.comment").first.click()
    expect(page.locator("tr.target")).to_contain_text("y = x.sin() + 1")
    expect(page.locator("#L8 .status.broke")).to_be_visible()


def test_find_wrap_copy_and_raw(page, built):
    folder = built("provenance")
    text = next(folder.glob("*/inductor_output_code_*")).read_text()
    view(page, folder, "*/inductor_output_code_*")
    expect(page.locator(".line", has_text='extern "C"').first.locator(".type").first).to_have_text("void")
    page.keyboard.press("f")
    page.keyboard.type("cpp_fused_GELU")
    page.keyboard.press("Enter")
    lines = [number for number, line in enumerate(text.split("\n"), 1) if "cpp_fused_gelu" in line]
    expect(page.locator(".current mark").first).to_be_in_viewport()
    expect(page.get_by_role("status")).to_contain_text(f"of {len(lines)} matching lines")
    assert int(re.search(r"line=(\d+)", page.url)[1]) in lines
    page.get_by_role("button", name="Wrap").click()
    assert page.locator(".wrapped").evaluate("view => view.scrollWidth <= view.clientWidth")
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == text
    page.get_by_role("link", name="Raw").click()
    expect(page.locator("body")).to_contain_text("async_compile.wait")


def test_a_link_to_a_line_of_a_long_file_builds_little(page, write, out):
    text = "\n".join(f"value_{number} = `${{{number}}}` \\ \r" for number in range(1, 100_001))
    tracepage.report(write(compiled((0, 0), record("dynamo_output_graph", payload=text, id=(0, 0)))), out)
    view(page, out, "*/dynamo_output_graph_*", "&line=87654")
    expect(page.locator(".current")).to_be_in_viewport()
    assert page.locator(".current").text_content() == "value_87654 = `${87654}` \\ \r"
    assert page.locator(".line").count() < 1000


def test_json_is_indented_without_losing_digits(page, write, out):
    tracepage.report(
        write(artifact("numbers", '{"a": [123456789012345678901234567890, NaN], "b": "x,y"}', "json")), out
    )
    view(page, out, "*/numbers_*")
    expect(page.locator(".line")).to_have_text(
        ["{", '"a": [', "123456789012345678901234567890,", "NaN", "],", '"b": "x,y"', "}"]
    )


def test_guards_fold_and_filter(page, built):
    view(page, built("recompiles"), "-_0_0_0/dynamo_cpp_guards_str_*")
    step, tensor = (page.locator(".guards div", has_text=text).first for text in ("].step == 2", "TENSOR_MATCH"))
    expect(step).to_be_visible()
    page.locator("summary", has_text="L['self']").first.click()
    expect(step).to_be_hidden()
    page.get_by_label("Find in this file").fill(".step")
    expect(step).to_be_visible()
    expect(tensor).to_have_count(0)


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


def test_a_cache_hit_tells_forward_from_backward(page, out):
    run = tracepage.report(cache_run("2warm"), out)
    assert "Output code, backward inductor_output_code" in page_text(out / run.compiles[0].page)
    view(page, out, "*/inductor_output_code_*")
    expect(page.get_by_label("Other files").get_by_text("inductor_output_code")).to_have_text(
        ["inductor_output_code", "inductor_output_code, backward"]
    )


def copied(page):
    page.keyboard.press("Control+c")
    return page.evaluate("navigator.clipboard.readText()")


def test_a_second_quote_and_a_link_to_it(page, write, out):
    text = "\n".join(f"line {number}" for number in range(1, 10))
    tracepage.report(write(compiled((0, 0), artifact("notes", text, id=(0, 0)))), out)
    view(page, out, "*/notes_*")
    for first, last in ((1, 3), (6, 7)):
        page.locator(".gutter").nth(first - 1).click()
        page.locator(".gutter").nth(last - 1).click(modifiers=["Shift"])
        assert copied(page) == "\n".join(text.split("\n")[first - 1 : last])
    assert page.url.endswith("line=6&to=7")
    page.reload()
    expect(page.locator(".line.current")).to_have_text("line 6")
    assert copied(page) == "line 6\nline 7"

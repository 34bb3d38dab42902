"""Dispatcher traces."""

import json
import re

import pytest
from playwright.sync_api import expect
from reports import page_text, visit
from support import XLA, analysis_of

import tracepage


def test_dispatcher_calls_match_the_programs_own(write, out):
    truth = json.loads((XLA / "dispatch/truth.json").read_bytes())
    region = (XLA / "dispatch/console.txt").read_bytes().partition(b"== begin ==")[2]
    assert tracepage.report(write(region), out).dispatch.calls == truth["calls"]
    calls = dict.fromkeys(truth["calls_by_op"], 0)
    for op, count in re.findall(r'(?s)>(aten::\w+)[\w.]*</a>.*?"number">(\d+)', (out / "dispatch.html").read_text()):
        calls[op] += int(count)
    assert calls == truth["calls_by_op"]
    assert "AutogradCPU › ADInplaceOrView › CPU" in page_text(out / "dispatch.html")
    assert b"order, not time" in (out / "trace.json").read_bytes()


def test_a_flat_trace_says_so(write, out):
    flat = re.sub(rb"(?m)^ +", b"", (XLA / "dispatch/console.txt").read_bytes())
    assert tracepage.report(write(flat), out).dispatch.events == 82
    assert "no indentation" in page_text(out / "dispatch.html")


@pytest.mark.parametrize("output", ["a line\n", "loss: ", "no line end"])
def test_the_programs_output_does_not_change_the_nesting(write, output):
    lines = [line for line in (XLA / "dispatch/console.txt").read_text().split("\n") if "op=[" in line]

    def nesting(text):
        _, steps = analysis_of([write(text.encode())]).ranks[0].details.open().sections[0].trace_steps()
        return [(step.name, step.length) for step in steps]

    assert nesting("\n".join(output + line for line in lines)) == nesting("\n".join(lines))


def test_the_tree_expands_whole_and_an_operators_count_is_explained(page, out):
    tracepage.report(XLA / "dispatch", out)
    visit(page, out, "dispatch.html")
    expect(page.locator(".calls details").first).to_be_visible()
    page.get_by_role("button", name="Expand all").click()
    expect(page.locator(".calls details details[open]").first).to_be_visible()
    expect(page.locator(".calls details:not([open])")).to_have_count(0)
    page.get_by_role("button", name="Collapse all").click()
    expect(page.locator(".calls details[open]")).to_have_count(0)
    for row in page.locator("[data-table=ops] tbody tr").all():
        count = row.locator(".number").first.text_content()
        row.get_by_role("link").click()
        expect(page.get_by_role("status").first).to_have_text(re.compile(f"^{count} matching|table has {count}:"))


def test_the_call_tree_folds_counts_and_filters(page, write, out):
    step = (
        b" [call] op=[aten::cos], key=[AutogradXLA]\n  [redispatch] op=[aten::cos],"
        b" key=[Functionalize]\n   [callBoxed] op=[aten::cos], key=[XLA]\n"
    )
    tracepage.report(write(step * 500, b"<b>between</b>\n", (XLA / "dispatch/console.txt").read_bytes()), out)
    visit(page, out, "dispatch.html")
    tree = page.locator(".calls")
    expect(tree.locator("> *").first).to_have_text("aten::cos AutogradXLA › Functionalize › XLA ×500")
    expect(tree.locator("> *").nth(1)).to_have_text("<b>between</b>")
    tree.locator("summary", has_text="aten::linear").click()
    expect(tree.get_by_text("aten::addmm")).to_be_visible()
    page.get_by_role("button", name="copies and scalar reads").click()
    expect(tree.locator(".status", has_text="scalar read")).to_be_visible()
    page.get_by_role("button", name="copies and scalar reads").click()
    page.get_by_label("Filter by dispatch key").select_option("Functionalize")
    expect(page.get_by_role("status").first).to_have_text("500 matching calls")
    page.get_by_label("Filter by operator").fill("sin")
    expect(page.get_by_role("status").first).to_have_text("0 matching calls")

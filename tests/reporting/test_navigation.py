"""What all pages share: they open, and have search, tables, keys and links between ranks."""

import pytest
from made_up_logs import compiled
from playwright.sync_api import expect
from reports import one_page_of_each_kind, visit
from support import RECORDINGS, name_of

import tracepage


@pytest.mark.parametrize("recording", [one for one in RECORDINGS if one.parent.name == "torch-2.13.0"], ids=name_of)
def test_every_kind_of_page_opens_without_an_error(page, built, recording):
    for file in one_page_of_each_kind(built(recording.name)):
        page.goto(file.as_uri())
        expect(page.locator("h1")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280, file


def test_config_is_shown_once_with_what_differs(page, built):
    visit(page, built("cache_near_miss"), "config.html")
    expect(page.locator("table").first.locator("td > code")).to_have_text(["64", "7"])
    page.get_by_label("Filter config").fill("inductor.max_autotune_gemm_backends")
    expect(page.locator("[data-table=config] tbody tr:visible")).to_have_count(1)


@pytest.mark.parametrize(
    ("name", "query", "heading"),
    [
        ("provenance", "fused gelu", "inductor_output_code"),
        ("provenance", "aot_inference", "aot_inference_graph"),
        ("recompiles", "[2/1]", "Compilation Info for [2/1]"),
        ("recompiles", "function pool", "Compiles of pool"),
        ("recompiles", "file scenario", "scenario.py"),
        ("recompiles", "limit", "hit the recompile limit"),
        ("ddp_diverge", "[4/1] rank 1", "Compilation Info for [4/1]"),
    ],
)
def test_search_by_keyboard(page, built, name, query, heading):
    visit(page, built(name), "failures_and_restarts.html")
    page.keyboard.press("/")
    page.keyboard.type(query)
    page.reload()
    expect(page.get_by_role("option").first).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text(heading)


def test_tables_sort_filter_and_page(page, write, out):
    tracepage.report(
        write(
            *(compiled((at, 0), function=f"f{at}", fields={"duration_us": (at * 7 % 300) * 1000}) for at in range(300))
        ),
        out,
    )
    visit(page, out)
    rows = page.locator("[data-table=compiles] tbody tr:visible")
    expect(rows).to_have_count(200)
    page.get_by_role("button", name="Time", exact=True).press("Enter")
    expect(rows.first).to_contain_text("f257")
    page.get_by_label("Filter compiles").fill("f29")
    page.reload()
    expect(rows).to_have_count(11)
    page.goto("about:blank")
    visit(page, out, state="#[299/0]")
    expect(page.locator("tr.target")).to_be_in_viewport()


def test_keys_theme_and_markdown(page, built):
    visit(page, built("recompiles"), "-_0_0_0/compilation_metrics_*")
    page.keyboard.press("?")
    expect(page.locator("dialog")).to_contain_text("Next compile")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("]")
    expect(page.locator("h1")).to_contain_text("[0/1]")
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.keyboard.press("t")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.keyboard.press("h")
    page.get_by_role("button", name="Copy as Markdown").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert all(
        part in copied
        for part in ("torch 2.13.0+cpu", "| 18 | 12 | 0 | 0 | 2.98 s |", "`Warmup.forward` hit the recompile limit")
    )


def test_the_grid_of_ranks_leads_to_the_diff(page, built):
    visit(page, built("ddp_diverge"))
    page.locator("td.odd").get_by_role("link", name="diff").click()
    expect(page.locator(".sides a")).to_contain_text(["rank 0: [4/0]", "rank 1: [4/1]"])
    expect(page.locator(".added").first).to_be_visible()
    for timeline in ("timeline.html", "rank_1/timeline.html"):
        visit(page, built("ddp_diverge"), timeline)
        expect(page.get_by_role("status")).to_contain_text("spans over")
        page.locator("canvas").press("n")
        page.locator("canvas").press("Enter")
        expect(page.locator("h1")).to_have_text("Compilation Info for [0/0]")


def test_search_knows_the_line_of_a_finding(page, built):
    visit(page, built("graph_breaks"), state="#q=finding+item")
    expect(page.locator(".results a").first).to_contain_text(".item()")

"""The map of the program."""

import re

import pytest
from made_up_logs import compiled
from playwright.sync_api import expect
from reports import dead_links, page_text, visit
from support import EVERY_LOG, FIXTURES, analysis_of, logs, uncured_log

import tracepage
from tracepage import urls
from tracepage.reporting.pages.program_map import map_of


def outline(paths):
    """For each entry point, its pieces as they are indented."""
    drawn = map_of(analysis_of(paths).ranks[0].details.open())
    return {
        entry.first.title: [
            " " * piece.depth + (f"✂{piece.place.line}" if piece.shape == "break" else f"{piece.shape} {piece.label}")
            for piece in entry.pieces
        ]
        for entry in drawn.entries
    }


@pytest.mark.parametrize("version", ["2.13.0", "2.16.0"])
def test_order_and_nesting(version):
    entries = outline(logs("graph_breaks", version))
    assert list(entries) == ["noisy", "normalise", "gate", "outer", "encode", "decode", "score", "clean"]
    assert entries["outer"] == [
        "graph outer",
        " graph middle",
        "  graph innermost",
        "  ✂27",
        "  graph innermost, resumed at line 27",
        " graph middle, resumed at line 32",
        "graph outer, resumed at line 36",
    ]
    assert entries["decode"] == ["graph decode", *entries["encode"][1:-1], "graph decode, resumed at line 50"]
    assert entries["decode"][1:-1] == [" graph audit", " ✂41", " graph audit, resumed at line 41"]
    assert entries["clean"] == ["graph clean"]


def test_a_model_goes_by_its_class_without_its_wrappers():
    assert outline(logs("hf_train")) == {
        "GPT2LMHeadModel.forward": ["graph GPT2LMHeadModel.forward", " ✂4825", " graph ForCausalLMLoss"],
        "AdamW.step": ["✂79", " graph AdamW.step"],
    }


def test_methods_of_one_name_a_second_call_and_another_path(out):
    assert [piece.split(",")[0] for piece in outline([FIXTURES / "profiled/nested/slow"])["Net.forward"]] == [
        *("graph Net.forward", " graph Block.forward", "  graph forward", "  ✂11", "  graph forward"),
        *(" graph Block.forward", "graph Net.forward", " unknown Perhaps more of the code above"),
        *(" graph forward", " ✂11", " graph forward", "graph Net.forward"),
    ]
    tracepage.report(FIXTURES / "profiled/nested/slow", out)
    assert re.search("program.py:42 on another path.* 1 break .*does not tell.*again", page_text(out / "index.html"))


def test_the_worst_break_is_the_one_that_a_profile_measured():
    [entry] = analysis_of([FIXTURES / "profiled/excluded/noisy"]).ranks[0].details.open().entries
    assert [cut.finding.cause for cut in (*entry.cuts, entry.worst)] == ["print", *["excluded-function"] * 2]


def test_what_runs_uncompiled():
    assert outline(logs("loop_break")) == {"looping": ["eager looping", "✂9"]}
    assert outline(logs("recompiles"))["Warmup.forward"] == ["graph Warmup.forward", "eager Further variants"]


@pytest.mark.parametrize("log", sorted(FIXTURES.glob("public-reports/*/logs")), ids=lambda log: log.parent.name)
def test_no_graph_is_lost_and_a_broken_entry_is_never_whole(log):
    rank = analysis_of([log]).ranks[0]
    entries = rank.details.open().entries
    drawn = {one.key for entry in entries for piece in entry.pieces for one in getattr(piece, "compiles", ())}
    assert {compile.key for compile in rank.compiles if compile.graph} <= drawn
    if any(compile.status == "graph-break" for compile in rank.compiles):
        assert any(entry.status != "ok" for entry in map_of(rank.details.open()).entries)


def test_each_part_leads_somewhere(page, built):
    folder = built("graph_breaks")
    for selector, heading in (
        (".strip .is-break", "Graph break in noisy"),
        (".strip .is-graph", "Compilation Info for [0/0]"),
        (".map li .place", "scenario.py"),
    ):
        visit(page, folder)
        page.locator(selector).first.click()
        expect(page.locator("h1")).to_contain_text(heading)


def test_it_needs_no_script_and_names_the_worst_break(browser, out):
    tracepage.report(FIXTURES / "profiled/fragments/slow", out)
    with browser.new_context(java_script_enabled=False) as context:
        visit(page := context.new_page(), out)
        expect(page.locator(".strip .is-graph")).to_have_count(12)
        expect(page.locator(".strip .worst")).to_have_count(1)
        expect(page.locator(".map .status").first).to_have_text("12 graphs, 12 operations, 11 breaks")


def test_five_thousand_compiles_fit_two_screens(page, write, out):
    entries = (compiled((at, 0), function=f"f{at}", line=at + 1) for at in range(1500))
    resumed = (compiled((at, 0), function=f"torch_dynamo_resume_in_f_at_{at}", line=at) for at in range(2000, 4000))
    repeats = (compiled((0, number), function="f0") for number in range(1, 1501))
    tracepage.report(write(*entries, *resumed, *repeats), out)
    visit(page, out)
    assert page.locator("#map").bounding_box()["height"] < 1600
    told = page.locator("#map").text_content()
    assert re.search(r"1,500 recompiles.*2,000 graphs.*3,9\d\d more pieces.*1,491 smaller", told, re.S)


def test_a_diff_shows_both_maps_and_the_graphs_that_came_and_went(cli, out):
    cli("diff", FIXTURES / "profiled/fragments/slow", FIXTURES / "profiled/fragments/cured", "-o", out)
    text = page_text(out / "index.html")
    assert re.search("Before: the program.*11 breaks.*After: the program.*captured whole.*Graphs removed", text)
    assert dead_links(out) == []
    outside = FIXTURES / "profiled/outside"
    printed = cli("diff", outside / "slow", outside / "cured", "-o", out, "--overwrite")[1]
    assert "1 graph added: `distort`" in printed
    assert "Graphs added Function Compile distort" in page_text(out / "index.html")


def test_an_excluded_callee_has_stripes():
    [pieces] = outline([uncured_log("excluded-function")]).values()
    assert [piece.split()[0][0] for piece in pieces[:3]] == ["g", "✂", "e"]


@pytest.mark.parametrize("name", EVERY_LOG)
def test_each_compile_is_drawn_as_it_ended(name):
    for rank in analysis_of([EVERY_LOG[name]]).ranks:
        details = rank.details.open()
        if not details.entries:
            continue
        drawn = {one.key for entry in details.entries for segment in entry.segments for one in segment.compiles}
        assert {compile.key for compile in rank.compiles if compile.graph} <= drawn
        statuses = {urls.compile_page(compile): compile.status for compile in rank.compiles}
        pieces = [piece for entry in getattr(map_of(details), "entries", ()) for piece in entry.pieces]
        solid = {statuses[chip.page] for piece in pieces if piece.shape == "graph" for chip in piece.repeats}
        assert solid <= {"ok", "graph-break", "empty"}


@pytest.mark.parametrize(("name", "recompiles"), [("inductor_train", 0), ("reset", 0), ("recompiles", 7)])
def test_the_first_compile_of_another_process_or_after_a_reset_is_no_recompile(name, recompiles):
    entries = map_of(analysis_of(logs(name)).ranks[0].details.open()).entries
    counts = [int(count) for entry in entries for count in re.findall(r"(\d+) recompile", entry.outcome)]
    assert max(counts, default=0) == recompiles

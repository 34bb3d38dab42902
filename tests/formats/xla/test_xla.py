"""PyTorch/XLA logs, against their truth files."""

import json
import re

import pytest
from playwright.sync_api import expect
from reports import dead_links, page_text, visit
from support import XLA, findings_in

import tracepage
from tracepage.formats.xla.graph_text import dimensions_of

LOOPS = sorted(XLA.glob("loop-*"))


CASES = [*LOOPS, XLA / "causes", XLA / "dynamo-joined", XLA / "spmd"]


CONSOLE = (XLA / "loop-hlo-meta/console.txt").read_bytes()


def places(run, kind):
    return sorted(finding.line for finding in run.findings if finding.kind == kind and finding.line)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_counts_match_the_programs_own(case, out):
    truth, run = json.loads((case / "truth.json").read_bytes()), tracepage.report(case, out)
    # This dump compiles each of its 12 graphs again, which the program counts and the debug output does not.
    extra = 12 * (case.name == "loop-hlo-optimized")
    assert (run.xla.compilations + extra, run.xla.executions) == (truth["compiles"], truth["executions"])
    assert not any(source.problems for source in run.inputs) and dead_links(out) == []
    rows = re.findall(
        r'<tr>\s*<td>\s*<a class="place"[^>]*>\w+\.py:(\d+)<.*?"number">(\d+)</td>\s*<td class="number">(\d+)<',
        (out / "index.html").read_text(),
        re.DOTALL,
    )
    for planted in (
        truth["planted"]
        if case in LOOPS or case.name == "spmd"
        else truth["planted"][:1] * (case.name == "dynamo-joined")
    ):
        expected = (planted["line"], planted["compiles"] - extra // 3, planted["executions"])
        own = [list(map(int, row)) for row in rows if int(row[0]) == planted["line"]]
        assert (planted["line"], sum(row[1] for row in own), sum(row[2] for row in own)) == expected


@pytest.mark.parametrize("case", LOOPS, ids=lambda case: case.name)
def test_planted_lines(case):
    run = tracepage.load(case)
    assert places(run, "xla-recompile") == [23, 25, 27]
    assert 23 in places(run, "xla-host-sync") and 27 not in places(run, "xla-host-sync")
    [fallback] = findings_in([case], "xla-fallback")
    assert (fallback.evidence.unlowered, fallback.place.line) == (["aten::median"], 25)
    for finding in findings_in([case], "xla-recompile"):
        change = finding.evidence.change
        assert finding.cause == "xla-changing-shape"
        assert (dimensions_of(change.before)[0], dimensions_of(change.after)[0]) == (4, 3)


def test_without_dumps_a_read_and_a_fallback_are_not_told_apart(load, findings):
    run = load(CONSOLE)
    assert places(run, "xla-fallback") == places(run, "xla-host-sync") == [23, 25]
    assert not any(finding.evidence.is_sure for finding in findings(CONSOLE) if finding.kind == "xla-fallback")
    assert {graph.instructions for graph in run.xla.graphs} == {None}


def test_what_is_not_logged_is_null():
    dumps, level_one = (
        tracepage.load(XLA / name).xla for name in ("loop-hlo-plain/graphs.hlo.0", "loop-text-plain/console.txt")
    )
    assert (dumps.compilations, dumps.executions, len(dumps.graphs)) == (None, None, 6)
    assert (level_one.compilations, level_one.executions) == (6, None)


def test_every_cause(out):
    run = tracepage.report(XLA / "causes", out)
    assert [(finding.kind, finding.severity, finding.line, finding.count) for finding in run.findings] == [
        ("xla-host-sync", "error", 26, 1),
        ("xla-recompile", "warning", 40, 8),
    ]
    text = page_text(out / "xla.html")
    expected = (
        "data loader step",
        "StepTrace region expected",
        "target function avoidable",
        "has not settled",
        "CompileTime too frequent: 13",
        "DeviceLockWait 79",
    )
    assert [part for part in expected if part not in text] == []
    assert all(len(graph.hash) == 32 for graph in run.xla.graphs)


def test_a_run_that_settles(write, out):
    first_step = CONSOLE[: CONSOLE.index(b"step 0 rows")]
    cached = b"".join(re.findall(rb"(?m)^Execution Analysis.*\n", first_step))
    run = tracepage.report(write(first_step, cached * 5), out)
    assert "It settles: the last 15 graphs" in page_text(out / "index.html") and places(run, "xla-recompile") == []
    assert "Provenance" not in page_text(out / "index.html") and "Stack trie" not in page_text(out / "index.html")


def test_dynamos_graphs_link_to_their_compiles(out):
    run = tracepage.report(XLA / "dynamo-joined", out)
    assert places(run, "xla-host-sync") == []
    linked = {compile.id: re.findall(r"XLA graph (\w+)", page_text(out / compile.page)) for compile in run.compiles}
    assert linked == {"0/0": ["52e68861"], "1/0": ["81a15feb"], "0/1": ["e04d71a4"], "1/1": ["4aaa4eca"]}


def test_a_graphs_page(out):
    graph = tracepage.report(XLA / "loop-hlo-meta", out).xla.graphs[0]
    body = (XLA / "loop-hlo-meta/graphs.hlo.0").read_text().partition("## END_GRAPH")[0]
    assert graph.instructions == len(re.findall(r"(?m)^  (?:ROOT )?%", body))
    text = page_text(out / graph.page)
    expected = (
        "3 runs",
        "Inputs: 6 f32[4,3]",
        "Outputs: 1 f32[]",
        "parameter 8",
        "to_apply: AddComputation.27",
        "train_loop.py:15 1",
        "Graph input size",
    )
    assert [part for part in expected if part not in text] == []


def test_torn_and_cut_off_blocks(load):
    torn = CONSOLE.replace(b"\nExecution Analysis: Graph Info", b"Execution Analysis: Graph Info").replace(
        b"\nCompilation Analysis: Comp", b"\nstep 7Compilation Analysis: Comp"
    )
    assert load(torn).xla == load(CONSOLE).xla
    dump = (XLA / "spmd/graphs.hlo.0").read_bytes()
    for cut in (CONSOLE[:400], dump[: dump.rindex(b"ROOT")]):
        assert ["cut off" in problem.message for problem in load(cut).inputs[0].problems] == [True]


def test_a_dump_from_before_graph_hashes(load):
    dump = re.sub(rb"Graph Hash: .*", b"", (XLA / "loop-text-plain/graphs.text.0").read_bytes()).replace(
        b"Root Hashes", b"Hashes"
    )
    assert len(load(dump).xla.graphs) == 6


def dumps(*signatures):
    """Of one line, each with a hash of its own."""
    for number, shapes in enumerate(signatures):
        inputs = "".join(f"  %{at} = {shape} xla::device_data()\n" for at, shape in enumerate(shapes))
        yield (
            "[ScheduleSyncTensorsGraph]\nTensorsGraphInfo:\n  step (/home/user/train.py:9)\n\n"
            f"## BEGIN_GRAPH\nIR {{\n{inputs}  %9 = f32[] aten::sum(%0), ROOT=0\n}}\n\n"
            f"Graph Hash: {number + 1:032x}\n\n## END_GRAPH\n"
        ).encode()


def test_the_lengths_that_keep_changing_are_named_despite_a_first_step_that_sets_up(load):
    steps = (["f32[8,8]", "f32[2,5]"], ["f32[2,7]", "f32[8,8]", "f32[8]"], ["f32[2,9]", "f32[8,8]", "f32[8]"])
    [finding] = (one for one in load(*dumps(*steps)).findings if one.kind == "xla-recompile")
    assert finding.cause == "xla-changing-shape" and "`f32[2,5]`, `f32[2,7]`, `f32[2,9]`" in finding.detail


def test_a_dtype_is_no_shape(load):
    [finding] = (one for one in load(*dumps(["f32[2,5]"], ["bf16[2,5]"])).findings if one.kind == "xla-recompile")
    assert finding.cause == "xla-changing-dtype" and "dtype" in finding.detail


def test_a_backward_that_recompiles_follows_from_its_forward():
    forward, backward = (one for one in tracepage.load(XLA / "dynamo-joined").findings if one.kind == "xla-recompile")
    assert "backward" in backward.title
    assert (backward.caused_by, backward.line, backward.count) == (forward.fingerprint, 24, 2)


def test_one_compile_and_a_cached_run_has_settled(out):
    tracepage.report(XLA / "spmd", out)
    assert "It settles" in page_text(out / "index.html")


@pytest.mark.parametrize("folder", LOOPS, ids=lambda folder: folder.name)
def test_one_cut_is_one_finding_whatever_the_dump_and_the_flags(folder):
    """The loop reads a value at one line, and has an unlowered operator at another."""
    run = tracepage.load([file for file in folder.iterdir() if file.name != "debug.txt" and file.suffix != ".json"])
    assert (places(run, "xla-host-sync"), places(run, "xla-fallback")) == ([23], [25])


def test_an_xla_graph_links_its_computations_and_values(page, out):
    graph = tracepage.report(XLA / "loop-hlo-meta", out).xla.graphs[0]
    visit(page, out, graph.page)
    page.locator("td", has_text="to_apply").get_by_role("link").click()
    expect(page.locator(".current")).to_contain_text("%AddComputation.27 (")
    page.locator(".line", has_text="ROOT %add.30").locator(".name", has_text="%x.28").click()
    expect(page.locator(".definition")).to_have_text("%x.28")
    visit(page, out)
    page.get_by_role("link", name="Diff of the two graphs").first.click()
    expect(page.locator(".pair mark").first).to_have_text(re.compile("4"))
    expect(page.locator(".diff")).not_to_contain_text("metadata=")


def test_unlowered_operators_are_named(out):
    tracepage.report(XLA / "loop-hlo-meta", out)
    assert re.search(r"Ran on the CPU: .*aten::median.* train_loop.py:25", page_text(out / "xla.html"))

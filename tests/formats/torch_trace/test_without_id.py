"""Work under no compile id, against the program's own clock and against compiles whose outcome torch logs."""

import json

import pytest
from made_up_logs import artifact, record
from reports import dead_links, files_in, page_text
from support import FIXTURES, RECORDINGS, compiles_in, content, name_of

import tracepage
from tracepage.formats.torch_trace.without_id import phase_that_raised

FOLDER = FIXTURES / "without-id"
CLOCKED = json.loads((FOLDER / "truth.json").read_bytes())


def test_its_time_is_in_the_total(out):
    run = tracepage.report(FOLDER / "ok.log.xz", out)
    late = run.totals.compile_seconds - sum(compile.seconds for compile in run.compiles)
    clocked = sum(piece["seconds"] for piece in CLOCKED)
    assert 0.9 * clocked < late <= clocked
    assert (run.totals.compiles, run.totals.failures) == (2, 0)
    assert "Under no compile id" in page_text(out / "index.html") and dead_links(out) == []
    listed = page_text(out / "other_records.html")
    assert all(f"{piece['prefix']} submod_0, size {piece['size']} ok" in listed for piece in CLOCKED)


@pytest.mark.parametrize(
    ("mode", "kind", "cause"), [("kill", "unfinished", "log-ends"), ("fail", "failure", "error-not-logged")]
)
def test_its_end_fails_the_check(cli, out, mode, kind, cause):
    [error] = (one for one in tracepage.report(FOLDER / f"{mode}.log.xz", out).findings if one.severity == "error")
    assert (error.kind, error.cause, error.compiles) == (kind, cause, ["0/0"])
    assert "`backbone`" in error.title and "Inductor" in error.title
    assert "backbone" in page_text(out / "failures_and_restarts.html") and dead_links(out) == []
    assert cli("check", FOLDER / f"{mode}.log.xz")[0] == 1


def test_the_terminals_text_gives_the_same_failure_its_words():
    run = tracepage.load([FOLDER / "fail.log.xz", FOLDER / "fail.txt"])
    [error] = (one for one in run.findings if one.severity == "error")
    assert "the pass failed" in error.title and (run.totals.compiles, run.totals.failures) == (1, 1)


def test_work_that_no_compile_asked_for_is_judged_too(cli, write, out):
    lines = content(FOLDER / "kill.log.xz").replace(b"\n\t", b"\0").splitlines(keepends=True)
    log = write(b"".join(line for line in lines if b'"frame_id"' not in line).replace(b"\0", b"\n\t"))
    run = tracepage.report(log, out)
    assert (run.compiles, run.findings[0].kind, run.findings[0].compiles) == ([], "unfinished", [])
    assert run.totals.compile_seconds and dead_links(out) == [] and cli("check", log)[0] == 1


@pytest.mark.parametrize("recording", RECORDINGS, ids=name_of)
def test_no_compile_that_torch_calls_finished_seems_to_have_raised(recording):
    ended_well = [one for one in compiles_in([recording / "logs"]) if one.metrics and not one.failures]
    assert [one.id for one in ended_well if one.status != "unfinished" and phase_that_raised(one)] == []


def test_a_late_piece_goes_to_the_model_that_asked_for_it(out):
    tracepage.report(FOLDER / "ok.log.xz", out)
    parts = page_text(out / "vllm.html").split("Compile call ")[1:]
    for prefix, part in zip(("backbone", "draft"), parts, strict=True):
        sizes = [piece["size"] for piece in CLOCKED if piece["prefix"] == prefix]
        assert [size for size in (8, 16) if f"Size {size} 1 piece compile size" in part] == sizes


def test_a_piece_that_fits_two_models_goes_to_neither(write, out):
    def model(prefix, width):
        yield artifact("vllm_compilation_config", json.dumps({"prefix": prefix}))
        yield record("graph_dump", {"name": "vllm_piecewise_split_graph"}, f'def forward(x: "f32[s0, {width}]"):')

    def piece(size):
        fields = {"submod_name": "submod_0", "compile_range_start": size, "compile_range_end": size}
        return artifact("vllm_piecewise_compile_start", json.dumps(fields))

    graph = record("graph_dump", {"name": "vllm_submod_0"}, 'def forward(x: "f32[s0, 64]"):')
    tracepage.report(write(*model("wide", 64), *model("narrow", 8), piece(2), graph, piece(4)), out)
    wide, rest = page_text(out / "vllm.html").split("call 2: narrow")
    narrow, unknown = rest.split("Pieces of an unknown call")
    assert "Size 2" in wide and "Size" not in narrow and "Size 4" in unknown


@pytest.mark.parametrize("options", [{"redact_code": True}, {"redact_words": ["backbone"]}])
def test_redaction_covers_it(out, options):
    run = tracepage.report([FOLDER / "fail.log.xz", FOLDER / "fail.txt"], out, **options)
    assert run.totals.failures == 1 and [name for name, data in files_in(out).items() if b"backbone" in data] == []

"""What a writer frames, the reader gives back; and damage costs one record at most."""

import json
import resource
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_logs import artifact, compiled, record, records_of, rewritten
from reports import summary
from support import command, log_text, zstd

import tracepage
from tracepage.formats import chunks
from tracepage.formats.interface import Notes
from tracepage.formats.torch_trace.boundary import BEFORE_A_RECORD
from tracepage.formats.torch_trace.framing import Framer
from tracepage.inputs.log import whole
from tracepage.inputs.payloads import read

PIECES = ["\n", "\t", "\r", "\x0b", "\x85", "\u2028", "\0", " ", "é", "}", 'V0101 00:00:00.000000 1 x.py:1] {"a": 1}']


payloads = st.lists(st.sampled_from(PIECES) | st.text(st.characters(codec="utf-8"), max_size=5), max_size=8).map(
    "".join
)


def frame(file):
    notes = Notes()
    records = [
        record for chunk in chunks.cut(whole(file), BEFORE_A_RECORD) for record in Framer(chunk, notes).records()
    ]
    return records, notes


@given(
    st.lists(st.none() | payloads | payloads.map(lambda text: text * 200), min_size=1, max_size=6), st.integers(1, 3000)
)
def test_payloads_come_back_by_their_handles_at_any_chunk_size(tmp_path_factory, written, chunk_bytes):
    logged = [record("kind", {"n": number}, payload) for number, payload in enumerate(written)]
    file = tmp_path_factory.mktemp("framed") / "log"
    file.write_bytes(b"".join(logged))
    with mock.patch.object(chunks, "CHUNK_BYTES", chunk_bytes):
        records, notes = frame(file)
    assert [read(one.body.handle).decode() if one.body else None for one in records] == written
    assert [one.start for one in records] == [len(b"".join(logged[:position])) for position in range(len(logged))]
    assert notes == Notes()


def test_a_changed_payload_is_kept_marked_and_listed(write, out):
    log = write(compiled((0, 0), artifact("note", "one\ntwo", id=(0, 0)).replace(b"two", b"2")))
    run = tracepage.report(log, out)
    assert [(problem.line, "MD5" in problem.message) for problem in run.inputs[0].problems] == [(3, True)]
    assert next(out.glob("*/note_*.txt")).read_text() == "one\n2"
    assert "damaged" in (out / run.compiles[0].page).read_text()
    assert "Line 3:" in (out / "index.html").read_text()


@pytest.mark.parametrize(
    "damage",
    [
        b"junk\n",
        b'V1225 10:00:00.000000 7 a.py:1] {"broken": \n',
        b'V1225 10:00:00.000000 7 a.py:1] {"torn": [1, ',
        b"V1225 10:0\n",
        b"\0" * 99,
    ],
)
def test_damage_between_records_costs_no_record(load, damage):
    run = load(compiled((0, 0), artifact("note", "text", id=(0, 0))), damage, compiled((1, 0), function="g"))
    assert [(compile.function, compile.status) for compile in run.compiles] == [("f", "ok"), ("g", "ok")]
    assert [problem.line for problem in run.inputs[0].problems] == [6]
    assert run.inputs[0].records == 7


def test_a_log_torn_inside_a_payload_and_continued(load):
    run = load(compiled((0, 0)), artifact("note", "a long payload")[:-6], compiled((1, 0)))
    assert [problem.line for problem in run.inputs[0].problems] == [4]
    assert [compile.file for compile in run.compiles] == ["/home/user/project/scenario.py"] * 2


def test_a_record_beyond_the_limit_is_skipped(monkeypatch, load):
    monkeypatch.setattr(chunks, "MOST_RECORD_BYTES", 5000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1000)
    [source] = load(record("a"), record("b", payload="x\n" * 9000), record("c"), b"junk").inputs
    assert [(problem.line, "more than" in problem.message) for problem in source.problems] == [(2, True), (9005, False)]
    assert source.records == 2


def test_deep_nesting_costs_its_record(load):
    deep = b'V1225 10:00:00.000000 7 a.py:1] {"deep": ' + b"[" * 100_000 + b"]" * 100_000 + b"}\n"
    run = load(deep, compiled((0, 0)))
    assert [problem.message for problem in run.inputs[0].problems] == ["the record is nested too deeply"]
    assert run.totals.compiles == 1


def test_pasting_that_loses_all_indentation_keeps_compiles_and_events(write, tmp_path):
    data = log_text("failures")
    pasted = b"\n".join(filter(None, (b" ".join(line.split()) for line in data.split(b"\n"))))
    runs = [tracepage.report(write(log), tmp_path / name) for name, log in (("a", data), ("b", pasted))]
    assert [compile.status for compile in runs[1].compiles] == ["failed", "failed", "failed", "fallback", "ok"]
    events = [json.loads((tmp_path / name / "chromium_events.json").read_bytes()) for name in "ab"]
    assert [(one["name"], one["ts"]) for one in events[0]] == [(one["name"], one["ts"]) for one in events[1]]
    assert len(runs[1].inputs[0].problems) == 1


@given(st.data())
def test_a_log_cut_at_any_byte_gives_a_report_or_a_refusal(tmp_path_factory, data):
    log = data.draw(st.sampled_from([log_text("sigkill"), log_text("threads", "2.5.1"), log_text("draft_export")]))
    at = data.draw(st.integers(0, len(log)))
    kept = data.draw(st.sampled_from([log[:at], log[at:]]))
    folder = tmp_path_factory.mktemp("cut")
    (folder / "log").write_bytes(kept)
    whole = kept.count(b"\nV") - 1
    try:
        run = tracepage.report(folder / "log", folder / "out")
    except tracepage.TracepageError as refusal:
        assert whole <= 0 and "TORCH_TRACE=" in str(refusal)
    else:
        assert run.inputs[0].records >= whole and len(run.inputs[0].problems) <= 1


def places_in(value):
    items = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        yield from places_in(item)


ODD_VALUES = [None, True, -1, 10**30, 1e300, float("nan"), "", "text", "\ud800", [], [None], [[1]], {}, {"a": {}}]


RETYPED = {name: list(records_of(log_text(name))) for name in ("sigkill", "draft_export", "ranks_order", "loop_break")}


@pytest.mark.parametrize("name", RETYPED)
@given(st.data())
def test_a_nulled_or_retyped_field_costs_at_most_its_record(tmp_path_factory, name, data):
    records = json.loads(json.dumps(RETYPED[name]))
    kinds = {json.dumps([next(iter(one[1])), one[1].get("artifact")]): one for one in records}
    changed = data.draw(st.lists(st.sampled_from(sorted(kinds)), min_size=1, max_size=4, unique=True))
    for target in map(kinds.get, changed):
        is_json = (target[2] or "")[:1] in ("{", "[") and data.draw(st.booleans())
        value = json.loads(target[2]) if is_json else target[1]
        holder, key = data.draw(st.sampled_from([*places_in(value), ({}, "")]))
        holder[key] = data.draw(st.sampled_from(ODD_VALUES))
        target[2] = json.dumps(value) if is_json else target[2]
    lines = (
        f"{prefix}] {json.dumps(envelope)}\n" + ("" if text is None else "\t" + text.replace("\n", "\n\t") + "\n")
        for prefix, envelope, text in records
    )
    folder = tmp_path_factory.mktemp("retyped")
    (folder / "log").write_bytes(rewritten("".join(lines).encode(), str))
    run = tracepage.report(folder / "log", folder / "out")
    assert run.inputs[0].records >= len(records) - len(changed)


def test_a_huge_record_is_skipped_under_a_memory_cap(write, out):
    opening = compiled((0, 0)) + artifact("huge", "x")[:-1]
    filler = zstd.compress(b"x" * 10_000_000)
    log = write(zstd.compress(opening), filler * 70, zstd.compress(b"\n" + compiled((1, 0))))
    done = command(
        log, "-o", out, "-j", 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2)
    )
    assert done.returncode == 0 and b":4: skipped a record of more than" in done.stderr
    assert summary(out)["totals"]["compiles"] == 2
    (out / "raw.log").unlink()

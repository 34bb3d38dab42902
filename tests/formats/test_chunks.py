"""Where a log is cut makes no difference."""

import re

import pytest
from made_up_logs import interleaved
from reports import files_in
from support import XLA, content, log_text, logs

import tracepage
from tracepage.formats import chunks
from tracepage.inputs.log import whole

LOGS = {
    "breaks": lambda: log_text("graph_breaks"),
    "threads, old torch": lambda: log_text("threads", "2.5.1"),
    "two processes in one file": lambda: log_text("fork", "2.4.1") + log_text("reset") + log_text("loop_break"),
    "export": lambda: log_text("draft_export"),
    "cache keys": lambda: log_text("cache_near_miss"),
    "damaged": lambda: log_text("failures").replace(b'"ph": "E"', b"junk").replace(b"}\nV", b"}\nother\nV", 40)[:-99],
    "indentation lost": lambda: re.sub(rb"(?m)^\s+", b"", log_text("failures")),
    "interleaved ranks": lambda: interleaved(map(content, logs("ranks_order"))),
    "xla debug": lambda: (XLA / "causes/console.txt").read_bytes()[:-9000],
    "xla graphs": lambda: (XLA / "dynamo-joined/graphs.hlo.0").read_bytes(),
    "dispatch": lambda: (XLA / "dispatch/console.txt").read_bytes().replace(b"aten::sum]", b"aten::"),
    "all formats": lambda: b"".join(LOGS[name]() for name in ("export", "xla debug", "xla graphs", "dispatch")),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_cut_at_every_few_records_gives_the_same_report(name, write, tmp_path, monkeypatch):
    log = write(LOGS[name]())
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 30)
    tracepage.report(log, tmp_path / "whole")
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 300)
    tracepage.report(log, tmp_path / "cut")
    assert files_in(tmp_path / "cut") == files_in(tmp_path / "whole")


def test_chunks_cover_the_log_and_start_at_boundaries(write, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4)
    log = whole(write(b"@a\n@bb\n.\n" + b"." * 100_000 + b"\n@c\n@d"))
    pieces = [chunks.bytes_of(chunk) for chunk in chunks.cut(log, re.compile(b"\n@"))]
    assert [(piece[:3], len(piece)) for piece in pieces] == [(b"@a\n", 100_010), (b"@c\n", 5)]

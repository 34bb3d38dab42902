"""What is taken for a log, and what is said of the rest."""

import pytest
from packing import zipped
from reports import summary
from support import command, essence, logs

import tracepage


def test_standard_input(out):
    assert command("-", "-o", out, input=logs("loop_break")[0].read_bytes()).returncode == 0
    assert summary(out)["totals"]["compiles"] == 2


@pytest.mark.parametrize("marker", [".tracepage", "compile_directory.json"])
def test_a_report_is_read_by_its_raw_log(out, marker):
    first = tracepage.report(logs("reset"), out)
    (out / marker).unlink()
    again = tracepage.load(out)
    assert essence(again) == essence(first) and again.skipped == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"hello\n", "holds no record"),
        (bytes(5000), "not text"),
        (b'{"schemaVersion": 1, "traceEvents": []}', "profiler trace"),
        (b'// step 5\n{"schemaVersion": 1,\n"traceEvents": []}', "other text before its JSON"),
        (b'{"traceEvents": []}', "that torch.profiler did not write"),
        (b"<!doctype html><html>", "web page"),
        (b"PK\x03\x04 not really", "damaged"),
        (b"\x1f\x8b not really", "damaged"),
        (zipped({"notes.txt": b"hello"}), "holds no record"),
        (b'V1225 10:00:00.000000 7 a.py:1] {"cut', "cut off"),
    ],
)
def test_foreign_input_is_named(cli, write, out, data, cause):
    code, printed = cli(write(data), "-o", out)
    assert code == 1 and cause in printed and "TORCH_TRACE=" in printed and not out.exists()


def test_missing_and_foreign_files_beside_a_log_are_skipped(cli, write):
    assert cli("nowhere")[0] == 1
    code, printed = cli("nowhere", write(b"hello"), logs("reset")[0], "--strict")
    assert code == 0 and printed.count("skipped") == 2

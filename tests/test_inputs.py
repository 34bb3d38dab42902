"""Logs as people bring them give the clean log's result, or a message that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import re
import resource
import tarfile
import zipfile

import pytest
import zstandard
from support import XLA, artifact, command, compiled, content, essence, log_text, logs, summary

import tracepage
from tracepage.inputs import containers

CLEAN = {
    "torch-trace": log_text("loop_break"),
    "xla-debug": (XLA / "loop-hlo-meta/console.txt").read_bytes(),
    "xla-graphs": (XLA / "loop-hlo-plain/graphs.hlo.0").read_bytes(),
    "dispatch": (XLA / "dispatch/console.txt").read_bytes(),
}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def prefixed(prefix):
    return lambda data: b"".join(
        prefix.replace(b"N", b"%d" % (at % 60)) + line + b"\n" for at, line in enumerate(data.split(b"\n")[:-1])
    )


STRAYS = {"README": b"hello", "a/model.bin": bytes(999), "__MACOSX/._log": b"x"}
VARIANTS = {
    "gzip": gzip.compress,
    "zstd": zstandard.compress,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "zip": lambda data: zipped({**STRAYS, "a/b/log": data}),
    "tar.gz": lambda data: gzip.compress(tarred({**STRAYS, "./a/log": data})),
    "gzip in zip": lambda data: zipped({"log.gz": gzip.compress(data)}),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "utf-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without mark": lambda data: data.decode().encode("utf-16-le"),
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "no last newline": lambda data: data[:-1],
    "tabs to 4 spaces": lambda data: data.replace(b"\t", b"    "),
    "tabs to 8 spaces": lambda data: data.expandtabs(),
    "tabs lost": lambda data: data.replace(b"\t", b""),
    "spaces at line ends": lambda data: data.replace(b"\n", b" \n"),
    "no-break spaces": lambda data: data.replace(b" ", "\N{NO-BREAK SPACE}".encode()),
    "blank lines": lambda data: data.replace(b"\n", b"\n\n"),
    "fence": lambda data: b"```text\n" + data + b"```\n",
    "colour": lambda data: b"".join(b"\x1b[32m" + line + b"\x1b[0m\n" for line in data.split(b"\n")[:-1]),
    "torchrun": prefixed(b"[default0]:"),
    "rank": prefixed(b"[rank0]: "),
    "slurm": prefixed(b" 3: "),
    "ray": prefixed(b"\x1b[36m(Trainer pid=41, ip=10.0.0.2)\x1b[0m "),
    "compose": prefixed(b"train-1  | "),
    "ci": prefixed(b"2026-12-25T10:00:N.1234567Z "),
    "docker json": lambda data: b"".join(
        b'{"log":%b,"stream":"stderr"}\n' % json.dumps(line + "\n").encode() for line in data.decode().split("\n")[:-1]
    ),
}


@pytest.mark.parametrize("format", CLEAN)
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_result(load, format, variant):
    clean, brought = load(CLEAN[format]), load(VARIANTS[variant](CLEAN[format]))
    assert [(source.format, source.repairs) for source in clean.inputs] == [(format, [])]
    assert essence(brought) == essence(clean)
    assert len(brought.inputs[0].repairs) <= 2


@pytest.mark.parametrize("format", CLEAN)
def test_prose_around_a_log(load, format):
    data = CLEAN[format].replace(b"\t", b"")
    run = load(b"Here is my log, caf\xe9:\n\n```\n", data, b"```\n\nAny ideas?\n")
    assert essence(run)[0] == essence(load(CLEAN[format]))[0]


def test_all_formats_in_one_file(load):
    run = load(*CLEAN.values())
    assert {source.format for source in run.inputs} == set(CLEAN)
    assert (run.totals.compiles, run.xla.compilations, run.dispatch.events) == (2, 6, 82)
    assert not any(source.problems for source in run.inputs)


def test_a_payload_in_a_windows_code_page(write, out):
    run = tracepage.report(write(compiled((0, 0)), artifact("note", "café").replace("é".encode(), b"\xe9")), out)
    assert run.inputs[0].problems == [] and next(out.glob("*/note_*")).read_bytes().decode() == "café"


def test_windows_paths(load):
    path = json.dumps("C:\\Users\\ann\\model.py").encode()
    run = load(compiled((0, 1)).replace(b'"/home/user/project/scenario.py"', path))
    assert run.findings[0].file == "C:\\Users\\ann\\model.py"


def test_concatenated_logs_in_either_line_ending(load):
    run = load(log_text("reset"), log_text("loop_break").replace(b"\n", b"\r\n"), log_text("reset"))
    assert (run.totals.compiles, run.inputs[0].problems) == (8, [])


def test_standard_input(out):
    assert command("-", "-o", out, input=logs("loop_break")[0].read_bytes()).returncode == 0
    assert summary(out)["totals"]["compiles"] == 2


def test_a_cut_off_gzip_is_read_as_far_as_it_goes(load):
    packed = gzip.compress(log_text("graph_breaks"))
    run = load(packed[: len(packed) // 2])
    assert 3 < run.totals.compiles < 21 and "cut off" in run.inputs[0].problems[-1].message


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
        (b"V1225 10:00:00.000000 7 torch/_dynamo/guards.py:1] [0/1] [__recompiles] Recompiling f\n", "TORCH_LOGS text"),
        (b'{"schemaVersion": 1, "traceEvents": []}', "profiler trace"),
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


def timed(start, end, function, **rest):
    return compiled((0, 0), function=function, time=start, **rest) + compiled(
        (1, 0), function=function, time=end, **rest
    )


def test_a_folder_gives_the_newest_run(cli, write, tmp_path, out):
    spans = {"old": ("08", "09"), "a": ("10", "12"), "b": ("11", "14"), "c": ("13", "15")}
    for name, hours in spans.items():
        write(timed(*(f"1225 {hour}:00:00.000000" for hour in hours), name), name=f"logs/{name}.log")

    def functions(*flags):
        printed = cli(tmp_path / "logs", "-o", out, "--overwrite", *flags)[1]
        return {compile["function"] for compile in summary(out)["compiles"]}, "old.log" in printed

    assert functions() == ({"a", "b", "c"}, True)
    assert "old.log" in (out / "index.html").read_text()
    assert functions("--latest") == ({"c"}, True)
    assert functions("--all-logs") == (set(spans), False)
    assert tracepage.load(sorted((tmp_path / "logs").iterdir())).totals.compiles == 8


def test_a_run_across_new_years_eve(write, tmp_path, out):
    new_year = {"fields": {"start_time": 1798761600.0}}
    write(timed("1231 22:00:00.000000", "1231 22:30:00.000000", "old", **new_year), name="logs/old")
    write(timed("1231 23:59:00.000000", "0101 00:02:00.000000", "a", **new_year), name="logs/a")
    write(timed("0101 00:01:00.000000", "0101 00:05:00.000000", "b", **new_year), name="logs/b")
    assert {compile.function for compile in tracepage.report(tmp_path / "logs", out).compiles} == {"a", "b"}
    assert set(re.findall(r'"timestamp": "([\d-]+)', (out / "raw.jsonl").read_text())) == {"2026-12-31", "2027-01-01"}


def test_members_are_never_written_where_they_say(write, tmp_path):
    data = content(logs("reset")[0])
    archive = write(tarred({f"{tmp_path}/escaped": data, "../../escaped": data}), name="in/logs.tar")
    assert tracepage.report(archive, tmp_path / "in/out").totals.compiles == 6
    assert not [*tmp_path.rglob("escaped"), *tmp_path.parent.glob("escaped")]


def test_archive_limits(cli, write, monkeypatch):
    monkeypatch.setattr(containers, "MOST_MEMBERS", 10)
    monkeypatch.setattr(containers, "EXPANSION_FLOOR", 1000)
    nested = CLEAN["dispatch"]
    for _ in range(5):
        nested = gzip.compress(nested)
    for data, cause in (
        (zipped({f"{number}": b"" for number in range(11)}), "more than 10 members"),
        (lzma.compress(b"text\n" * 1_000_000), "expands to more than"),
        (nested, "layers"),
    ):
        code, printed = cli(write(data))
        assert code == 1 and cause in printed


def test_a_huge_record_is_skipped_under_a_memory_cap(write, out):
    opening = compiled((0, 0)) + artifact("huge", "x")[:-1]
    filler = zstandard.compress(b"x" * 10_000_000)
    log = write(zstandard.compress(opening), filler * 70, zstandard.compress(b"\n" + compiled((1, 0))))
    done = command(
        log, "-o", out, "-j", 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2)
    )
    assert done.returncode == 0 and b":4: skipped a record of more than" in done.stderr
    assert summary(out)["totals"]["compiles"] == 2
    (out / "raw.log").unlink()

"""Logs as people really bring them give the clean log's result."""

import bz2
import gzip
import json
import lzma

import pytest
from made_up_logs import artifact, compiled
from packing import CLEAN, tarred, zipped
from support import essence, log_text, zstd

import tracepage


def prefixed(prefix):
    return lambda data: b"".join(
        prefix.replace(b"N", b"%d" % (at % 60)) + line + b"\n" for at, line in enumerate(data.split(b"\n")[:-1])
    )


STRAYS = {"README": b"hello", "a/model.bin": bytes(999), "__MACOSX/._log": b"x"}


VARIANTS = {
    "gzip": gzip.compress,
    "zstd": zstd.compress,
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

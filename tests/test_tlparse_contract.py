"""tlparse's flags and files."""

import contextlib
import json
import os
import pty
import subprocess

import pytest
from support import COMMAND, compiled, content, files_in, log_text, logs, record, records_of

import tracepage


@pytest.mark.parametrize(
    "log", [logs("sigkill")[0], logs("ddp_diverge")[1], logs("draft_export")[0], logs("unicode_markup")[0]]
)
def test_pytorchs_own_call_passes_on_undamaged_logs(cli, out, log):
    out.mkdir()
    assert cli("-o", out, "--overwrite", "--no-browser", "--strict", log)[0] == 0


def test_strict_complains_of_damage_and_still_writes(cli, out):
    log = logs("torn_write")[0]
    assert cli(log)[0] == 0
    code, printed = cli(log, "-o", out, "--strict")
    line = content(log).rpartition(b"\nV")[0].count(b"\n") + 2
    assert code == 1 and f"{log}:{line}:" in printed and (out / "index.html").exists()


def test_strict_compile_id(cli, write):
    assert cli(logs("reset")[0], "--strict-compile-id")[0] == 0
    assert cli(write(compiled((0, 0)), record("aot_forward_graph", payload="g")), "--strict-compile-id")[0] == 1


def test_every_other_flag_is_accepted(cli, out):
    flags = ["-v", "-p", "-e", "-i", "--plain-text", "--export", "--inductor-provenance", "--latest"]
    assert cli(logs("provenance")[0].parent, "-o", out, *flags, "--custom-header-html", "<b>job 7</b>")[0] == 0
    assert "<b>job 7</b>" in (out / "index.html").read_text() and (out / "provenance_tracking_-_0_0_0.html").exists()
    assert cli("-V") == (0, f"tracepage {tracepage.__version__}\n")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--nope", "x"],
        ["x", "-j", "0"],
        ["x", "--bundle", "a.pdf"],
        ["run"],
        ["diff", "x"],
        ["check", "x", "--max-recompiles", "-1"],
    ],
)
def test_bad_usage_exits_2(cli, arguments):
    assert cli(*arguments)[0] == 2


def test_files_repeat_the_log(built):
    folder, logged = built("compiled_autograd"), list(records_of(log_text("compiled_autograd")))
    assert (folder / "raw.log").read_bytes() == log_text("compiled_autograd")
    events = [json.loads(payload) for _, envelope, payload in logged if "chromium_event" in envelope]
    assert json.loads((folder / "chromium_events.json").read_bytes()) == events
    table, *lines = map(json.loads, (folder / "raw.jsonl").read_text().splitlines())
    assert table == {"string_table": [envelope["str"][0] for _, envelope, _ in logged if "str" in envelope]}
    rest = [one for one in logged if not one[1].keys() & {"str", "chromium_event"}]
    for line, (prefix, envelope, payload) in zip(lines, rest, strict=True):
        assert envelope.items() <= line.items()
        assert prefix.endswith(f"{line['timestamp'][11:-1]} {line['thread']}{line['pathname']}:{line['lineno']}")
        assert payload == ((folder / line["payload_filename"]).read_bytes().decode() if payload is not None else None)
    directory = json.loads((folder / "compile_directory.json").read_bytes())
    assert {"[-/-]", "[0/0]", "[0/0_1]", "[!0/-/-]", "[!0/1/0_1]"} <= directory.keys()
    assert all((folder / entry["url"]).is_file() for group in directory.values() for entry in group["artifacts"])
    assert list(folder.glob("-_0_0_1/dynamo_output_graph_*.txt")) and list(
        folder.glob("0_-_-_0/compiled_autograd_graph_*.txt")
    )


def test_cache_entries_have_their_signs(built):
    [_, directory] = sorted(json.loads((built("cache_near_miss") / "compile_directory.json").read_bytes()).items())
    assert {entry["suffix"] for entry in directory[1]["artifacts"]} == {"", "✅", "❌"}


def test_two_string_tables_become_one(write, out):
    def process(pid, file):
        return record("str", [file, 0], pid=pid) + record(
            "dynamo_start", {"stack": [{"filename": 0}]}, id=(0, 0), pid=pid
        )

    tracepage.report(write(process(1, "a.py"), process(2, "b.py")), out)
    table, *lines = map(json.loads, (out / "raw.jsonl").read_text().splitlines())
    assert [table["string_table"][line["dynamo_start"]["stack"][0]["filename"]] for line in lines] == ["a.py", "b.py"]


@pytest.mark.parametrize("name", ["hf_train", "ranks_order"])
def test_equal_input_gives_equal_bytes_on_one_core_or_two(tmp_path, name):
    for jobs in "12":
        arguments = [
            logs(name)[0].parent,
            "-j",
            jobs,
            "-o",
            f"{jobs}/out",
            "--bundle",
            f"{jobs}/a.html",
            "--bundle",
            f"{jobs}/a.zip",
        ]
        subprocess.run([*COMMAND, *arguments], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": jobs}, check=True)
    assert files_in(tmp_path / "1") == files_in(tmp_path / "2")


@pytest.mark.parametrize(
    ("display", "flags", "opens"), [(":1", [], True), ("", [], False), (":1", ["--no-browser"], False)]
)
def test_on_a_terminal_it_shows_progress_and_opens_a_browser(write, out, tmp_path, display, flags, opens):
    (browser := write(f"#!/bin/sh\necho $1 > {tmp_path}/opened\n".encode(), name="browser")).chmod(0o700)
    environment = os.environ | {
        "BROWSER": str(browser),
        "DISPLAY": display,
        "WAYLAND_DISPLAY": "",
        "TQDM_NCOLS": "80",
        "TQDM_NROWS": "9",
    }
    reading, terminal = pty.openpty()
    log = logs("llama12_train" if opens else "reset")[0]
    shown = b""
    with subprocess.Popen([*COMMAND, log, "-o", out, *flags], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        with contextlib.suppress(OSError), open(reading, "rb", buffering=0) as screen:
            while piece := screen.read(4096):
                shown += piece
    assert ((tmp_path / "opened").exists(), b"Reading" in shown) == (opens, opens)

"""The main command, with tlparse's flags."""

import contextlib
import os
import pty
import subprocess
from unittest import mock

import pytest
from made_up_logs import compiled, record
from support import COMMAND, content, logs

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


def test_the_findings_are_printed_before_any_page_is_written(cli, out, capsys):
    printed_by_then = []
    with mock.patch(
        "tracepage.reporting.writing.write_assets", lambda sink: printed_by_then.append(capsys.readouterr().out)
    ):
        _, printed_later = cli(logs("graph_breaks")[0], "-o", out)
    assert "warning: " in printed_by_then[0]
    assert printed_later.strip().startswith("Report: ")

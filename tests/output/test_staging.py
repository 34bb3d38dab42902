"""Nothing is lost when a report is replaced."""

import os
import resource
import signal
import subprocess
import sys

import pytest
from reports import dead_links, files_in, summary
from support import COMMAND, command, content, log_text, logs

import tracepage
from tracepage.reporting import writing

LOG = logs("reset")[0]


def test_the_default_folder_is_replaced_unasked_and_a_named_one_is_not(cli, tmp_path):
    assert [cli(LOG)[0], cli(LOG)[0], cli(LOG, "-o", "named")[0]] == [0, 0, 0]
    code, printed = cli(LOG, "-o", "named")
    assert code == 1 and "--overwrite" in printed
    assert cli(LOG, "-o", "named", "--overwrite")[0] == 0
    assert sorted(os.listdir(tmp_path)) == ["named", "tl_out"]


def test_only_a_report_is_replaced(cli, write, out):
    write(b"mine", name="out/index.html")
    assert cli(LOG, "-o", out, "--overwrite")[0] == 1 and files_in(out) == {"index.html": b"mine"}
    write(b"{}", name="out/compile_directory.json")
    write(b"stale", name="out/-_9_0_0/graph_0.txt")
    write(b"mine", name="out/notes.txt")
    assert cli(LOG, "-o", out, "--overwrite")[0] == 0
    assert (out / "notes.txt").read_bytes() == b"mine" and not (out / "-_9_0_0").exists()


def test_a_folder_that_holds_the_input_is_not_replaced(cli, out, tmp_path):
    cli(LOG, "-o", out)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/log").symlink_to(out / "raw.log")
    before = files_in(out)
    for source in (out / "raw.log", out, tmp_path / "links"):
        code, printed = cli(source, "-o", out, "--overwrite")
        assert code == 1 and "holds the input" in printed and files_in(out) == before


def test_the_current_folder_can_be_the_target(cli, tmp_path):
    assert [cli(LOG, "-o", ".")[0], cli(logs("loop_break")[0], "-o", ".", "--overwrite")[0]] == [0, 0]
    assert summary(tmp_path)["totals"]["compiles"] == 2 and not list(tmp_path.glob(".tracepage-*"))


@pytest.mark.parametrize("name", ["recompiles", "hf_train", "ddp_diverge"])
def test_a_full_disk_leaves_the_old_report_whole(name, write, out, tmp_path):
    tracepage.report(LOG, out)
    before = files_in(out)
    inputs = [write(content(log), name=f"in/{log.stem}") for log in logs(name)]
    done = command(
        *inputs, "-o", out, "--overwrite", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)
    )
    assert done.returncode == 1 and b"cannot write the report" in done.stderr and b"Traceback" not in done.stderr
    assert files_in(out) == before and sorted(os.listdir(tmp_path)) == ["in", "out"]


def test_an_unwritable_target(cli, write):
    code, printed = cli(LOG, "-o", write(b"a file") / "out")
    assert code == 1 and "cannot write the report" in printed


def test_two_builds_into_one_folder_leave_one_whole_report(out, tmp_path):
    builds = [
        subprocess.Popen([*COMMAND, logs(name)[0], "-o", out, "--overwrite"]) for name in ("recompiles", "graph_breaks")
    ]
    assert [build.wait() for build in builds] == [0, 0]
    assert len(list(out.glob("*/compilation_metrics_*.html"))) == summary(out)["totals"]["compiles"]
    assert dead_links(out) == [] and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_the_report_is_no_more_readable_than_its_log(cli, write, out, tmp_path, mode):
    (log := write(log_text("reset"))).chmod(mode)
    cli(log, "-o", out, "--bundle", "report.html", "--bundle", "report.zip")
    umask = os.umask(0)
    os.umask(umask)
    assert {file.stat().st_mode & 0o44 for file in (out, *out.rglob("*"), *tmp_path.glob("report.*"))} == {
        mode & 0o44 & ~umask
    }


def test_folders_of_the_users_are_carried_over_whatever_their_names(cli, write, out):
    cli(LOG, "-o", out)
    for name in ("before", "rank_0"):
        write(b"mine", name=f"out/{name}/mine.txt")
    assert cli(*logs("ddp_diverge"), "-o", out, "--overwrite")[0] == 0
    assert sorted(file.parent.name for file in out.glob("*/mine.txt")) == ["before", "rank_0.kept"]


def test_ctrl_c_leaves_the_old_report_whole(cli, out, tmp_path, monkeypatch):
    cli(LOG, "-o", out)
    before = files_in(out)
    monkeypatch.setattr(writing, "write_directory", lambda *_: signal.raise_signal(signal.SIGINT))
    assert cli(logs("loop_break")[0], "-o", out, "--overwrite")[0] == 130
    assert files_in(out) == before and os.listdir(tmp_path) == ["out"]


KILLED_BEFORE_THE_SWAP = """
import os, signal, sys, tracepage.cli
from tracepage.output.staging import Staging
Staging.swap = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
tracepage.cli.main()
"""


def test_a_kill_in_mid_build_costs_nothing_and_is_cleared_up(out, tmp_path):
    tracepage.report(LOG, out)
    before = files_in(out)
    arguments = [logs("loop_break")[0], "-o", out, "--overwrite"]
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_THE_SWAP, *arguments], check=False)
    assert killed.returncode == -signal.SIGKILL and list(tmp_path.glob(".tracepage-build-*/new/index.html"))
    assert files_in(out) == before
    tracepage.report(LOG, out, overwrite=True)
    assert os.listdir(tmp_path) == ["out"]

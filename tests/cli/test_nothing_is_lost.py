"""Inputs and results survive odd commands and odd surroundings."""

import os
import shlex
import subprocess
import sys
import zipfile

import pytest
from made_up_logs import compiled
from support import COMMAND

TRACEPAGE = shlex.join(COMMAND)


def shell(line, folder):
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True, check=False)


def test_a_bundle_never_replaces_an_input_that_was_found_in_a_folder(cli, out, tmp_path):
    archive = tmp_path / "dir/logs.zip"
    archive.parent.mkdir()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("a.log", compiled((0, 0)))
    before = archive.read_bytes()
    code, printed = cli(archive.parent, "-o", out, "--bundle", archive, "--overwrite")
    assert (code, "is an input" in printed, archive.read_bytes()) == (1, True, before)
    assert shell(f"{TRACEPAGE} - --bundle dir/logs.zip --overwrite < dir/logs.zip", tmp_path).returncode == 1
    assert archive.read_bytes() == before


def test_an_earlier_bundle_is_replaced_only_while_its_logs_are_there(cli, out, write):
    log = write(compiled((0, 0)), name="dir/a.log")
    command = (log.parent, "-o", out, "--overwrite", "--bundle", log.parent / "report.zip")
    assert [cli(*command)[0], cli(*command)[0]] == [0, 0]
    log.unlink()
    assert cli(*command, "--redact-code")[0] == 1


def into_a_closed_pipe(arguments, folder):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        return subprocess.run([*COMMAND, *map(str, arguments)], cwd=folder, stdout=pipe, stderr=pipe, check=False)


def test_a_closed_pipe_costs_no_bundle_report_or_exit_code(write, tmp_path):
    log = write(compiled((0, 0)))
    assert into_a_closed_pipe([log, "--bundle", "x.zip"], tmp_path).returncode == 0
    assert (tmp_path / "x.zip").exists()
    program = ["sh", "-c", f'cp {log} "$TORCH_TRACE"; exit 7']
    assert into_a_closed_pipe(["run", "-o", "ran", "--", *program], tmp_path).returncode == 7
    assert (tmp_path / "ran/index.html").exists()


def test_run_reports_after_its_terminal_closes(write, tmp_path):
    terminal, its_end = os.openpty()
    program = f'cp {write(compiled((0, 0)))} "$TORCH_TRACE"; echo ready; exec sleep 60'
    take_the_terminal = (
        "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY); os.execv(sys.argv[1], sys.argv[1:])"
    )
    command = [sys.executable, "-c", take_the_terminal, *COMMAND, "run", "--", "sh", "-c", program]
    process = subprocess.Popen(
        command, cwd=tmp_path, stdin=its_end, stdout=its_end, stderr=its_end, start_new_session=True
    )
    os.close(its_end)
    assert b"ready" in os.read(terminal, 100)
    os.close(terminal)
    assert process.wait(60) == 129
    assert (tmp_path / "tl_out/index.html").exists()


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("ln -s loop loop; {} a.log -o loop", 1),
        ("ln -s loop loop; {} run -o loop -- true", 1),
        ("ln -s loop.zip loop.zip; {} loop.zip", 1),
        ("{} a.log >&-", 0),
        ("{} a.log 2>&-", 0),
        ("{} - <&-", 1),
        ("{} check a.log >/dev/full", 0),
    ],
)
def test_odd_surroundings_give_a_plain_message_or_success(write, tmp_path, line, code):
    write(compiled((0, 0)), name="a.log")
    done = shell(line.format(TRACEPAGE), tmp_path)
    assert done.returncode == code
    assert "itself failed" not in done.stderr and "Traceback" not in done.stderr

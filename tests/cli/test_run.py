"""`tracepage run`"""

import signal
import subprocess
import sys

import pytest
from reports import summary
from support import COMMAND, command, logs

# Stands in for a program that compiles: it puts a real log where TORCH_TRACE says.
PROGRAM = f"""
import os, shutil, sys, time
shutil.copy({str(logs("loop_break")[0])!r}, os.environ["TORCH_TRACE"])
print("out", os.environ.get("INDUCTOR_PROVENANCE"), sys.argv[1:], flush=True)
print("err", file=sys.stderr)
"""


@pytest.mark.parametrize(("ending", "code"), [("", 0), ("sys.exit(3)", 3), ("os.kill(os.getpid(), 9)", 137)])
def test_run_reports_and_exits_as_the_program_did(tmp_path, ending, code):
    for number in (1, 2):
        done = command("run", "--detailed", "--", sys.executable, "-c", PROGRAM + ending, "-o", "--", cwd=tmp_path)
        assert (
            done.returncode == code
            and done.stdout.startswith(b"out 1 ['-o', '--']\n")
            and done.stderr.startswith(b"err\n")
        )
        assert (f"ended with exit code {code}.".encode() in done.stdout) == bool(code)
        assert summary(tmp_path / "tl_out")["totals"]["compiles"] == 2
        assert len(list(tmp_path.glob("tl_logs/run_*/*.log*"))) == number


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_run_passes_signals_on_and_still_reports(tmp_path, number):
    arguments = [*COMMAND, "run", "--", sys.executable, "-c", PROGRAM + "time.sleep(60)"]
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(
        arguments, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert summary(tmp_path / "tl_out")["totals"]["compiles"] == 2


def test_run_without_a_compile_or_a_program(cli, write, tmp_path):
    code, printed = cli("run", "--", sys.executable, "-c", "pass")
    assert code == 0 and "nothing was compiled" in printed
    assert cli("run", "--", "no-such-program")[0] == 127
    write(b"mine", name="taken/file")
    assert cli("run", "-o", "taken", "--", "touch", "ran")[0] == 1 and not (tmp_path / "ran").exists()


def test_a_command_that_fails_before_it_compiles_is_not_given_the_usual_reasons(cli):
    code, printed = cli("run", "--", sys.executable, "-c", "import no_such_module")
    assert code == 1 and "exit code 1 before anything was compiled" in printed and "usual reasons" not in printed


def test_a_program_in_place_of_its_log(cli, tmp_path):
    (tmp_path / "train.py").write_text("import torch\n\ntorch._dynamo.config.capture_scalar_outputs = True\n")
    code, printed = cli("train.py")
    assert code == 1 and "it is a program" in printed and "tracepage run --" in printed

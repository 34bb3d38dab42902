"""Runs of plain Python commands with the probe in them. None needs torch."""

import os
import subprocess
import sys

import psutil
import pytest

from tracepage.trials.plans import first_plan
from tracepage.trials.processes import wait_for
from tracepage.trials.runner import Runner

WITH_A_DAEMON = """
import os, pathlib, subprocess, sys, time
starter = "import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True, stdout=-3).pid)"
daemon = int(subprocess.check_output([sys.executable, "-c", starter]))
print(os.getpid(), daemon, subprocess.Popen(["sleep", "600"]).pid, flush=True)
"""
STOP = "pathlib.Path(os.environ['TRACEPAGE_PROBE']).with_name(f'stopped_uncompiled_{os.getpid()}.mark').touch()\n"


@pytest.fixture
def runner(tmp_path):
    return lambda program, *flags: Runner([sys.executable, *flags, "-c", program], tmp_path, {})


def survivors(run):
    pids = set(map(int, run.console.read_text().split()))
    assert len(pids) == 3
    return [one for one in psutil.process_iter(["status"]) if one.pid in pids and one.info["status"] != "zombie"]


@pytest.mark.parametrize(("ending", "code"), [("", 0), ("sys.exit(3)", 3), ("os.kill(os.getpid(), 9)", 137)])
def test_a_command_that_ends_leaves_no_process(runner, ending, code):
    run = runner(WITH_A_DAEMON + ending).run(first_plan(None))
    assert (run.command.exit_code, run.command.was_stopped, survivors(run)) == (code, False, [])


def test_a_command_that_has_had_enough_steps_is_stopped(runner):
    run = runner(WITH_A_DAEMON + STOP + "time.sleep(600)").run(first_plan(None))
    assert (run.command.exit_code, run.command.was_stopped, survivors(run)) == (None, True, [])


def test_a_command_that_runs_out_of_time_has_not_gone_well(runner):
    run = runner("import time; time.sleep(600)").run(first_plan(None), most_seconds=0.1)
    assert run.ran_out_of_time and not run.command.has_gone_well


def test_ctrl_c_leaves_no_process(runner, tmp_path):
    def interrupt(has_ended):
        wait_for(lambda: has_ended() or (tmp_path / "run_1/console").read_text().endswith("\n"))
        raise KeyboardInterrupt

    run = runner(WITH_A_DAEMON + "time.sleep(600)").run(first_plan(None), follow=interrupt)
    assert (run.was_interrupted, survivors(run)) == (True, [])


def test_every_run_draws_the_same_numbers_and_has_the_same_order_in_a_set(runner):
    repeating = runner("import random; print(random.random(), set('abcdefgh'))")
    first, second = (repeating.run(first_plan(None)).console.read_text() for _ in range(2))
    assert first == second and first.startswith("0.")


def test_the_program_keeps_its_sitecustomize_and_its_path_and_gets_a_cache_of_its_own(runner, tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text("OWNER = 'the user'")
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", os.devnull)
    program = (
        "import os, sys, sitecustomize as own; print(own.OWNER, sys.path[1], os.environ['TORCHINDUCTOR_CACHE_DIR'])"
    )
    run = runner(program).run(first_plan(None))
    assert run.console.read_text().startswith(f"the user {site} {tmp_path}")
    assert run.marks("loaded")


def test_a_python_that_ignores_the_path_is_noticed(runner):
    assert not runner("pass", "-I").run(first_plan(None)).marks("loaded")


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        (["no-such-program"], 127, "no-such-program"),
        ([sys.executable, "-c", "pass"], 0, "othing was compiled"),
        ([sys.executable, "-I", "-c", "pass"], 0, "PYTHONPATH"),
        ([sys.executable, "-c", "1 / 0"], 1, "ZeroDivisionError"),
    ],
)
def test_a_command_that_compiles_nothing_runs_once_and_is_explained(cli, command, code, words):
    got, printed = cli("measure", "--", *command)
    assert (got, words in printed, "Run 2" in printed) == (code, True, False), printed


def test_a_job_in_which_no_step_is_seen_says_once_that_it_will_not_be_stopped(cli, monkeypatch):
    monkeypatch.setattr("tracepage.trials.runner.SILENT_SECONDS", 0)
    printed = cli("measure", "--", sys.executable, "-c", "import time; time.sleep(0.2)")[1]
    assert printed.count("the job is not stopped") == 1


def test_every_run_reads_its_input_from_where_the_caller_left_it(tmp_path):
    (tmp_path / "input").write_text("for the script\nfor the program\n")
    twice = f"""
import sys, pathlib
from tracepage.trials.plans import first_plan
from tracepage.trials.runner import Runner
runner = Runner([sys.executable, "-c", "print(input())"], pathlib.Path({str(tmp_path)!r}), {{}})
print(*(runner.run(first_plan(None)).console.read_text() for _ in range(2)), sep="", end="")
"""
    with (tmp_path / "input").open("rb", buffering=0) as file:
        file.seek(len("for the script\n"))
        assert subprocess.check_output([sys.executable, "-c", twice], stdin=file) == b"for the program\n" * 2


def test_a_file_that_is_missing_after_a_run_is_not_blamed_on_the_command(cli, monkeypatch):
    def lose_a_file(run):
        raise FileNotFoundError(2, "No such file or directory", "profile.json")

    monkeypatch.setattr("tracepage.trials.runner._gather", lose_a_file)
    code, printed = cli("measure", "--", sys.executable, "-c", "pass")
    assert code == 1 and "cannot keep the files of a run: No such file" in printed

"""A run's exit code and its console's findings, wherever the run is read from."""

import json
import shutil

import pytest
from made_up_logs import compiled
from reports import page_text, summary
from support import FIXTURES, XLA, command

import tracepage

GREEN = "No problems found"
ERRORS = FIXTURES / "run-time-errors"
EXPORTS = FIXTURES / "non-strict-exports"


@pytest.fixture
def run(write, tmp_path, monkeypatch):
    """Runs a command that leaves these logs, prints this text and then ends so."""
    monkeypatch.chdir(tmp_path)

    def run(ending, text=b"", logs=None):
        logs = logs or [write(compiled((0, 0)))]
        program = f'cp {" ".join(map(str, logs))} "$TORCH_TRACE"; cat {write(text)} >&2; {ending}'
        done = command("run", "--bundle", "report.zip", "--", "sh", "-c", program, text=True)
        return done.returncode, done.stdout

    return run


def stored(folder):
    shutil.copytree(folder / "tl_logs/run_1", folder / "copy")
    return [folder / name for name in ("tl_logs", "tl_logs/run_1", "copy", "tl_out", "report.zip")]


@pytest.mark.parametrize(("ending", "code"), [("exit 0", 0), ("exit 3", 3), ("kill -9 $$", 137)])
@pytest.mark.parametrize("ranks", [[None], [0, 1]])
def test_the_exit_code_is_part_of_every_verdict(run, cli, write, tmp_path, ending, code, ranks):
    logs = [write(compiled((0, 0), pid=7 + (rank or 0), rank=rank)) for rank in ranks]
    exit_code, printed = run(ending, logs=logs)
    assert exit_code == code
    for text in (printed, *map(page_text, (tmp_path / "tl_out").glob("**/index.html"))):
        assert (GREEN in text, f"ended with exit code {code}." in text) == (not code, bool(code))
    for path in stored(tmp_path):
        again = tracepage.load(path)
        assert (again.command.exit_code, again.skipped, cli("check", path)[0]) == (code, [], int(bool(code)))
    assert tracepage.load(logs).command is None


def test_only_the_newest_run_counts(run):
    run("exit 3")
    run("exit 0", logs=[FIXTURES / "non-strict-exports/range_guard/fixed/*"])
    codes = {tracepage.load(f"tl_logs/run_{number}").command.exit_code for number in (1, 2)}
    assert (codes, tracepage.load("tl_logs", all_logs=True).command.exit_code) == ({0, 3}, 3)
    newest = tracepage.load("tl_logs")
    assert newest.command.exit_code == (3 if "run_1" in newest.inputs[0].path else 0)


@pytest.mark.parametrize("left", [b'{"tracepage_command":{"exit_code":null}}', b'{"tracepage_command":{"exi'])
def test_a_run_that_was_killed_with_its_command(cli, write, left):
    write(compiled((0, 0)), name="logs/a.log")
    code, printed = cli("check", write(left, name="logs/command.json").parent)
    assert code == 1 and "has not been seen to end" in printed


@pytest.mark.parametrize("backend", ["eager", "aot_eager", "inductor"])
def test_an_error_at_run_time_is_the_programs_and_is_kept(run, tmp_path, backend):
    run("exit 1", (ERRORS / f"{backend}.txt").read_bytes())
    [finding] = summary(tmp_path / "tl_out")["findings"]
    assert finding["title"].startswith("The program failed at run time") and finding["file"].endswith("scenario.py")
    for path in stored(tmp_path):
        again = tracepage.load(path)
        assert [json.loads(one.model_dump_json()) for one in again.findings] == [finding]
        assert (again.totals.failures, [compile.status for compile in again.compiles]) == (0, ["ok"])


def test_an_error_that_was_caught_is_none(run, load):
    text = (ERRORS / "aot_eager.txt").read_bytes()
    assert GREEN in run("exit 0", text)[1]
    in_a_function = text.replace(b"in <module>", b"in train")
    assert load(in_a_function, b"step 2\n").findings == [] != load(in_a_function).findings
    later = b"".join(text.splitlines(keepends=True)[:3]) + b"KeyError: 'x'\n"
    assert load(text, b"step 2\n", later).findings == []


def test_ctrl_c(run, load):
    running = (ERRORS / "interrupted_running.txt").read_bytes()
    assert "The command was interrupted (exit code 130)." in run("exit 130", running)[1]
    assert load(running).findings == []
    [finding] = load((ERRORS / "interrupted_backend.txt").read_bytes()).findings
    assert finding.title.endswith("in Backend") and "Tracing" not in finding.advice


def test_an_export_that_succeeded(run):
    logs = list((EXPORTS / "batch_one/logs").iterdir())
    assert tracepage.load(logs).findings and GREEN in run("exit 0", logs=logs)[1]


@pytest.mark.parametrize("name", ["batch_one", "range_guard"])
@pytest.mark.parametrize("options", [[], ["--redact"]])
def test_a_report_keeps_what_named_text_added(cli, tmp_path, name, options):
    cli(EXPORTS / name / "logs", EXPORTS / name / "console.txt", "--bundle", "report.zip", *options)
    for path in ("tl_out", "report.zip"):
        assert tracepage.load(path).model_dump()["findings"] == summary(tmp_path / "tl_out")["findings"]
        assert cli("check", path)[0] == 1


@pytest.mark.parametrize("ranks", [[None], [0, 1]])
@pytest.mark.parametrize("tags", [["[rank3]: "], ["[rank0]: ", "[rank1]: "], ["0: ", "1: ", "2: "]])
def test_another_runs_output_in_the_folder(cli, write, tmp_path, ranks, tags):
    for rank in ranks:
        write(compiled((0, 0), pid=7 + (rank or 0), rank=rank), name=f"logs/{rank}.log")
    lines = (FIXTURES / "public-reports/missing_fake/console.txt").read_text().splitlines(keepends=True)
    text = write("".join(tag + line for line in lines for tag in tags).encode(), name="logs/slurm-1.out")
    code, printed = cli("check", "logs")
    assert code == 0 and "may be of another run" in printed
    assert [compile.rank for compile in tracepage.report("logs", tmp_path / "out").compiles] == ranks
    assert cli("check", "out")[0] == 0 and cli("check", text, "logs")[0] == 1


def test_a_dispatcher_trace_is_called_one(cli):
    printed = cli(XLA / "dispatch/console.txt")[1]
    assert "Dispatcher trace" in printed and "Cannot be judged" not in printed and GREEN not in printed

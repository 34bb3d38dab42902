"""`tracepage measure` on jobs as people start them, with a real torch."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch

MEASURED = Path(__file__).parents[2] / "fixtures/measured"
TRACEPAGE = [sys.executable, "-m", "tracepage"]
PYTHON = sys.executable
START = """\
import itertools, os, sys, time
import torch
from torch import nn

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(32, 32), nn.Linear(32, 32)

    def forward(self, x):
        return self.second(self.first(x).relu())

def compiled():
    return torch.compile(Model(), backend="eager")

def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for x in batches:
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()

def batches(count=10):
    return (torch.randn(8, 32) for _ in (range(count) if count else itertools.count()))

"""
TRAIN = "train(compiled(), batches())"


class Job:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"OMP_NUM_THREADS": "1", "JOB_FOLDER": str(folder)}

    def write(self, ending, name="train.py"):
        (self.folder / name).write_text(START + ending + "\n")

    def start(self, *arguments):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL, "text": True}
        return subprocess.Popen([*TRACEPAGE, *arguments], cwd=self.folder, env=self.environment, **options)

    def finish(self, process):
        self.printed, self.code = process.communicate(timeout=600)[0], process.returncode
        assert "tracepage itself failed" not in self.printed, self.printed
        environments = (one.info["environ"] or {} for one in psutil.process_iter(["environ"]))
        assert not any(one.get("JOB_FOLDER") == str(self.folder) for one in environments), "a process is left"

    def measure(self, *command, options=()):
        self.finish(self.start("measure", *options, "--", *(command or (PYTHON, "train.py"))))

    @property
    def summary(self):
        return json.loads((self.folder / "tl_out/summary.json").read_bytes())

    def assert_healthy(self, steps=10):
        assert self.code == 0, self.printed
        measured = self.summary["measured"]
        assert (measured["results"]["verdict"], measured["steps"]) == ("same", steps), self.printed
        assert measured["compiled_share"] > 0.95, self.printed
        assert "Run 3" not in self.printed and "could not" not in self.printed, self.printed


@pytest.fixture
def job(tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` ignores it, and children inherit that
    return Job(tmp_path)


def test_a_module_beside_another_sitecustomize_leaves_the_users_cache_alone(job):
    (site := job.folder / "site").mkdir()
    (site / "sitecustomize.py").write_text("import builtins\nbuiltins.BATCHES = 10\n")
    (cache := job.folder / "cache").mkdir()
    job.environment["PYTHONPATH"] = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    job.environment["TORCHINDUCTOR_CACHE_DIR"] = str(cache)
    job.write("model = torch.compile(nn.Linear(32, 32))\nwith torch.no_grad():\n    list(map(model, batches(BATCHES)))")
    job.measure(PYTHON, "-m", "train")
    job.assert_healthy()
    assert list(cache.iterdir()) == []
    assert job.summary["measured"]["speedup"] and job.summary["profile"]["compiled_seconds"]
    assert job.printed.index("more than once") < job.printed.index("Run 1")


def test_a_shell_script_with_an_endless_job_is_stopped_and_goes_no_further(job):
    job.write("train(compiled(), batches(None))")
    (job.folder / "job.sh").write_text(f"sleep 1000 &\nPYTHONPATH=src:$PYTHONPATH {PYTHON} train.py\ntouch uploaded\n")
    job.measure("sh", "job.sh", options=["--steps", "8"])
    job.assert_healthy(steps=8)
    assert job.summary["measured"]["stopped"] and "stopped after 8 steps" in job.printed
    assert not (job.folder / "uploaded").exists()


def test_a_script_that_replaces_the_path_gets_the_log_and_the_reason(job):
    job.write(TRAIN)
    job.measure("sh", "-c", f"{PYTHON} -V && PYTHONPATH=src {PYTHON} train.py")
    assert (job.code, job.summary["totals"]["compiles"]) == (0, 1)
    assert job.summary["measured"]["results"]["verdict"] == "unknown"
    assert "PYTHONPATH=src:$PYTHONPATH" in job.printed


def test_pytest(job):
    job.write(f"def test_training():\n    {TRAIN}", "test_model.py")
    job.measure(PYTHON, "-m", "pytest", "-q", "test_model.py")
    job.assert_healthy()


def test_an_endless_job_of_two_ranks(job):
    job.write(
        "torch.distributed.init_process_group('gloo')\n"
        "train(torch.compile(nn.parallel.DistributedDataParallel(Model()), backend='eager'), batches(None))"
    )
    job.environment["GLOO_SOCKET_IFNAME"] = "lo"
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    job.measure(PYTHON, *launcher, "train.py", options=["--steps", "10"])
    job.assert_healthy()
    assert {compile["rank"] for compile in job.summary["compiles"]} == {0, 1}


def test_a_spawned_process(job):
    job.write(f"def work(rank):\n    {TRAIN}\nif __name__ == '__main__':\n    torch.multiprocessing.spawn(work)")
    job.measure()
    job.assert_healthy()


def test_workers_that_load_the_data(job):
    job.write(
        "class Data(torch.utils.data.Dataset):\n"
        "    __len__, __getitem__ = lambda self: 40, lambda self, index: torch.randn(32)\n"
        "loader = torch.utils.data.DataLoader(Data(), batch_size=8, shuffle=True, num_workers=2)\n"
        "train(compiled(), (x for epoch in range(2) for x in loader))"
    )
    job.measure()
    job.assert_healthy()


def test_threads_that_serve_requests(job):
    job.write(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "model = compiled()\n"
        "with ThreadPoolExecutor(3) as pool:\n"
        "    list(pool.map(model, list(batches(30))))"
    )
    job.measure()
    job.assert_healthy(steps=30)


def test_a_program_with_a_profiler_keeps_it(job):
    job.write(
        "model = compiled()\ntrain(model, batches(2))\n"
        "with torch.profiler.profile() as profile:\n    train(model, batches(8))\n"
        "assert any('addmm' in event.name for event in profile.events())"
    )
    job.measure()
    assert (job.code, job.summary["measured"]["results"]["verdict"]) == (0, "same"), job.printed
    assert "a profiler of its own" in job.printed


@pytest.mark.parametrize(
    ("program", "code", "words"), [("print(1 / 0)", 1, "ZeroDivisionError"), ("print(1)", 0, "othing was compiled")]
)
def test_a_program_that_ends_before_it_compiles(job, program, code, words):
    job.measure(PYTHON, "-c", program)
    assert (job.code, words in job.printed, "Run 2" in job.printed) == (code, True, False), job.printed


def test_a_compile_that_fails_is_a_failure_and_no_wrong_result(job):
    job.write(
        "def step(x):\n    print(end='')\n    return x + 1\n"
        "list(map(torch.compile(step, backend='eager', fullgraph=True), batches()))"
    )
    job.measure()
    assert (job.code, job.summary["measured"]["results"]["verdict"]) == (1, "unknown")
    assert [one["kind"] for one in job.summary["findings"] if one["severity"] != "info"] == ["failure"]


@pytest.mark.parametrize(("run", "verdict"), [(1, None), (2, "unknown"), (3, "unknown")])
def test_ctrl_c_leaves_no_process_and_gives_what_was_learnt(job, run, verdict):
    """The results differ, so there is a third run."""
    job.write(
        "open('runs', 'a').write('.')\n"
        "shift = torch.compile(lambda x: x + torch.compiler.is_compiling(), backend='eager')\n"
        "list(map(shift, batches()))\n"
        f"if len(open('runs').read()) == {run}:\n"
        "    os.system('touch waiting; sleep 1000')"
    )
    process = job.start("measure", "--", PYTHON, "train.py")
    while not (job.folder / "waiting").exists() and process.poll() is None:
        time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    job.finish(process)
    assert job.code == 130
    if verdict:
        assert (job.summary["measured"]["results"]["verdict"], job.summary["measured"]["compiled_share"]) == (
            verdict,
            1,
        )


@pytest.mark.parametrize(
    ("name", "is_excluded"), [("uncompiled-by-exclusion", True), ("uncompiled-after-a-break", False)]
)
def test_only_what_the_program_excluded_is_called_so(job, name, is_excluded):
    job.measure(PYTHON, str(MEASURED / name / "scenario.py"))
    part = job.summary["measured"]["uncompiled"][0]
    assert (part["name"], part["reason"] == "excluded") == ("model.back", is_excluded)


def test_the_probe_changes_nothing_that_is_compiled(job):
    job.write(
        "class Noisy(Model):\n"
        "    def forward(self, x):\n"
        "        x = self.first(x)\n"
        "        print(end='')\n"
        "        return self.second(x) if x.sum() > -1e9 else x\n"
        "model = Noisy()\n"
        "model.second = torch.compile(model.second, backend='eager')\n"
        "train(torch.compile(model, backend='aot_eager', dynamic=False), (torch.ones(n, 32) for n in [2, 3, 4] * 4))"
    )

    def compiled():
        findings = [one for one in job.summary["findings"] if one["kind"] not in ("uncompiled", "slow-run")]
        return (
            sorted((one["fingerprint"], one["title"], one["line"], one["count"]) for one in findings),
            [(one["id"], one["function"], one["status"]) for one in job.summary["compiles"]],
            job.summary["compiled"],
        )

    job.finish(job.start("run", "--", PYTHON, "train.py"))
    plain = compiled()
    job.measure()
    assert len(plain[0]) >= 3 and compiled() == plain


@pytest.mark.skipif(not torch.__version__.startswith("2.13"), reason="the fault is that version's")
def test_the_script_for_a_bug_report_shows_the_fault(job):
    job.finish(job.start(str(MEASURED / "scanline_levels/run.tar.xz")))
    done = subprocess.run([PYTHON, job.folder / "tl_out/reproduce.py"], capture_output=True, text=True, check=False)
    assert "Tensor-likes are not" in done.stderr


def test_no_module_is_imported_while_the_probe_profiles(job):
    job.write(TRAIN)
    job.measure()
    [profile] = job.folder.glob("tl_logs/run_1/profile_*.json")
    names = [event.get("name", "") for event in json.loads(profile.read_bytes())["traceEvents"]]
    assert any("train.py" in name for name in names)
    assert not any("_find_and_load" in name for name in names)


def test_a_frozen_value_is_found_whatever_the_imports_are_called(job):
    job.write(
        "import torch.nn.functional as functions\n"
        "F = 1.0\n"
        "@torch.compiler.allow_in_graph\n"
        "def amplify(x):\n"
        "    x = functions.relu(x)\n"
        "    x = x / len(x)\n"
        "    return x * F\n"
        "respond = torch.compile(lambda x: amplify(x).tanh(), backend='aot_eager')\n"
        "for F, x in zip([1.0, 1.0, 3.0, 3.0], batches()):\n"
        "    respond(x)"
    )
    job.measure()
    results = job.summary["measured"]["results"]
    assert results["verdict"] == "differs", job.printed
    assert (job.folder / "train.py").read_text().splitlines()[results["line"] - 1] == "    return x * F"


HOOKED = """
calls = []
def count(*arguments):
    calls.append(1)
first, second = Model(), Model()
first.act, second.act = nn.Identity(), nn.Identity()
Model.forward = lambda self, x: self.second.forward(self.act(self.first(x)))
run_first, run_second = (torch.compile(model, backend="eager") for model in (first, second))
x = torch.ones(2, 32)
{}
open("calls", "a").write(f"{{len(calls)}} ")
"""


@pytest.mark.parametrize(
    "steps",
    [
        "run_first(x); first.first.register_forward_hook(count); run_first(x)",
        "run_first(x); first.act.register_forward_pre_hook(count); run_first(x)",
        "second.first.register_forward_hook(count); run_first(x); run_second(x)",
        "run_first(x); first.first.register_full_backward_hook(count); run_first(x).sum().backward()",
        "first.first.register_forward_hook(count); run_first(x); run_first(x); run_second(x)",
        "run_first(x); first.first.register_forward_hook(count).remove(); run_first(x)",
        "run_first(x); first.second.register_forward_hook(count); run_first(x)",
        "run_first(x); first.act.register_forward_hook(count); run_second(x); first(x)",
        "run_first(x); first.first.register_forward_hook(count); run_second(x); first(x)",
        "run_first(x); first.register_forward_hook(count); run_first(x)",
        "torch._dynamo.config.skip_nnmodule_hook_guards = False\n"
        "run_first(x); first.first.register_forward_hook(count); run_second(x); run_first(x)",
    ],
)
def test_a_hook_is_called_lost_just_if_it_ran_less_often(job, steps):
    job.write(HOOKED.format(steps))
    job.measure()
    uncompiled, compiled = map(int, (job.folder / "calls").read_text().split())
    findings = [one for one in job.summary["findings"] if one["kind"] == "wrong-result"]
    assert bool(findings) == (compiled < uncompiled), job.printed
    assert "could not" not in job.printed


def test_a_single_call_that_imports_a_module_is_profiled(job):
    job.write("model = compiled()\nmodel(torch.ones(2, 32))")
    job.measure()
    assert job.summary["measured"]["compiled_share"] == 1 and "could not" not in job.printed

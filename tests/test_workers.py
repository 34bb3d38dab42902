"""The output is the same bytes however the work is shared out, and workers end with their parent."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster
from reports import files_in
from support import XLA, logs

import tracepage
from tracepage.workers import working

LARGE = logs("hf_train")
JOB = logs("ddp_diverge")
STARTING = "import multiprocessing, sys; multiprocessing.set_start_method(sys.argv.pop(1)); "
COMMAND = STARTING + "from tracepage.cli import start; start()"


@pytest.mark.parametrize("flags", [[], ["--redact"]], ids=["plain", "redacted"])
@pytest.mark.parametrize("paths", [LARGE + [XLA / "dynamo-joined"], JOB], ids=["one log", "ranks"])
def test_any_count_of_processes_gives_the_same_bytes(tmp_path, paths, flags):
    for jobs, method in (("1", "fork"), ("2", "fork"), ("3", "spawn")):
        outputs = ["-o", f"{jobs}/out", "--bundle", f"{jobs}/a.html", "--bundle", f"{jobs}/a.zip"]
        subprocess.run(
            [sys.executable, "-c", COMMAND, method, *paths, "-j", jobs, *flags, *outputs],
            cwd=tmp_path,
            env=os.environ | {"PYTHONHASHSEED": jobs},
            check=True,
        )
    assert files_in(tmp_path / "1") == files_in(tmp_path / "2") == files_in(tmp_path / "3")


class Counting(ProcessPoolExecutor):
    def __init__(self):
        super().__init__(2, multiprocessing.get_context("spawn"))
        self.functions = []

    def submit(self, function, *arguments):
        self.functions.append(getattr(function, "func", function).__name__)
        return super().submit(function, *arguments)


def test_one_log_is_scanned_and_written_by_spawned_workers(built, out):
    with Counting() as executor:
        tracepage.report(LARGE, out, executor=executor)
    assert executor.functions.count("_scan_chunk") > 2 and "_call" in executor.functions
    assert files_in(out) == files_in(built("hf_train"))


def test_threads_give_the_same_report(built, out):
    with ThreadPoolExecutor(3) as executor:
        tracepage.report(JOB, out, executor=executor)
    assert files_in(out) == files_in(built("ddp_diverge"))


def test_a_dask_cluster_gives_the_same_reports(built, tmp_path):
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        done = 0
        for name in ("ddp_diverge", "hf_train"):
            tracepage.report(logs(name), tmp_path / name, executor=client.get_executor(pure=False))
            before, done = done, sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
            assert done >= before + 3 and files_in(tmp_path / name) == files_in(built(name))


def test_results_keep_their_order_and_an_error_reaches_the_caller():
    with working(processes=3) as map:
        assert list(map(abs, range(0, -200, -1))) == list(range(200))
        with pytest.raises(ValueError, match="seven"):
            list(map(int, ["1", "seven", "3"]))


def test_a_worker_that_dies_is_explained():
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
        pytest.raises(tracepage.TracepageError, match="a worker died.*`executor`"),
        working(processes=1, executor=executor) as map,
    ):
        list(map(os._exit, [1, 1]))


DYING = """
import os
from tracepage.workers import working
def die_in_a_worker(task):
    if multiprocessing.parent_process():
        os._exit(9)
with working(processes=3) as map:
    list(map(die_in_a_worker, range(500)))
"""


def test_a_death_in_our_own_pool_ends_the_build():
    done = subprocess.run([sys.executable, "-c", STARTING + DYING, "fork"], capture_output=True, text=True, timeout=100)
    assert "a worker died" in done.stderr and "InvalidStateError" not in done.stderr


BUSY = """
import time
from tracepage.workers import working
with working(processes=3) as map:
    results = map(time.sleep, [600] * 4)
    print(*(child.pid for child in multiprocessing.active_children()), flush=True)
    list(results)
"""


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_end_when_their_parent_is_killed(method):
    with subprocess.Popen([sys.executable, "-c", STARTING + "\n" + BUSY, method], stdout=subprocess.PIPE) as parent:
        workers = list(map(int, parent.stdout.readline().split()))
        assert len(workers) == 2 and all(map(is_running, workers))
        parent.kill()
    deadline = time.monotonic() + 60
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    survivors = list(filter(is_running, workers))
    for pid in survivors:
        os.kill(pid, signal.SIGKILL)
    assert survivors == []

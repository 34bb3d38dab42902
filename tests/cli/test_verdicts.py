"""No green answer that the logs do not support."""

import gzip
import io
import os
import re
import shutil
import tarfile

import pytest
from made_up_logs import artifact, compiled, record
from support import FIXTURES, XLA, content, log_text, logs, uncured_log, zstd

GREEN = "No problems found"
HANG = FIXTURES / "public-reports/ranks_branch"


@pytest.fixture
def job(tmp_path):
    """The logs of three ranks that agree, by rank."""
    (tmp_path / "job").mkdir()
    files = [tmp_path / "job" / log.stem for log in sorted((HANG / "fixed").iterdir())]
    for file in files:
        file.write_bytes(content(HANG / "fixed" / f"{file.name}.gz"))
    return files


def assert_in_doubt(cli, out, path, why):
    for command in (["check", path], [path, "--strict", "-o", out, "--overwrite"]):
        code, printed = cli(*command)
        assert (code, why in printed, GREEN in printed) == (1, True, False), printed
    for page in (out / "index.html", *out.glob("rank_*/index.html")):
        assert GREEN not in page.read_text() and 'class="healthy"' not in page.read_text()


def test_a_whole_clean_job_passes(cli, out, job):
    assert cli("check", job[0].parent, "--fail-on", "warning", "--max-recompiles", 0, "--max-graph-breaks", 0)[0] == 0
    code, printed = cli(job[0].parent, "--strict", "-o", out)
    assert code == 0 and GREEN in printed and GREEN in (out / "rank_1/index.html").read_text()
    assert cli("check", job[2])[0] == 0


@pytest.mark.parametrize("rank", [0, 1, 2])
@pytest.mark.parametrize("fault", ["empty", "zeros", "dangling"])
def test_a_rank_without_a_readable_log(cli, out, job, rank, fault):
    job[rank].unlink()
    if fault == "dangling":
        job[rank].symlink_to("nowhere")
    else:
        job[rank].write_bytes(bytes(5000 if fault == "zeros" else 0))
    assert_in_doubt(cli, out, job[0].parent, f"no readable log of rank {rank}")


def test_a_rank_that_is_missing(cli, out, job):
    job[1].unlink()
    assert_in_doubt(cli, out, job[0].parent, "no readable log of rank 1")


def test_a_rank_that_stops_early(cli, out, write):
    for rank in range(3):
        later = compiled((1, 0), function="g", rank=rank) if rank != 1 else b""
        log = write(compiled((0, 0), rank=rank), later, name=f"job/{rank}.log")
    assert_in_doubt(cli, out, log.parent, "ends early on rank 1")


@pytest.mark.parametrize("into_the_record", [1, 4, 12, 30, 70, 150])
def test_a_log_that_is_cut_inside_a_record(cli, write, into_the_record):
    text = log_text("recompiles")
    first = re.search(rb'(?m)^V.*"frame_compile_id": 1', text).start()
    assert cli("check", write(text[: first + into_the_record]))[0] == 1


def test_a_log_that_is_cut_before_the_outcome(cli, write):
    text = log_text("failures", "2.5.1")
    assert cli("check", write(text[: re.search(rb'(?m)^V.*"compilation_metrics"', text).start()]))[0] == 1


def test_damaged_records(cli, out, write):
    text = re.sub(rb'(?m)^(?=.*"compilation_metrics")(.{200}).*', rb"\1", log_text("failures", "2.5.1"))
    assert_in_doubt(cli, out, write(text), "cut off or damaged")


def test_other_output_among_whole_records_is_no_loss(cli, write):
    assert cli("check", write(b"Starting\n", compiled((0, 0)), b"loss 0.3\n"))[0] == 0


def test_packed_data_that_is_cut_after_a_whole_frame(cli, out, write):
    rest = zstd.compress(log_text("recompiles"))[:2000]
    assert_in_doubt(cli, out, write(zstd.compress(compiled((0, 0))), rest), "cut off")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kept_of_the_second", [0, 100])
def test_a_tar_that_is_cut_between_members(cli, out, write, pack, kept_of_the_second):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(write(compiled((0, 0))), "a.log")
        second = tar.offset
        tar.add(write(compiled((0, 0), function="g")), "b.log")
    assert cli("check", write(pack(archive.getvalue())))[0] == 0
    assert_in_doubt(cli, out, write(pack(archive.getvalue()[: second + kept_of_the_second])), "archive is cut off")


def test_nothing_was_compiled(cli, out, write):
    log = write(artifact("torch_version", '{"pytorch_version": "2.13.0"}'), record("str", ["a.py", 0]))
    code, printed = cli("check", log)
    assert code == 1 and "nothing that was compiled" in printed
    code, printed = cli(log, "-o", out, "--strict")
    assert code == 0 and GREEN not in printed


def test_each_folder_that_is_named_is_judged(cli, write):
    failed = write(compiled((0, 0), fields={"fail_type": "E", "fail_reason": "no"}), name="a/log")
    clean = write(compiled((0, 0), time="1225 12:00:00.000000"), name="b/log")
    assert [cli("check", other, clean.parent)[0] for other in (clean.parent, failed.parent, "nowhere")] == [0, 1, 1]


def test_an_empty_log_does_not_pass_on_an_earlier_one(cli, write):
    os.utime(write(compiled((0, 0)), name="logs/yesterday.log"), (0, 0))
    assert cli("check", write(name="logs/dedicated_log_torch_trace_x.log").parent)[0] == 1


def test_an_empty_path_is_not_the_current_folder(cli, write):
    write(compiled((0, 0)))
    message = "tracepage: error: a path is empty. It may come from a shell variable that is not set.\n"
    assert cli("check", "") == (1, message)


@pytest.mark.parametrize(
    ("path", "options", "code"),
    [
        (FIXTURES / "recordings/torch-2.4.1/loop_break/logs", ["--max-graph-breaks", 0], 1),
        (FIXTURES / "recordings/torch-2.4.1/fork/logs", ["--max-graph-breaks", 0], 0),
        (FIXTURES / "recordings/torch-2.5.1/graph_breaks/logs", ["--max-graph-breaks", 5], 0),
        (XLA / "dispatch/console.txt", ["--max-recompiles", 0], 1),
        (XLA / "causes", [], 1),
        (FIXTURES / "recordings/torch-2.13.0/draft_export/logs", [], 1),
        (FIXTURES / "non-strict-exports/range_guard/fixed", [], 0),
        (FIXTURES / "recordings/torch-2.13.0/recompiles/logs", ["--fail-on", "warning"], 1),
        (uncured_log("optimizer-state"), ["--fail-on", "warning"], 0),
        (HANG / "logs", [], 1),
    ],
)
def test_what_check_lets_through(cli, path, options, code):
    assert cli("check", path, *options)[0] == code


def test_ids_that_tell_of_recompiles_which_the_log_lacks(cli, write):
    log = write(compiled((0, 5)))
    assert [cli("check", log, "--max-recompiles", limit)[0] for limit in (4, 5)] == [1, 0]


def test_a_ranks_page_shows_the_verdict_of_the_job(cli, out):
    cli(HANG / "logs", "-o", out)
    assert "1 error in the job" in (out / "rank_0/index.html").read_text()


def test_a_diff_against_a_run_that_is_not_whole_is_not_green(cli, out, job, tmp_path):
    shutil.copytree(job[0].parent, tmp_path / "whole")
    job[1].unlink()
    printed = cli("diff", tmp_path / "whole", job[0].parent, "-o", out)[1]
    assert "No changes" not in printed and "no readable log of rank 1" in printed
    assert 'class="healthy"' not in (out / "index.html").read_text()


def test_errors_that_a_baseline_holds_are_accepted(cli):
    baseline = FIXTURES / "written-by-releases/c876627/baselines/torch-2.13.0/draft_export.json"
    assert cli("check", *logs("draft_export"), "--baseline", baseline)[0] == 0

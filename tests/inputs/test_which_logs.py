"""Which logs are read, how often, and as which rank."""

import gzip
import itertools
import zipfile

import pytest
from made_up_logs import artifact, compiled
from support import FIXTURES, XLA, content, log_text, logs

import tracepage

HANG = FIXTURES / "public-reports/ranks_branch"


def ranks_of(path):
    return [source.rank for source in tracepage.load(path).inputs]


def ranked(write, rank, hour, run):
    times = (f"1225 {hour:02}:{minute}:00.000000" for minute in ("00", "30"))
    records = (compiled((frame, 0), function=run, time=time, rank=rank) for frame, time in enumerate(times))
    return write(*records, name=f"logs/{run}-{rank}.log")


def test_a_rank_with_a_short_log_stays_in_its_job():
    assert ranks_of(HANG / "logs") == [0, 1, 2]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {0: 10, 1: 15, 2: 10}),
        ({}, {0: 10, 1: 3, 2: 10}),
        ({0: 8, 1: 8, 2: 8}, {0: 10, 1: 10, 2: 10}),
        ({0: 8, 1: 6, 2: 8}, {0: 10, 1: 8, 2: 10}),
        ({0: 8, 1: 13, 2: 8}, {0: 10, 1: 15, 2: 10}),
        ({0: 8, 1: 8, 2: 8, 3: 8}, {0: 10, 1: 10}),
        ({0: 8, 1: 8}, {0: 10, 1: 10, 2: 10}),
    ],
)
def test_the_newest_job_is_read_whatever_its_clocks_say(write, old, new):
    for run, hours in (("old", old), ("new", new)):
        files = [ranked(write, rank, hour, run) for rank, hour in hours.items()]
    assert sorted(source.path for source in tracepage.load(files[0].parent).inputs) == list(map(str, files))


def test_the_folder_of_run_is_one_run(write, tmp_path):
    for folder, hours in (("run_1", (1, 2)), ("run_2", (3, 5))):
        write(name="kept/.tracepage-runs")
        for hour in hours:
            write(
                compiled((0, 0), function=f"f{hour}", time=f"1225 0{hour}:00:00.000000"), name=f"kept/{folder}/{hour}"
            )
    for folder, functions in (("kept/run_1", ["f1", "f2"]), ("kept", ["f3", "f5"])):
        assert [compile.function for compile in tracepage.load(tmp_path / folder).compiles] == functions


@pytest.mark.parametrize("copy", ["plain", "packed", "shorter", "bundle", "redacted bundle"])
def test_a_log_that_is_met_twice_counts_once(cli, write, out, copy):
    text = log_text("recompiles")
    log = write(text, name="dir/a.log")
    if copy.endswith("bundle"):
        options = ["--redact"] if copy.startswith("redacted") else []
        assert cli(log, "-o", out, "--bundle", log.parent / "report.zip", *options)[0] == 0
    else:
        write({"plain": text, "packed": gzip.compress(text), "shorter": text[:50_000]}[copy], name="dir/0.log")
    run = tracepage.load(log.parent)
    assert (run.totals.compiles, [file.reason for file in run.skipped]) == (18, ["it repeats another log"])


def test_the_records_give_the_rank(write):
    for name, rank in (("node_rank_0.log", 0), ("dedicated_log_torch_trace_rank_1_x.log", 2)):
        log = write(compiled((0, 0), rank=rank), name=f"logs/{name}")
    assert (ranks_of(log.parent), ranks_of(log)) == ([0, 2], [2])


@pytest.mark.parametrize(
    ("name", "ranks"),
    [
        ("lora_rank_{}.log", [None, None]),
        ("lora_rank_{}/raw.log", [None]),
        ("dedicated_log_torch_trace_rank_{}_abc.log", [8, 16]),
    ],
)
def test_only_torchs_own_name_gives_a_rank(write, tmp_path, name, ranks):
    for number in (8, 16):
        write(compiled((0, 0), function=f"f{number}"), name="logs/" + name.format(number))
    assert set(ranks_of(tmp_path / "logs")) == set(ranks)


def line_by_line(texts, tag):
    tagged = ([tag % rank + line for line in text.splitlines()] for rank, text in texts.items())
    return b"\n".join(line for lines in itertools.zip_longest(*tagged, fillvalue=b"") for line in lines) + b"\n"


@pytest.mark.parametrize("tag", [b"[rank%d]:", b"[default%d]:", b"%d: ", b"[1,%d]<stdout>:"])
def test_ranks_that_are_interleaved_line_by_line(write, tag):
    files = logs("ddp_diverge")[::2]
    mixed = tracepage.load(write(line_by_line({0: content(files[0]), 2: content(files[1])}, tag)))
    apart = tracepage.load(files)
    assert (mixed.findings, mixed.totals) == (apart.findings, apart.totals)


def test_xla_output_is_split_by_rank(write):
    console = XLA / "causes/console.txt"
    mixed = tracepage.load(write(line_by_line(dict.fromkeys((0, 8), console.read_bytes()), b"[rank%d]:")))
    alone = tracepage.load(console)
    assert [finding.title for finding in mixed.findings] == [finding.title for finding in alone.findings]
    assert {tuple(finding.ranks) for finding in mixed.findings} == {(0, 8)}


def test_a_valid_log_is_never_repaired(load):
    quoted = 'x] V1225 10:00:00.000000 7 a.py:1] {"str": 1}\n' * 20
    for payload in ("a\n\N{NO-BREAK SPACE}b", quoted):
        [source] = load(compiled((0, 0), artifact("note", payload))).inputs
        assert (source.repairs, source.problems) == ([], [])


def test_foreign_archives_in_a_folder_cost_one_notice_each(write):
    log = write(compiled((0, 0)), name="dir/a.log")
    for name, members in (("last.ckpt", ["last/data.pkl", "last/version"]), ("pictures.zip", ["a.png", "b.png"])):
        with zipfile.ZipFile(log.parent / name, "w") as archive:
            for member in members:
                archive.writestr(member, "3")
    write(gzip.compress(b'{"text": "a sample"}\n' * 1_000_000, 1), name="dir/train.jsonl.gz")
    reasons = [file.reason for file in tracepage.load(log.parent).skipped]
    assert [reason.partition(".")[0] for reason in reasons] == [
        "it is a checkpoint",
        "the archive holds no log",
        "its first 16",
    ]


@pytest.mark.parametrize("has_an_earlier_log", [True, False])
def test_the_console_text_of_an_earlier_run_is_left_out(write, tmp_path, has_an_earlier_log):
    write((FIXTURES / "public-reports/missing_fake/console.txt").read_bytes(), name="tl_logs/run_1/console.txt")
    if has_an_earlier_log:
        write(compiled((0, 0), time="1225 01:00:00.000000"), name="tl_logs/run_1/log")
    latest = write(compiled((0, 0), time="1225 02:00:00.000000"), name="tl_logs/run_2/log")
    assert [source.path for source in tracepage.load(tmp_path / "tl_logs").inputs] == [str(latest)]

"""Markers are planted in a real recording, and every byte of the output is searched for them, unpacked."""

import base64
import gzip
import io
import json
import re
import zipfile

import pytest
from made_up_logs import artifact, compiled, rewritten
from reports import dead_links, files_in, summary
from support import XLA, log_text, logs

import tracepage


def everything_in(folder):
    for name, data in files_in(folder).items():
        yield name, name.encode()
        if name.endswith(".zip"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                yield from ((member, member.encode() + archive.read(member)) for member in archive.namelist())
        elif b"tracepage bundle" in data[:99]:
            yield from (
                (name, gzip.decompress(base64.b64decode(group)))
                for group in re.findall(rb'id="group-\w+">(.*?)<', data)
            )
        else:
            yield name, data


@pytest.fixture
def leaks(cli, tmp_path):
    def leaks(markers, *arguments):
        shared = tmp_path / "shared"
        code, printed = cli(
            *arguments, "-o", shared / "out", "--overwrite", "--bundle", shared / "a.html", "--bundle", shared / "a.zip"
        )
        assert code == 0 and dead_links(shared / "out") == []
        told = printed.partition("Bundle:")[0].encode()
        return sorted(
            {
                (marker, name)
                for name, data in (*everything_in(shared), ("terminal", told))
                for marker in markers
                if marker.lower().encode() in data.lower()
            }
        )

    return leaks


@pytest.fixture
def secret_log(write):
    return write(
        rewritten(
            log_text("secrets"), lambda text: text.replace("ome/user/", "ome/zqcarol/").replace("_user/", "_zqcarol/")
        ),
        name="home/zqdave/log",
    )


PERSONAL = ["zqalice", "zqbob", "zqcarol", "zqdave", "envvalue-zq7", "ProjectFalcon"]


def shape_of(findings):
    return [
        (finding["kind"], finding["severity"], finding["line"], finding["count"], finding["seconds"])
        for finding in findings
    ]


def test_the_search_finds_every_marker_without_redaction(leaks, secret_log):
    found = leaks(PERSONAL, secret_log)
    assert {marker for marker, name in found if name == "a.html"} == set(PERSONAL)


def test_redact(leaks, secret_log, tmp_path):
    assert leaks(PERSONAL, secret_log, "--redact-word", "projectfalcon") == []
    report, original = tmp_path / "shared/out", tracepage.load(secret_log).model_dump()
    assert shape_of(summary(report)["findings"]) == shape_of(original["findings"])
    [file] = {compile["file"] for compile in summary(report)["compiles"]}
    assert re.fullmatch(r"/home/anon\d/project/scenario.py", file)
    again = tracepage.load(tmp_path / "shared/a.zip")
    assert (again.inputs[0].problems, again.totals.model_dump()) == ([], original["totals"])
    for line in (report / "raw.jsonl").read_text().splitlines():
        json.loads(line)


def test_redact_code(leaks, secret_log, tmp_path):
    markers = ["zq", "Falcon", "scenario", "torch.ones", "/home/", "aten.addmm"]
    assert leaks(markers, secret_log, "--redact-code", "--source-root", tmp_path) == []
    report, original = summary(tmp_path / "shared/out"), tracepage.load(secret_log).model_dump()
    assert report["totals"] == original["totals"] and shape_of(report["findings"]) == shape_of(original["findings"])
    assert not list((tmp_path / "shared/out").glob("raw.*"))


@pytest.mark.parametrize(
    ("paths", "markers"),
    [
        (logs("ddp_diverge"), ["scenario", "Tower", "layers"]),
        (logs("draft_export"), ["scenario", "no_fake", "count.item"]),
        (logs("custom_ops"), ["shop", "tidy_scale", "legacy_shift"]),
        (logs("hf_train"), ["transformers", "gpt2", "input_ids"]),
        ([XLA / "causes", XLA / "dispatch"], ["every_cause", "leaky", "square_step", "loss 32"]),
    ],
    ids=["ranks", "export", "ops", "library", "xla"],
)
def test_redact_code_on_other_logs(leaks, paths, markers):
    markers = [*markers, "ome/user"]
    assert {marker for marker, _ in leaks(markers, *paths)} == set(markers)
    assert leaks(markers, *paths, "--redact-code") == []


def test_redact_covers_xla_ranks_diffs_and_source_files(leaks, write):
    source = write((XLA.parents[1] / "programs/xla/train_loop.py").read_bytes(), name="src/train_loop.py").parent
    assert (
        leaks(["ome/user", "classifier"], XLA / "loop-hlo-meta", "--source-root", source, "--redact-word", "classifier")
        == []
    )
    assert leaks(["ome/user"], *logs("ddp_diverge"), "--redact") == []
    assert leaks(["ome/user"], "diff", logs("reset")[0], logs("loop_break")[0], "--redact") == []


@pytest.mark.parametrize("word", ["size", "mismatch", "name", "0"])
def test_a_word_of_the_log_itself_changes_no_finding(cli, out, word):
    log = logs("recompiles")[0]
    assert cli(log, "-o", out, "--redact-word", word)[0] == 0
    assert shape_of(summary(out)["findings"]) == shape_of(tracepage.load(log).model_dump()["findings"])
    assert json.loads((out / "chromium_events.json").read_bytes()) and dead_links(out) == []


def test_names_that_are_escaped_short_or_learnt_late(leaks, write):
    early = artifact("note", json.dumps({"a": json.dumps("by jörg,\nkim and Ann Lee")}), "json")
    late = artifact("paths", "/Users/jörg/x.py # ome/kim/x.py:1 in f C:\\Users\\Ann Lee\\x.py skimming")
    log = write(early, compiled((0, 0)), late)
    assert leaks(["jörg", "u00f6rg", "kim/", "kim and", "Ann Lee"], log, "--redact") == []
    assert leaks(["skimming"], log, "--redact") != []


@pytest.mark.parametrize(
    "path",
    ["/Users/Jo Zqname/", "C:/Users/Jo Zqname/", "/home/CORP\\zqname/", "/global/homes/z/zqname/", "/scratch/zqname/"],
)
def test_other_layouts_of_home_folders(leaks, write, path):
    assert leaks(["zqname"], write(compiled((0, 0), artifact("note", f"{path}x.py"))), "--redact") == []


def test_a_secret_that_is_clipped_or_only_in_a_source_file(leaks, write):
    source = write(b"DATA = '/home/zqname/data'\n", name="src/scenario.py").parent
    log = write(compiled((0, 0), fields={"note": "x" * 388 + "ProjectFalcon"}))
    assert leaks(["ProjectFal", "zqname"], log, "--redact-word", "ProjectFalcon", "--source-root", source) == []


def test_an_environment_value_that_is_torchs_own_word_costs_no_page(cli, write, out):
    log = write(rewritten(log_text("secrets"), lambda text: text.replace("envvalue-zq7", "output_code")))
    cli(log, "-o", out, "--redact-word", "grad")
    assert len(list(out.glob("provenance_tracking_*"))) == 4
    assert "MARKER'] = 'env'" in next(out.glob("*/fx_graph_runnable_*")).read_text()

"""Names and values in odd places and in great numbers, and files that an earlier report left."""

import pytest
from made_up_logs import artifact, compiled, rewritten
from reports import files_in
from support import log_text

import tracepage


def leaks(folder, *secrets):
    return [name for name, data in files_in(folder).items() for secret in secrets if secret.encode() in data]


@pytest.mark.parametrize(
    "home",
    [
        "/home/staff",
        "/nfs/home/grad",
        "/scratch/gpfs",
        "/global/homes/q",
        "/home/phd2019",
        "/pscratch/sd/q",
        "/scratch/gpfs/LAB",
    ],
)
def test_cluster_homes(write, out, home):
    log = write(rewritten(log_text("failures", "2.5.1"), lambda text: text.replace("/home/user", f"{home}/qzhang")))
    tracepage.report(log, out, redact=True)
    assert leaks(out, "qzhang") == []
    assert leaks(out, "/project/scenario.py")


def test_a_value_with_line_ends(write, out):
    setting = "import os\nos.environ['TORCH_KEY'] = 'firstsecret\nab\nlastsecret'\n\nimport torch"
    tracepage.report(write(compiled((0, 0), artifact("fx_graph_runnable", setting, id=(0, 0)))), out, redact=True)
    assert leaks(out, "firstsecret", "lastsecret", "\nab\n") == []
    assert leaks(out, "import torch")


def test_thousands_of_names(write, out):
    paths = "\n".join(f"/home/person{number}x/a.py" for number in range(3000))
    tracepage.report(write(compiled((0, 0), artifact("note", paths, id=(0, 0)))), out, redact=True)
    assert leaks(out, "person1", "person2999x") == []


def test_the_api_redacts_words_and_code(write, out):
    run = tracepage.report(write(compiled((0, 0), function="zebra")), out, redact_words=["zebra"])
    assert (run.compiles[0].function, leaks(out, "zebra")) == ("redacted1", [])
    tracepage.report(write(compiled((0, 0), function="zebra")), out, redact_code=True, overwrite=True)
    assert leaks(out, "zebra", "scenario") == []


@pytest.mark.parametrize("bundle", ["share.zip", "share.html"])
def test_an_unredacted_file_is_not_carried_over(cli, write, out, bundle):
    log = write(compiled((0, 0)))
    cli(log, "-o", out, "--bundle", out / bundle)
    (out / "notes.txt").write_text("try a smaller batch")
    code, printed = cli(log, "-o", out, "--overwrite", "--redact")
    assert code == 1 and bundle in printed
    assert cli(log, "-o", out, "--overwrite", "--redact", "--bundle", out / bundle)[0] == 0
    assert (out / "notes.txt").exists()

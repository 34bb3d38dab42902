"""Which source files are read for the diagnosis, and that reading them puts nothing of them into a report."""

import sys

import pytest
from made_up_logs import SCRIPT, rewritten
from reports import files_in, summary
from scenarios import SCENARIOS, UNCURED, Diagnosed, script_of
from support import command, content, uncured_log

NAME = "branch-on-tensor.read-earlier"


@pytest.fixture
def project(write):
    """A program, and a log that names it by its real path and has no bytecode to tell what the source would."""
    script = write((script_of(NAME) + "NEVER_QUOTED = 1\n").encode(), name="project/scenario.py")
    log = content(uncured_log(NAME))
    log = rewritten(log, lambda text: text.replace(SCRIPT, str(script)).replace("_BYTECODE", "_OTHER"))
    return script, write(log, name="trace.log")


def first_finding(folder):
    return summary(folder)["findings"][0]


def cause_of_the_break(folder):
    return next(one for one in summary(folder)["findings"] if one["kind"] == "graph-break")["cause"]


def test_a_path_that_only_a_log_names_is_not_read(cli, project, out):
    cli(project[1], "-o", out)
    assert cause_of_the_break(out) == "scalar-read"
    assert "depends on what your code does with the value" in "".join(one["detail"] for one in summary(out)["findings"])


@pytest.mark.parametrize("flags", [[], ["--redact-code"]])
def test_under_a_source_root_it_is(cli, project, out, flags):
    cli(project[1], "-o", out, "--source-root", project[0].parent, *flags)
    assert cause_of_the_break(out) == "branch-on-tensor"
    assert any(b"NEVER_QUOTED" in data for data in files_in(out).values()) == (not flags)


def test_under_run_it_is_read_and_not_shown(project, tmp_path):
    copy = "import os, shutil, sys; shutil.copy(sys.argv[1], os.environ['TORCH_TRACE'])"
    command("run", "--", sys.executable, "-c", copy, project[1], cwd=tmp_path)
    assert cause_of_the_break(tmp_path / "tl_out") == "branch-on-tensor"
    assert not any(b"NEVER_QUOTED" in data for data in files_in(tmp_path / "tl_out").values())


@pytest.mark.parametrize("change", [lambda text: "\n" + text, lambda text: text + "def ("])
def test_a_file_that_has_changed_or_is_no_python_is_not_used(cli, project, out, change):
    project[0].write_text(change(project[0].read_text()))
    cli(project[1], "-o", out, "--source-root", project[0].parent)
    assert cause_of_the_break(out) == "scalar-read"


@pytest.mark.parametrize(
    "folder", sorted({log.parent for log in SCENARIOS.glob("*/*.patch")}), ids=lambda one: one.name
)
def test_the_source_changes_no_fingerprint(folder):
    without, with_it = (Diagnosed(folder / f"{UNCURED}.log.xz", root).findings for root in (None, folder))
    assert {one.fingerprint for one in without} == {one.fingerprint for one in with_it}


def test_a_cure_whose_action_does_not_fit_the_source_is_left_as_words(cli, out):
    folder = SCENARIOS / "branch-on-tensor.several-lines"
    cli(folder / f"{UNCURED}.log.xz", "-o", out, "--source-root", folder)
    cond, where = first_finding(out)["cures"]
    assert (cond["name"], cond["safe"], cond["action"]) == ("use-cond", True, "edit")
    assert (where["name"], where["safe"], where["action"]) == ("use-where", False, None)
    assert first_finding(out)["advice"].startswith(cond["text"])

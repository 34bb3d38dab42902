"""`fix` on recorded runs. `with_torch/test_fix.py` runs the same programs for real, and judges each patch."""

import json
import re
import subprocess
from unittest import mock

import pytest
from axe_playwright_python.sync_playwright import Axe
from msgspec.structs import replace
from record_trials import ONLY_EXPORT, PROGRAMS, Replayer, copy_program, key_of
from reports import dead_links

from tracepage.model.command import Command
from tracepage.model.probe import Role

NAMES = sorted(folder.name for folder in PROGRAMS.iterdir())


class Fixed:
    def __init__(self, project, replayer, code, printed):
        self.project, self.plans, self.code, self.printed = project, replayer.plans, code, printed
        self.report = project / "tl_out"
        self.summary = json.loads((self.report / "summary.json").read_bytes())
        self.patch = (self.report / "fix.patch").read_text() if (self.report / "fix.patch").exists() else None
        self.reasons = [trial["reason"] for trial in self.summary["trials"]]


@pytest.fixture
def fix(cli, tmp_path, monkeypatch):
    def fix(name, *options, spoil=lambda plan, run: run):
        """`spoil` may change what a run gave."""
        project = copy_program(name, tmp_path.resolve() / "project")
        monkeypatch.chdir(project)
        replayer = Replayer(name, project, tmp_path / "scratch")
        runner = mock.Mock(run=lambda plan, **options: spoil(plan, replayer.run(plan, **options)))
        with mock.patch("tracepage.cli.probed_runs.Runner", return_value=runner):
            return Fixed(project, replayer, *cli("fix", *options, "--", "python", "scenario.py"))

    return fix


def sources_in(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.py")}


@pytest.mark.parametrize("name", NAMES)
def test_the_search_ends_with_the_expected_patch_in_few_runs(fix, name):
    fixed, expected = fix(name), PROGRAMS / name / "expected.patch"
    assert fixed.patch == (expected.read_text() if expected.exists() else None)
    assert fixed.code == (0 if fixed.patch or name == "healthy" else 1)
    assert sources_in(fixed.project) == sources_in(PROGRAMS / name)
    assert len(fixed.plans) <= 6
    assert (fixed.summary["patch"] or {"proven": False})["proven"] == bool(fixed.patch and name not in ONLY_EXPORT)
    assert dead_links(fixed.report) == []


def test_a_healthy_program_is_not_tried_on(fix):
    fixed = fix("healthy")
    assert fixed.summary["trials"] == [] and "No patch is needed" in fixed.printed


def test_independent_cures_share_a_cheap_trial_and_are_confirmed_with_the_users_backend(fix):
    fixed = fix("two_files")
    trials = [plan for plan in fixed.plans if plan.files and plan.role is Role.COMPILED]
    assert [plan.backend for plan in trials] == ["aot_eager", None]
    assert trials[0].cache != trials[1].cache
    assert [(len(trial["cures"]), trial["kept"]) for trial in fixed.summary["trials"]] == [(2, True), (2, True)]


def test_a_trial_that_only_the_cheap_backend_fails_is_made_again(fix):
    fixed = fix("fault_of_the_cheap_backend")
    assert [plan.backend for plan in fixed.plans if plan.files and plan.role is Role.COMPILED] == ["aot_eager", None]
    assert fixed.reasons == ["it is better"]


def test_an_export_that_fails_is_mended(fix):
    fixed = fix("narrow_export")
    assert 'Dim("length", max=16)' in fixed.patch
    assert "The program no longer fails." in fixed.printed


@pytest.mark.parametrize("name", [name for name in NAMES if (PROGRAMS / name / "expected.patch").exists()])
def test_each_problem_that_the_patch_ends_names_its_cure(fix, name):
    findings = fix(name).summary["findings"]
    for root in (one for one in findings if one["severity"] != "info" and not one["caused_by"]):
        cures = (
            cure
            for one in findings
            if root["fingerprint"] in (one["fingerprint"], one["caused_by"])
            for cure in one["cures"]
        )
        assert any("is in the patch" in (cure["tried"] or "") for cure in cures), root["title"]


def test_what_a_cure_uncovers_is_taken_up(fix):
    fixed = fix("uncovered")
    assert fixed.reasons == ["it only revealed the next problem", "it is better"]
    assert "The program no longer fails" in fixed.printed


def test_a_cure_that_the_end_result_does_not_need_is_dropped(fix):
    fixed = fix("needless_setting")
    assert fixed.summary["patch"]["cures"] == ["compile-the-clean-parts"]
    first = fixed.summary["trials"][0]
    assert first["cures"] == ["capture-dynamic-sizes"] and not first["kept"]


def test_no_limit_is_raised_and_the_advice_is_left(fix):
    fixed = fix("many_names")
    assert not any("limit" in cure for trial in fixed.summary["trials"] for cure in trial["cures"])
    assert "No patch" in fixed.printed and "What to do" in fixed.printed


def test_a_finding_says_how_its_cure_went(fix):
    cures = fix("late_hook").summary["findings"][0]["cures"]
    assert [cure["tried"] for cure in cures] == ["Tried on this program: it helps, and is in the patch.", None]


def test_apply_writes_what_the_patch_says(fix, tmp_path):
    fixed = fix("two_files", "--apply")
    copy = copy_program("two_files", tmp_path / "copy")
    subprocess.run(["git", "apply", fixed.report / "fix.patch"], cwd=copy, check=True)
    assert sources_in(fixed.project) == sources_in(copy) != sources_in(PROGRAMS / "two_files")


def test_apply_refuses_a_file_that_changed_during_the_trials(fix):
    def edit(plan, run):
        if plan.files:
            with open("scenario.py", "a") as file:
                file.write("# mine\n")
        return run

    fixed = fix("step_function", "--apply", spoil=edit)
    assert fixed.code == 1 and "has changed" in fixed.printed
    assert "encoder.compile" not in (fixed.project / "scenario.py").read_text()


def the_last_run(**changes):
    return lambda plan, run: replace(run, **changes) if plan.files and plan.backend is None else run


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (the_last_run(command=Command(1)), "the program failed"),
        (the_last_run(command=Command(None), ran_out_of_time=True), "it took too long, and was stopped"),
    ],
)
def test_a_patch_that_does_not_hold_with_the_users_backend_is_not_given(fix, spoil, reason):
    with mock.patch("tracepage.trials.search._MOST_TRIALS", 2):
        fixed = fix("two_files", spoil=spoil)
    assert (fixed.patch, fixed.code, fixed.reasons[-1]) == (None, 1, reason)
    assert not any(trial["kept"] for trial in fixed.summary["trials"])


def test_ctrl_c_gives_the_best_so_far_and_does_not_call_it_proven(fix):
    fixed = fix("two_files", "--apply", spoil=the_last_run(command=Command(130), was_interrupted=True))
    assert fixed.code == 130 and fixed.patch and not fixed.summary["patch"]["proven"]
    assert "best so far" in fixed.printed
    assert sources_in(fixed.project) == sources_in(PROGRAMS / "two_files")


def test_a_trial_that_ends_early_without_an_error_is_dropped(fix):
    def cut_short(plan, run):
        for file in run.journals if plan.files else ():
            lines = file.read_bytes().splitlines(keepends=True)
            file.write_bytes(b"".join(line for line in lines if not re.search(rb'"step":(?:[3-9]|1\d)', line)))
        return run

    with mock.patch("tracepage.trials.search._MOST_TRIALS", 1):
        fixed = fix("step_function", spoil=cut_short)
    assert (fixed.patch, fixed.reasons) == (None, ["the program failed"])


def test_a_patch_that_there_was_no_time_to_confirm_is_not_applied(fix):
    answers = iter([True, False])
    with mock.patch("tracepage.trials.fixing._Bench.has_time_for", lambda bench, runs: next(answers)):
        fixed = fix("two_files", "--apply")
    assert fixed.code == 1 and fixed.patch and "not yet with the program's own backend" in fixed.printed
    assert sources_in(fixed.project) == sources_in(PROGRAMS / "two_files")


def test_without_time_nothing_is_tried(fix):
    fixed = fix("two_files", "--minutes", "0.001")
    assert (fixed.patch, fixed.code, fixed.reasons) == (None, 1, []) and "the time ran out" in fixed.printed


def test_a_patch_that_the_program_never_loaded_proves_nothing(fix):
    def unmark(plan, run):
        for mark in run.folder.glob("patched_*"):
            mark.unlink()
        return run

    with mock.patch("tracepage.trials.search._MOST_TRIALS", 1):
        fixed = fix("late_hook", spoil=unmark)
    assert fixed.patch is None and fixed.reasons[0] == "the program did not load the patched file"


def test_a_patch_that_leaves_the_results_wrong_is_dropped(fix):
    """Each run of the trial is that of the program without its cure."""

    def mark(plan, run):
        (run.folder / "patched_0_compiled_1.mark").touch()
        return run

    with mock.patch("record_trials.key_of", lambda plan: key_of(replace(plan, files={}))):
        fixed = fix("late_hook", spoil=mark)
    assert fixed.patch is None and fixed.reasons[0] == "the results were wrong"


@pytest.mark.parametrize("source", ["tl_logs", "tl_logs/run_1", "tl_out", "report.zip"])
def test_the_logs_the_report_and_its_bundle_give_the_same_account_again(fix, cli, source):
    fixed = fix("step_function", "--bundle", "report.zip")
    code, printed = cli(source, "-o", "again")
    again = json.loads((fixed.project / "again/summary.json").read_bytes())
    assert code == 0 and "21 compiles to 1" in printed and "With the patch, is it faster" in printed
    assert [again[field] for field in ("trials", "patch", "totals")] == [
        fixed.summary[field] for field in ("trials", "patch", "totals")
    ]
    assert (fixed.project / "again/fix.patch").read_text() == fixed.patch


def test_redacting_code_leaves_out_the_patch_and_its_names(fix):
    fixed = fix("step_function", "--redact-code")
    assert fixed.patch is None and fixed.summary["patch"]["cures"] == ["compile-the-clean-parts"]
    files = (file for file in fixed.report.rglob("*") if file.is_file() and "static" not in file.parts)
    assert [file for file in files if b"encoder" in file.read_bytes().lower()] == []


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_shows_the_patch_both_maps_and_the_trials(fix, page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto((fix("step_function").report / "index.html").as_uri())
    assert page.locator(".patch .is-added").inner_text() == '+    encoder.compile(backend="aot_eager")'
    assert "kept" in page.locator(".trials li").inner_text()
    assert page.locator(".modules").count() == page.locator("#map, #map-with-the-patch").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [one["id"] for one in Axe().run(page, options={"preload": False}).response["violations"]] == []
    page.click("text=The whole report with the patch")
    assert page.locator("h1").inner_text() == "No problems found"


def test_a_search_that_reaches_its_limit_of_trials_says_so(fix, monkeypatch):
    monkeypatch.setattr("tracepage.trials.search._MOST_TRIALS", 0)
    fixed = fix("two_files")
    assert (fixed.code, fixed.patch) == (1, None) and "reached its limit of trials" in fixed.printed

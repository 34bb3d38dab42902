"""What is made of a measured folder: the terminal, the pages, bundles and redaction, and damaged journals."""

import ast
import gzip
import json
import random
import re
import zipfile

import pytest
from measured import files_of, run_of
from playwright.sync_api import expect
from reports import dead_links, files_in, summary, visit

import tracepage

BROKEN, MISCOMPILED = "uncompiled-after-a-break", "scanline_levels"


@pytest.fixture
def unpack(tmp_path):
    def unpack(name, change=lambda journal: journal):
        (folder := tmp_path / "run").mkdir(exist_ok=True)
        for file, data in files_of(name).items():
            (folder / file).write_bytes(change(data) if file == "probe.jsonl" else data)
        return folder

    return unpack


def test_the_terminal_leads_with_the_three_answers(cli):
    lines = cli(run_of(BROKEN))[1].splitlines()
    questions = [line.partition("?")[0] for line in lines if not line.startswith(" ")][:3]
    assert questions == ["How much is compiled", "Is it faster", "Is it right"]
    assert "runs uncompiled in `model.back`: graph break" in lines[1]


@pytest.mark.parametrize(
    "name", ["call-around-the-wrapper", "compiling-turned-off", "uncompiled-by-stance", "clock", "features-by-a-hook"]
)
def test_no_all_clear_for_an_uncompiled_model_or_results_that_are_not_known(cli, name):
    assert "No problems found" not in cli(run_of(name))[1]


@pytest.mark.parametrize("name", [BROKEN, MISCOMPILED, "healthy", "call-around-the-wrapper"])
def test_a_folder_its_report_and_its_bundles_give_the_same_answers(cli, unpack, tmp_path, name):
    assert cli(unpack(name), "-o", "first", "--bundle", "one.zip")[0] == 0
    assert dead_links(tmp_path / "first") == []

    def answers(path):
        run = tracepage.load(tmp_path / path)
        return run.measured, [(one.fingerprint, one.title) for one in run.findings if one.kind != "slow-run"]

    assert answers("run") == answers("first") == answers("one.zip")


def test_a_path_that_is_called_measure_is_still_read(cli, unpack, tmp_path):
    unpack(BROKEN).rename(tmp_path / "measure")
    assert cli("measure")[0] == 0 and summary(tmp_path / "tl_out")["measured"]


def test_check_fails_on_wrong_results(cli):
    assert cli("check", run_of("healthy"))[0] == 0
    code, printed = cli("check", run_of("wrong-backend"))
    assert code == 1 and "results" in printed


def test_a_baseline_notices_newly_uncompiled_work(cli):
    cli(run_of("never-compiled"), "-o", "before")
    assert cli("check", run_of("never-compiled"), "--baseline", "before/summary.json")[0] == 0
    assert cli("check", run_of("uncompiled-by-stance"), "--baseline", "before/summary.json")[0] == 1


def test_a_diff_names_the_finding_that_went(cli):
    assert "results are wrong" in cli("diff", run_of("wrong-backend"), run_of("healthy"))[1]


def test_the_script_for_a_bug_report_has_the_operator_and_nothing_of_the_model(out):
    tracepage.report(run_of(MISCOMPILED), out)
    script = (out / "reproduce.py").read_text()
    assert ast.parse(script) and "amin" in script and "linear" not in script


def everything_in(folder, bundle):
    with zipfile.ZipFile(bundle) as archive:
        files = files_in(folder) | {f"zip/{name}": archive.read(name) for name in archive.namelist()}
    own = (name for name in files if "static/tracepage-" not in name)  # those are the same in every report
    return {name: gzip.decompress(files[name]) if name.endswith(".gz") else files[name] for name in own}


@pytest.mark.parametrize(
    ("name", "flags", "secrets"),
    [
        (MISCOMPILED, ["--redact-code"], ["pixels", "Exposure", "scenario", "/home/user", "assert_close"]),
        (BROKEN, ["--redact-code"], ["model.back", "model.front", "scenario", ".layers"]),
        ("channel_pruning", ["--redact-code"], ["net.hidden", "Regressor", "output * keep", "scenario"]),
        ("features-by-a-hook", ["--redact-code"], ["net[1]", "features.append", "scenario"]),
        ("activation_range", ["--redact-code"], ["calib", "peak", "scenario"]),
        ("result-assumed-constant", ["--redact-code"], ["temperature", "soften", "scenario"]),
        (MISCOMPILED, ["--redact", "--redact-word", "pixels"], ["pixels", "/home/user"]),
    ],
)
def test_redaction_leaves_no_secret_and_keeps_the_answers(cli, tmp_path, name, flags, secrets):
    cli(run_of(name), "-o", "plain", "--bundle", "plain.zip")
    printed = cli(run_of(name), "-o", "hidden", "--bundle", "hidden.zip", *flags)[1]
    plain, hidden = (everything_in(tmp_path / side, tmp_path / f"{side}.zip") for side in ("plain", "hidden"))
    hidden["terminal"] = printed.encode()
    for secret in map(str.encode, secrets):
        assert any(secret in data for data in plain.values()), secret
        assert [file for file, data in hidden.items() if secret in data] == [], secret
    before, after = (summary(tmp_path / side)["measured"] for side in ("plain", "hidden"))
    assert (after["compiled_share"], after["speedup"]) == (before["compiled_share"], before["speedup"])
    assert after["results"]["verdict"] == before["results"]["verdict"]


def test_a_word_that_turns_up_in_a_sketch_is_left_there(cli, tmp_path):
    word = re.search(rb'"sketch":"[^"]*?([a-zA-Z]{6})', files_of("wrong-backend")["probe.jsonl"])[1].decode()
    cli(run_of("wrong-backend"), "--redact-word", word)
    again = tracepage.load(tmp_path / "tl_out")
    assert (again.measured.results.verdict, [one.problems for one in again.inputs if one.problems]) == ("differs", [])


def test_the_tree_shows_what_is_compiled(page, out):
    tracepage.report(run_of("never-compiled"), out)
    visit(page, out)
    expect(page.locator(".answer h2")).to_have_text(["How much is compiled?", "Is it faster?", "Is it right?"])
    front, back = (
        page.locator(".module", has=page.get_by_title(f"model.{one}", exact=True)) for one in ("front", "back")
    )
    expect(front.locator(".number").last).to_have_text("100%")
    expect(back.locator(".number").last).to_have_text("0%")
    expect(back).to_contain_text("never given to torch.compile")
    widths = [row.locator(".track > span").bounding_box()["width"] for row in (front, back)]
    assert widths[1] / widths[0] == pytest.approx(3, rel=0.3)
    layer = page.get_by_title("model.back.layers[2]")
    expect(layer).to_be_hidden()
    back.click()
    expect(layer).to_be_visible()
    expect(layer).to_have_text(".layers[2]")


def test_a_name_from_a_journal_stays_text(page, unpack, out):
    tracepage.report(unpack(BROKEN, lambda data: data.replace(b"model.back", b"<img src=x onerror=alert(1)>")), out)
    visit(page, out)
    expect(page.locator(".answer").first).to_contain_text("<img src=x")
    expect(page.locator("main img")).to_have_count(0)


def test_a_journal_that_windows_saved_gives_the_same_answers(unpack):
    expected = tracepage.load(unpack(BROKEN)).measured
    for encoding in ("utf-8-sig", "utf-16"):
        saved = unpack(BROKEN, lambda data: data.decode().replace("\n", "\r\n").encode(encoding))  # noqa: B023
        assert tracepage.load(saved).measured == expected


@pytest.mark.parametrize("name", ["wrong-backend", "result-assumed-constant"])
def test_a_journal_that_is_cut_off_never_makes_a_fault_harmless(unpack, name):
    whole = files_of(name)["probe.jsonl"]
    for end in range(150, len(whole), len(whole) // 40):
        run = tracepage.load(unpack(name, lambda data: data[:end]))  # noqa: B023
        assert run.measured.results.verdict in ("unknown", "differs"), end


def test_a_damaged_record_is_listed_with_its_line_and_never_makes_a_fault_harmless(unpack):
    lines = files_of("wrong-backend")["probe.jsonl"].splitlines()
    for number, line in enumerate(lines[1:], 1):
        damaged = b"\n".join([*lines[:number], line[:-9], *lines[number + 1 :]])
        run = tracepage.load(unpack("wrong-backend", lambda _: damaged))  # noqa: B023
        assert [problem.line for one in run.inputs for problem in one.problems] == [number + 1]
        assert run.measured.results.verdict in ("unknown", "differs"), line


@pytest.mark.parametrize("seed", range(12))
def test_records_with_other_values_give_a_report(cli, unpack, seed):
    chance = random.Random(seed)
    others = {int: [0, -1, 10**6, 10**30], float: [0.0, 1e-300, 1e9], str: ["", "model", "{}`"], list: [[]]}

    def changed(value):
        if chance.random() < 0.04 and type(value) in others:
            return chance.choice(others[type(value)])
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        return list(map(changed, value)) if isinstance(value, list) else value

    def change(data):
        records = (line if "tracepage_probe" in line else changed(line) for line in map(json.loads, data.splitlines()))
        return "\n".join(map(json.dumps, records)).encode()

    assert cli(unpack([BROKEN, "wrong-backend", "call-around-the-wrapper"][seed % 3], change))[0] == 0

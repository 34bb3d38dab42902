"""Baselines and bundles that earlier releases wrote. They are never written again."""

import json
import zipfile

import pytest
from playwright.sync_api import expect
from support import FIXTURES

import tracepage

RELEASE = FIXTURES / "stored/0.1.0"
BASELINES = sorted(RELEASE.glob("baselines/*/*.json"))


def logs_of(baseline):
    folder = FIXTURES / baseline.parent.name / baseline.stem
    return folder / "logs" if (folder / "logs").is_dir() else folder


@pytest.mark.parametrize("baseline", BASELINES, ids=lambda file: f"{file.stem}-{file.parent.name}")
def test_a_baseline_still_accepts_its_own_findings(cli, baseline):
    _, printed = cli("check", logs_of(baseline), "--baseline", baseline)
    assert "Check " in printed and "that the baseline lacks" not in printed


def test_a_baseline_still_refuses_other_findings(cli):
    baseline = RELEASE / "baselines/torch-2.13.0/recompiles.json"
    code, printed = cli("check", FIXTURES / "torch-2.13.0/graph_breaks/logs", "--baseline", baseline)
    assert code == 1 and "5 findings that the baseline lacks" in printed


@pytest.mark.parametrize("name", ["loop_break", "ranks_order", "spmd"])
def test_a_zip_bundle_is_read_whole(name):
    bundle = RELEASE / f"bundles/{name}.zip"
    with zipfile.ZipFile(bundle) as archive:
        stored = json.loads(archive.read("summary.json"))
    run = tracepage.load(bundle).model_dump()
    assert (run["totals"], run["xla"]) == (stored["totals"], stored["xla"])
    assert [one["key"] for one in run["compiles"]] == [one["key"] for one in stored["compiles"]]
    assert not any(source["problems"] for source in run["inputs"])


def test_an_html_bundle_opens(page):
    page.goto((RELEASE / "bundles/loop_break.html").as_uri())
    report = page.frame_locator("iframe")
    report.locator("[data-table=compiles] a").first.click()
    report.get_by_role("link", name="dynamo_graph_break_reason").first.click()
    expect(report.locator(".line").first).to_contain_text("Graph break")

"""Bundles, moved alone to an empty folder."""

import shutil
import zipfile

import pytest
from playwright.sync_api import expect
from reports import files_in, visit
from support import XLA, essence, logs

import tracepage
from tracepage.cli import bundle as bundling


@pytest.fixture
def bundle(cli, page, out, tmp_path):
    def bundle(*arguments):
        assert cli(*arguments, "-o", out, "--bundle", "report.html")[0] == 0
        files = files_in(out)
        shutil.rmtree(out)
        (tmp_path / "alone").mkdir()
        page.goto((tmp_path / "report.html").rename(tmp_path / "alone/sent.html").as_uri())
        return page.frame_locator("iframe"), files

    return bundle


def test_pages_viewers_history_and_urls(bundle, page):
    report, files = bundle(logs("secrets")[0])
    expect(report.locator("h1")).to_contain_text("1 error")
    report.locator("[data-table=compiles] a").first.click()
    report.get_by_role("link", name="dynamo_output_graph").click()
    report.locator(".line").nth(2).locator(".gutter").click()
    assert page.url.endswith("&line=3")
    page.reload()
    expect(report.locator(".current")).to_be_visible()
    with page.expect_download() as download:
        report.get_by_role("link", name="Raw").click()
    assert download.value.path().read_bytes() == next(
        data for name, data in files.items() if name.endswith(download.value.suggested_filename)
    )
    report.locator("a.comment").first.click()
    expect(report.locator("tr.target")).to_contain_text("zq_hidden")
    for heading in ("dynamo_output_graph", "Compilation Info for [0/0]", "1 error"):
        page.go_back()
        expect(report.locator("h1")).to_contain_text(heading)
    page.go_forward()
    expect(page).to_have_title("Compilation Info for [0/0] · tracepage")
    report.get_by_role("link", name="Provenance", exact=True).last.click()
    report.locator(".line").first.click()
    expect(report.locator(".related").first).to_be_visible()
    report.get_by_role("link", name="Timeline").click()
    expect(report.get_by_role("status")).to_contain_text("spans over")
    with page.expect_download() as download:
        report.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == files["trace.json"]
    page.keyboard.press("/")
    page.keyboard.type("compile zq_pinned")
    report.get_by_role("option").first.click()
    expect(report.locator(".meta").first).to_contain_text("zq_pinned")


def test_ranks_in_a_bundle(bundle):
    report, _ = bundle(*logs("ddp_diverge"))
    report.get_by_role("link", name="Diff of the two graphs").click()
    expect(report.locator(".added").first).to_be_visible()
    report.locator(".sides a").last.click()
    report.get_by_role("link", name="[4/1] Tower.forward").click()
    expect(report.locator(".bar .tag")).to_have_text("rank 1")


def test_xla_and_markup_in_a_bundle(bundle, page):
    report, _ = bundle(logs("unicode_markup")[0], XLA / "spmd", XLA / "dispatch")
    expect(report.locator("main")).to_contain_text("<script>document.title='pwned'")
    report.locator("[data-table=lines] a.id").click()
    expect(report.locator(".line").first).to_contain_text("HloModule")
    report.get_by_role("link", name="Dispatcher").click()
    expect(report.locator(".calls")).to_contain_text("aten::linear")
    assert "pwned" not in page.title()


def test_what_is_left_out_is_said(bundle):
    report, _ = bundle(logs("reset")[0], "--bundle-omit", "artifacts")
    report.locator("[data-table=compiles] a").first.click()
    report.get_by_role("link", name="dynamo_output_graph").click()
    expect(report.get_by_role("status")).to_contain_text("--bundle-omit artifacts")


def test_a_bundle_that_is_too_large_names_the_part_and_the_option(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(bundling, "GITHUB_LIMIT", 1000)
    printed = cli(logs("llama12_train")[0], "--bundle", "report.html")[1]
    assert "--bundle-omit artifacts" in printed and (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    "paths",
    [logs("fork"), logs("ddp_diverge"), [XLA / "dynamo-joined", XLA / "dispatch"]],
    ids=["fork", "ranks", "xla"],
)
def test_a_zip_holds_the_folder_and_is_input_again(cli, out, tmp_path, paths):
    cli(*paths, "-o", out, "--bundle", "report.zip")
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files_in(out)
    again, first = tracepage.load(tmp_path / "report.zip"), tracepage.load(paths)
    assert essence(again)[0] == essence(first)[0] and not any(source.problems for source in again.inputs)


def test_a_bundle_replaces_only_a_bundle(cli, write):
    log, mine = logs("reset")[0], write(b"mine", name="mine.html")
    assert cli(log, "--bundle", mine)[0] == 1 and mine.read_bytes() == b"mine"
    assert [cli(log, "--bundle", name)[0] for name in ("a.zip", "a.zip", "tl_out/index.html")] == [0, 0, 1]
    assert cli("a.zip", "--bundle", "a.zip", "--overwrite")[0] == 1


def test_a_link_in_a_bundle_has_an_address_that_opens(cli, page, tmp_path):
    cli(logs("graph_breaks")[0], "--bundle", "report.html")
    visit(page, tmp_path, "report.html")
    address = page.frame_locator("iframe").locator(".finding .chip").first.evaluate("link => link.href")
    page.goto("about:blank")
    page.goto(address)
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("Compilation Info")

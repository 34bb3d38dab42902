"""Every kind of page on a phone and on a desktop, in both themes, and under axe."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from measured import run_of
from playwright.sync_api import expect
from reports import one_page_of_each_kind, visit
from support import FIXTURES, XLA, logs

import tracepage
from tracepage.cli import main

REPORTS = {
    "model": [logs("hf_train")[0]],
    "profile": [FIXTURES / "profiled/provenance/slow"],
    "measured": [run_of("uncompiled-after-a-break")],
    "wrong": [run_of("scanline_levels")],
    "ranks": logs("ddp_diverge"),
    "xla": [XLA / "dynamo-joined", XLA / "dispatch"],
}
FRONT_ONLY = ("ranks", "measured")
AXE = {"runOnly": ["wcag2a", "wcag2aa"], "resultTypes": ["violations"], "preload": False}  # it cannot fetch from disk
CUT_OFF = """() => [...document.querySelectorAll('header *, main *')].filter((part) => {
  const scrolls = (outer) => outer && outer.tagName !== 'MAIN'
    && (getComputedStyle(outer).overflowX !== 'visible' || scrolls(outer.parentElement));
  return part.getBoundingClientRect().right > innerWidth + 1 && !scrolls(part.parentElement);
}).map((part) => part.outerHTML.slice(0, 80)).slice(0, 3)"""


def addresses_in(name, folder):
    if name == "diff":
        main(["diff", *(str(FIXTURES / "profiled/fragments" / side) for side in ("slow", "cured")), "-o", str(folder)])
        return [(folder / "index.html").as_uri()]
    tracepage.report(REPORTS[name], folder)
    top = [file for file in one_page_of_each_kind(folder) if name not in FRONT_ONLY or file.name == "index.html"]
    addresses = [file.as_uri() for file in top if file.stem not in ("viewer", "compare")]
    if name == "profile":
        first, second = (
            next(folder.glob(f"*/{stem}_*")).relative_to(folder) for stem in ("aot_joint_graph", "inductor_output")
        )
        views = [
            f"viewer.html#file={second}&line=30",
            f"viewer.html#file={first}&graph=1&line=20",
            f"compare.html#a={first}&b={second}",
        ]
        addresses += [f"{folder.as_uri()}/{view}" for view in views]
    return addresses


@pytest.mark.parametrize(("width", "theme"), [(390, "light"), (1280, "dark")])
@pytest.mark.parametrize("name", [*REPORTS, "diff"])
def test_nothing_is_cut_off_and_axe_finds_nothing(page, out, name, width, theme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=theme)
    faults = []
    for address in addresses_in(name, out):
        page.goto("about:blank")
        page.goto(address)
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        faults += [(address, html) for html in page.evaluate(CUT_OFF)]
        violations = Axe().run(page, options=AXE).response["violations"]
        faults += [
            (address, one["id"], node["html"], node["failureSummary"]) for one in violations for node in one["nodes"]
        ]
    assert not faults, "\n".join(map(str, faults))


def test_on_a_phone_the_navigation_files_and_tooltips_can_be_read(page, built):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(next(built("inductor_train").glob("*/compilation_metrics_*")).as_uri())
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)
    assert page.locator(".files td").first.bounding_box()["width"] > 300
    for sign in page.locator(".help").all():
        sign.focus()
        expect(sign.locator("span")).to_be_in_viewport(ratio=1)


def test_a_phone_shows_the_reason_of_a_failure(page, built):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, built("failures"), "failures_and_restarts.html")
    box = page.locator("tbody tr td:nth-child(4)").first.bounding_box()
    assert box["width"] > 300 and box["x"] + box["width"] <= 390

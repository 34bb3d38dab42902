"""The timeline page."""

import re

from playwright.sync_api import expect
from reports import visit


def test_the_timeline_zooms_pans_hovers_and_clicks_through(page, built):
    visit(page, built("recompiles"), "timeline.html")
    expect(page.get_by_role("status")).to_contain_text("spans over")
    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 78)
    expect(page.locator(".tip")).to_contain_text("[0/0] Warmup.forward")
    page.mouse.wheel(0, -600)
    page.wait_for_url(re.compile(r"from=\d+&to=\d+"))
    zoomed = page.url
    page.mouse.down()
    page.mouse.move(box["x"] + 100, box["y"] + 78)
    page.mouse.up()
    page.wait_for_url(lambda url: url != zoomed and "from=" in url)
    page.mouse.click(box["x"] + 100, box["y"] + 78)
    expect(page.locator("h1")).to_have_text("Compilation Info for [0/0]")
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("spans over")
    for key in ("n", "n", "p", "n", "Enter"):
        page.locator("canvas").press(key)
    expect(page.locator("h1")).to_have_text("Compilation Info for [0/1]")


STAND_IN = """<script>
let pings = 0;
onmessage = ({data, source}) => data !== "PING" ? (window.got = new TextDecoder().decode(data.perfetto.buffer))
  : ++pings > 2 && source.postMessage("PONG", "*");
</script>"""


def test_perfetto_gets_the_trace_only_on_a_click(page, built):
    asked = []
    page.context.route(
        "https://ui.perfetto.dev/**",
        lambda route: asked.append(1) or route.fulfill(body=STAND_IN, content_type="text/html"),
    )
    folder = built("reset")
    visit(page, folder, "timeline.html")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == (folder / "trace.json").read_bytes() and not asked
    with page.expect_popup() as popup:
        page.get_by_role("button", name="Open in Perfetto").click()
    assert popup.value.wait_for_function("window.got").json_value() == (folder / "trace.json").read_text()


def test_a_compile_leads_to_its_place_in_the_timeline_whose_steps_can_be_found(page, built):
    visit(page, built("graph_breaks"), "-_2_0_*/compilation_metrics_*")
    page.get_by_role("link", name="In the timeline").click()
    expect(page.locator("[data-part=message]")).to_contain_text("[2/0]")
    page.get_by_label("Find a step").fill("build_guards")
    page.keyboard.press("Enter")
    expect(page.locator("[data-part=message]")).to_contain_text(re.compile(r"2 of \d+ · build_guards"))

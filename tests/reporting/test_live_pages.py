"""Under `--watch`, an open page follows the report as it is written anew."""

from made_up_logs import artifact, compiled, record
from playwright.sync_api import expect
from reports import visit

from tracepage import build
from tracepage.options import Options
from tracepage.output.staging import Target


def watch(out, *logs):
    build.report(list(map(str, logs)), Target(out, overwrite=True), Options(is_live=True))


def test_an_open_compile_follows_its_page_as_the_log_grows_and_a_rank_appears(page, write, out):
    def log(count, rank):
        notes = (artifact("notes", "text", id=(at, 0), rank=rank) for at in range(count))
        return write(*(compiled((at, 0), one, rank=rank) for at, one in enumerate(notes)), name=f"rank_{rank}.log")

    watch(out, log(1, 0))
    visit(page, out, "-_0_0_0/compilation_metrics_*")
    for logs, folder in (([log(3, 0)], out), ([log(3, 0), log(3, 1)], out / "rank_0")):
        watch(out, *logs)
        page.wait_for_url(next(folder.glob("-_0_0_0/compilation_metrics_*")).as_uri())
        expect(page.locator("h1")).to_contain_text("[0/0]")


def test_the_focus_and_the_row_in_view_are_kept(page, write, out):
    def log(*extra):
        return write(*(compiled((at, 0), function=f"f{at}", line=at + 1) for at in range(40)), *extra, name="one.log")

    watch(out, log())
    visit(page, out)
    field, row = page.get_by_label("Filter compiles"), page.locator("[data-table=compiles] tr", has_text="f12")
    field.focus()
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    top = row.bounding_box()["y"]
    failure = record("artifact", {"name": "dynamo_error", "encoding": "string"}, "RuntimeError: no", id=(50, 0))
    with page.expect_event("load"):
        watch(out, log(compiled((50, 0), failure, fields={"fail_type": "RuntimeError", "fail_reason": "no"}, line=99)))
    expect(page.locator("article")).to_have_count(1)
    expect(field).to_be_focused()
    assert abs(row.bounding_box()["y"] - top) < 3

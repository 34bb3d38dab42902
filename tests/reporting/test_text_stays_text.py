"""Text from a log stays text in pages and file names."""

import os
import re

from hypothesis import given
from hypothesis import strategies as st
from made_up_logs import artifact, compiled, record
from playwright.sync_api import expect
from reports import Page, dead_links

import tracepage
from tracepage.reporting.engine import url


def test_names_stay_in_the_folder_and_are_valid_on_windows(write, out, tmp_path):
    names = ["../../up", "/abs", "a\\b", "con.x", 'a<>:"|?*b', "nul\0\n", ".", "é" * 400, "100%#x", "A", "a"]
    log = write(*(artifact(name, name) + record("dump_file", {"name": name}, "text") for name in names))
    tracepage.report(log, out)
    stored = [*out.glob("-_-_-_-/*"), *out.glob("dump_file/*")]
    assert len(stored) == 2 * len(names) and sorted(os.listdir(tmp_path)) == [log.name, "out"]
    assert not [
        file
        for file in stored
        if re.search(r'[<>:"|?*\\\0-\x1f]|^con\.|^\.', file.name) or len(file.name.encode()) > 200
    ]
    assert dead_links(out) == []


def test_only_web_links_become_links(write, out):
    urls = [
        "https://example.org/?a=1&b=2",
        "javascript:alert(1)",
        " JAVASCRIPT:alert(1)",
        "file:///etc/passwd",
        "//example.org",
    ]
    run = tracepage.report(
        write(compiled((0, 0), *(record("link", {"name": "n", "url": url}, id=(0, 0)) for url in urls))), out
    )
    page = Page((out / run.compiles[0].page).read_text())
    assert [link for link in page.links if link in urls] == urls[:1]
    assert all(url.strip() in page.text for url in urls[1:])


MARKUP = [
    "<x-planted>",
    "</script>",
    "</pre>",
    '"',
    "'",
    " x-planted=1 ",
    "<!--",
    "`",
    "<root>",
    "<content>",
    "{{7*7}}",
    "\n",
    "&lt;",
]


@given(st.lists(st.sampled_from(MARKUP) | st.text(max_size=3), min_size=1, max_size=6).map("".join))
def test_any_text_stays_text(tmp_path_factory, text):
    frame = {"line": 3, "name": text, "filename": 1, "loc": text}
    symbolic = dict.fromkeys(("symbol", "value", "expr", "op", "source", "reason"), text) | {
        "sources": [text],
        "user_stack": [frame],
    }
    inside = [record("str", [text, 1]), record("describe_source", {"id": 0, "source": text}, id=(0, 1))]
    inside += [
        record(kind, symbolic, id=(0, 1))
        for kind in ("symbolic_shape_specialization", "create_symbol", "guard_added_fast")
    ]
    inside += [artifact(name, text, id=(0, 1)) for name in (text, "dynamo_graph_break_reason", "dynamo_error")]
    fields = {
        "fail_type": text,
        "fail_reason": text,
        "co_filename": text,
        "restart_reasons": [text],
        "pytorch_version": text,
        text: text,
    }
    folder = tmp_path_factory.mktemp("text")
    reasons = artifact("recompile_reasons", f"0/0: x == '{text}'", id=(0, 1))
    (folder / "log").write_bytes(
        reasons + compiled((0, 1), *inside, function=text, fields=fields) + record("missing_fake_kernel", symbolic)
    )
    run = tracepage.report(folder / "log", folder / "out")
    for html in (*(file.read_text(encoding="utf-8") for file in folder.rglob("*.html")), run._repr_html_()):
        tags = Page(html).tags
        assert not [tag for tag, attributes in tags if tag == "x-planted" or "x-planted" in attributes]
        assert "<!--" not in html and "<root>" not in html
    assert dead_links(folder / "out") == []


def test_a_registry_link_cannot_carry_markup(write, out):
    report = "Graph Break Reason: A\n  Explanation: B\n For more details about this graph break, please visit: "
    broke = artifact("dynamo_graph_break_reason", report + 'https://x\x01"><x-planted>/gb/gb0025.html', id=(0, 0))
    tracepage.report(write(compiled((0, 0), broke)), out)
    assert not [file for file in out.rglob("*.html") if "<x-planted" in file.read_text()]
    assert "<x-planted" not in url('"><x-planted>')


def test_markup_in_a_log_stays_text_in_every_view(page, built):
    folder = built("unicode_markup")
    graphs = [file.relative_to(folder) for file in sorted(folder.glob("-_6_*/dynamo_cpp_guards_str_*"))]
    states = [
        f"viewer.html#file={file.relative_to(folder)}"
        for file in folder.glob("-_*/*")
        if "pwned" in file.read_text() and file.suffix != ".html"
    ]
    states += ["compare.html#a={}&b={}".format(*graphs), "index.html#q=pwned", "index.html", "timeline.html"]
    states += [
        file.relative_to(folder) for kind in ("source", "finding", "function") for file in folder.glob(f"{kind}/*")
    ]
    shown = 0
    for state in states:
        page.goto("about:blank")
        page.goto(f"{folder.as_uri()}/{state}")
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.title() != "pwned" and page.locator("img, main script").count() == ("compare" in str(state))
        shown += "pwned" in page.locator("body").text_content()
    assert shown > len(states) / 2

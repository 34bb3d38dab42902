"""Nothing is lost, and text from a log stays text."""

import os
import re
import resource
import signal
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    COMMAND,
    Page,
    artifact,
    command,
    compiled,
    content,
    crawl,
    files_in,
    log_text,
    logs,
    record,
    summary,
)

import tracepage
from tracepage.pipeline import writing
from tracepage.site.engine import url

LOG = logs("reset")[0]


def test_the_default_folder_is_replaced_unasked_and_a_named_one_is_not(cli, tmp_path):
    assert [cli(LOG)[0], cli(LOG)[0], cli(LOG, "-o", "named")[0]] == [0, 0, 0]
    code, printed = cli(LOG, "-o", "named")
    assert code == 1 and "--overwrite" in printed
    assert cli(LOG, "-o", "named", "--overwrite")[0] == 0
    assert sorted(os.listdir(tmp_path)) == ["named", "tl_out"]


def test_only_a_report_is_replaced(cli, write, out):
    write(b"mine", name="out/index.html")
    assert cli(LOG, "-o", out, "--overwrite")[0] == 1 and files_in(out) == {"index.html": b"mine"}
    write(b"{}", name="out/compile_directory.json")
    write(b"stale", name="out/-_9_0_0/graph_0.txt")
    write(b"mine", name="out/notes.txt")
    assert cli(LOG, "-o", out, "--overwrite")[0] == 0
    assert (out / "notes.txt").read_bytes() == b"mine" and not (out / "-_9_0_0").exists()


def test_a_folder_that_holds_the_input_is_not_replaced(cli, out, tmp_path):
    cli(LOG, "-o", out)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/log").symlink_to(out / "raw.log")
    before = files_in(out)
    for source in (out / "raw.log", out, tmp_path / "links"):
        code, printed = cli(source, "-o", out, "--overwrite")
        assert code == 1 and "holds the input" in printed and files_in(out) == before


def test_the_current_folder_can_be_the_target(cli, tmp_path):
    assert [cli(LOG, "-o", ".")[0], cli(logs("loop_break")[0], "-o", ".", "--overwrite")[0]] == [0, 0]
    assert summary(tmp_path)["totals"]["compiles"] == 2 and not list(tmp_path.glob(".tracepage-*"))


def test_ctrl_c_leaves_the_old_report_whole(cli, out, tmp_path, monkeypatch):
    cli(LOG, "-o", out)
    before = files_in(out)
    monkeypatch.setattr(writing, "write_directory", lambda *_: signal.raise_signal(signal.SIGINT))
    assert cli(logs("loop_break")[0], "-o", out, "--overwrite")[0] == 130
    assert files_in(out) == before and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("name", ["recompiles", "hf_train", "ddp_diverge"])
def test_a_full_disk_leaves_the_old_report_whole(name, write, out, tmp_path):
    tracepage.report(LOG, out)
    before = files_in(out)
    inputs = [write(content(log), name=f"in/{log.stem}") for log in logs(name)]
    done = command(
        *inputs, "-o", out, "--overwrite", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)
    )
    assert done.returncode == 1 and b"cannot write the report" in done.stderr and b"Traceback" not in done.stderr
    assert files_in(out) == before and sorted(os.listdir(tmp_path)) == ["in", "out"]


def test_an_unwritable_target(cli, write):
    code, printed = cli(LOG, "-o", write(b"a file") / "out")
    assert code == 1 and "cannot write the report" in printed


def test_a_kill_in_mid_build_costs_nothing_and_is_cleared_up(out, tmp_path):
    tracepage.report(LOG, out)
    before = files_in(out)
    with subprocess.Popen([*COMMAND, "-", "-o", out, "--overwrite"], stdin=subprocess.PIPE) as build:
        while not list(tmp_path.glob(".tracepage-build-*/scratch/*")):
            assert build.poll() is None
            time.sleep(0.01)
        build.kill()
    assert files_in(out) == before
    tracepage.report(LOG, out, overwrite=True)
    assert os.listdir(tmp_path) == ["out"]


def test_two_builds_into_one_folder_leave_one_whole_report(out, tmp_path):
    builds = [
        subprocess.Popen([*COMMAND, logs(name)[0], "-o", out, "--overwrite"]) for name in ("recompiles", "graph_breaks")
    ]
    assert [build.wait() for build in builds] == [0, 0]
    assert len(list(out.glob("*/compilation_metrics_*.html"))) == summary(out)["totals"]["compiles"]
    assert crawl(out)[1] == [] and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_the_report_is_no_more_readable_than_its_log(cli, write, out, tmp_path, mode):
    (log := write(log_text("reset"))).chmod(mode)
    cli(log, "-o", out, "--bundle", "report.html", "--bundle", "report.zip")
    umask = os.umask(0)
    os.umask(umask)
    assert {file.stat().st_mode & 0o44 for file in (out, *out.rglob("*"), *tmp_path.glob("report.*"))} == {
        mode & 0o44 & ~umask
    }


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
    assert crawl(out)[1] == []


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
    assert crawl(folder / "out")[1] == []


def test_the_terminal_gets_no_control_characters(cli, write):
    assert not re.search("[\x1b\r\x0c\u2028]", cli(logs("unicode_markup")[0], "-v")[1])
    hostile = compiled((0, 0), fields={"fail_type": "E", "fail_reason": "a\n::stop-commands::x\x1b]0;title\a"})
    printed = cli(write(hostile))[1]
    assert "\\x1b]0;title" in printed and not re.search(r"^\s*::", printed, re.MULTILINE)


def test_a_terminal_that_knows_only_ascii(out):
    done = command(logs("unicode_markup")[0], "-o", out, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and b"gr\\xf6\\xdfe" in done.stdout


def test_a_registry_link_cannot_carry_markup(write, out):
    report = "Graph Break Reason: A\n  Explanation: B\n For more details about this graph break, please visit: "
    broke = artifact("dynamo_graph_break_reason", report + 'https://x\x01"><x-planted>/gb/gb0025.html', id=(0, 0))
    tracepage.report(write(compiled((0, 0), broke)), out)
    assert not [file for file in out.rglob("*.html") if "<x-planted" in file.read_text()]
    assert "<x-planted" not in url('"><x-planted>')


def test_folders_of_the_users_are_carried_over_whatever_their_names(cli, write, out):
    cli(LOG, "-o", out)
    for name in ("before", "rank_0"):
        write(b"mine", name=f"out/{name}/mine.txt")
    assert cli(*logs("ddp_diverge"), "-o", out, "--overwrite")[0] == 0
    assert sorted(file.parent.name for file in out.glob("*/mine.txt")) == ["before", "rank_0.kept"]

"""`--serve`"""

import contextlib
import re
import signal
import subprocess
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect
from reports import summary
from support import COMMAND, logs

import tracepage


def test_serve(page, out):
    arguments = [*COMMAND, logs("reset")[0], "-o", out, "--serve", "--port", "0"]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as server:
        try:
            address = next(
                found[0] for line in server.stdout if (found := re.search(r"http://127\.0\.0\.1:\d+/", line))
            )
            page.goto(address + summary(out)["compiles"][0]["page"])
            page.get_by_role("link", name="dynamo_output_graph").click()
            expect(page.locator(".line").first).to_contain_text("class GraphModule")
            with pytest.raises(urllib.error.HTTPError, match="403"):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    urllib.request.Request(address, headers={"Host": "example.org"})
                )
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@contextlib.contextmanager
def serving(out, *options):
    """Gives the printed address, and what was said before it."""
    arguments = [*COMMAND, logs("reset")[0], "-o", out, "--overwrite", "--port", "0", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while not (found := re.search(r"http://127\.0\.0\.1:\d+/\S*", said)):
                said += next(server.stdout)
            yield found[0], said
        finally:
            server.terminate()


def status_of(address):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).status
    except urllib.error.HTTPError as error:
        return error.code


def test_only_the_reports_own_files_are_served(out, tmp_path):
    tracepage.report(logs("reset"), out)
    (tmp_path / "outside.html").write_text("secret")
    (out / ".env").write_text("secret")
    (out / "notes").mkdir()
    (out / "notes/index.html").symlink_to(tmp_path / "outside.html")
    with serving(out) as (address, said):
        (out / "static/link.txt").symlink_to(out / ".env")
        assert "Other users" in said
        assert [status_of(address + path) for path in ("", "summary.json")] == [200, 200]
        assert {status_of(address + path) for path in (".env", "notes/", "notes", "static/", "static/link.txt")} == {
            403
        }


def test_a_token_admits_a_browser_and_nobody_else(page, out):
    with serving(out, "--token") as (address, _):
        bare = address.partition("?")[0]
        assert {status_of(other) for other in (bare, f"{bare}summary.json", f"{bare}?token=wrong")} == {403}
        page.goto(address)
        page.locator("[data-table=compiles] a").first.click()
        page.get_by_role("link", name="dynamo_output_graph").click()
        expect(page.locator(".line").first).to_contain_text("class GraphModule")

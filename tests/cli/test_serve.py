"""`--serve`"""

import re
import signal
import subprocess
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect
from support import COMMAND, logs, summary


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

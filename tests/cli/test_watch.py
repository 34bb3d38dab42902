"""`--watch`"""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time

from made_up_logs import compiled
from playwright.sync_api import expect
from reports import files_in, summary
from support import COMMAND, command, log_text

TEXT = log_text("recompiles")


def start_of(frame, number):
    return re.search(rb'(?m)^V.*"frame_id": %d, "frame_compile_id": %d' % (frame, number), TEXT).start()


@contextlib.contextmanager
def watching(folder, *arguments):
    """Gives a function that reads the terminal up to a text, and gives all that it has shown."""
    with subprocess.Popen(
        [*COMMAND, *arguments], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        shown, watchdog = [], threading.Timer(90, process.kill)
        watchdog.start()

        def until(text):
            while not (shown and text in shown[-1]):
                shown.append(next(process.stdout))
            return "".join(shown)

        try:
            yield process, until
        finally:
            watchdog.cancel()
            process.kill()


def test_it_follows_a_log_and_ends_with_the_plain_report(page, tmp_path):
    (tmp_path / "logs").mkdir()
    out, cuts = tmp_path / "tl_out", [TEXT.index(b"dynamo_output_graph") + 300, start_of(0, 4)]
    with watching(tmp_path, "logs", "--watch") as (process, until), (tmp_path / "logs/a.log").open("wb", 0) as log:
        until("Watching")
        log.write(TEXT[: cuts[0]])
        assert "error" not in until("Compiling [0/0]")
        until("Report:")
        live = summary(out)
        assert ([one["status"] for one in live["compiles"]], live["findings"], live["inputs"][0]["problems"]) == (
            ["running"],
            [],
            [],
        )

        page.set_viewport_size({"width": 1000, "height": 300})
        page.goto((out / "index.html").as_uri())
        expect(page.locator("h1")).to_contain_text("Still running")
        page.evaluate("scrollTo(0, 120)")
        log.write(TEXT[cuts[0] : cuts[1]])
        until("warning: `Warmup.forward` recompiled")
        expect(page.locator("h1")).to_contain_text("1 warning", timeout=30_000)
        page.wait_for_function("scrollY === 120")

        log.write(TEXT[cuts[1] :])
        until("warning: `by_dtype`")
        process.send_signal(signal.SIGTERM)
        assert until("Report:").count("warning: `Warmup.forward` recompiled") == 1
        assert process.wait() == 0
    command("logs", "-o", "plain", cwd=tmp_path)
    assert files_in(out) == files_in(tmp_path / "plain")
    expect(page.locator("meta[name=tracepage-live]")).to_have_count(0, timeout=30_000)


def test_a_log_that_does_not_grow_is_not_read_again(write, tmp_path):
    write(TEXT, name="logs/a.log")
    with watching(tmp_path, "logs", "--watch") as (_, until):
        until("Report:")
        stamp = (tmp_path / "tl_out/static/live.js").read_bytes()
        time.sleep(3)
        assert (tmp_path / "tl_out/static/live.js").read_bytes() == stamp


def test_a_path_that_does_not_exist_yet_and_a_log_that_is_cut_at_any_moment(write, tmp_path):
    with watching(tmp_path, "logs", "--watch") as (process, until):
        assert "logs does not exist yet" in until("Watching")
        write(TEXT, name="logs/a.log")
        until("Report:")
        for step in range(150):
            write(TEXT[: len(TEXT) * (step % 3) // 2], name="logs/a.log")
            time.sleep(0.02)
        write(log_text("loop_break"), name="logs/a.log")
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert summary(tmp_path / "tl_out")["totals"]["compiles"] == 2


def test_a_rank_that_has_lagged_for_long(write, tmp_path):
    ahead = write(compiled((0, 0), rank=0), compiled((1, 0), function="g", rank=0), name="logs/0.log")
    write(compiled((0, 0), rank=1), name="logs/1.log")
    with watching(tmp_path, "logs", "--watch") as (_, until):
        assert "ahead" not in until("Report:")
        assert "no problem so far" in (tmp_path / "tl_out/index.html").read_text()
        os.utime(ahead, (time.time() - 57,) * 2)
        until("The job has been ahead of rank 1 for over a minute")


def test_run_watches_its_command(write, tmp_path):
    program = f'cp {write(TEXT)} "$TORCH_TRACE"; while ! test -e go; do sleep 0.1; done; exit 5'
    with watching(tmp_path, "run", "--watch", "--", "sh", "-c", program) as (process, until):
        until("warning: `by_dtype`")
        (tmp_path / "go").touch()
        assert until("Logs:").count("warning: `by_dtype`") == 1
        assert process.wait() == 5
    assert "tracepage-live" not in (tmp_path / "tl_out/index.html").read_text()

"""The truth of each test is what the same command does without `tracepage run`."""

import os
import pty
import select
import subprocess
import sys
import time

import pytest
from reports import summary
from support import COMMAND, FIXTURES

RUN = [*COMMAND, "run", "--"]
WHAT_ITS_STREAMS_ARE = """
import os, stat
def told(descriptor):
    try:
        os.fsync(descriptor)
        synced = True
    except OSError:
        synced = False
    try:
        written = os.write(descriptor, b"text\\n")
    except OSError as error:
        written = error.strerror
    name = os.isatty(descriptor) and os.ttyname(descriptor)
    return stat.S_IFMT(os.fstat(descriptor).st_mode), synced, written, name
with open("seen", "w") as seen:
    print(told(1), told(2), os.path.sameopenfile(1, 2), file=seen)
"""
# As a pager does, it takes the terminal from standard error. As curses does, it sets the modes on standard output.
WAITS_FOR_KEYS = """
import os, tty
tty.setcbreak(1)
os.write(1, b"ready")
open("seen", "wb").write(os.read(0, 1) + os.read(os.open(os.ttyname(2), os.O_RDONLY), 1))
"""


def seen_in(folder):
    deadline = time.monotonic() + 30
    while not (folder / "seen").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    text = (folder / "seen").read_text()
    (folder / "seen").unlink()
    return text


@pytest.mark.parametrize("redirection", ["> out 2>&1", ">> out 2>> err", "> out 2> /dev/full", "2>&1 | cat > out"])
def test_its_streams_are_of_the_same_kind(tmp_path, redirection):
    def seen(*launcher):
        command = [*launcher, sys.executable, "-c", WHAT_ITS_STREAMS_ARE]
        subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *command], cwd=tmp_path, check=False)
        return seen_in(tmp_path)

    assert seen(*RUN) == seen()


@pytest.mark.parametrize("launcher", [[], RUN])
def test_keys_reach_it_without_enter(tmp_path, launcher):
    terminal, its_end = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    with subprocess.Popen([*launcher, sys.executable, "-c", WAITS_FOR_KEYS], cwd=tmp_path, **streams) as process:
        try:
            assert select.select([terminal], [], [], 30)[0]
            os.write(terminal, b"ab")
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert seen_in(tmp_path) == "ab"


@pytest.mark.parametrize("launcher", [[], RUN])
def test_a_child_in_the_background_writes_after_the_end(tmp_path, launcher):
    program = "(while ! test -e go; do sleep 0.05; done; echo late >&2; echo alive > seen) &"
    with subprocess.Popen([*launcher, "sh", "-c", program], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        process.wait(30)
        (tmp_path / "go").touch()
        assert process.stderr.read().endswith(b"late\n")
    assert seen_in(tmp_path) == "alive\n"


@pytest.mark.parametrize("launcher", [[], RUN])
def test_it_ends_when_nobody_reads_any_more(tmp_path, launcher):
    with subprocess.Popen([*launcher, "sh", "-c", "exec yes >&2"], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        process.stderr.close()
        assert process.wait(30) in (-13, 128 + 13)


def test_of_a_file_only_what_it_added_is_read(tmp_path):
    export, errors = FIXTURES / "non-strict-exports/range_guard", tmp_path / "errors"
    errors.write_bytes((FIXTURES / "run-time-errors/aot_eager.txt").read_bytes())
    program = f'cp {export}/logs/* "$TORCH_TRACE"; cat {export}/console.txt >&2; exit 1'
    with errors.open("ab") as file:
        subprocess.run([*RUN, "sh", "-c", program], cwd=tmp_path, stdout=file, stderr=file, check=False)
    assert [finding["cause"] for finding in summary(tmp_path / "tl_out")["findings"]] == ["export-range"]


def test_plain_output_is_not_kept(tmp_path):
    program = "yes 'step 1 loss 0.5' | head -c 20000000 >&2; cat $TMPDIR/tracepage-* 2> /dev/null | wc -c > seen"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    subprocess.run([*RUN, "sh", "-c", program], cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL, check=True)
    assert int(seen_in(tmp_path)) == 0

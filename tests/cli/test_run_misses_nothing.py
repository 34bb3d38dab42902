"""What `run` gathers beside the log."""

import getpass
import os
import subprocess
import sys

from made_up_logs import compiled
from reports import summary
from support import COMMAND, FIXTURES, command, logs

EXPORT = FIXTURES / "non-strict-exports/range_guard"


def test_the_exception_of_a_default_export(tmp_path):
    program = f'cp {EXPORT}/logs/* "$TORCH_TRACE"; echo "my password" >&2; cat {EXPORT}/console.txt >&2; exit 1'
    done = command("run", "--", "sh", "-c", program, cwd=tmp_path)
    assert done.stderr == b"my password\n" + (EXPORT / "console.txt").read_bytes()
    assert [finding["cause"] for finding in summary(tmp_path / "tl_out")["findings"]] == ["export-range"]
    assert "password" not in (tmp_path / "tl_logs/run_1/console.txt").read_text()


def test_a_terminal_stays_a_terminal_and_the_order_stays(tmp_path):
    program = "import os\nfor n in range(200): os.write(1 + n % 2, b'%d %d\\n' % (n, os.isatty(1 + n % 2)))"
    terminal, its_end = os.openpty()
    arguments = [*COMMAND, "run", "--", sys.executable, "-c", program]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=its_end, stderr=its_end) as process:
        shown = b""
        while b"nothing was compiled" not in shown:
            shown += os.read(terminal, 4096)
    assert process.returncode == 0
    assert shown.startswith(b"".join(b"%d 1\r\n" % number for number in range(200)))


def test_a_process_that_is_left_behind_does_not_hold_it_up(tmp_path):
    arguments = [*COMMAND, "run", "--", "sh", "-c", "sleep 30 & exit 3"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert subprocess.run(arguments, cwd=tmp_path, timeout=20, check=False, **quiet).returncode == 3


def test_the_log_of_its_own_draft_export_and_no_other(write, tmp_path):
    drafts = tmp_path / "temp" / f"export_{getpass.getuser()}"
    drafts.mkdir(parents=True)
    other = write(compiled((0, 0), function="someone_elses"))
    warning = f"\\`tlparse {drafts}/a.log --export\\`"
    program = f'zcat -f {logs("draft_export")[0]} > {drafts}/a.log; cp {other} {drafts}/b.log; echo "{warning}" >&2'
    command(
        "run",
        "--",
        "sh",
        "-c",
        f'test -z "$TORCH_DTRACE" && {{ {program}; }}',
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(drafts.parent)},
    )
    run = summary(tmp_path / "tl_out")
    assert ({finding["kind"] for finding in run["findings"]}, run["compiles"]) == ({"export"}, [])


def test_nothing_compiled_names_the_likely_reasons(tmp_path):
    said = command("run", "--", "true", cwd=tmp_path).stderr.decode()
    assert ".generate()" in said and "TORCH_TRACE" not in said

"""Commands are typed into a real shell on a real terminal. What holds without `tracepage run` must hold with it."""

import fcntl
import os
import re
import select
import shlex
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest
from reports import summary
from support import COMMAND, FIXTURES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux gets a pseudo-terminal")

RUN = shlex.join([*COMMAND, "run", "--"])
PYTHON = shlex.quote(sys.executable)
PROMPT = "prompt> "
EXPORT = FIXTURES / "non-strict-exports/range_guard"
FAILS_TO_EXPORT = f"""
import os, shutil, sys
shutil.copytree("{EXPORT}/logs", os.environ["TORCH_TRACE"], dirs_exist_ok=True)
sys.exit(open("{EXPORT}/console.txt").read())
"""
COUNTS_INTERRUPTS = """
import signal, sys, time
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
print("ready")
while not seen:
    time.sleep(0.01)
time.sleep(0.4)
print(f"seen {len(seen)}.")
"""
WAITS = "import os, time; print(f'ready {os.getpid()}.'); time.sleep(60)"
both_ways = pytest.mark.parametrize("launcher", ["", RUN], ids=["alone", "run"])


class Shell:
    """Unlike bash, dash does not mend the modes that a command leaves."""

    def __init__(self, folder):
        self.folder, self._shown = folder, ""
        self.terminal, its_end = os.openpty()
        self.resize(30, 100)
        # Curses would take its size from these, and pytest's workers have them.
        inherited = {name: value for name, value in os.environ.items() if name not in ("LINES", "COLUMNS")}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "sh", "-i"],
            cwd=folder,
            env=inherited | {"PS1": PROMPT, "TERM": "xterm", "ENV": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""},
            **dict.fromkeys(("stdin", "stdout", "stderr"), its_end),
        )
        os.close(its_end)
        self.until(PROMPT)
        self.first_modes = self.modes()

    def modes(self):
        return termios.tcgetattr(self.terminal)

    def resize(self, rows, columns):
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def start(self, launcher, program, rest=""):
        (self.folder / "program.py").write_text(program)
        self.type(f"{launcher} {PYTHON} program.py {rest}\r")
        self.until("\n")

    def until(self, text):
        while text not in self._shown:
            assert select.select([self.terminal], [], [], 30)[0], self._shown
            self._shown += os.read(self.terminal, 65536).decode(errors="replace")
        before, _, self._shown = self._shown.partition(text)
        return before

    def exit_code(self):
        self.until(PROMPT)
        assert self.modes() == self.first_modes
        self.type("echo code=$?.\r")
        return int(re.search(r"code=(\d+)", self.until(PROMPT))[1])


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    os.close(shell.terminal)
    shell.process.kill()
    shell.process.wait()


def comes_true(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


def pid_once_ready(shell):
    shell.until("ready ")
    return int(shell.until("."))


@pytest.mark.parametrize(
    ("launcher", "rest"), [(RUN, ""), (RUN, "> out < /dev/null"), (f"sh -c '\"$@\"; exit' - {RUN}", "")]
)
def test_a_traceback_becomes_a_finding(shell, tmp_path, launcher, rest):
    shell.start(launcher, FAILS_TO_EXPORT, rest)
    shell.until((EXPORT / "console.txt").read_text().replace("\n", "\r\n"))
    assert shell.exit_code() == 1
    assert [finding["cause"] for finding in summary(tmp_path / "tl_out")["findings"]] == ["export-range"]


@pytest.mark.parametrize(("before", "rest"), [("", "| cat"), ("echo |", ""), ("", "& wait")])
def test_a_terminal_that_others_may_want_is_left_alone(shell, before, rest):
    program = f"import os; assert os.ttyname(2) == '{os.readlink(f'/proc/{shell.process.pid}/fd/2')}'" + FAILS_TO_EXPORT
    shell.start(f"{before} {RUN}", program, rest)
    assert "The terminal was not read" in shell.until(PROMPT)


@both_ways
def test_the_very_bytes_are_shown_in_their_order(shell, launcher):
    program = r"""
import os, tty, termios
modes = termios.tcgetattr(1)
for n in range(20000): os.write(1 + n % 2, b"%d\n" % n)
os.write(os.open("/dev/tty", os.O_WRONLY), b"tty\r\n")
tty.setraw(1)
os.write(1, b"straight\ndown")
termios.tcsetattr(1, termios.TCSADRAIN, modes)
"""
    shell.start(launcher, program)
    assert shell.until("down") == "".join(f"{n}\r\n" for n in range(20000)) + "tty\r\r\nstraight\n"


@both_ways
def test_lines_passwords_and_the_debugger(shell, launcher):
    program = """
import getpass, sys
said = input("name? "), getpass.getpass("word? "), sys.stdin.read()
breakpoint()
pass
"""
    shell.start(launcher, program)
    shell.until("name? ")
    shell.type("ax\x7fb\r")
    shell.until("word? ")
    shell.type("secret\r")
    assert shell.until("\n") == "\r"
    shell.type("rest\r\x04")
    shell.until("(Pdb) ")
    shell.type("p said\rc\r")
    shell.until(r"('ab', 'secret', 'rest\n')")
    assert shell.exit_code() == 0


@both_ways
def test_curses_gets_keys_and_sizes(shell, launcher):
    program = """
import curses
def main(screen):
    seen = [screen.getmaxyx()]
    screen.timeout(100)
    for word in ("first", "second"):
        screen.addstr(word)
        while (key := screen.getch()) < 0: pass
        seen.append(curses.keyname(key).decode())
    return *seen, screen.getmaxyx()
print(curses.wrapper(main))
"""
    shell.start(launcher, program)
    shell.until("first")
    shell.type("\x1bOA")
    shell.until("second")
    shell.resize(40, 120)
    shell.until("((30, 100), 'KEY_UP', 'KEY_RESIZE', (40, 120))")
    assert shell.exit_code() == 0


@both_ways
@pytest.mark.parametrize("script", ["", 'sh -c \'trap "echo script too" INT; "$@"; exit\' -'])
def test_ctrl_c_arrives_once(shell, launcher, script):
    shell.start(f"{script} {launcher}", COUNTS_INTERRUPTS)
    shell.until("ready")
    shell.type("\x03")
    shell.until("seen ")
    assert shell.until(".") == "1"
    assert ("script too" in shell.until(PROMPT)) == bool(script)
    assert shell.modes() == shell.first_modes


@both_ways
@pytest.mark.parametrize("number", [None, signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_exit_code_after_ctrl_c_or_a_signal_to_the_job(shell, launcher, number):
    shell.start(launcher, WAITS)
    shell.until("ready")
    if number:
        os.killpg(os.tcgetpgrp(shell.terminal), number)
    else:
        shell.type("\x03")
    assert shell.exit_code() == 128 + (number or signal.SIGINT)


@both_ways
def test_ctrl_z_bg_and_fg(shell, tmp_path, launcher):
    program = """
import os, time
print(f"ready {os.getpid()}.")
while not os.path.exists("go"): time.sleep(0.02)
print("behind")
while os.path.exists("go"): time.sleep(0.02)
print(input("name? ").upper())
"""
    shell.start(launcher, program)
    pid = pid_once_ready(shell)
    shell.type("\x1a")
    assert shell.exit_code() == 128 + signal.SIGTSTP
    assert state_of(pid) == "T"
    shell.type("bg; touch go\r")
    shell.until("behind\r\n")
    shell.type("fg\r")
    assert comes_true(lambda: os.tcgetpgrp(shell.terminal) != shell.process.pid)
    (tmp_path / "go").unlink()
    shell.until("name? ")
    shell.type("ab\r")
    shell.until("AB")
    assert shell.exit_code() == 0


@both_ways
@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_killing_a_stopped_job_ends_its_children(shell, launcher, name):
    shell.start(f"{launcher} sh -c '\"$@\"; exit' -", WAITS)
    pid = pid_once_ready(shell)
    shell.type("\x1a")
    shell.until(PROMPT)
    shell.type(f"kill -{name} %1; bg\r")
    assert comes_true(lambda: state_of(pid) == "Z")


@both_ways
def test_a_child_in_the_background_writes_after_the_end(shell, launcher):
    shell.start(launcher, "import os; os.system('(while ! test -e go; do sleep 0.05; done; echo late >&2) &')")
    assert shell.exit_code() == 0
    shell.type("touch go\r")
    shell.until("late\r\n")


@both_ways
def test_a_file_stays_the_input(shell, launcher):
    shell.start(launcher, "print(input()[:5].upper(), open('/dev/tty').readline().upper())", "< program.py")
    assert comes_true(lambda: not launcher or shell.modes() != shell.first_modes)
    shell.type("key\r")
    shell.until("PRINT KEY")


@both_ways
def test_a_pasted_second_command_is_run(shell, launcher):
    shell.type(f"{launcher} sleep 0.2\recho $((6 * 7))nd\r")
    shell.until("42nd")


@both_ways
def test_keys_that_it_never_read_reach_the_shell(shell, launcher):
    setting = Path("/proc/sys/dev/tty/legacy_tiocsti")
    if setting.exists() and setting.read_text().strip() == "0":
        pytest.skip("this system lets no program give keys back")
    shell.start(launcher, "import select; print('ready'); select.select([0], [], [])")
    shell.until("ready")
    shell.type("echo $((6 * 7))nd\r")
    shell.until("42nd")


def test_lines_of_the_watch_start_at_the_left(shell):
    program = FAILS_TO_EXPORT.replace("sys.exit(", "input(); (")
    shell.start(shlex.join([*COMMAND, "run", "--watch", "--"]), program)
    assert "\n" not in shell.until("index.html\r\n").replace("\r\n", "")
    shell.type("\r")
    assert shell.exit_code() == 0


@both_ways
def test_a_command_that_does_not_exist(shell, launcher):
    shell.type(f"{launcher} ./absent\r")
    assert shell.exit_code() == 127

"""Text from a log stays text in the terminal."""

import os
import re

from made_up_logs import compiled
from support import command, logs


def test_the_terminal_gets_no_control_characters(cli, write):
    assert not re.search("[\x1b\r\x0c\u2028]", cli(logs("unicode_markup")[0], "-v")[1])
    hostile = compiled((0, 0), fields={"fail_type": "E", "fail_reason": "a\n::stop-commands::x\x1b]0;title\a"})
    printed = cli(write(hostile))[1]
    assert "\\x1b]0;title" in printed and not re.search(r"^\s*::", printed, re.MULTILINE)


def test_a_terminal_that_knows_only_ascii(out):
    done = command(logs("unicode_markup")[0], "-o", out, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and b"gr\\xf6\\xdfe" in done.stdout

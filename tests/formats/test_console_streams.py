"""Whatever stands around torch's messages, and however they were saved, the findings are those of the bare text."""

import json
import random
import re
import textwrap
import tracemalloc

import pytest
from support import console_text

import tracepage
from tracepage.formats.torch_console.messages import excerpt, messages_in
from tracepage.formats.torch_console.passages import passages

NAMES = ["layer_index", "library_logging", "missing_fake", "missing_header", "export_range_guard", "while_tensor"]
OUTPUT = "step 12 | loss 0.43 | batch torch.Size([8, 512])\n"


def gist(run):
    return [(finding.kind, finding.cause, finding.file, finding.line, finding.count) for finding in run.findings]


def notebook(text):
    source = ["# torch._dynamo.exc.Unsupported: only quoted in the cell"]
    outputs = [{"name": "stderr", "output_type": "stream", "text": text.splitlines(keepends=True)}]
    return json.dumps({"cells": [{"cell_type": "code", "outputs": outputs, "source": source}], "nbformat": 4}, indent=1)


def folded(width):
    return lambda text: re.sub(rf"(.{{{width}}})(?=.)", "\\1\n", text)


def curly(text):
    opened = re.sub(r"(?<![\w.\])])(['\"])", lambda quote: "‘" if quote[1] == "'" else "“", text)
    return opened.replace("'", "’").replace('"', "”")


SAVED = {
    "notebook": notebook,
    "folded at 80": folded(80),
    "folded at 120": folded(120),
    "wrapped at words": lambda text: "".join(textwrap.fill(line, 100) + "\n" for line in text.splitlines()),
    "curly quotes": curly,
    "after a long progress bar": lambda text: "\r 5%|#  | 5/99" * 20_000 + text,
    "after a long row of dots": lambda text: "." * 100_000 + text,
    "after a hole": lambda text: "\0" * 100_000 + text,
    "a few NULs": lambda text: "go\0\0\0\0\0\0\n" + text,
    "amid output": lambda text: OUTPUT * 21_000 + text + OUTPUT * 5000,
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", NAMES)
def test_however_it_was_saved(load, name, how):
    assert gist(load(SAVED[how](console_text(name)).encode())) == gist(load(console_text(name).encode())) != []


def test_output_after_the_longest_lines_is_not_joined_to_them(load):
    text = ""
    for step in range(1, 6):
        prefix = f"V0101 10:00:0{step}.000000 7 torch/_dynamo/guards.py:1] [0/{step}] [__recompiles] "
        reason = f"    - 0/{step - 1}: tensor 'x' size mismatch at index 0. expected {step}, actual {step + 1}"
        text += f"{prefix}Recompiling function f in /a.py:3\n{prefix}{reason}\nstep {step} of the run\n"
    assert load(text.encode()).inputs[0].repairs == []


@pytest.mark.parametrize("name", NAMES)
def test_blocks_may_end_anywhere(name):
    text, chance = (OUTPUT * 200 + console_text(name) + OUTPUT * 200).encode() * 2, random.Random(0)
    cuts = [0, *sorted(chance.sample(range(len(text)), 300)), len(text)]
    blocks = (text[start:end] for start, end in zip(cuts, cuts[1:], strict=False))
    assert excerpt(messages_in(blocks)) == 2 * excerpt(messages_in([console_text(name).encode()]))


def test_a_long_message_among_other_output_is_whole():
    prefix = "V0101 10:00:00.000000 7 torch/_dynamo/guards.py:1] [0/1] [__recompiles] "
    lines = ["Recompiling function f in a.py:3", *(f"- 0/{number}: {'x' * 5000}" for number in range(50))]
    [message] = messages_in(f"{prefix}{line}\n{OUTPUT * 20}".encode() for line in lines)
    assert message.lines == lines


@pytest.mark.parametrize("filler", [b"\n", b"\r 5%|#  | 5/99", b"x"])
def test_memory_does_not_follow_the_size(filler):
    def peak(megabytes):
        block = filler * (1_000_000 // len(filler))
        tracemalloc.start()
        found = messages_in([*[block] * megabytes, b"\n" + console_text("missing_fake").encode()])
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(found) == 1
        return highest

    assert peak(60) < 1.2 * peak(20)


def test_text_before_the_first_rank_tag(load):
    tagged = "".join(f"[rank{rank}]:{line}" for line in console_text("many_values").splitlines(True) for rank in (0, 1))
    run = load(console_text("missing_fake").encode(), tagged.encode())
    assert {finding.cause for finding in run.findings} >= {"missing-fake-kernel", "changing-constant"}


@pytest.mark.parametrize(
    ("text", "why"),
    [(notebook("loss 0.3\n"), "has no message"), (notebook(console_text("missing_fake"))[:900], "cut off")],
)
def test_a_notebook_that_gives_nothing_says_why(load, text, why):
    with pytest.raises(tracepage.TracepageError, match=why):
        load(text.encode())


def test_the_code_that_inductor_was_asked_to_print_is_not_read_line_by_line():
    prefix = b"0101 10:00:00.000000 7 torch/_inductor/graph.py:1] [0/0] "
    printed_code, warning = b"V" + prefix + b"[__output_code] x = y + 1\n", b"W" + prefix + b"A new warning\n"
    assert list(passages([printed_code * 1000])) == []
    assert b"".join(passages([printed_code * 1000 + warning])).startswith(warning)

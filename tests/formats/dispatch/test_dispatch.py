"""Dispatcher traces."""

import json
import re

from support import XLA, page_text

import tracepage


def test_dispatcher_calls_match_the_programs_own(write, out):
    truth = json.loads((XLA / "dispatch/truth.json").read_bytes())
    region = (XLA / "dispatch/console.txt").read_bytes().partition(b"== begin ==")[2]
    assert tracepage.report(write(region), out).dispatch.calls == truth["calls"]
    calls = dict.fromkeys(truth["calls_by_op"], 0)
    for op, count in re.findall(r'(?s)>(aten::\w+)[\w.]*</a>.*?"number">(\d+)', (out / "dispatch.html").read_text()):
        calls[op] += int(count)
    assert calls == truth["calls_by_op"]
    assert "AutogradCPU › ADInplaceOrView › CPU" in page_text(out / "dispatch.html")
    assert b"order, not time" in (out / "trace.json").read_bytes()


def test_a_flat_trace_says_so(write, out):
    flat = re.sub(rb"(?m)^ +", b"", (XLA / "dispatch/console.txt").read_bytes())
    assert tracepage.report(write(flat), out).dispatch.events == 82
    assert "no indentation" in page_text(out / "dispatch.html")

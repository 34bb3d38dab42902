"""Small forms of inputs on which a build took time that grows with their square."""

import pytest
from made_up_logs import artifact, compiled, record
from reports import files_in, summary
from support import command

LONG = 400_000
ID = (0, 0)


def graph(kind, text):
    return compiled(ID, record(kind, payload=text, id=ID), record("inductor_output_code", payload="pass", id=ID))


def partial_graph(text):
    return artifact("make_fx_fail_partial", text)


def specialized(value):
    return compiled(ID, record("symbolic_shape_specialization", {"value": value, "sources": ["x.size()[0]"]}, id=ID))


# For each: the long text, the log around it, and the file of the report that must hold it whole.
CASES = {
    "comments on one line": ("# File: a:1 in ", lambda text: graph("dynamo_output_graph", text), "dynamo_output_graph"),
    "comments in a partial graph": ("# File: a:1 in ", partial_graph, "make_fx_fail_partial"),
    "symbols in a partial graph": ('"Sym(u0 ', partial_graph, "make_fx_fail_partial"),
    "a long debug handle": (
        "a",
        lambda text: graph("inductor_output_code", "# [Provenance debug handles] " + text),
        "inductor_output_code",
    ),
    "a long restart reason": (
        "-",
        lambda text: compiled(ID, fields={"restart_reasons": [text]}),
        "compilation_metrics",
    ),
    "a long float": ("0", lambda text: specialized(f".{text}1"), "compilation_metrics"),
    "a long unlowered operator": (
        "1",
        lambda text: b"pt-xla-profiler: Op(s) not lowered: " + text.encode(),
        "xla.html",
    ),
    "cache folders on one line": ("torchinductor_", lambda text: graph("dynamo_output_graph", text), "output_graph"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_build_ends_and_keeps_the_record(name, write, out):
    piece, log_with, file_name = CASES[name]
    text = piece * (LONG // len(piece))
    # The limit is no measure of speed: it is there to stop a pattern that has become quadratic again.
    done = command(write(log_with(text)), "--redact", "--verbose", "-o", out, timeout=120)
    assert (done.returncode, done.stderr, summary(out)["inputs"][0]["problems"]) == (0, b"", [])
    assert any(text.encode() in data for path, data in files_in(out).items() if file_name in path)

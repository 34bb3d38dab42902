"""Small forms of inputs on which a build took time that grows with their square."""

import pytest
from support import artifact, command, compiled, record

LONG = 400_000
ID = (0, 0)


def graph(kind, text):
    return compiled(ID, record(kind, payload=text, id=ID), record("inductor_output_code", payload="pass", id=ID))


CASES = {
    "comments on one line": graph("dynamo_output_graph", "# File: a:1 in " * (LONG // 15)),
    "comments in a partial graph": artifact("make_fx_fail_partial", "# File: a:1 in " * (LONG // 15)),
    "symbols in a partial graph": artifact("make_fx_fail_partial", '"Sym(u0 ' * (LONG // 8)),
    "a long debug handle": graph("inductor_output_code", "# [Provenance debug handles] " + "a" * LONG),
    "a long restart reason": compiled(ID, fields={"restart_reasons": ["-" * LONG]}),
    "a long float": compiled(ID, record("symbolic_shape_specialization", {"value": f".{'0' * LONG}1"}, id=ID)),
    "a long unlowered operator": b"pt-xla-profiler: Op(s) not lowered: " + b"1" * LONG,
    "cache folders on one line": graph("dynamo_output_graph", "torchinductor_" * (LONG // 14)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_build_ends(name, write, out):
    # The limit is no measure of speed: it is there to stop a pattern that has become quadratic again.
    done = command(write(CASES[name]), "--redact", "--verbose", "-o", out, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")

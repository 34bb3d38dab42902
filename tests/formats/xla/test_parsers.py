"""Each parser of XLA's texts, on a small input."""

import pytest

from tracepage.formats.xla.graph_text import dimensions_of, instructions_in, syntax_of, without_layout
from tracepage.formats.xla.graphs import describe
from tracepage.formats.xla.model import Graph
from tracepage.formats.xla.parsing import frame_in, hash_in
from tracepage.model.stack import Frame

HLO = """HloModule m
%sum (x: f32[]) -> f32[] {
  ROOT %x = f32[] parameter(0)
}
ENTRY %m (p: f32[4,3]) -> (f32[], s32[2]) {
  %p = f32[4,3]{1,0} parameter(0), metadata={source_file="/m.py" source_line=7}
  ROOT %r = (f32[], /*index=1*/s32[2]) reduce(%p), to_apply=%sum
}"""


def test_frames_and_hashes():
    assert frame_in("  step (/my dir/m.py:12)") == Frame("/my dir/m.py", 12, "step")
    assert (hash_in(" " + "a" * 31), hash_in("abc")) == ("0" + "a" * 31, None)


@pytest.mark.parametrize(
    ("text", "syntax", "operation", "dimensions"),
    [
        (HLO, "hlo", "parameter", ()),
        ("IR {\n  %0 = f32[2,5]{1,0} aten::cos(%1), ROOT=0", "text", "aten::cos", (2, 5)),
        ("module {\nfunc.func @main() {\n  %0 = stablehlo.add %a, %b : tensor<2x5xf32>", "stablehlo", "add", (2, 5)),
        ('digraph G {\n  node0 [label="aten::cos\\nf32[2,5]"]', "dot", "aten::cos", (2, 5)),
    ],
)
def test_each_syntax(text, syntax, operation, dimensions):
    first = next(instructions_in(text, syntax_of(text)))
    assert (syntax_of(text), first.op, dimensions_of(without_layout(first.shape))) == (syntax, operation, dimensions)


def test_what_a_graph_says():
    graph = Graph("0")
    describe(graph, HLO, ())
    assert (graph.opcodes, graph.input_shapes) == ({"parameter": 2, "reduce": 1}, ("f32[4,3]",))
    assert (graph.output_shapes, graph.sources) == (("f32[]", "s32[2]"), {Frame("/m.py", 7, ""): (1, 6)})
    assert [(part.name, part.calls) for part in graph.computations] == [("sum", ()), ("m", (("to_apply", "sum", 2),))]

"""The nodes that are read from a graph's text, against torch's own `fx.Graph` and against Python's parser."""

import ast
import json
import re

import pytest
from graph_truth import check_the_drawing, check_the_provenance, read_in
from made_up_logs import records_of
from reports import visit
from support import FIXTURES, RECORDINGS, content, name_of

from tracepage.compiles.fx import nodes_of

RECORDED = sorted(FIXTURES.glob("fx-graphs/*.xz"))
PRINTED = [one for file in RECORDED for one in json.loads(content(file))]


@pytest.fixture
def read(page, built):
    visit(page, built("loop_break"))
    return lambda texts: read_in(page, texts)


def test_the_browser_reads_torchs_own_nodes_edges_and_lines(read):
    for printed, graphs in zip(PRINTED, read([one["text"] for one in PRINTED]), strict=True):
        check_the_drawing(printed, graphs)


def test_each_body_hangs_on_its_call(read):
    nested = [one for one in PRINTED if one["graphs"][1:]]
    assert nested
    for printed, graphs in zip(nested, read([one["text"] for one in nested]), strict=True):
        assert sum(node["bodies"] for nodes in graphs for node in nodes) == len(printed["graphs"]) - 1


def test_provenance_reads_torchs_own_nodes_and_lines():
    for printed in PRINTED:
        check_the_provenance(printed)


def graphs_in(recording):
    records = (record for log in sorted(recording.glob("logs/*")) for record in records_of(content(log)))
    return sorted({text for _, _, text in records if text and re.match(r"(?:#.*\n|\n)*class .*\n +def forward", text)})


def results_of(text):
    """The names that the outermost function returns."""
    statement = re.search(r"(?m)^ {8}return .*(?:\n {8,}[^ \n].*)*", text)[0]
    names = {node.id for node in ast.walk(ast.parse(statement.strip())) if isinstance(node, ast.Name)}
    return names - {"self", "pytree", "torch"}


@pytest.mark.parametrize(
    "recording", [one for one in RECORDINGS if re.search("inductor_train|export$|provenance", one.name)], ids=name_of
)
def test_every_output_and_every_quoted_line_of_every_version(read, recording):
    texts = graphs_in(recording)
    for text, graphs in zip(texts, read(texts), strict=True):
        returned, results = graphs[0][-1]["inputs"], results_of(text)
        assert len(returned) == len(results)
        assert all(results & set(names) for names in returned)
        quoted = {int(line) for line in re.findall(r"File: .*?:(\d+) in .*\n +\w.* = ", text)}
        assert quoted <= {line for nodes in graphs for node in nodes for line in node["line"]}
        assert quoted <= {node.origin.line for node in nodes_of(text) if node.origin}

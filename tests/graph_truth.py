"""Holds the nodes that are read from a graph's text against those of torch's own `fx.Graph`. The sweep uses it too."""

import json

from tracepage.compiles.fx import nodes_of

_READ = """(texts) => JSON.stringify(texts.map((text) => {
  const nodes = tracepage.graph.nodesOf({ name: "graph", text }, text.split("\\n"));
  const drawn = Map.groupBy(tracepage.graph.fold(nodes).allNodes, (node) => node);
  const described = (node) => ({
    names: node.names,
    inputs: node.inputs.map((input) => input.names),
    line: node.source ? [Number(node.source.line)] : [],
    bodies: node.bodies.length,
    times: drawn.get(node)?.length,
  });
  return [...Map.groupBy(nodes, (node) => node.scope).values()].map((own) => own.map(described));
}))"""


def read_in(page, texts):
    return json.loads(page.evaluate(_READ, texts))


def check_the_drawing(printed, graphs):
    for own, nodes in zip(printed["graphs"], graphs, strict=True):
        named = {name: node for node in nodes for name in node["names"]}
        assert len(nodes) == len(own)
        for node in own:
            found = named["return" if node["op"] == "output" else node["name"]]
            assert sorted(named[name]["names"] for name in node["inputs"]) == sorted(found["inputs"]), node
            assert node["op"] in ("placeholder", "output") or found["line"] == node["line"], node
            assert found["times"] == 1


def check_the_provenance(printed):
    own = [node for graph in printed["graphs"] for node in graph]
    inputs = {node["name"] for node in own if node["op"] == "placeholder"}
    computed = [node for node in own if node["op"] not in ("placeholder", "output") and node["name"] not in inputs]
    found = [node for node in nodes_of(printed["text"]) if node.name not in inputs]
    expected = [(node["name"], node["line"]) for node in computed]
    assert [(node.name, [node.origin.line] if node.origin else []) for node in found] == expected

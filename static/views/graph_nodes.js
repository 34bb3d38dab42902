// From the text of a graph to its nodes. Each has a name, an operator, a type, its inputs, its line and its source.
// `inputs` are the graph's own edges. A node also `follows` what changed its inputs in place, and the bodies that it runs.
{
  class Builder {
    nodes = [];
    scope = { name: "", nodes: [] };
    #scopes = new Map();
    #calls = [];
    #named = new Map();

    begin(key, name = key) {
      this.scope = { name, nodes: [] };
      this.#scopes.set(key, this.scope);
      this.#named = new Map();
    }

    find = (name) => this.#named.get(name);

    alias(name, node) {
      this.#named.set(name, node);
      node.names.push(name);
    }

    add(name, op, { line, type = "", uses = [], source = null, isInput = false, text = "" }) {
      const links = { inputs: [], users: [], follows: [], bodies: [] };
      const node = { name, names: [name], op, type, line, text, source, isInput, scope: this.scope, ...links };
      for (const input of new Set(uses.map(this.find))) if (input) this.connect(input, node);
      this.#named.set(name, node);
      this.nodes.push(node);
      this.scope.nodes.push(node);
      return node;
    }

    dropInputs(names) {
      const dropped = new Set(names.map(this.find));
      this.nodes = this.nodes.filter((node) => !dropped.has(node));
      this.scope.nodes = this.scope.nodes.filter((node) => !dropped.has(node));
    }

    connect(input, node) {
      node.inputs.push(input);
      input.users.push(node);
    }

    call(node, key) {
      this.#calls.push([node, key]);
    }

    // A body is drawn beside its first caller. It may be printed before or after it.
    finish() {
      const isInside = (scope, body) => Boolean(scope) && (scope === body || isInside(scope.caller?.scope, body));
      for (const [node, key] of this.#calls) {
        const body = this.#scopes.get(key);
        if (!body?.nodes.length || isInside(node.scope, body)) continue;
        node.follows.push(body.result ?? body.nodes.at(-1));
        if (!body.caller) node.bodies.push(Object.assign(body, { caller: node }));
      }
      return this.nodes;
    }
  }

  // Without strides, layouts and the device.
  const shortType = (type = "") => type.replace(/\{[^}]*\}|\/\*.*?\*\//g, "").replace(/^(\w+\[[^\]]*\]).*/, "$1");

  const readerFor = (artifact) => {
    if (artifact.name === "xla_graph") return tracepage.graph.xlaReaderFor(artifact.text);
    return tracepage.fx.isFx(artifact) ? tracepage.graph.readFx : null;
  };

  const nodesOf = (artifact, lines) => {
    const graph = new Builder();
    readerFor(artifact)(lines, graph, tracepage.sourcePlaces.readerOf(artifact.text));
    return graph.finish();
  };

  Object.assign(tracepage.graph ??= {}, { canDraw: (artifact) => Boolean(readerFor(artifact)), nodesOf, shortType });
}

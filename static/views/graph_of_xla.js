// Reads the text of an XLA graph, in each of its syntaxes, into a `Builder` of graph_nodes.js.
{
  const HLO_CALL =
    /\b(?:to_apply|body|condition|calls|\w+_computations?|select|scatter)=\{?(%?[\w.-]+(?:, %[\w.-]+)*)/g;

  const readHlo = (lines, graph, sourceIn) => {
    lines.forEach((text, position) => {
      const [, computation] = /^\s*(?:ENTRY )?%?([\w.-]+) (?:\(.*\) -> .* )?\{\s*$/.exec(text) ?? [];
      if (computation) return graph.begin(computation);
      const [, name, type, op, rest] = /^\s*(?:ROOT )?(%?[\w.-]+) = (.*?) ([a-z_][\w:-]*)\((.*)/.exec(text) ?? [];
      if (!name) return;
      // In XLA's own text format, `%3.1` is an output of `%3`.
      const uses = (rest.split(/\), \w+=/)[0].match(/%?[\w.-]+/g) ?? []).map((use) =>
        use.replace(/^(%\d+)\.\d+$/, "$1")
      );
      const isInput = /^(?:parameter|constant|xla::device_data|prim::Constant)$/.test(op);
      const node = graph.add(name, op, {
        line: position + 1,
        type: tracepage.graph.shortType(type),
        uses,
        source: sourceIn(text),
        isInput,
      });
      if (/^\s*ROOT /.test(text)) graph.scope.result = node;
      for (const [, callees] of rest.matchAll(HLO_CALL)) {
        callees.split(", ").forEach((callee) => graph.call(node, callee.replace("%", "")));
      }
    });
  };

  const readStableHlo = (lines, graph, sourceIn) => {
    const respelled = (_, sizes, dtype) => `${dtype}[${sizes.split("x").slice(0, -1)}]`;
    const asType = (tensor = "") => tensor.replace(/^tensor<((?:[\d?]+x)*)(.*)>$/, respelled);
    lines.forEach((text, position) => {
      const line = position + 1;
      const [, name, op, rest] = /^\s*(?:(%\w+)(?::\d+)? = )"?(?:\w+\.)?(\w+)(.*)/.exec(text) ?? [];
      if (text.includes("func.func")) graph.begin(/@(\w+)/.exec(text)?.[1]);
      if (name) {
        const type = asType(rest.match(/tensor<[^>]*>/g)?.at(-1));
        const node = graph.add(name, op, {
          line,
          type,
          uses: rest.match(/%\w+/g) ?? [],
          source: sourceIn(text),
          isInput: op === "constant",
        });
        if (op === "call") graph.call(node, /@(\w+)/.exec(rest)?.[1]);
      } else if (/^\s*(?:func\.)?return\b/.test(text)) {
        graph.add("return", "return", { line, uses: text.match(/%\w+/g) ?? [] });
      } else {
        for (const [own, input, type] of text.matchAll(/(%\w+): (tensor<[^>]*>)[^%]*/g)) {
          graph.add(input, "input", { line, text: own, type: asType(type), source: sourceIn(own), isInput: true });
        }
      }
    });
  };

  const readDot = (lines, graph) => {
    lines.forEach((text, position) => {
      const [, name, op, type] = /^\s*(node\d+) \[label="([\w:]+)\\n([^\\"]*)/.exec(text) ?? [];
      const [from, to] = (/^\s*(node\d+) -> (node\d+)/.exec(text) ?? []).slice(1).map(graph.find);
      if (name) {
        graph.add(name, op, {
          line: position + 1,
          type: tracepage.graph.shortType(type),
          isInput: op === "xla::device_data",
        });
      }
      if (from && to) graph.connect(from, to);
    });
  };

  const xlaReaderFor = (text) => {
    if (text.startsWith("digraph")) return readDot;
    return text.includes("func.func") ? readStableHlo : readHlo;
  };

  Object.assign(tracepage.graph ??= {}, { xlaReaderFor });
}

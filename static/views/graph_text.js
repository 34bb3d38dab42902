// From the text of a graph to its nodes. Each has a name, an operator, a type, its inputs, its line and its source.
{
  const FX_NODE = /^\s+(\w+)(?:\s*: "([^"]*)")? = (.*)/;
  const FX_SETITEM = /^(\s+)(\w+)\[(.*)\] = (.*?); {2}(\w+) = \2\b.*/;
  const IN_PLACE = /[a-z\d]_$|^setitem$/;
  const FX_TYPED = /(\w+)\s*: "([^"]*)"/g;
  const FX_SOURCE = /^\s*# File: (.+?):(\d+) in (\S+), code: (.*)/;
  const SIGNS = { "+": "add", "-": "sub", "*": "mul", "/": "div", "//": "floordiv", "**": "pow", "@": "matmul", "%": "mod" };

  class Builder {
    nodes = [];
    scope = "";
    #named = new Map();

    begin(scope) {
      this.scope = scope;
      this.#named = new Map();
    }

    find = (name) => this.#named.get(name);

    alias(name, node) {
      this.#named.set(name, node);
    }

    add(name, op, { line, type = "", uses = [], source = null, isInput = false }) {
      const node = { name, op, type, line, source, isInput, scope: this.scope, inputs: [], users: [] };
      for (const input of new Set(uses.map(this.find))) if (input) this.connect(input, node);
      this.#named.set(name, node);
      this.nodes.push(node);
      return node;
    }

    connect(input, node) {
      node.inputs.push(input);
      input.users.push(node);
    }
  }

  // Without strides, layouts and the device.
  const shortType = (type = "") => type.replace(/\{[^}]*\}|\/\*.*?\*\//g, "").replace(/^(\w+\[[^\]]*\]).*/, "$1");

  const fxOperator = (expression) => {
    const [, sign] = /^\S+ ([-+*/@%&|^<>=!]{1,2}) \S+$/.exec(expression) ?? [];
    if (sign) return SIGNS[sign] ?? sign;
    if (/^-\w+$/.test(expression)) return "neg";
    const [, called] = /^([\w.]+)\(/.exec(expression) ?? [];
    if (called) return called.replace(/^torch\.ops\.\w+\.(\w+).*/, "$1").split(".").at(-1);
    return expression.startsWith("self.") ? "attribute" : expression.includes("[") ? "getitem" : expression.slice(0, 24);
  };

  // Neither an attribute, a keyword, a callee nor a part of a string is a value.
  const fxUses = (expression) => expression.replace(/'[^']*'/g, "").match(/(?<![.\w])[A-Za-z_]\w*\b(?!\(| = )/g) ?? [];

  const readFx = (lines, graph) => {
    let [source, owner, inSignature] = [null, "", false];
    lines.forEach((text, position) => {
      const line = position + 1;
      const addInput = (name, type) => {
        if (graph.find(name)?.isInput) graph.find(name).type ||= shortType(type);
        else graph.add(name, "input", { line, type: shortType(type), isInput: true });
      };
      if (/^\s*#/.test(text)) {
        const [, file, number, inside, code] = FX_SOURCE.exec(text) ?? [];
        if (file || text.includes("No stacktrace")) source = file ? { file, line: number, function: inside, code } : null;
        return;
      }
      owner = /^\s*class (\S+)\(/.exec(text)?.[1] ?? owner;
      if (/^\s*def \w+\(/.test(text)) {
        graph.begin(`${owner || "graph"}, from line ${line} of the text`);
        [source, inSignature] = [null, true];
      }
      // `y[0] = 0;  setitem = y` is read as a call.
      const statement = text.replace(FX_SETITEM, "$1$5 = setitem($2, $3, $4)").replace(/; {2}.*| +#.*/, "");
      const node = !inSignature && FX_NODE.exec(statement);
      if (node) {
        const [, name, type, expression] = node;
        if (graph.find(expression)) return graph.alias(name, graph.find(expression));
        const op = fxOperator(expression);
        const uses = fxUses(expression);
        const added = graph.add(name, op, { line, type: shortType(type), uses, source, isInput: op === "attribute" });
        // Whatever uses the changed value later depends on this node.
        if (IN_PLACE.test(op) && uses.some(graph.find)) graph.alias(uses.find(graph.find), added);
      } else if (/^\s+return\b/.test(text)) {
        graph.add("return", "return", { line, uses: fxUses(statement) });
      } else {
        for (const [, name, type] of statement.matchAll(FX_TYPED)) addInput(name, type);
        const untyped = inSignature ? statement.replace(FX_TYPED, "").replace(/.*def \w+\(|: [\w.]+/g, "").match(/\w+/g) : [];
        for (const name of untyped ?? []) if (name !== "self") addInput(name, "");
      }
      inSignature &&= !/\).*:\s*$/.test(statement);
    });
  };

  const xlaSource = (text) => {
    const [, file, line] = /source_file="(.*?)" source_line=(\d+)/.exec(text) ?? [];
    const [, inside, name, number] = /location=([^@]*)@([^:]*):(\d+)/.exec(text) ?? [];
    return file ? { file, line, function: "" } : name ? { file: name, line: number, function: inside } : null;
  };

  const readHlo = (lines, graph) => {
    lines.forEach((text, position) => {
      const [, computation] = /^\s*(?:ENTRY )?%?([\w.-]+) (?:\(.*\) -> .* )?\{\s*$/.exec(text) ?? [];
      if (computation) return graph.begin(computation);
      const [, name, type, op, rest] = /^\s*(?:ROOT )?(%?[\w.-]+) = (.*?) ([a-z_][\w:-]*)\((.*)/.exec(text) ?? [];
      if (!name) return;
      // In XLA's own text format, `%3.1` is an output of `%3`.
      const uses = (rest.split(/\), \w+=/)[0].match(/%?[\w.-]+/g) ?? []).map((use) => use.replace(/^(%\d+)\.\d+$/, "$1"));
      const isInput = /^(?:parameter|constant|xla::device_data|prim::Constant)$/.test(op);
      graph.add(name, op, { line: position + 1, type: shortType(type), uses, source: xlaSource(text), isInput });
    });
  };

  const readStableHlo = (lines, graph) => {
    const respelled = (_, sizes, dtype) => `${dtype}[${sizes.split("x").slice(0, -1)}]`;
    const asType = (tensor = "") => tensor.replace(/^tensor<((?:[\d?]+x)*)(.*)>$/, respelled);
    lines.forEach((text, position) => {
      const line = position + 1;
      const [, name, op, rest] = /^\s*(?:(%\w+)(?::\d+)? = )"?(?:\w+\.)?(\w+)(.*)/.exec(text) ?? [];
      if (text.includes("func.func")) graph.begin(/@(\w+)/.exec(text)?.[1]);
      if (name) {
        const type = asType(rest.match(/tensor<[^>]*>/g)?.at(-1));
        graph.add(name, op, { line, type, uses: rest.match(/%\w+/g) ?? [], isInput: op === "constant" });
      } else if (/^\s*(?:func\.)?return\b/.test(text)) {
        graph.add("return", "return", { line, uses: text.match(/%\w+/g) ?? [] });
      } else {
        for (const [, input, type] of text.matchAll(/(%\w+): (tensor<[^>]*>)/g)) {
          graph.add(input, "input", { line, type: asType(type), isInput: true });
        }
      }
    });
  };

  const readDot = (lines, graph) => {
    lines.forEach((text, position) => {
      const [, name, op, type] = /^\s*(node\d+) \[label="([\w:]+)\\n([^\\"]*)/.exec(text) ?? [];
      const [from, to] = (/^\s*(node\d+) -> (node\d+)/.exec(text) ?? []).slice(1).map(graph.find);
      if (name) graph.add(name, op, { line: position + 1, type: shortType(type), isInput: op === "xla::device_data" });
      if (from && to) graph.connect(from, to);
    });
  };

  const readerFor = ({ name, text }) => {
    if (name !== "xla_graph") return /^\s*def forward\(/m.test(text) && !/_code$|runnable|\.json$/.test(name) ? readFx : null;
    return text.startsWith("digraph") ? readDot : text.includes("func.func") ? readStableHlo : readHlo;
  };

  const nodesOf = (artifact, lines) => {
    const graph = new Builder();
    readerFor(artifact)(lines, graph);
    return graph.nodes;
  };

  Object.assign((tracepage.graph ??= {}), { canDraw: (artifact) => Boolean(readerFor(artifact)), nodesOf });
}

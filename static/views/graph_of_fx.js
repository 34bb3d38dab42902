// Reads the text of an FX graph into a `Builder` of graph_nodes.js.
{
  const FX_NODE = /^\s+(\w+)(?:\s*: (?:"([^"]*)"|[^=]+?))? = (.*)/;
  const FX_SETITEM = /^(\s+)(\w+)\[(.*)\] = (.*?); {2}(\w+(?:\s*: "[^"]*")?) = \2\b.*/;
  const FX_AUGMENTED = /^(\s+)(\S+) ([-+*/@%&|^<>]{1,2})= (.*?); {2}(\w+(?:\s*: "[^"]*")?) = \2(?!\w).*/;
  const FX_PARAMETER = /(\w+)\s*(?:: (?:"([^"]*)"|[\w.]+(?:\[[^\]]*\])?))?(?: = [^,)]*)?/g;
  const IN_PLACE = /[a-z\d]_$|^setitem$/;
  const SIGNS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "//": "floordiv",
    "**": "pow",
    "@": "matmul",
    "%": "mod",
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "lshift",
    ">>": "rshift",
  };

  const fxOperator = (expression) => {
    const [, sign] = /^\S+ ([-+*/@%&|^<>=!]{1,2}) \S+$/.exec(expression) ?? [];
    if (sign) return SIGNS[sign] ?? sign;
    if (/^[-~]\w+$/.test(expression)) return expression[0] === "-" ? "neg" : "invert";
    if (/^self\.|^getattr\((?:getattr\()*self\b/.test(expression) && !/^self\.[\w.]+\(/.test(expression)) {
      return "attribute";
    }
    const [, called] = /^([\w.]+)\(/.exec(expression) ?? [];
    if (called) return called.replace(/^torch\.ops\.\w+\.(\w+).*/, "$1").split(".").at(-1);
    return expression.includes("[") ? "getitem" : (/^\w+\.(\w+)$/.exec(expression)?.[1] ?? expression.slice(0, 24));
  };

  // Neither an attribute, a keyword, a callee nor a part of a string is a value.
  const fxUses = (expression) =>
    expression.replace(tracepage.fx.STRING, "").match(/(?<![.\w])[A-Za-z_]\w*\b(?!\(| = |=(?!=))/g) ?? [];

  // `y[0] = 0;  setitem = y` and `y += 1;  y_1 = y` are read as calls. What follows a statement only frees values.
  const asAssignment = (code) =>
    code
      .replace(FX_SETITEM, "$1$5 = setitem($2, $3, $4)")
      .replace(FX_AUGMENTED, (_, indent, left, sign, right, result) =>
        `${indent}${result} = ${SIGNS[sign]}_(${left}, ${right})`)
      .replace(/; {2}.*/, "");

  class FxReader {
    source = null;
    classes = [];
    changers = new Map();

    constructor(graph, sourceIn) {
      Object.assign(this, { graph, sourceIn });
    }

    get path() {
      return this.classes.map(({ name }) => name).join(".");
    }

    read(statement) {
      const { code, line, parts } = statement;
      const [, indent, name] = /^(\s*)class (\S+)\(/.exec(code) ?? [];
      if (statement.isComment) {
        this.source = this.sourceIn(code) ?? (code.includes("No stacktrace") ? null : this.source);
      } else if (name) {
        this.classes = [...this.classes.filter(({ depth }) => depth < indent.length), { name, depth: indent.length }];
      } else if (/^\s*def \w+\(/.test(code)) this.begin(statement);
      else if (/^\s+return\b/.test(code)) {
        const uses = parts.flatMap((part) => fxUses(part.code));
        Object.assign(this.add("return", "return", { line, uses }), { lastLine: parts.at(-1).line });
      } else if (/ = (?:fx_pytree\.tree_flatten_spec|self\._dynamo_bytecode_flatten)\(/.test(code)) {
        this.flatten(code, line);
      } else if (/^\s+\w+\s*: "[^"]*"(?:;|$)/.test(code)) this.addInputs(code, line);
      else this.addOperation(asAssignment(code), line);
    }

    begin({ line, parts }) {
      const name = this.classes.at(-1)?.name ?? "graph";
      this.graph.begin(this.path, this.classes.length > 1 ? name : `${name}, from line ${line} of the text`);
      this.source = null;
      for (const part of parts) this.addInputs(part.code.replace(/^\s*def \w+\(|\)\s*(?:->.*)?:$/g, ""), part.line);
    }

    addInputs(code, line) {
      for (const [text, name, type] of code.matchAll(FX_PARAMETER)) {
        if (name === "self") continue;
        const known = this.graph.find(name);
        if (known) known.type ||= tracepage.graph.shortType(type);
        else this.graph.add(name, "input", { line, text, type: tracepage.graph.shortType(type), isInput: true });
      }
    }

    // The signature then has only the containers of the graph's real inputs.
    flatten(code, line) {
      const [inputs, containers] = code.split(" = ").map(fxUses);
      this.graph.dropInputs(containers.filter((name) => !inputs.includes(name)));
      this.addInputs(inputs.join(","), line);
    }

    addOperation(code, line) {
      const [, name, type, expression] = FX_NODE.exec(code) ?? [];
      if (!name) return;
      if (this.graph.find(expression)?.isInput) return this.graph.alias(name, this.graph.find(expression));
      const op = fxOperator(expression);
      const facts = {
        line,
        type: tracepage.graph.shortType(type),
        uses: fxUses(expression),
        source: this.source,
        isInput: op === "attribute",
      };
      const node = this.add(name, op, facts);
      const [, member] = /^self\.([\w.]+)/.exec(expression) ?? [];
      if (member && node.isInput) node.member = member;
      for (const body of node.isInput ? [] : [member, ...node.inputs.map((input) => input.member)]) {
        if (body) this.graph.call(node, `${this.path}.${body}`);
      }
      if (IN_PLACE.test(op) && node.inputs.length) this.changers.set(node.inputs[0], node);
    }

    add(name, op, facts) {
      const node = this.graph.add(name, op, facts);
      node.follows.push(
        ...node.inputs.flatMap((input) => this.changers.get(input) ?? []).filter((one) => !node.inputs.includes(one)),
      );
      return node;
    }
  }

  const readFx = (lines, graph, sourceIn) => {
    const reader = new FxReader(graph, sourceIn);
    for (const statement of tracepage.fx.statementsOf(lines)) reader.read(statement);
  };

  Object.assign(tracepage.graph ??= {}, { readFx });
}

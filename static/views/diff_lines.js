// The lines that the diff compares. A graph is the same however it is printed, so each is first put into one form.
{
  const NEARLY_ALL = 0.99;
  const LOCATION = /^#loc\d* = |^ at #loc/;
  const STRIDES = /(: "\w+\[[^\]"]*\])(?:\[[^\]"]*\])?[\w:]*"/g;
  const HAS_STRIDES = /: "\w+\[[^\]"]*\]\[/;
  const FREED = /(?:; {2}(?:\w+ = )+None){1,2}$/;
  const ITEM = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^]/g;
  const OPENING = /^\s*(?:def \w+\(|return\s*(?:pytree\.tree_unflatten\()?[([]?)/;
  const CLOSING = { def: /\)\s*(?:->.*)?:$/, return: /(?:\], self\._out_spec\)|[)\]])$/ };

  // Split at the commas that no bracket or string holds.
  const itemsIn = (code) => {
    const items = [""];
    let depth = 0;
    for (const [token] of code.matchAll(ITEM)) {
      depth += "([".includes(token) - ")]".includes(token);
      if (token === "," && depth <= 0) items.push("");
      else items[items.length - 1] += token;
    }
    return items.map((item) => item.trim()).filter(Boolean);
  };

  // One input or result to a line.
  const listLines = ({ code, line, parts }) => {
    const [opening, indent] = [OPENING.exec(code)[0], /^\s*/.exec(code)[0]];
    const kind = opening.trim().startsWith("def") ? "def" : "return";
    const codes = parts.map((part, at) => (at ? part.code : part.code.slice(opening.length)));
    if (/[([]$/.test(opening)) codes.push(codes.pop().replace(CLOSING[kind], ""));
    const items = codes.flatMap((own, at) =>
      itemsIn(own).map((item) => ({ number: parts[at].line, text: `${indent}    ${item},`, isInput: kind === "def" }))
    );
    const [first, last] = kind === "def" ? [opening, `${indent}):`] : [`${indent}return (`, `${indent})`];
    return [{ number: line, text: first }, ...items, { number: parts.at(-1).line, text: last }];
  };

  // Where a value is freed follows from the other lines. Comments and the name of the class are shown, but not compared.
  const fxLines = (lines) =>
    tracepage.fx.statementsOf(lines).flatMap((statement) => {
      const { code, line, isComment } = statement;
      if (isComment || /^class /.test(code)) return [{ number: line, text: code, isAside: true }];
      if (/^\s*(?:def \w+\(|return\b)/.test(code)) return listLines(statement);
      return code.trim() ? [{ number: line, text: code.replace(FREED, "") }] : [];
    });

  const numbered = (lines) => lines.map((text, at) => ({ number: at + 1, text }));

  const comparedLines = (artifacts, withoutNoise) => {
    const areGraphs = artifacts.every(tracepage.fx.isFx);
    const dropsStrides = areGraphs && !artifacts.every(({ text }) => HAS_STRIDES.test(text));
    const sides = artifacts.map((artifact) => {
      const lines = areGraphs
        ? fxLines(linesOf(artifact))
        : numbered(linesOf(artifact)).filter(({ text }) => !LOCATION.test(text));
      for (const line of lines) line.text = withoutNoise(dropsStrides ? line.text.replace(STRIDES, '$1"') : line.text);
      return lines;
    });
    // Two graphs with as many inputs pair them in order, though several may look alike.
    const inputs = sides.map((lines) => lines.filter(({ isInput }) => isInput));
    if (inputs[0].length === inputs[1].length) {
      for (const own of inputs) own.forEach((line, at) => (line.slot = at));
    }
    return sides;
  };

  // Where nearly all lines are the same to the letter, little was renumbered, and those lines belong together.
  const samePairs = (sides) => {
    const [first, second] = sides.map((lines) => lines.map(({ text, slot = "" }) => text + slot));
    const pairs = shortestEdit(first, second, [0, first.length, 0, second.length]) ?? [];
    return pairs.length >= NEARLY_ALL * Math.max(first.length, second.length) ? pairs : [];
  };

  // The key of each line on both sides. Working one out is slow, so lines that belong together share a number instead.
  const keysOf = (sides, keyOf) => {
    const keys = sides.map((lines) => new Array(lines.length));
    samePairs(sides).forEach(([left, right], number) => (keys[0][left] = keys[1][right] = number));
    return sides.map((lines, side) => lines.map((line, at) => keys[side][at] ?? keyOf(line)));
  };

  // `align` gives the rows for two lists of lines. Each aside is then put above the row of the line that follows it.
  const rowsWithAsides = (sides, align) => {
    if (!sides.some((lines) => lines.some(({ isAside }) => isAside))) return align(...sides);
    const positions = sides.map((lines) => lines.flatMap((line, at) => (line.isAside ? [] : [at])));
    const next = [0, 0];
    const asidesBefore = (ends) => {
      const rows = [];
      while (ends.some((end, side) => next[side] < end)) {
        rows.push({ lines: ends.map((end, side) => (next[side] < end ? next[side]++ : null)), isAside: true });
      }
      return rows;
    };
    const rows = align(...positions.map((own, side) => own.map((at) => sides[side][at]))).flatMap((row) => {
      const lines = row.lines.map((line, side) => (line === null ? null : positions[side][line]));
      const asides = asidesBefore(lines.map((line) => line ?? 0));
      lines.forEach((line, side) => line !== null && (next[side] = line + 1));
      return [...asides, { ...row, lines }];
    });
    return [...rows, ...asidesBefore(sides.map((lines) => lines.length))];
  };

  tracepage.diffLines = { numbered, comparedLines, keysOf, rowsWithAsides };
}

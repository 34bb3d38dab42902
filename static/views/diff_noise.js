// What the diff ignores. One added node renumbers all that follow it, so names are matched one to one.
{
  // Comments, strings, types and attributes come first, so that no name is found inside them.
  const TOKEN = new RegExp(
    [
      String.raw`(?<!\S)(?:#|//) .*`,
      String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`,
      String.raw`\b(?:[a-z]+\d+\w*|pred)\[[^\]]*\](?=[{ ,)]|$)(?<!buf\d+\[\d+\])|tensor<[^>]*>`,
      String.raw`\.\w+|\d[\w.]*`,
      String.raw`(%[\w.-]+|[A-Za-z_]\w*(?:\.\d+\b)?)`,
    ].join("|"),
    "g",
  );
  const STARTS_A_SCOPE = /^\s*(?:def |func\.func |extern "C")/;

  const NUMBERING = /(?:[_.]\d+)+$|(?<=^%?(?:buf|arg|op|tmp|node|p)|^%)\d+(?:[_.]\d+)*$/;
  const stemOf = (name) => (name.at(-1) <= "9" ? name.replace(NUMBERING, "") : name);

  // These two run for every line of a long file, so they are plain loops.
  const namesOf = (line) => {
    const names = [];
    for (let token; (token = TOKEN.exec(line));) if (token[1]) names.push(token[1]);
    return names;
  };

  const withoutNumbering = (line) => {
    const pieces = [];
    let end = 0;
    for (let token; (token = TOKEN.exec(line));) {
      const stem = token[1] && stemOf(token[1]);
      if (stem === token[1]) continue;
      pieces.push(line.slice(end, token.index), stem);
      end = TOKEN.lastIndex;
    }
    pieces.push(line.slice(end));
    return pieces.join("");
  };

  // Rows that read alike without their numbers still differ if they use other values.
  const matchNames = (rows, sides) => {
    const [forth, back] = [new Map(), new Map()];
    const bind = (left, right) => {
      if (forth.has(left) || back.has(right)) return forth.get(left) === right;
      forth.set(left, right);
      back.set(right, left);
      return true;
    };
    // If one side has more inputs of a type, only their uses tell which is which.
    const inputs = sides.map((lines) =>
      Map.groupBy(lines.filter(({ isInput }) => isInput), ({ text }) => withoutNumbering(text))
    );
    const isInDoubt = ({ isInput, text }) =>
      isInput && new Set(inputs.map((own) => own.get(withoutNumbering(text))?.length)).size > 1;
    // As long as no name is matched with another, equal lines cannot differ, and their names need not be read yet.
    let unread = [];
    for (const row of rows) {
      if (row.isAside || row.lines.includes(null)) continue;
      const [left, right] = [sides[0][row.lines[0]], sides[1][row.lines[1]]];
      if (STARTS_A_SCOPE.test(left.text)) {
        forth.clear();
        back.clear();
        unread = [];
      }
      if (row.changed || isInDoubt(left)) continue;
      if (left.text === right.text && !forth.size) {
        unread.push(left.text);
        continue;
      }
      for (const line of unread.splice(0)) for (const name of namesOf(line)) bind(name, name);
      const others = namesOf(right.text);
      row.rewired = namesOf(left.text).map((name, position) => bind(name, others[position])).includes(false);
      row.changed = row.rewired;
    }
  };

  // Within one process an object keeps its id, so another id is another object.
  const noiseIn = (artifacts, { noise, objectId }) => {
    const sharesObjects = () => {
      const [left, right] = artifacts.map(({ text }) => new Set(text.match(new RegExp(objectId[0], "g"))));
      return [...left].some((id) => right.has(id));
    };
    const isOneFunction = artifacts[0].owner.family && artifacts[0].owner.family === artifacts[1].owner.family;
    const isOneProcess = artifacts[0].catalog === artifacts[1].catalog &&
      artifacts[0].owner.pid === artifacts[1].owner.pid;
    const patterns = (isOneFunction && isOneProcess) || sharesObjects() ? noise : [...noise, objectId];
    // One search of a whole file is far quicker than one for each of its lines, and most files have few kinds of noise.
    return patterns.filter(([pattern]) => artifacts.some(({ text }) => new RegExp(pattern, "m").test(text)));
  };

  tracepage.diffNoise = { withoutNumbering, matchNames, noiseIn };
}

// Two artifacts side by side.

const CONTEXT_LINES = 3;

function evener(patterns) {
  const compiled = patterns.map(([pattern, standIn]) => [new RegExp(pattern, "g"), standIn]);
  return (text) => compiled.reduce((result, [pattern, standIn]) => result.replace(pattern, standIn), text);
}

// Each row has a line of either side or both, and whether they differ.
function alignedRows(a, b) {
  const rows = [];
  let [left, right] = [0, 0];
  for (const [aTo, bTo] of [...commonPairs(a, b), [a.length, b.length]]) {
    while (left < aTo || right < bTo) rows.push({ lines: [left < aTo ? left++ : null, right < bTo ? right++ : null], changed: true });
    if (aTo < a.length) rows.push({ lines: [left++, right++], changed: false });
  }
  return rows;
}

function foldUnchanged(rows) {
  const folded = [];
  const isNearChange = (at) => rows.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).some((row) => row.changed);
  rows.forEach((row, at) => {
    if (isNearChange(at)) folded.push(row);
    else if (folded.at(-1)?.hides) folded.at(-1).hides.push(row);
    else folded.push({ hides: [row] });
  });
  return folded.flatMap((row) => (row.hides?.length < 4 ? row.hides : [row]));
}

function markChangedWords(texts, lines, keyOf) {
  const words = lines.map((line) => line.match(/%?[\w.]+|\s+|./gs) ?? []);
  if (words[0].length + words[1].length > 60000) return;
  const pairs = commonPairs(...words.map((side) => side.map(keyOf)));
  if (pairs.length < Math.min(words[0].length, words[1].length) / 2) return;
  words.forEach((side, which) => {
    const kept = new Set(pairs.map((pair) => pair[which]));
    side.reduce((start, word, at) => (kept.has(at) || markRange(texts[which], start, start + word.length), start + word.length), 0);
  });
}

function showDiff(parts, artifacts, settings) {
  const exact = Boolean(state.get("exact"));
  const withoutNoise = evener(exact ? [] : tracepage.diffNoise.noiseIn(artifacts, settings));
  const keyOf = exact ? (text) => text : tracepage.diffNoise.withoutNumbering;
  const { numbered, comparedLines, keysOf, rowsWithAsides } = tracepage.diffLines;
  const sides = exact ? artifacts.map((artifact) => numbered(linesOf(artifact))) : comparedLines(artifacts, withoutNoise);
  parts.rows.sides = sides.map((lines) => lines.map(({ text }) => text));
  const languages = artifacts.map((artifact, which) => languagesOf(parts.rows.sides[which], languageOf(artifact)));
  const all = rowsWithAsides(sides, (...both) => alignedRows(...keysOf(both, ({ text, slot = "" }) => keyOf(exact ? text : text.trimEnd()) + slot)));
  if (!exact) tracepage.diffNoise.matchNames(all, sides);
  const changes = all.filter((row) => row.changed).length;
  let [rows, blocks, position] = [changes ? foldUnchanged(all) : all, null, -1];

  function buildRow(at) {
    const { hides, lines, changed } = rows[at];
    if (hides) return element("button", { className: "unchanged", onclick: () => unfold(at) }, plural(hides.length, "unchanged line"));
    const texts = lines.map((line, which) =>
      element("span", { className: "text" }, line === null ? [] : highlighted(sides[which][line].text, languages[which][line])),
    );
    if (changed && !lines.includes(null)) markChangedWords(texts, lines.map((line, which) => sides[which][line].text), rows[at].rewired ? String : keyOf);
    const halves = lines.map((line, which) => {
      const className = `line ${changed && line !== null ? ["removed", "added"][which] : ""}`;
      return element("div", { className, side: which, number: line === null ? null : line + 1 }, gutter(sides[which][line]?.number), texts[which]);
    });
    return element("div", { className: "pair" }, halves);
  }

  function unfold(at) {
    rows = [...rows.slice(0, at), ...rows[at].hides, ...rows.slice(at + 1)];
    blocks = new LazyBlocks(parts.rows, rows.length, buildRow);
    blocks.reveal(at);
    parts.rows.focus();
  }

  blocks = new LazyBlocks(parts.rows, rows.length, buildRow);
  parts.next.onclick = () => {
    const starts = (row, at) => row.changed && !rows[at - 1]?.changed;
    const next = rows.findIndex((row, at) => at > position && starts(row, at));
    blocks.reveal((position = next < 0 ? rows.findIndex(starts) : next));
  };
  parts.exact.setAttribute("aria-pressed", exact);
  const evened = exact ? "" : " Addresses, temporary names and the way of printing are evened out.";
  parts.message.textContent = (changes ? `${plural(changes, "line")} of ${all.length.toLocaleString("en")} changed.` : "No differences.") + evened;
  if (!changes && artifacts[0].text !== artifacts[1].text) parts.message.textContent = "No differences but in addresses and temporary names, or in the way of printing. Exact shows those.";
}

view("compare", (parts, settings) => {
  async function update() {
    parts.message.textContent = "Loading…";
    try {
      const artifacts = await Promise.all(["a", "b"].map((side) => openArtifact(state.get(side))));
      artifacts.forEach(({ path, folder, label, owner }, which) => {
        const textContent = `${folder.replaceAll("_", " ").replaceAll("/", ": ")}${owner.title} · ${label}`;
        Object.assign(parts["ab"[which]], { textContent, href: root + fileLink("viewer.html", { file: path }) });
      });
      showDiff(parts, artifacts, settings);
    } catch (error) {
      for (const part of [parts.rows, parts.a, parts.b]) part.replaceChildren();
      parts.message.textContent = error.message;
    }
  }
  parts.exact.onclick = () => {
    state.set({ exact: state.get("exact") ? null : 1 });
    update();
  };
  state.watch(update);
});

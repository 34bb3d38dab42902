// Guards as a tree that folds and filters.

const MOST_OPEN_GUARDS = 600;

function guardTree(lines) {
  const top = { text: "", children: [] };
  const path = [top];
  for (const line of lines) {
    const [, bars, text] = /^((?:\| )*)\+- (.*)/s.exec(line) ?? [];
    if (text === undefined) {
      if (line.trim() && path.length > 1 && !line.startsWith("Guard latency")) path.at(-1).text += `\n${line}`;
      continue;
    }
    const node = { text, children: [] };
    path.length = Math.min(path.length, bars.length / 2 + 1);
    path.at(-1).children.push(node);
    path.push(node);
  }
  return top;
}

// A match keeps all that is below it, and the way down to it.
function filterGuards(node, query) {
  if (node.text.toLowerCase().includes(query)) return node;
  const children = node.children.map((child) => filterGuards(child, query)).filter(Boolean);
  return children.length ? { ...node, children } : null;
}

function countGuards(node) {
  const own = node.children.length || /^\w*GuardManager\b/.test(node.text) ? 0 : 1;
  return node.children.reduce((sum, child) => sum + countGuards(child), own);
}

function buildGuard(node, room) {
  const source = /^\w*GuardManager: source=(.*?), accessed_by=/.exec(node.text);
  if (!node.children.length) return element("div", {}, highlighted(node.text, "guards"));
  const label = element("b", { title: node.text }, source ? source[1] : node.text);
  const count = element("span", { className: "muted" }, ` ${plural(countGuards(node), "guard")}`);
  const details = element("details", {}, element("summary", {}, label, count));
  const fill = (left) => details.children.length === 1 && node.children.forEach((child) => details.append(buildGuard(child, left)));
  if (room.rows > 0) {
    room.rows -= node.children.length;
    details.open = true;
    fill(room);
  }
  details.ontoggle = () => fill({ rows: 40 });
  return details;
}

// Returns a line on what is shown.
function showGuards(container, tree, query) {
  const kept = query ? filterGuards(tree, query) : tree;
  const room = { rows: MOST_OPEN_GUARDS };
  container.replaceChildren(...(kept?.children ?? []).map((node) => buildGuard(node, room)));
  const all = plural(countGuards(tree), "guard");
  return query ? `${kept ? countGuards(kept) : 0} of ${all}` : all;
}

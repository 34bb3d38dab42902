// The call tree of a dispatcher trace. Children are pairs of a call and its repeats; `~n` is other output.

const CALLS_AT_ONCE = 300;

function showCalls(parts, { routes, calls, roots, output, entries }) {
  const [op, key, marked] = [(state.get("op") ?? "").toLowerCase(), state.get("key"), Boolean(state.get("marked"))];
  const filtering = Boolean(op || key || marked);
  const isWholeName = Object.hasOwn(entries, op);
  const fits = routes.map(([name, keys, mark]) => (isWholeName ? name.toLowerCase() === op : name.toLowerCase().includes(op)) && (!key || keys.includes(key)) && (!marked || mark));
  // A call comes after all its children, so one pass counts the matches in each.
  const matches = new Float64Array(calls.length);
  const matchesIn = (children) => {
    let sum = 0;
    for (let at = 0; at < children.length; at += 2) if (children[at] >= 0) sum += matches[children[at]] * children[at + 1];
    return sum;
  };
  calls.forEach(([route, children], call) => (matches[call] = matchesIn(children) + (fits[route] ? 1 : 0)));

  function buildCall(call, repeats, filtered, room) {
    const count = repeats > 1 && element("span", { className: "tag" }, `×${repeats.toLocaleString("en")}`);
    if (call < 0) return element("pre", { className: "comment" }, output[~call], " ", count);
    const [route, children] = calls[call];
    const [name, keys, mark] = routes[route];
    const label = [
      element(filtering && fits[route] ? "mark" : "b", {}, name),
      element("span", { className: "muted" }, ` ${keys.join(" › ")} `),
      mark && element("span", { className: "status warning" }, mark),
      count,
    ];
    if (!children.length) return element("div", { className: "leaf" }, label);
    const details = element("details", {}, element("summary", {}, label));
    const below = filtered && !fits[route];
    const fill = (left) => details.children.length === 1 && addCalls(details, children, 0, below, left);
    if (below && room.rows > 0) fill((details.open = true) && room);
    details.fill = details.ontoggle = () => fill({ rows: 50 });
    return details;
  }

  function addCalls(parent, children, from, filtered, room) {
    for (let at = from, added = 0; at < children.length; at += 2) {
      if (filtered && !matches[children[at]]) continue;
      if (added++ === CALLS_AT_ONCE) {
        const onclick = ({ target }) => (target.remove(), addCalls(parent, children, at, filtered, { rows: 1000 }));
        return parent.append(element("button", { onclick }, "Show more"));
      }
      room.rows--;
      parent.append(buildCall(children[at], children[at + 1], filtered, room));
    }
  }

  parts.tree.replaceChildren();
  addCalls(parts.tree, roots, 0, filtering, { rows: 1000 });
  parts.marked.setAttribute("aria-pressed", marked);
  parts.key.value = key ?? "";
  if (parts.op.value.toLowerCase() !== op) parts.op.value = state.get("op") ?? "";
  parts.message.textContent = filtering ? plural(matchesIn(roots), "matching call") : "Equal calls in a row are shown once, with their count.";
  if (isWholeName && !key && !marked && entries[op] > matchesIn(roots)) {
    parts.message.textContent += `. The table has ${entries[op]}: it also counts a call again where it goes on, boxed, at a lower key.`;
  }
}

view("dispatch", async (parts) => {
  try {
    const tree = JSON.parse(await data("dispatch"));
    const change = (changes) => (state.set(changes), showCalls(parts, tree));
    parts.op.oninput = () => change({ op: parts.op.value });
    parts.key.onchange = () => change({ key: parts.key.value });
    parts.marked.onclick = () => change({ marked: state.get("marked") ? null : 1 });
    state.watch(() => showCalls(parts, tree));
    addEventListener("hashchange", () => parts.container.scrollIntoView({ block: "nearest" }));
  } catch (error) {
    parts.message.textContent = error.message;
  }
});

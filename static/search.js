// Search across the report. The index is loaded when it is first opened.

const MOST_RESULTS = 60;
const KIND_ORDER = ["finding", "rank", "function", "compile", "file", "kernel", "graph", "op", "artifact"];
let searchIndex;

async function entriesOf(folder) {
  const catalog = await catalogOf(folder);
  const artifacts = catalog.owners.flatMap((owner) =>
    owner.files.map(([file, name]) => ["artifact", name, owner.title, fileLink("viewer.html", { file })]),
  );
  const where = folder.replaceAll("_", " ").replaceAll("/", " · ");
  const own = [...catalog.entries, ...artifacts].filter(([kind]) => !folder || kind !== "finding");
  const inner = await Promise.all(catalog.folders.map((name) => entriesOf(folder + name)));
  return [...own.map(([kind, label, note, link]) => [kind, label, where + note, folder + link]), ...inner.flat()];
}

async function buildSearchIndex() {
  const entries = await entriesOf("");
  return KIND_ORDER.flatMap((kind) => entries.filter((entry) => entry[0] === kind)).map((entry) => ({
    entry,
    text: entry.slice(0, 3).join(" ").toLowerCase(),
  }));
}

function openSearch(query = "") {
  const input = element("input", {
    type: "search",
    value: query,
    placeholder: "Compiles, functions, files, findings, kernels, artifacts",
    "aria-label": "Search the report",
  });
  const message = element("p", { className: "muted", role: "status" }, "Loading…");
  const results = element("div", { className: "results", role: "listbox" });
  const dialog = openDialog("Search", input, message, results);
  let selected = 0;

  function select(position) {
    selected = Math.max(0, Math.min(position, results.children.length - 1));
    [...results.children].forEach((result, at) => result.setAttribute("aria-selected", at === selected));
    results.children[selected]?.scrollIntoView({ block: "nearest" });
  }

  async function update() {
    const index = await (searchIndex ??= buildSearchIndex());
    const words = input.value.toLowerCase().split(/\s+/);
    const found = index.filter(({ text }) => words.every((word) => text.includes(word)));
    message.textContent = plural(found.length, "match") + (found.length > MOST_RESULTS ? `; the first ${MOST_RESULTS}` : "");
    const rows = found.slice(0, MOST_RESULTS).map(({ entry: [kind, label, note, link] }) => {
      const text = element("span", {}, label, element("small", {}, note));
      return element("a", { href: root + link, role: "option" }, element("span", { className: "muted" }, kind), text);
    });
    results.replaceChildren(...rows);
    select(0);
  }

  const refresh = () => update().catch((error) => (message.textContent = error.message));
  input.oninput = () => {
    state.set({ q: input.value });
    refresh();
  };
  input.onkeydown = (event) => {
    const effect = {
      ArrowDown: () => select(selected + 1),
      ArrowUp: () => select(selected - 1),
      Enter: () => results.children[selected]?.click(),
      Escape: () => dialog.close(),
    }[event.key];
    if (effect) event.preventDefault();
    effect?.();
  };
  results.onclick = () => {
    state.set({ q: null });
    dialog.close();
  };
  dialog.addEventListener("close", () => state.get("q") && state.set({ q: null }));
  refresh();
}

onReady(() => state.get("q") && openSearch(state.get("q")));

// Sorting, filtering and paging for each table with a `data-table`.

const PAGE_OF_ROWS = 200;
const natural = new Intl.Collator("en", { numeric: true });

function enhanceTable(table) {
  const name = table.dataset.table;
  const body = table.tBodies[0];
  let rows = [...body.rows];
  if (rows.length < 2) return;
  let most = PAGE_OF_ROWS;
  const input = element("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${name}` });
  const count = element("span", { className: "muted", role: "status" });
  const more = element("button", { onclick: () => show((most *= 5)) }, "Show more");
  if (rows.length > 8) table.before(element("div", { className: "table-tools" }, input, count));
  table.after(element("div", { className: "table-tools" }, more));

  function show() {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    let matches = 0;
    for (const row of rows) {
      const text = words.length ? (row.searchText ??= [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase()) : "";
      const hidden = !(words.every((word) => text.includes(word)) && ++matches <= most) && !row.matches(".target");
      if (row.hidden !== hidden) row.hidden = hidden;
    }
    const shown = Math.min(matches, most);
    count.textContent = shown < rows.length ? `${shown} of ${plural(rows.length, "row")}` : "";
    more.parentNode.hidden = matches <= most;
  }

  function sort(column, descending) {
    const headers = [...table.tHead.rows[0].cells];
    if (!headers[column]) return;
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keyed = rows.map((row) => [row.cells[column]?.dataset.value ?? row.cells[column]?.textContent ?? "", row]);
    keyed.sort(([a], [b]) => (descending ? -1 : 1) * (a - b || natural.compare(a, b)));
    rows = keyed.map(([, row]) => row);
    for (const row of rows) body.append(row);
  }

  [...table.tHead.rows[0].cells].forEach((header, column) => {
    const onclick = () => {
      const now = header.getAttribute("aria-sort");
      const descending = now ? now === "ascending" : header.matches(".number");
      state.set({ [`${name}-sort`]: `${descending ? "-" : ""}${column}` });
      sort(column, descending);
      show();
    };
    if (header.firstChild) header.prepend(element("button", { onclick }, header.firstChild));
  });
  input.value = state.get(name) ?? "";
  input.oninput = () => {
    state.set({ [name]: input.value });
    show();
  };
  const sorted = state.get(`${name}-sort`);
  if (sorted) sort(Math.abs(sorted), sorted.startsWith("-"));
  show();
}

onReady(() => document.querySelectorAll("table[data-table]").forEach(enhanceTable));

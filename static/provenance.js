// Four panes. A row of the data lists, for each pane, lines that belong together.

view("provenance", ({ container }, graphs) => {
  const chooser = container.querySelector("select");
  const containers = [...container.querySelectorAll(".code-view")];
  let shown = {};

  async function open(graph) {
    const missing = { name: "", path: "", text: "This graph is not in the log." };
    const files = await Promise.all(graph.files.map((path) => (path ? openArtifact(path) : missing)));
    const contents = [[graph.sources, "python"], ...files.map((file) => [linesOf(file), languageOf(file)])];
    return contents.map(([lines, language], pane) => {
      const onPick = (line) => {
        state.set({ pane, line });
        update();
      };
      return new CodeView(containers[pane], lines, language, { onPick });
    });
  }

  async function update() {
    const graph = graphs[state.get("graph")] ?? graphs[0];
    chooser.value = graphs.indexOf(graph);
    if (shown.graph !== graph) shown = { graph, panes: open(graph) };
    const [picked, line] = [Number(state.get("pane")), Number(state.get("line"))];
    const rows = graph.rows.filter((row) => row[picked]?.includes(line));
    (await shown.panes).forEach((pane, at) => {
      const related = new Set(rows.flatMap((row) => row[at]));
      pane.update({ related, current: at === picked ? line : 0 }, at === picked ? line : related.values().next().value);
    });
  }

  chooser.onchange = () => {
    state.set({ graph: chooser.value, pane: null, line: null });
    update();
  };
  state.watch(() => update().catch((error) => (containers[0].textContent = error.message)));
});

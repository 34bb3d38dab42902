// A long file is drawn only where it has been seen, so selections are copied from its text and not from the page.
{
  const elementAt = (node) => (node instanceof Element ? node : node?.parentElement);
  const codeAt = (node) => elementAt(node)?.closest(".code-view");
  const lineAt = (node) => elementAt(node)?.closest(".line");

  // The line and the column of one end of a selection. An end outside any line takes in all on its side.
  const positionOf = (node, offset, fallback) => {
    const line = lineAt(node);
    if (!line) return fallback;
    const before = new Range();
    before.setStart(line, 0);
    before.setEnd(node, offset);
    return [line.number, before.toString().length];
  };

  // In a diff, only the side on which the selection began.
  const endsInDiff = (container, range, side) => {
    const lines = [...container.querySelectorAll(".line")].filter((line) =>
      line.side === side && line.number && range.intersectsNode(line)
    );
    const [first, last] = [lines[0], lines.at(-1)];
    if (!first) return null;
    return [
      lineAt(range.startContainer) === first ? positionOf(range.startContainer, range.startOffset) : [first.number, 0],
      lineAt(range.endContainer) === last ? positionOf(range.endContainer, range.endOffset) : [last.number, Infinity],
    ];
  };

  addEventListener("copy", (event) => {
    const selection = getSelection();
    const range = selection.isCollapsed ? null : selection.getRangeAt(0);
    const container = codeAt(range?.commonAncestorContainer);
    const side = lineAt(selection.anchorNode)?.side ?? 0;
    const lines = container?.sides?.[side] ?? container?.codeView?.lines;
    if (!lines) return;
    const ends = container.sides ? endsInDiff(container, range, side) : [
      positionOf(range.startContainer, range.startOffset, [1, 0]),
      positionOf(range.endContainer, range.endOffset, [lines.length, Infinity]),
    ];
    if (!ends) return;
    const [[first, from], [last, to]] = ends;
    const copied = lines.slice(first - 1, last);
    copied.push(copied.pop().slice(0, to));
    copied[0] = copied[0].slice(from);
    event.clipboardData.setData("text/plain", copied.join("\n"));
    event.preventDefault();
  });

  addEventListener("keydown", (event) => {
    const isSelectAll = (event.ctrlKey || event.metaKey) && event.key === "a" &&
      !event.target.matches("input, textarea");
    const container = isSelectAll && (codeAt(event.target) ?? document.querySelector(".wide [data-part=code]"));
    if (!container?.codeView || container.hidden) return;
    event.preventDefault();
    getSelection().selectAllChildren(container);
  });

  const selectLines = (code, ...ends) => {
    const [first, last] = ends.sort((a, b) => a - b).map((line) => code.blocks.row(line - 1));
    getSelection().setBaseAndExtent(first, 0, last, last.childNodes.length);
  };

  addEventListener("mousedown", (event) => {
    const [container, line] = [codeAt(event.target), lineAt(event.target)];
    if (!line) return;
    if (container?.sides) container.dataset.side = line.side;
    const code = container?.codeView;
    if (code?.current && event.shiftKey) {
      // A click draws the lines anew, which loses the browser's own anchor for a shift-click.
      event.preventDefault();
      selectLines(code, code.current, line.number);
    } else if (event.target.closest(".gutter")) {
      // A line's number cannot be selected, so a click on it would leave the old selection standing.
      getSelection().removeAllRanges();
    }
  });

  // The first and the last line, if several are selected in this container.
  const selectedLines = (container) => {
    const { anchorNode, focusNode } = getSelection();
    const ends = [anchorNode, focusNode].map((node) => codeAt(node) === container && lineAt(node)?.number);
    return ends.every(Boolean) && ends[0] !== ends[1] ? ends.sort((a, b) => a - b) : null;
  };

  tracepage.quoting = { selectLines, selectedLines };
}

// A long file is drawn only where it has been seen, so selections are copied from its text and not from the page.
{
  const codeAt = (node) => (node instanceof Element ? node : node?.parentElement)?.closest(".code-view");

  // The line and the column of one end of a selection. An end outside any line takes in all on its side.
  const positionOf = (node, offset, fallback) => {
    const line = (node instanceof Element ? node : node.parentElement).closest(".line");
    if (!line) return fallback;
    const before = new Range();
    before.setStart(line, 0);
    before.setEnd(node, offset);
    return [line.number, before.toString().length];
  };

  addEventListener("copy", (event) => {
    const selection = getSelection();
    const range = selection.isCollapsed ? null : selection.getRangeAt(0);
    const lines = codeAt(range?.commonAncestorContainer)?.codeView?.lines;
    if (!lines) return;
    const [first, from] = positionOf(range.startContainer, range.startOffset, [1, 0]);
    const [last, to] = positionOf(range.endContainer, range.endOffset, [lines.length, Infinity]);
    const copied = lines.slice(first - 1, last);
    copied.push(copied.pop().slice(0, to));
    copied[0] = copied[0].slice(from);
    event.clipboardData.setData("text/plain", copied.join("\n"));
    event.preventDefault();
  });

  addEventListener("keydown", (event) => {
    const isSelectAll = (event.ctrlKey || event.metaKey) && event.key === "a" && !event.target.matches("input, textarea");
    const container = isSelectAll && (codeAt(event.target) ?? document.querySelector(".wide [data-part=code]"));
    if (!container?.codeView || container.hidden) return;
    event.preventDefault();
    getSelection().selectAllChildren(container);
  });

  // A click draws the lines anew, which loses the browser's own anchor for a shift-click.
  addEventListener("mousedown", (event) => {
    const code = codeAt(event.target)?.codeView;
    const clicked = event.shiftKey && code?.current && event.target.closest(".line");
    if (!clicked) return;
    event.preventDefault();
    const [first, last] = [code.current, clicked.number].sort((a, b) => a - b).map((line) => code.blocks.row(line - 1));
    getSelection().setBaseAndExtent(first, 0, last, last.childNodes.length);
  });
}

// Long text in blocks, each of which is built when it first scrolls into view.

const LINE_HEIGHT = 20;
const BLOCK_LINES = 100;
const WIDEST = 3000;

class LazyBlocks {
  constructor(container, count, buildRow) {
    Object.assign(this, { container, count, buildRow, blocks: [], built: new Set() });
    container.observer?.disconnect();
    const buildVisible = (entries) => entries.forEach((entry) => entry.isIntersecting && this.build(entry.target.number));
    container.observer = new IntersectionObserver(buildVisible, { root: container, rootMargin: "600px" });
    for (let number = 0; number * BLOCK_LINES < count; number++) {
      const block = element("div", { className: "block", number });
      const height = `${Math.min(BLOCK_LINES, count - number * BLOCK_LINES) * LINE_HEIGHT}px`;
      Object.assign(block.style, { minHeight: height, containIntrinsicHeight: `auto ${height}` });
      container.observer.observe(block);
      this.blocks.push(block);
    }
    container.replaceChildren(...this.blocks);
    if (count) this.build(0);
  }

  build(number) {
    if (this.built.has(number)) return;
    this.built.add(number);
    const first = number * BLOCK_LINES;
    const rows = Array.from({ length: Math.min(BLOCK_LINES, this.count - first) }, (_, at) => this.buildRow(first + at));
    this.blocks[number].replaceChildren(...rows);
  }

  // Blocks that are out of sight are built again when they come back.
  refresh() {
    const { scrollTop, clientHeight } = this.container;
    const stale = [...this.built];
    this.built.clear();
    for (const number of stale) {
      const { offsetTop, offsetHeight } = this.blocks[number];
      if (offsetTop < scrollTop + clientHeight + 800 && offsetTop + offsetHeight > scrollTop - 800) this.build(number);
    }
  }

  row(position) {
    const number = Math.floor(position / BLOCK_LINES);
    if (!this.blocks[number]) return undefined;
    this.build(number);
    return this.blocks[number].children[position % BLOCK_LINES];
  }

  reveal(position) {
    const row = this.row(position);
    if (!row) return;
    row.parentNode.style.contentVisibility = "visible";
    const top = row.getBoundingClientRect().top - this.container.getBoundingClientRect().top;
    if (top < 0 || top > this.container.clientHeight - 2 * LINE_HEIGHT) this.container.scrollTop += top - this.container.clientHeight / 3;
  }
}

function gutter(number) {
  return element("span", { className: "gutter", "data-number": number ?? "" });
}

// Wraps characters `from` to `to` of a line in a mark, across its tokens.
function markRange(text, from, to) {
  const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  let start = 0;
  for (const node of nodes) {
    const [begin, end] = [Math.max(from - start, 0), Math.min(to - start, node.length)];
    start += node.length;
    if (begin >= end) continue;
    const range = new Range();
    range.setStart(node, begin);
    range.setEnd(node, end);
    range.surroundContents(element("mark"));
  }
}

class CodeView {
  // `onPick(line, event)` hears of a click or a key on a line. `linkFor(comment)` may make a comment a link.
  constructor(container, lines, language, { onPick, linkFor }) {
    Object.assign(this, { lines, linkFor, languages: languagesOf(lines, language) });
    Object.assign(this, { current: 0, related: new Set(), query: "", value: null });
    const widest = lines.reduce((most, line) => Math.max(most, line.length), 0);
    container.style.setProperty("--width", `${Math.min(widest, WIDEST) + 10}ch`);
    container.tabIndex = 0;
    container.dataset.keys = JSON.stringify([["↑ ↓", "In code: move from line to line"], ["Enter", "In code: mark the line's values, one by one"]]);
    container.codeView = this;
    this.blocks = new LazyBlocks(container, lines.length, (position) => this.buildLine(position + 1));
    container.onclick = (event) => {
      const line = event.target.closest(".line");
      if (line && !event.target.closest("a") && getSelection().isCollapsed) onPick(line.number, event);
    };
    container.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
      if (step === undefined || event.target !== container) return;
      event.preventDefault();
      onPick(Math.max(1, Math.min(this.current + step, lines.length)), event);
    };
  }

  buildLine(number) {
    const line = this.lines[number - 1];
    let defines = this.value?.definition === number;
    const tokens = tokensOf(line, this.languages[number - 1]).map(([kind, text]) => {
      const href = kind === "comment" && this.linkFor?.(text);
      if (href) return element("a", { className: kind, href }, text);
      const token = kind ? element("span", { className: kind }, text) : text;
      if (kind === "name" && text === this.value?.name && this.value.lines.has(number)) {
        token.classList.add(defines ? "definition" : "use");
        defines = false;
      }
      return token;
    });
    const text = element("span", { className: "text" }, tokens);
    const lower = this.query ? line.toLowerCase() : "";
    for (let at = -1, count = 0; this.query && (at = lower.indexOf(this.query, at + 1)) >= 0 && count++ < 50; ) {
      markRange(text, at, at + this.query.length);
    }
    const className = `line${number === this.current ? " current" : ""}${this.related.has(number) ? " related" : ""}`;
    return element("div", { className, number }, gutter(number), text);
  }

  update(changes, reveal) {
    Object.assign(this, changes);
    this.blocks.refresh();
    if (reveal) this.blocks.reveal(reveal - 1);
  }
}

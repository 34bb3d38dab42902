// The viewer's drawing of a graph. The picked line and value are those of the text, so both show one selection.
{
  const SVG = "http://www.w3.org/2000/svg";
  const MOST_LISTED = 40;
  const FEW_NODES = 60;
  const NONE_OPEN = "none";
  const FAR = 120;
  const LEAST_SWING = 36;
  const SIDE_ROOM = 70;

  const svg = (tag, attributes) => {
    const made = document.createElementNS(SVG, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };

  // An edge that passes other rows goes from side to side, so that it does not run behind their boxes.
  const sidePath = (from, to) => {
    const [x1, y1] = [from.x + from.width, from.y + from.height / 2];
    const [x2, y2] = [to.x + to.width, to.y + to.height / 2];
    const outside = Math.max(x1, x2) + LEAST_SWING + Math.min((y2 - y1) / 12, SIDE_ROOM);
    return `M${x1},${y1} C${outside},${y1} ${outside},${y2} ${x2},${y2} m6,-3 l-6,3 l5,3`;
  };

  const edgePath = (from, to) => {
    const [x1, y1] = [from.x + from.width / 2, from.y + from.height];
    const [x2, y2] = [to.x + to.width / 2, to.y];
    if (y2 - y1 > FAR / 2 && Math.abs(x1 - x2) < from.width) return sidePath(from, to);
    const bend = Math.min((y2 - y1) / 2, FAR / 2);
    return `M${x1},${y1} C${x1},${y1 + bend} ${x2},${y2 - bend} ${x2},${y2} m-3,-5 l3,5 l3,-5`;
  };

  // From `l_self_modules_mlp_parameters_weight_` to `mlp.weight`.
  const inputName = (name) =>
    name.replace(/^[lg]_(?:.*_modules_)?(.*)_$/i, "$1").replace(/_(?:parameters|buffers)_/, ".");

  class Drawing {
    constructor(parts, { artifact, lines, change }) {
      Object.assign(this, { parts, artifact, change, scale: 1, nodes: tracepage.graph.nodesOf(artifact, lines) });
      this.top = tracepage.graph.fold(this.nodes);
      parts.smaller.onclick = () => this.zoom(1 / 1.3);
      parts.larger.onclick = () => this.zoom(1.3);
      parts.foldAll.onclick = () => change({ open: NONE_OPEN, line: null, value: null });
    }

    zoom(factor) {
      this.scale = Math.min(Math.max(this.scale * factor, 0.15), 2);
      this.parts.paper.firstChild.style.zoom = this.scale;
    }

    // The named value as it is known at that line, or else what the line defines. A signature defines many.
    nodeAt(line, name) {
      const named = this.nodes.findLast((node) => node.line <= line && node.names.includes(name));
      const own = this.nodes.filter((node) => node.line <= line && line <= (node.lastLine ?? node.line));
      const query = state.get("find")?.toLowerCase();
      const found = own.find((node) => node.name.toLowerCase() === query) ??
        own.find((node) => node.text.toLowerCase().includes(query));
      return named ?? ((query && found) || own[0]);
    }

    pick = (node) =>
      this.change({
        line: node.line,
        value: node.name === "return" ? null : node.name,
        open: [...this.opened].join("_"),
      });

    toggle(group) {
      const holdsThePick = this.opened.has(group.id) && group.allNodes.includes(this.picked);
      if (!this.opened.delete(group.id)) this.opened.add(group.id);
      this.focused = group;
      this.change({ open: [...this.opened].join("_") || NONE_OPEN, ...(holdsThePick && { line: null, value: null }) });
    }

    openAtFirst() {
      if (this.nodes.length > FEW_NODES) return [];
      return this.top.items.filter((item) => item.id && !item.isABody).map((group) => group.id);
    }

    update(line) {
      const earlier = this.picked;
      const hadFocus = this.parts.drawing.contains(document.activeElement);
      this.picked = this.nodeAt(line, state.get("value"));
      this.opened = new Set(state.get("open")?.split("_") ?? this.openAtFirst());
      this.opened.delete(NONE_OPEN);
      for (const group of this.picked ? this.top.wayTo(this.picked) : []) this.opened.add(group.id);
      const buttons = this.draw();
      this.describe();
      const isNew = this.picked !== earlier || !this.wasShown;
      const target = buttons.get(this.focused ?? (isNew || hadFocus ? this.picked : null));
      target?.scrollIntoView({ block: this.wasShown ? "nearest" : "center", inline: "nearest" });
      if (hadFocus) target?.focus({ preventScroll: true });
      this.focused = null;
      this.wasShown = true;
    }

    // Gives the button of each node and group that is in sight.
    draw() {
      const { width, height, boxes } = tracepage.graph.layOut(this.top, this.opened);
      const closed = boxes.filter((box) => !box.boxes);
      const holder = tracepage.graph.boxesByNode(closed);
      const roles = new Map([
        ...(this.picked?.inputs ?? []).map((node) => [holder.get(node), "producer"]),
        ...(this.picked?.users ?? []).map((node) => [holder.get(node), "consumer"]),
        [holder.get(this.picked), "current"],
      ]);
      const edges = svg("svg", { width, height, "aria-hidden": true });
      for (const box of closed) edges.append(...this.edgesInto(box, holder));
      const made = boxes.map((box) => this.boxElement(box, roles.get(box) ?? ""));
      const sheet = element("div", { className: "sheet" }, edges, made);
      Object.assign(sheet.style, { width: `${width}px`, height: `${height}px`, zoom: this.scale });
      const { paper } = this.parts;
      const [left, top] = [paper.scrollLeft, paper.scrollTop];
      paper.replaceChildren(sheet);
      paper.scrollTo(this.wasShown ? left : (paper.scrollWidth - paper.clientWidth) / 2, this.wasShown ? top : 0);
      return new Map(
        boxes.map((box, position) => [box.item, made[position].querySelector("button") ?? made[position]]),
      );
    }

    edgesInto(to, holder) {
      const nodes = tracepage.graph.nodesIn(to);
      const boxesOf = (link) => new Set(nodes.flatMap((node) => node[link].map((other) => holder.get(other))));
      const feeders = boxesOf("inputs");
      const sources = [...new Set([...feeders, ...boxesOf("follows")])].filter((box) => box !== to);
      return sources.map((from) => {
        const isPicked = from.item === this.picked || to.item === this.picked;
        const edge = svg("path", { d: edgePath(from, to) });
        edge.classList.toggle("picked", isPicked);
        edge.classList.toggle("far", !isPicked && to.y - from.y > 3 * FAR);
        edge.classList.toggle("follows", !feeders.has(from));
        return edge;
      });
    }

    boxElement({ item, boxes, x, y, width, height }, role) {
      const made = item instanceof tracepage.graph.Group
        ? this.groupElement(item, Boolean(boxes), role)
        : this.nodeElement(item, role);
      Object.assign(made.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
      return made;
    }

    groupElement(group, isOpen, role) {
      const { title, note, nodes } = group;
      const facts = [plural(nodes.length, "node"), note].filter(Boolean).join(" · ");
      const properties = {
        className: `group ${role}`,
        title: [`${title}: ${facts}`, group.module].filter(Boolean).join("\n"),
        "aria-expanded": isOpen,
        onclick: () => this.toggle(group),
      };
      const button = element("button", properties, element("b", {}, title), " ", element("small", {}, facts));
      return isOpen ? element("div", { className: "frame" }, button) : button;
    }

    nodeElement(node, role) {
      const place = tracepage.graph.placeOf(node);
      const isOfTheLine = place && this.picked && place === tracepage.graph.placeOf(this.picked);
      const className = `node ${node.isInput ? "input" : ""} ${role || (isOfTheLine ? "same-line" : "")}`;
      const properties = {
        className,
        title: `${node.name}: ${node.type}`,
        "aria-pressed": node === this.picked,
        onclick: () => this.pick(node),
      };
      const label = node.op === "input" || node.op === "attribute" ? inputName(node.name) : node.op;
      return element("button", properties, element("b", {}, label), " ", element("small", {}, node.type));
    }

    sourceOf({ source }) {
      const place = tracepage.graph.placeOf({ source });
      const href = tracepage.sourcePlaces.linkTo(source, this.artifact);
      return element(
        "p",
        {},
        element(href ? "a" : "span", { className: "place", ...(href && { href }) }, place),
        " ",
        element("code", {}, source.code),
      );
    }

    neighbours(heading, nodes) {
      const button = (node) =>
        element("button", { onclick: () => this.pick(node), title: node.name }, inputName(node.name));
      const more = nodes.length > MOST_LISTED && ` and ${nodes.length - MOST_LISTED} more`;
      return element(
        "p",
        { className: "links" },
        element("b", {}, heading),
        nodes.slice(0, MOST_LISTED).map(button),
        more,
        !nodes.length && "none",
      );
    }

    describe() {
      const node = this.picked;
      const count = plural(this.nodes.length, "node");
      const hint = `${count}. Pick a group to unfold it, or a node to see what feeds it and what it feeds.`;
      if (!node) return this.parts.picked.replaceChildren(element("p", { className: "muted" }, hint));
      const heading = element("p", {}, element("b", {}, node.name), ` = ${node.op} `, element("code", {}, node.type));
      const parts = [
        heading,
        node.source && this.sourceOf(node),
        this.neighbours("Producers", node.inputs),
        node.follows.length && this.neighbours("Follows", node.follows),
        this.neighbours("Consumers", node.users),
      ];
      this.parts.picked.replaceChildren(...parts.filter(Boolean));
    }
  }

  // The text is read only once the drawing is asked for.
  const attach = (parts, shown) => {
    const canDraw = tracepage.graph.canDraw(shown.artifact);
    const isShown = () => canDraw && Boolean(state.get("graph"));
    let drawing;
    parts.draw.hidden = !canDraw;
    parts.draw.onclick = () => shown.change({ graph: isShown() ? null : 1 });
    const update = (line) => {
      parts.drawing.hidden = !isShown();
      parts.wrap.hidden = isShown();
      parts.draw.setAttribute("aria-pressed", isShown());
      if (isShown()) (drawing ??= new Drawing(parts, shown)).update(line);
      else if (drawing) drawing.wasShown = false;
    };
    return { isShown, update };
  };

  Object.assign(tracepage.graph ??= {}, { attach });
}

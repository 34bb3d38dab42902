// Places a group's items in rows from the top down, each below all that feeds it. An open group is a box of such rows.
{
  // In pixels.
  const WIDTH = 148;
  const HEIGHT = 40;
  const INPUT_WIDTH = 124;
  const GROUP_WIDTH = 232;
  const GROUP_HEIGHT = 46;
  const GAP_ACROSS = 14;
  const GAP_DOWN = 26;
  const MARGIN = 14;
  const TITLE_HEIGHT = 30;
  const WIDEST_ROW = 1000;

  const widthOf = (boxes) => boxes.reduce((width, box) => width + box.width + GAP_ACROSS, -GAP_ACROSS);

  const boxOf = (item, opened) => {
    if (!(item instanceof tracepage.graph.Group)) {
      return { item, width: item.isInput ? INPUT_WIDTH : WIDTH, height: HEIGHT };
    }
    return opened.has(item.id) ? layOutGroup(item, opened) : { item, width: GROUP_WIDTH, height: GROUP_HEIGHT };
  };

  const nodesIn = (box) => box.item.allNodes ?? [box.item];
  const boxesByNode = (boxes) => new Map(boxes.flatMap((box) => nodesIn(box).map((node) => [node, box])));

  const link = (boxes) => {
    const holder = boxesByNode(boxes);
    for (const box of boxes) Object.assign(box, { feeders: new Set(), fed: new Set() });
    for (const [node, box] of holder) {
      for (const input of [...node.inputs, ...node.follows]) {
        const feeder = holder.get(input);
        if (!feeder || feeder === box) continue;
        box.feeders.add(feeder);
        feeder.fed.add(box);
      }
    }
  };

  const rowsOf = (boxes) => {
    for (const box of boxes) box.rank = Math.max(-1, ...[...box.feeders].map((feeder) => feeder.rank ?? -1)) + 1;
    // What has no feeder here, such as a weight, stands just above its first use.
    for (const box of boxes.toReversed()) {
      if (box.fed.size && box.feeders.size < 2) box.rank = Math.min(...[...box.fed].map((user) => user.rank)) - 1;
    }
    const rows = [];
    for (const [, ranked] of [...Map.groupBy(boxes, (box) => box.rank)].sort(([a], [b]) => a - b)) {
      rows.push([]);
      for (const box of ranked) {
        if (rows.at(-1).length && widthOf([...rows.at(-1), box]) > WIDEST_ROW) rows.push([]);
        rows.at(-1).push(box);
      }
    }
    return rows;
  };

  // Each box goes as near beneath its feeders as its neighbours allow.
  const placeRow = (row, width) => {
    const middleOf = (box) => box.x + box.width / 2;
    for (const box of row) {
      const above = [...box.feeders].filter((feeder) => feeder.x !== undefined && !feeder.item.isInput);
      box.wish = above.length ? above.reduce((total, feeder) => total + middleOf(feeder), 0) / above.length : width / 2;
    }
    row.sort((a, b) => a.wish - b.wish);
    const middle = row.reduce((total, box) => total + box.wish, 0) / row.length;
    let x = Math.max(MARGIN, Math.min(middle - widthOf(row) / 2, width - MARGIN - widthOf(row)));
    for (const box of row) {
      box.x = x;
      x += box.width + GAP_ACROSS;
    }
  };

  const layOutGroup = (group, opened) => {
    const boxes = group.items.map((item) => boxOf(item, opened));
    link(boxes);
    const rows = rowsOf(boxes);
    const width = Math.max(GROUP_WIDTH, ...rows.map(widthOf)) + 2 * MARGIN;
    let y = group.id ? TITLE_HEIGHT + MARGIN / 2 : MARGIN;
    for (const row of rows) {
      placeRow(row, width);
      for (const box of row) box.y = y;
      y += Math.max(...row.map((box) => box.height)) + GAP_DOWN;
    }
    return { item: group, boxes, width, height: y - GAP_DOWN + MARGIN };
  };

  const flatten = ({ boxes }, left, top) =>
    boxes.flatMap((box) => {
      const placed = { ...box, x: left + box.x, y: top + box.y };
      return box.boxes ? [placed, ...flatten(box, placed.x, placed.y)] : [placed];
    });

  // Gives the size of the whole, and every box with its place in it. An open group comes before what it holds.
  const layOut = (top, opened) => {
    const whole = layOutGroup(top, opened);
    return { width: whole.width, height: whole.height, boxes: flatten(whole, 0, 0) };
  };

  Object.assign(tracepage.graph ??= {}, { layOut, nodesIn, boxesByNode });
}

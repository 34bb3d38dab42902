// Lays a Chrome trace out in rows and draws the part that is in view.

const ROW = 21;
const AXIS = 26;

// A row is a track's title, its findings, or its slices of one depth in order of time.
function layOut(events) {
  const [names, tracks] = [new Map(), new Map()];
  for (const event of events) {
    const track = `${event.pid}/${event.tid}`;
    if (event.name === "process_name" || event.name === "thread_name") names.set(track, event.args.name);
    if (event.ph === "X" || event.cat === "finding") tracks.get(track)?.push(event) ?? tracks.set(track, [event]);
  }
  const layout = { rows: [], tops: [], start: Infinity, end: -Infinity, count: 0 };
  for (const [track, slices] of tracks) {
    const [depths, marks, around] = [[], [], []];
    for (const slice of slices.sort((a, b) => a.ts - b.ts || (b.dur ?? 0) - (a.dur ?? 0))) {
      slice.end = slice.ts + (slice.dur ?? 0);
      [layout.start, layout.end] = [Math.min(layout.start, slice.ts), Math.max(layout.end, slice.end)];
      if (slice.ph !== "X") {
        slice.dur = 0;
        marks.push(slice);
        layout.tops.push(slice);
        continue;
      }
      while (around.length && around.at(-1).end <= slice.ts) around.pop();
      slice.top = around[0] ?? slice;
      if (!around.length) layout.tops.push(slice);
      (depths[around.length] ??= []).push(slice);
      around.push(slice);
      layout.count++;
    }
    layout.rows.push({ title: `${names.get(`${slices[0].pid}/0`)} · ${names.get(track)}`, slices: [] });
    layout.rows.push(...[marks, ...depths].filter((row) => row.length).map((row) => ({ slices: row })));
  }
  return layout;
}

function firstEndingAfter(slices, time, low = 0) {
  for (let high = slices.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (slices[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

function microseconds(time) {
  return time >= 1e5 ? `${(time / 1e6).toFixed(2)} s` : time >= 1e3 ? `${(time / 1e3).toFixed(1)} ms` : `${Math.round(time)} µs`;
}

// `window` has the times at the edges, how far it is scrolled down, and the slice that is picked.
function drawChart(canvas, layout, { from, to, scroll, picked }, colours) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  const scale = width / (to - from);
  const xOf = (time) => (time - layout.start - from) * scale;

  const power = 10 ** Math.floor(Math.log10(140 / scale));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * scale >= 90);
  for (let tick = Math.ceil(from / step) * step; tick < to; tick += step) {
    pen.fillStyle = colours.edge;
    pen.fillRect((tick - from) * scale, 0, 1, height);
    pen.fillStyle = colours.muted;
    pen.fillText(`${(tick / 1e6).toFixed(Math.max(0, 6 - Math.floor(Math.log10(step))))} s`, (tick - from) * scale + 5, 16);
  }

  layout.rows.forEach(({ title, slices }, position) => {
    const y = AXIS + position * ROW - scroll;
    if (y < AXIS - 1 || y > height) return;
    pen.fillStyle = colours.text;
    if (title) pen.fillText(title, 8, y + 15);
    for (let at = firstEndingAfter(slices, layout.start + from); at < slices.length; ) {
      const slice = slices[at];
      const left = Math.max(xOf(slice.ts), 0);
      if (left > width) break;
      const wide = Math.max(Math.min(xOf(slice.end), width) - left - 0.5, 1);
      pen.fillStyle = colours[slice.ph === "X" ? slice.cat : slice.args.severity] ?? colours.other;
      if (slice.ph === "X") pen.fillRect(left, y, wide, ROW - 1);
      else pen.fillText("▼", left - 5, y + 17);
      if (wide > 30) {
        const fits = Math.floor((wide - 8) / 6.8);
        pen.fillStyle = "#10151c";
        pen.fillText(slice.name.length > fits ? `${slice.name.slice(0, fits - 1)}…` : slice.name, left + 4, y + 14, wide - 6);
      }
      pen.strokeStyle = colours.text;
      if (slice === picked) pen.strokeRect(left, y, wide, ROW - 1);
      // All that ends within the pixel just drawn is skipped, which bounds the work by the width.
      at = firstEndingAfter(slices, layout.start + from + (left + wide + 1) / scale, at + 1);
    }
  });
}

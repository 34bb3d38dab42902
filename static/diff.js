// The pairs of positions at which two lists agree, in order.

const MOST_EDITS = 2000;

// Myers's algorithm. It gives up on lists that differ in more than MOST_EDITS places.
function shortestEdit(a, b, [aFrom, aTo, bFrom, bTo]) {
  const [n, m] = [aTo - aFrom, bTo - bFrom];
  const rounds = [];
  const cameFromAbove = (reach, k, d) => k === -d || (k !== d && reach[(k + d - 2) / 2] < reach[(k + d) / 2]);
  for (let d = 0; d <= Math.min(n + m, MOST_EDITS); d++) {
    const [before, reach] = [rounds[d - 1], new Int32Array(d + 1)];
    rounds.push(reach);
    for (let k = -d; k <= d; k += 2) {
      let x = d === 0 ? 0 : cameFromAbove(before, k, d) ? before[(k + d) / 2] : before[(k + d - 2) / 2] + 1;
      while (x < n && x - k < m && a[aFrom + x] === b[bFrom + x - k]) x++;
      reach[(k + d) / 2] = x;
      if (x < n || x - k < m) continue;
      const pairs = [];
      for (; d >= 0; d--) {
        const above = d > 0 && cameFromAbove(rounds[d - 1], k, d);
        const earlier = d === 0 ? 0 : rounds[d - 1][(k + d - (above ? 0 : 2)) / 2];
        for (const start = d === 0 || above ? earlier : earlier + 1; x > start; x--) pairs.push([aFrom + x - 1, bFrom + x - 1 - k]);
        [x, k] = [earlier, above ? k + 1 : k - 1];
      }
      return pairs.reverse();
    }
  }
  return null;
}

// For lists too far apart for that: pair the n-th of each line with its n-th, and keep the longest rising run.
function risingMatches(a, b, [aFrom, aTo, bFrom, bTo]) {
  const positions = new Map();
  for (let at = bTo - 1; at >= bFrom; at--) positions.get(b[at])?.push(at) ?? positions.set(b[at], [at]);
  const ends = [];
  for (let at = aFrom; at < aTo; at++) {
    const other = positions.get(a[at])?.pop();
    if (other === undefined) continue;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle].pair[1] < other) low = middle + 1;
      else high = middle;
    }
    ends[low] = { pair: [at, other], before: ends[low - 1] };
  }
  const pairs = [];
  for (let link = ends.at(-1); link; link = link.before) pairs.push(link.pair);
  return pairs.reverse();
}

function commonPairs(a, b) {
  const whole = [0, a.length, 0, b.length];
  const exact = shortestEdit(a, b, whole);
  if (exact) return exact;
  const pairs = [];
  let [aFrom, bFrom] = [0, 0];
  for (const [aTo, bTo] of [...risingMatches(a, b, whole), [a.length, b.length]]) {
    const isSmall = aTo > aFrom && bTo > bFrom && aTo - aFrom + bTo - bFrom < 400;
    if (isSmall) pairs.push(...shortestEdit(a, b, [aFrom, aTo, bFrom, bTo]));
    if (aTo < a.length) pairs.push([aTo, bTo]);
    [aFrom, bFrom] = [aTo + 1, bTo + 1];
  }
  return pairs;
}

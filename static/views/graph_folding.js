// Folds a long list of nodes into groups, and those into smaller ones when they are opened.
// A group is a stretch of the list, so groups never feed each other in a circle.
{
  const FEW_NODES = 36;
  const MOST_GROUPS = 48;
  const LONGEST_PATH = 22;
  const FEWEST_REPEATED = 4;
  const LEAST_NODES_A_GROUP = 1.5; // on average

  const fileName = (source) => tracepage.sourcePlaces.fileName(source.file);
  const placeOf = ({ source }) => (source ? `${fileName(source)}:${source.line}` : "");

  // The runs of neighbours with the same label.
  const runsBy = (nodes, labelOf) => {
    const runs = [];
    for (const node of nodes) {
      const label = labelOf(node);
      if (runs.at(-1)?.label === label) runs.at(-1).nodes.push(node);
      else runs.push({ label, nodes: [node] });
    }
    return runs;
  };

  const byScope = (nodes) => runsBy(nodes, (node) => node.scope.name);
  const byFunction = (nodes) =>
    runsBy(nodes, ({ source }) => (source ? `${source.function || "code"} in ${fileName(source)}` : "no source"));
  const byLine = (nodes) => runsBy(nodes, (node) => placeOf(node) || "no source");

  // A kind that comes twice in each block cuts it into unequal halves.
  const nodesInEqualRounds = (starts) => {
    const lengths = starts.slice(1).map((start, at) => start - starts[at]);
    const equal = [...Map.groupBy(lengths, (length) => length).values()].filter((own) => own.length > 1);
    return Math.max(0, ...equal.map((own) => own[0] * own.length));
  };

  // The blocks of a model, or the rounds of a loop: most kinds of node then come the same number of times.
  const byRepetition = (nodes) => {
    const kinds = nodes.map((node) => `${placeOf(node) || node.type} ${node.op}`);
    const positions = Map.groupBy(kinds.keys(), (position) => kinds[position]);
    const byCount = Map.groupBy(positions.values(), (own) => own.length);
    // Two of a kind are as likely to be queries and keys as two blocks.
    for (const count of [1, 2]) byCount.delete(count);
    const isSpread = (own) => own.every((position, at) => !at || position - own[at - 1] >= FEWEST_REPEATED);
    const common = [...byCount.values()].filter((own) => own.length >= FEWEST_REPEATED).sort((a, b) =>
      b.length - a.length
    );
    const candidates = common.flatMap((own) => own.filter(isSpread).slice(0, 1));
    let starts = candidates.toSorted((a, b) => nodesInEqualRounds(b) - nodesInEqualRounds(a))[0];
    if (!starts) return [];
    const isAlikeBefore = (start, at) =>
      start - 1 > (starts[at - 1] ?? -1) && kinds[start - 1] === kinds[starts[0] - 1];
    while (starts.every(isAlikeBefore)) starts = starts.map((start) => start - 1);
    const end = Math.min(2 * starts.at(-1) - starts.at(-2), nodes.length);
    const rounds = starts.map((start, at) => ({
      label: `block ${at + 1} of ${starts.length}`,
      isABlock: true,
      nodes: nodes.slice(start, starts[at + 1] ?? end),
    }));
    return [{ label: "before the blocks", nodes: nodes.slice(0, starts[0]) }, ...rounds, {
      label: "after the blocks",
      nodes: nodes.slice(end),
    }];
  };

  const inEqualParts = (runs) => {
    const size = Math.ceil(runs.length / Math.min(Math.ceil(runs.length / FEW_NODES) + 1, MOST_GROUPS));
    return Array.from({ length: Math.ceil(runs.length / size) }, (_, at) => {
      const nodes = runs.slice(at * size, (at + 1) * size).flatMap((run) => run.nodes);
      return { label: `${nodes[0].name} to ${nodes.at(-1).name}`, nodes };
    });
  };

  // Dynamo names a parameter after its path, as in `l_self_modules_stack_modules_3_modules_mlp_parameters_weight_`.
  const moduleOf = (nodes) => {
    const riders = nodes.flatMap((node) => node.riders);
    const names = riders.flatMap((rider) => /_modules_(.*?)_(?:parameters|buffers)_/.exec(rider.name)?.[1] ?? []);
    const [first = [], ...others] = names.map((name) => name.split("_modules_"));
    const differs = first.findIndex((part, at) => others.some((path) => path[at] !== part));
    return first.slice(0, differs < 0 ? undefined : differs).join(".");
  };

  // Modules differ at the end of their paths, so a long path loses its start.
  const endOf = (path) => {
    const names = path.split(".");
    while (names.length > 1 && names.join(".").length > LONGEST_PATH) names.shift();
    return names.join(".") === path ? path : `…${names.join(".")}`;
  };

  const split = (nodes) => {
    const singly = nodes.map((node) => ({ nodes: [node] }));
    for (const way of nodes.length > FEW_NODES ? [byScope, byRepetition, byFunction, byLine] : [byScope]) {
      const runs = way(nodes).filter((run) => run.nodes.length);
      const isWorthFolding = runs.length > 1 && nodes.length / runs.length >= LEAST_NODES_A_GROUP;
      if (isWorthFolding) return runs.length > MOST_GROUPS ? inEqualParts(runs) : runs;
    }
    return nodes.length > FEW_NODES ? inEqualParts(singly) : singly;
  };

  class Group {
    #items;

    constructor(id, { label, nodes, isABlock, isABody }) {
      const module = moduleOf(nodes);
      const short = endOf(module);
      const [title, note] = isABlock && module ? [short, label] : [label, module && `uses ${short}`];
      Object.assign(this, { id, nodes, title, note, module, isABody });
    }

    // Its groups and nodes. An input rides with the first node that uses it, and a body with its caller.
    get items() {
      return (this.#items ??= split(this.nodes).flatMap((run, position) => {
        const [id, node] = [`${this.id}${this.id && "."}${position}`, run.nodes[0]];
        if (run.nodes.length > 1) return [new Group(id, run)];
        const bodies = node.bodies.map((body, at) =>
          new Group(`${id}b${at}`, { label: body.name, nodes: carriers(body.nodes), isABody: true })
        );
        return [...node.riders, ...bodies, node];
      }));
    }

    get allNodes() {
      return this.nodes.flatMap(withAllThatRides);
    }

    // The groups from here down to the node.
    wayTo(node) {
      const inner = this.items.find((item) => item instanceof Group && item.allNodes.includes(node));
      return inner ? [inner, ...inner.wayTo(node)] : [];
    }
  }

  const carriers = (nodes) => nodes.filter((node) => !node.carrier);
  const withAllThatRides = (
    node,
  ) => [...node.riders, ...node.bodies.flatMap((body) => carriers(body.nodes).flatMap(withAllThatRides)), node];

  const fold = (nodes) => {
    for (const node of nodes) node.riders = [];
    for (const node of nodes.filter(({ isInput, users }) => isInput && users.length)) {
      node.carrier = node.users[0];
      node.carrier.riders.push(node);
    }
    return new Group("", { nodes: carriers(nodes).filter((node) => !node.scope.caller) });
  };

  Object.assign(tracepage.graph ??= {}, { Group, fold, placeOf });
}

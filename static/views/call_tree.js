// Expands or collapses the whole tree of dispatcher calls.
{
  const MOST_EXPANDED = 5000;

  view("dispatch", ({ tree, expand, collapse }) => {
    // The collection is live, so it grows by the calls that each fold holds.
    const folds = tree.getElementsByTagName("details");
    expand.onclick = () => {
      for (let position = 0; position < Math.min(folds.length, MOST_EXPANDED); position++) {
        folds[position].open = true;
        folds[position].fill();
      }
    };
    collapse.onclick = () => {
      for (const fold of folds) fold.open = false;
    };
  });
}

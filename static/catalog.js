// The report's catalog, and artifacts by their path.

const catalogs = new Map();

function catalogOf(folder = "") {
  if (!catalogs.has(folder)) catalogs.set(folder, data("catalog", folder).then(JSON.parse));
  return catalogs.get(folder);
}

// A path may lead into the folder of a rank, or of one side of `tracepage diff`.
async function openArtifact(path) {
  const [, folder, inner] = /^((?:(?:before|after|no_rank|rank_\d+)\/)*)(.*)$/s.exec(path ?? "");
  const catalog = await catalogOf(folder);
  for (const owner of catalog.owners) {
    const file = owner.files.find(([known]) => known === inner);
    if (!file) continue;
    const [, name, pack, damaged, label] = file;
    const text = (await load(`${folder}data/pack-${pack}.js`)).get(inner);
    return { path, folder, name, label, damaged, text, owner, catalog };
  }
  throw new Error(path ? `This report has no file ${path}.` : "Pick a file on a compile's page, or press / to search.");
}

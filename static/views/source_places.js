// The line of the user's source that a line of a graph names, in each syntax, and the link to it.
{
  // Torch may put words of its own first, as in `# Backward of forward node: File: …`.
  const FX = /^\s*#.*? File: (.+?):(\d+) in (\S+), code: ?(.*)/;
  const HLO = /source_file="(.*?)" source_line=(\d+)/;
  const XLA_TEXT = /location=([^@,]*)@([^:,]*):(\d+)/;
  const LOCATION = /^(#loc\d*) = (.*(?:\n at .*)*)/gm;
  const INSTALLED = /[/\\](?:site-packages|dist-packages|lib[/\\]python[\d.]*)[/\\]/;
  const MOST_FRAMES = 200;

  // A StableHLO location is a file's line, a name around a location, or a callee and its caller.
  const framesAt = (name, locations) => {
    const [frames, waiting] = [[], [[name, ""]]];
    for (let step = 0; waiting.length && step < MOST_FRAMES; step++) {
      const [next, inside] = waiting.pop();
      const text = locations.get(next) ?? "";
      const [, file, line] = /^(?:loc\()?"?([^"#]+?)"?:(\d+):\d+/.exec(text) ?? [];
      if (file) frames.push({ file, line, function: inside });
      const named = /"([^"]*)"\(#/.exec(text)?.[1] ?? inside;
      waiting.push(...(text.match(/#loc\d*/g) ?? []).reverse().map((inner) => [inner, named]));
    }
    return frames;
  };

  // Gives a function from a line of this text, or a comment on one, to its source.
  const readerOf = (text) => {
    let locations;
    const atLocation = (name) => {
      locations ??= new Map([...text.matchAll(LOCATION)].map(([, own, definition]) => [own, definition]));
      const frames = framesAt(name, locations);
      return frames.find(({ file }) => !INSTALLED.test(file)) ?? frames[0] ?? null;
    };
    return (line) => {
      let match;
      if ((match = FX.exec(line))) return { file: match[1], line: match[2], function: match[3], code: match[4] };
      if ((match = HLO.exec(line))) return { file: match[1], line: match[2], function: "" };
      if ((match = XLA_TEXT.exec(line))) return { file: match[2], line: match[3], function: match[1] };
      const name = /^#loc\d*/.exec(line)?.[0] ?? line.match(/#loc\d*/g)?.at(-1);
      return name ? atLocation(name) : null;
    };
  };

  const fileName = (path) => path.split(/[/\\]/).at(-1);

  // XLA's text format gives only a file's name, which is of use if one file has it.
  const linkTo = (source, { catalog, folder }) => {
    if (!source) return null;
    const { sources } = catalog;
    const paths = Object.hasOwn(sources, source.file)
      ? [source.file]
      : Object.keys(sources).filter((path) => fileName(path) === source.file);
    return paths.length === 1 ? `${root}${folder}${sources[paths[0]]}#L${source.line}` : null;
  };

  tracepage.sourcePlaces = { readerOf, linkTo, fileName };
}

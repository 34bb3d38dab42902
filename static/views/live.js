// Under `--watch`, a page loads itself again whenever the report has been written anew.
{
  const POLL_MILLISECONDS = 1500;
  const NUMBERED = /_[\d-]+\/compilation_metrics_\d+\.html$/;
  // The script is at the top of the report, whichever folder the page is in.
  const stampAddress = document.currentScript?.src && new URL("live.js", document.currentScript.src);

  // A compile's page has its attempt and a running number in its name. A finding may move to another rank, or go.
  const successorOf = (path, earlier, home) => {
    const { isJob, pages } = tracepage.live;
    const moved = isJob && path !== "index.html" ? home + path : path;
    const [, folder, inner] = /^((?:no_rank\/|rank_\d+\/)?)(.*)/.exec(moved);
    const namesakes = (among, own) => among.filter((page) => page.replace(NUMBERED, "") === own.replace(NUMBERED, ""));
    if (NUMBERED.test(inner)) {
      return namesakes(pages, moved)[Math.max(namesakes(earlier, path).indexOf(path), 0)] ?? `${folder}index.html`;
    }
    if (!inner.startsWith("finding/") || pages.includes(moved)) return moved;
    return pages.find((page) => page.endsWith(inner)) ?? `${folder}index.html`;
  };

  const loadStamp = () =>
    new Promise((resolve) => {
      const finish = (stamp) => {
        script.remove();
        resolve(stamp);
      };
      const script = element("script", {
        src: `${stampAddress}?${Date.now()}`,
        onload: () => finish(tracepage.liveStamp),
        onerror: () => finish(null),
      });
      document.head.append(script);
    });

  const follow = async (ownStamp, home) => {
    // The last report's stamp is empty. There is none while a report is swapped in, or once its server has gone.
    let [stamp, earlier] = [null, []];
    while (stamp === null || stamp === ownStamp) {
      if (stamp) earlier = tracepage.live.pages;
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      stamp = await loadStamp();
    }
    const top = new URL("..", stampAddress);
    const path = location.pathname.slice(top.pathname.length) || "index.html";
    const next = successorOf(path, earlier, home);
    tracepage.readingPosition.save(next === path ? location.pathname : new URL(next, top).pathname);
    history.scrollRestoration = "manual";
    if (next === path) location.reload();
    else location.replace(new URL(next + location.hash, top));
  };

  if (stampAddress && !host) {
    addEventListener("load", () => {
      tracepage.readingPosition.restore();
      const tag = document.querySelector('meta[name="tracepage-live"]');
      if (tag) follow(tag.content, tag.dataset.home);
    });
  }
}

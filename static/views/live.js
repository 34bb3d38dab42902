// Under `--watch`, a page loads itself again whenever the report has been written anew.
{
  const POLL_MILLISECONDS = 1500;
  const SAVED = `tracepage-live ${location.pathname}`;
  // The script is at the top of the report, whichever folder the page is in.
  const stampAddress = document.currentScript?.src && new URL("live.js", document.currentScript.src);

  const scrollers = () => [document.scrollingElement, ...document.querySelectorAll("main, [data-part]")];
  const folds = () => [...document.querySelectorAll("details")];
  const fields = () => [...document.querySelectorAll("main input")];

  // Findings come and go, so a fold is known by its card and not by its position.
  const nameOf = (fold) => {
    const owner = fold.dataset.name ?? fold.closest("article")?.querySelector("h3 a")?.href;
    return `${owner} ${fold.firstElementChild?.textContent.replace(/\d+ /, "")}`;
  };

  const save = () => {
    const place = {
      scrolls: scrollers().map((part) => [part.scrollLeft, part.scrollTop]),
      folds: Object.fromEntries(folds().map((fold) => [nameOf(fold), fold.open])),
      texts: fields().map((field) => field.value),
    };
    sessionStorage.setItem(SAVED, JSON.stringify(place));
  };

  const restore = () => {
    const place = JSON.parse(sessionStorage.getItem(SAVED));
    sessionStorage.removeItem(SAVED);
    if (!place) return;
    for (const fold of folds()) fold.open = place.folds[nameOf(fold)] ?? fold.open;
    fields().forEach((field, position) => {
      if (field.type === "checkbox" || !place.texts[position] || field.value) return;
      field.value = place.texts[position];
      field.dispatchEvent(new Event("input", { bubbles: true }));
    });
    scrollers().forEach((part, position) => part.scrollTo(...(place.scrolls[position] ?? [0, 0])));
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

  const follow = async (ownStamp) => {
    // The last report's stamp is empty. There is none while a report is swapped in, or once its server has gone.
    let stamp = null;
    while (stamp === null || stamp === ownStamp) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      stamp = await loadStamp();
    }
    save();
    location.reload();
  };

  if (stampAddress && !host) {
    addEventListener("load", () => {
      restore();
      const stamp = document.querySelector('meta[name="tracepage-live"]')?.content;
      if (stamp) follow(stamp);
    });
  }
}

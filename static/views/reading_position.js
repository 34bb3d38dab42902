// Keeps where the reader was on a page, with its open folds and its fields, from one load to the next.
{
  const savedAs = (path) => `tracepage-live ${path}`;

  const scrollers = () => [document.scrollingElement, ...document.querySelectorAll("main, [data-part]")];
  const folds = () => [...document.querySelectorAll("details")];
  const fields = () => [...document.querySelectorAll("main input")];

  // Findings come and go, so a fold is known by its card and not by its position.
  const nameOf = (fold) => {
    const owner = fold.dataset.name ?? fold.closest("article")?.querySelector("h3 a")?.href;
    return `${owner} ${fold.firstElementChild?.textContent.replace(/\d+ /, "")}`;
  };

  // Rows and cards come and go too, so the page is kept by the first of them that is in view.
  const landmarks = () =>
    [...document.querySelectorAll("main :is(h1, h2, article, section, tr)")].filter((one) => one.offsetHeight);
  const labelOf = (one) =>
    `${one.tagName} ${one.id} ${(one.querySelector("h3, a") ?? one).textContent.slice(0, 80).replace(/\b\d+ /g, "")}`;
  const topOf = (one) => one.getBoundingClientRect().top;

  const inView = () => {
    const all = landmarks();
    const first = scrollY && all.find((one) => topOf(one) >= 0);
    if (!first) return null;
    return {
      label: labelOf(first),
      nth: all.filter((one) => labelOf(one) === labelOf(first)).indexOf(first),
      top: topOf(first),
    };
  };

  // Other fields may come before it in the next report.
  const fieldName = (field) => `${field.closest("[id]")?.id} ${field.ariaLabel} ${field.placeholder}`;
  const namedFields = () =>
    [...Map.groupBy(fields(), fieldName)].flatMap(([name, own]) => own.map((field, nth) => [`${name} ${nth}`, field]));

  const save = (path) => {
    const [name, field] = namedFields().find(([, one]) => one === document.activeElement) ?? [];
    const place = {
      scrolls: scrollers().map((part) => [part.scrollLeft, part.scrollTop]),
      inView: inView(),
      folds: Object.fromEntries(folds().map((fold) => [nameOf(fold), fold.open])),
      texts: Object.fromEntries(namedFields().map(([own, one]) => [own, one.value])),
      focus: field && { name, caret: [field.selectionStart, field.selectionEnd] },
    };
    sessionStorage.setItem(savedAs(path), JSON.stringify(place));
  };

  const restore = () => {
    const place = JSON.parse(sessionStorage.getItem(savedAs(location.pathname)));
    sessionStorage.removeItem(savedAs(location.pathname));
    if (!place) return;
    history.scrollRestoration = "auto";
    for (const fold of folds()) fold.open = place.folds[nameOf(fold)] ?? fold.open;
    for (const [name, field] of namedFields()) {
      if (field.type !== "checkbox" && place.texts[name] && !field.value) {
        field.value = place.texts[name];
        field.dispatchEvent(new Event("input", { bubbles: true }));
      }
      if (name !== place.focus?.name) continue;
      field.focus({ preventScroll: true });
      if (field.selectionStart !== null) field.setSelectionRange(...place.focus.caret);
    }
    scrollers().forEach((part, position) => part.scrollTo(...(place.scrolls[position] ?? [0, 0])));
    const landmark = place.inView && landmarks().filter((one) => labelOf(one) === place.inView.label)[place.inView.nth];
    if (landmark) scrollBy(0, topOf(landmark) - place.inView.top);
  };

  tracepage.readingPosition = { save, restore };
}

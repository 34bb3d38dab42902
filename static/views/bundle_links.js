// In a bundle, each link shows an address that works when it is copied or opened in a new tab.
{
  const inner = new WeakMap();
  const isAbsolute = (address) => /^[a-z]+:/i.test(address);

  // The address within the report, unless the link leads out of it.
  tracepage.innerAddress = (link) => {
    const shown = link.getAttribute("href");
    return isAbsolute(shown) ? (inner.get(link) ?? shown) : shown;
  };

  const pageFor = (link, address) => {
    if (link.hasAttribute("download")) return `${root}timeline.html`;
    if ("raw" in link.dataset) {
      return root + fileLink("viewer.html", { file: decodeURIComponent(address.slice(root.length)) });
    }
    return address;
  };

  const expose = (link) => {
    const address = link?.getAttribute("href");
    if (!address || isAbsolute(address)) return;
    inner.set(link, address);
    link.setAttribute("href", host.address(pageFor(link, address)));
  };

  if (host) {
    onReady(() => document.querySelectorAll("a[href]").forEach(expose));
    // Scripts add links later.
    for (const type of ["pointerover", "focusin"]) {
      addEventListener(type, (event) => expose(event.target.closest?.("a")));
    }
  }
}

// A table that scrolls sideways must be reachable by keyboard, which not every browser sees to.
addEventListener("load", () => {
  if (!matchMedia("(max-width: 60rem)").matches) return;
  for (const table of document.querySelectorAll("table.list")) table.tabIndex = 0;
});

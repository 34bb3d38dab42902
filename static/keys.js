// Shortcuts are declared in the markup: `data-shortcut` makes a key click or focus that element.

function openDialog(label, ...children) {
  const dialog = element("dialog", { "aria-label": label }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

function shortcuts() {
  return [...document.querySelectorAll("[data-shortcut]")].filter((control) => !control.hidden);
}

function listKeys() {
  const declared = shortcuts().map((control) => [control.dataset.shortcut, control.getAttribute("aria-label")]);
  const local = [...document.querySelectorAll("[data-keys]")].slice(0, 1).flatMap((part) => JSON.parse(part.dataset.keys));
  const rows = [...declared, ...local, ["Esc", "Close this"]].map(([key, effect]) =>
    element("tr", {}, element("th", {}, effect), element("td", {}, element("kbd", {}, key))),
  );
  openDialog("Keys", element("h2", {}, "Keys"), element("table", { className: "facts" }, rows));
}

function setTheme(theme) {
  try {
    theme ??= localStorage.getItem("tracepage-theme");
    if (theme) localStorage.setItem("tracepage-theme", theme);
  } catch {
    // Storage can be forbidden. The choice then lasts for this page.
  }
  if (theme) document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("resize"));
}

function switchTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme ?? preferred) === "dark" ? "light" : "dark");
}

async function copyText(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    const area = document.body.appendChild(element("textarea", { value: text }));
    area.select();
    document.execCommand("copy");
    area.remove();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

setTheme();
onReady(() => {
  const actions = { search: () => openSearch(), theme: switchTheme, keys: listKeys };
  for (const button of document.querySelectorAll("[data-action]")) button.onclick = actions[button.dataset.action];
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.onclick = () => copyText(document.getElementById(button.dataset.copy).value, button);
  }
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, textarea, select") || document.querySelector("dialog");
    const control = shortcuts().find((candidate) => candidate.dataset.shortcut === event.key);
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || !control) return;
    event.preventDefault();
    if (control.matches("input")) control.focus();
    else control.click();
  });
});

// What every view builds on: page state, lazy data and elements. Only this file knows about bundles.

// In a one-file bundle a page lives in a frame, and the page around it keeps the URL and the files.
const host = window.frameElement?.tracepageHost;
const root = document.documentElement.dataset.root;

const state = {
  hash: () => (host ? host.hash() : location.hash.slice(1)),
  get: (name) => new URLSearchParams(state.hash()).get(name),
  set(changes) {
    const params = new URLSearchParams(state.hash().includes("=") ? state.hash() : "");
    for (const [name, value] of Object.entries(changes)) {
      if (value || value === 0) params.set(name, value);
      else params.delete(name);
    }
    const hash = params.toString().replaceAll("%2F", "/");
    if (host) host.setHash(hash);
    else history.replaceState(null, "", "#" + hash);
  },
  watch(update) {
    addEventListener("hashchange", update);
    update();
  },
};

function go(path) {
  if (host) host.go(root + path);
  else location.href = root + path;
}

function fileLink(page, params) {
  return `${page}#${new URLSearchParams(params).toString().replaceAll("%2F", "/")}`;
}

// Data comes as classic scripts, since a page opened from disk cannot fetch. Each calls `receive`.
let inbox = new Map();
window.tracepage = { receive: (name, text) => inbox.set(name, text) };
const loading = new Map();

function takeInbox() {
  const received = inbox;
  inbox = new Map();
  return received;
}

async function runScript(path) {
  if (host) {
    document.head.appendChild(element("script", {}, await host.read(root + path))).remove();
    return takeInbox();
  }
  return new Promise((resolve, reject) => {
    const onerror = () => reject(new Error(`${path} is missing. Keep the report's folder together, or send a --bundle.`));
    document.head.append(element("script", { src: root + path, onload: () => resolve(takeInbox()), onerror }));
  });
}

function load(path) {
  if (!loading.has(path)) loading.set(path, runScript(path));
  return loading.get(path);
}

async function data(name, folder = "") {
  return (await load(`${folder}data/${name}.js`)).get(name);
}

// Strings among the children become text nodes, so text from a log is never parsed as HTML.
function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") made.setAttribute(name, value);
    else made[name] = value;
  }
  for (const child of children.flat()) if (child || child === 0) made.append(child);
  return made;
}

function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
}

function onReady(start) {
  addEventListener("DOMContentLoaded", start);
}

// Starts a view on the element with this `data-view`, and hands it the elements with a `data-part`.
function view(name, start) {
  onReady(() => {
    const container = document.querySelector(`[data-view="${name}"]`);
    if (!container) return;
    const parts = [...container.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]);
    const settings = container.querySelector('script[type="application/json"]');
    start({ container, ...Object.fromEntries(parts) }, settings && JSON.parse(settings.textContent));
  });
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function revealTarget() {
  document.querySelector(".target")?.classList.remove("target");
  const hash = state.hash();
  const target = document.getElementById(hash) ?? document.getElementById(hash.replace(/%5B/i, "[").replace(/%5D/i, "]"));
  if (!target) return;
  target.hidden = false;
  target.classList.add("target");
  target.scrollIntoView();
}

onReady(() => {
  state.watch(revealTarget);
  if (host) followLinksInBundle();
});

function setTitle(title) {
  document.title = title;
  host?.setTitle(title);
}

function followLinksInBundle() {
  setTitle(document.title);
  async function follow(event) {
    const link = event.target.closest("a[href]");
    const href = link && tracepage.innerAddress(link);
    if (!link || event.defaultPrevented || event.button > 1 || /^[a-z]+:/i.test(href)) return;
    event.preventDefault();
    if ("raw" in link.dataset) {
      const path = decodeURIComponent(href.slice(root.length));
      await openArtifact(path).then(({ text }) => download(path.split("/").pop(), text), (error) => alert(error.message));
    } else if (event.button || event.ctrlKey || event.metaKey) window.open(host.address(href));
    else host.go(href);
  }
  addEventListener("click", follow);
  addEventListener("auxclick", follow);
}

// The page around a one-file bundle. It unpacks files on demand and shows the report's own pages in a frame.
// Its URL ends in "#/" + the page's path, then "#" + that page's own state.
"use strict";

const groups = new Map();
const scrolled = new Map();
let shown = {};

function unpack(name) {
  if (!groups.has(name)) {
    const packed = atob(document.getElementById(`group-${name}`).textContent);
    const bytes = new Uint8Array(packed.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
    groups.set(name, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
  }
  return groups.get(name);
}

let manifest;
async function read(path) {
  const { files, omitted } = await (manifest ??= unpack("manifest").then((bytes) => JSON.parse(new TextDecoder().decode(bytes))));
  if (!Object.hasOwn(files, path)) {
    throw new Error(`This bundle has no ${path}.${omitted.length ? ` It was made with --bundle-omit ${omitted.join(", ")}.` : ""}`);
  }
  const [group, offset, length] = files[path];
  return new TextDecoder().decode(new Uint8Array(await unpack(group), offset, length));
}

function route() {
  const [path, ...hash] = location.hash.replace(/^#\/?/, "").split("#");
  return { path: path || "index.html", hash: hash.join("#") };
}

function resolve(href) {
  const { pathname, hash } = new URL(href, `file:///${shown.path}`);
  return pathname.slice(1) + hash;
}

const host = {
  hash: () => route().hash,
  setHash: (hash) => history.replaceState(null, "", `#/${shown.path}${hash && "#"}${hash}`),
  go(href) {
    scrolled.delete(resolve(href).split("#")[0]);
    location.hash = `/${resolve(href)}`;
  },
  read: (href) => read(resolve(href)),
  address: (href) => `${location.href.split("#")[0]}#/${resolve(href)}`,
  setTitle: (title) => (document.title = title),
};

async function inlined(html) {
  const [style, script] = [/<link rel="stylesheet" href="(.*?)">/, /<script src="(.*?)"><\/script>/];
  const [css, code] = await Promise.all([style, script].map((tag) => host.read(tag.exec(html)[1])));
  return html.replace(style, () => `<style>${css}</style>`).replace(script, () => `<script>${code}<\/script>`);
}

async function show() {
  const { path } = route();
  if (path === shown.path) return shown.frame?.contentWindow?.dispatchEvent(new Event("hashchange"));
  scrolled.set(shown.path, shown.frame?.contentWindow?.scrollY);
  shown.frame?.remove();
  document.querySelector("p")?.remove();
  // A new frame each time, since loading into an old one would add a step to the history.
  const frame = Object.assign(document.createElement("iframe"), { title: "Report", tracepageHost: host });
  shown = { path, frame };
  try {
    frame.srcdoc = await inlined(await read(path));
    frame.onload = () => {
      frame.contentWindow.focus();
      if (scrolled.get(path)) frame.contentWindow.scrollTo(0, scrolled.get(path));
    };
    if (shown.frame === frame) document.body.append(frame);
  } catch (error) {
    document.body.append(Object.assign(document.createElement("p"), { textContent: error.message }));
  }
}

addEventListener("hashchange", show);
addEventListener("DOMContentLoaded", show);

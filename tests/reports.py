"""Looks into a report that was built."""

import functools
import json
import re
from html.parser import HTMLParser
from urllib.parse import parse_qs, unquote

from tracepage.model.pickled import zstd as zstd


def summary(folder):
    return json.loads((folder / "summary.json").read_bytes())


def files_in(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.ids, self.tags, self.texts = [], set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.tags.append((tag, named))
        self.links += [named[name] for name in ("href", "src") if name in named]
        self.ids.add(named.get("id"))

    def handle_data(self, data):
        self.texts.append(data)

    @property
    def text(self):
        return " ".join(" ".join(self.texts).split())


def visit(page, folder, pattern="index.html", state=""):
    page.goto(next(folder.glob(pattern)).as_uri() + state)


def view(page, folder, pattern, state=""):
    visit(page, folder, "viewer.html", f"#file={next(folder.glob(pattern)).relative_to(folder)}{state}")


def one_page_of_each_kind(folder):
    files = sorted(folder.glob("**/*.html"), key=lambda file: file.stat().st_size)
    return list({re.sub(r"[\w-]*\d[\w-]*", "", file.relative_to(folder).as_posix()): file for file in files}.values())


def page_text(file):
    return Page(file.read_text(encoding="utf-8")).text


def _leads_nowhere(target, fragment, folder, page):
    """A fragment is either an element's id or a view's state, which may name files."""
    cited = [target.parent / names[0] for key, names in parse_qs(fragment).items() if key in ("file", "a", "b")]
    if not target.is_relative_to(folder) or not all(file.is_file() for file in (target, *cited)):
        return True
    return bool(fragment) and "=" not in fragment and unquote(fragment) not in page(target).ids


def crawl(folder):
    """The files that can be reached from index.html, and the links that lead nowhere."""
    folder = folder.resolve()
    page = functools.cache(lambda file: Page(file.read_text(encoding="utf-8")))
    dead, reached, waiting = [], set(), [folder / "index.html"]
    while waiting:
        file = waiting.pop()
        if file in reached:
            continue
        reached.add(file)
        for link in page(file).links if file.suffix == ".html" else ():
            if re.match(r"https?:|data:", link):
                continue
            path, _, fragment = link.partition("#")
            target = (file.parent / unquote(path)).resolve() if path else file
            if _leads_nowhere(target, fragment, folder, page):
                dead.append((file.name, link))
            else:
                waiting.append(target)
    return reached, dead


def dead_links(folder):
    return crawl(folder)[1]

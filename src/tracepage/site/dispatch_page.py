"""The page of a dispatcher trace. Its tree is data, since a trace can have millions of calls."""

from urllib.parse import quote

import orjson

from tracepage.analysis.calls import CallTree
from tracepage.model.dispatch import DispatchTrace
from tracepage.model.pages import DISPATCH
from tracepage.site.catalog import Catalog
from tracepage.site.folder import Site
from tracepage.store.packs import write_data


class DispatchPage:
    def __init__(self, trace: DispatchTrace) -> None:
        self.trace = trace
        self._tree = CallTree(trace)
        self.ops = self._tree.by_op()
        self.keys = self._tree.by_key()

    def write(self, site: Site, catalog: Catalog) -> None:
        tree = {
            "routes": self._tree.routes,
            "calls": self._tree.calls,
            "roots": self.trace.roots,
            "output": self.trace.output,
        }
        write_data(site.sink, "dispatch", [orjson.dumps(tree, default=list)])
        site.add(DISPATCH, "dispatch.html", dispatch=self)
        catalog.entries += [("op", count.op, "", f"{DISPATCH}#op={quote(count.op)}") for count in self.ops]

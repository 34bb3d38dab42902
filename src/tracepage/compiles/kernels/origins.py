"""The user's lines behind each call in generated code, from the comments and the graphs that every log has."""

from bisect import bisect_right
from collections import defaultdict, deque
from itertools import groupby

from tracepage.compiles.fx import Node
from tracepage.compiles.kernels.code import KernelSite
from tracepage.model.kernels import bare_name
from tracepage.model.stack import Frame

_VIEWS = {"view", "reshape", "permute", "t", "transpose", "expand", "squeeze", "unsqueeze", "as_strided", "alias"}
_NO_WORK = _VIEWS | {"slice", "select", "split", "split_with_sizes", "sym_size", "full", "detach"}
_KERNELS_AHEAD = 4


class Origins:
    def __init__(self, pre_grad: list[Node], post_grad: list[Node], sites: list[KernelSite], *, backward: bool) -> None:
        self._sites = sites
        self._pre_grad, self._post_grad, self._backward = pre_grad, post_grad, backward
        self._before = {node.name: node.origin for node in pre_grad}
        self._after = {node.name: node.origin for node in post_grad}
        # A backward's own nodes are named as in the post-grad graph, and a forward's nodes may have the same names.
        self._named = self._before | self._after if backward else self._after | self._before
        self.calls = self._nodes_of_calls(sites)
        """By the position of each site that calls an operator, its post-grad node."""

    def of_each_site(self) -> list[list[Frame | None]]:
        sites, calls = self._sites, self.calls
        frames = [[calls[at].origin] if at in calls else self._commented(site) for at, site in enumerate(sites)]
        silent = [at for at, site in enumerate(sites) if site.kind.is_generated and not any(site.comment)]
        if silent:
            for at, frame in self._by_order(sites, silent, {node.name: at for at, node in calls.items()}):
                frames[at].append(frame)
        return frames

    def _commented(self, site: KernelSite) -> list[Frame | None]:
        nodes = site.comment.nodes if site.kind.is_generated else site.comment.nodes[-1:]
        by_name = [self._named.get(name) for name in nodes]
        by_fragment = [self._after.get(name) for name in site.comment.fragment]
        return by_fragment if any(by_fragment) and (self._backward or not any(by_name)) else by_name

    def _nodes_of_calls(self, sites: list[KernelSite]) -> dict[int, Node]:
        """An operator's call is the node that its comment names, or else the next of that operator."""
        by_name = {node.name: node for node in self._post_grad}
        by_operator: dict[str, deque[Node]] = defaultdict(deque)
        by_line: dict[tuple[str, Frame | None], deque[Node]] = defaultdict(deque)
        for node in self._post_grad:
            operator = _operator_of(node.target)
            by_operator[operator].append(node)
            by_line[operator, node.origin].append(node)
        calls: dict[int, Node] = {}
        taken: set[str] = set()
        for at, site in enumerate(sites):
            if site.kind.is_generated:
                continue
            operator, last = _operator_of(site.name), (site.comment.nodes or ("",))[-1]
            named = by_name.get(last) if self._backward or last not in self._before else None
            exact = deque([named] if named and _operator_of(named.target) == operator else [])
            for candidates in (exact, by_line[operator, self._before.get(last)], by_operator[operator]):
                while candidates and candidates[0].name in taken:
                    candidates.popleft()
                if candidates:
                    calls[at] = candidates[0]
                    taken.add(candidates[0].name)
                    break
        return calls

    def _by_order(
        self, sites: list[KernelSite], silent: list[int], called_at: dict[str, int]
    ) -> list[tuple[int, Frame]]:
        """C++ kernels have no comment. A line is in the next kernel whose name has one of that line's operators."""
        written: dict[Frame | None, set[str]] = defaultdict(set)
        for node in self._pre_grad:
            written[node.origin].add(node.target.rpartition(".")[2].strip("_"))
        found, last_call = [], -1
        for (origin, call), nodes in groupby(self._post_grad, lambda node: (node.origin, called_at.get(node.name))):
            last_call = last_call if call is None else call
            operators = {bare_name(node.target) for node in nodes if node.target.startswith("torch.ops.")} - _NO_WORK
            if call is not None or not (origin and operators):
                continue
            first = bisect_right(silent, last_call)
            candidates = silent[first : first + _KERNELS_AHEAD] + silent[max(first - 1, 0) : first]
            words = operators | (written[origin] - _NO_WORK)
            named = (at for at in candidates if any(f"_{word}_" in sites[at].name for word in words))
            adjacent = next((at for at in candidates[:1] if at == last_call + 1), None)
            if (at := next(named, adjacent)) is not None:
                found.append((at, origin))
        return found


def _operator_of(called: str) -> str:
    """Inductor makes some operators work in place."""
    return bare_name(called).rstrip("_")

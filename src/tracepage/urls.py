"""Where everything is in a report. Paths are from the folder of a rank, and `Folders` leads to that."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct

from tracepage.model.compile import Artifact, Compile, CompileId, CompileSummary
from tracepage.model.finding import AnyFinding, Kind
from tracepage.model.stack import Frame
from tracepage.model.text import joined, short_hash
from tracepage.spelling import safe_name

INDEX = "index.html"
FAILURES = "failures_and_restarts.html"
TIMELINE = "timeline.html"
SOURCES = "sources.html"
KERNELS = "kernels.html"
VLLM = "vllm.html"
PROVENANCE = "provenance.html"
CONFIG = "config.html"
LOOSE = "other_records.html"
VIEWER = "viewer.html"
COMPARE = "compare.html"
PATCH = "fix.patch"
PATCHED = "with_the_patch/"
REPRODUCTION = "reproduce.py"
COMPILES = f"{INDEX}#compiles"
AUTOTUNING = f"{KERNELS}#autotuning"

BEFORE, AFTER = "before/", "after/"


_WEB = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)


def is_web(address: str) -> bool:
    return bool(_WEB.fullmatch(address))


class Link(NamedTuple):
    label: str
    url: str


def rank_folder(rank: int | None) -> str:
    return "no_rank/" if rank is None else f"rank_{rank}/"


def rank_label(rank: int | None) -> str:
    return "no rank" if rank is None else f"rank {rank}"


class Folders(Struct, frozen=True):
    """The way from the folder that is being written to the folders of a run."""

    is_job: bool = False
    """Otherwise the run is one rank, whose folder is the run's."""
    run: str = ""

    def of_rank(self, rank: int | None) -> str:
        return self.run + rank_folder(rank) if self.is_job else self.run

    def of_finding(self, finding: AnyFinding) -> str:
        """A finding that several ranks share has its page in the folder of the first of them."""
        if finding.kind is Kind.RANK_DIVERGENCE:
            return self.run
        return self.of_rank(finding.ranks[0] if finding.ranks else None)

    def finding_page(self, finding: AnyFinding) -> str:
        return self.of_finding(finding) + finding_page(finding)


@lru_cache(maxsize=256)
def attempt_folder(id: CompileId, attempt: int | None) -> str:
    """As tlparse names it."""
    return "_".join(["-" if part is None else str(part) for part in (*id, attempt)])


def attempt_label(id: CompileId, attempt: int | None) -> str:
    """As tlparse spells it, such as "[1/2_1]"."""
    frame, number = ("-" if part is None else part for part in (id.frame, id.number))
    autograd = "" if id.autograd is None else f"!{id.autograd}/"
    return f"[{autograd}{frame}/{number}_{attempt}]" if attempt else f"[{autograd}{frame}/{number}]"


def artifact_path(artifact: Artifact) -> str:
    folder = artifact.shelf or attempt_folder(artifact.id, artifact.attempt)
    return f"{folder}/{safe_name(artifact.stem)}_{artifact.number}.{'json' if artifact.is_json else 'txt'}"


def artifact_address(artifact: Artifact) -> str:
    path = artifact_path(artifact)
    return quote(path) if "+" in path or not path.isascii() else path  # a safe name has nothing else to quote


def compile_page(compile: Compile | CompileSummary) -> str:
    """It stands where tlparse has its metrics page."""
    return f"{attempt_folder(compile.id, compile.attempt)}/compilation_metrics_{compile.number}.html"


def timeline_page(compile: Compile) -> str:
    return f"{TIMELINE}#compile={compile_page(compile)}"


def finding_page(finding: AnyFinding) -> str:
    return f"finding/{finding.fingerprint}.html"


def function_page(place: Frame) -> str:
    return f"function/{short_hash(joined(place.file, place.line, place.function))}.html"


def source_page(file: str, line: int | None = None) -> str:
    page = f"source/{short_hash(file)}.html"
    return f"{page}#L{line}" if line else page


def provenance_page(folder: str, nth: int) -> str:
    """As tlparse names it. Several processes may have the same attempt folder."""
    return f"provenance_tracking_{folder}_{nth}.html" if nth > 1 else f"provenance_tracking_{folder}.html"


def section_page(section: str, key: str = "", value: str = "") -> str:
    return f"{section}.html#{key}={quote(value)}" if key else f"{section}.html"


def graph_page(section: str, graph_hash: str) -> str:
    return f"{section}/{graph_hash}.html"


def viewer_page(artifact: Artifact, line: int | None = None) -> str:
    page = f"{VIEWER}#file={artifact_address(artifact)}"
    return f"{page}&line={line}" if line else page


def drawing_page(artifact: Artifact) -> str:
    return f"{viewer_page(artifact)}&graph=1"


def diff_page(before: Artifact, after: Artifact, before_folder: str = "", after_folder: str = "") -> str:
    return f"{COMPARE}#a={before_folder}{artifact_address(before)}&b={after_folder}{artifact_address(after)}"

"""Boils a recording down to what is needed beyond its own pages."""

import hashlib
import re
from dataclasses import replace

from tracepage.analysis.breaks import site_of
from tracepage.analysis.common import place_of
from tracepage.analysis.configs import config_values
from tracepage.analysis.failures import gist
from tracepage.analysis.findings import find_all
from tracepage.analysis.naming import name_functions
from tracepage.analysis.timing import timing_of
from tracepage.analysis.xla.cuts import brief_of
from tracepage.model.compile import Compile, Status
from tracepage.model.digest import Brief, Digest, Setback
from tracepage.model.noise import without_noise
from tracepage.model.recording import Recording
from tracepage.model.stack import user_frame
from tracepage.model.words import clip
from tracepage.store.artifacts import Store

_COMMENT_OR_BLANK = re.compile(r"^\s*(?:#.*)?\n", re.MULTILINE)


def setbacks_of(compile: Compile) -> list[Setback]:
    found = [
        Setback("Fell back to eager" if compile.status is Status.FALLBACK and not compile.failures else "Graph break",
                clip(one.reason, 300), one.site)
        for one in compile.breaks
    ]  # fmt: skip
    if not found and compile.metrics:
        found = [Setback("Restart", clip(reason, 300), None) for reason in compile.metrics.restart_reasons]
    for failure in compile.failures[-1:]:
        what = "Suppressed error" if failure.suppressed else "Failure"
        found.append(Setback(what, clip(f"{failure.type or 'Error'}: {gist(failure)}", 600), user_frame(failure.stack)))
    if compile.hit_limit:
        found.append(Setback("Recompile limit", "torch stopped compiling this function", None))
    if compile.status is Status.UNFINISHED:
        found.append(Setback("Unfinished", "the log ends inside this compile", None))
    return found


def _graph_hash(text: str) -> str | None:
    plain = _COMMENT_OR_BLANK.sub("", without_noise(text) + "\n")
    return hashlib.sha256(plain.encode()).hexdigest() if text else None


def digest_of(recording: Recording, store: Store, home: str, *, for_diff: bool = False) -> Digest:
    name_functions(recording, store)
    briefs = [
        Brief(
            compile.key,
            str(compile.id),
            compile.status,
            compile.place,
            place_of(compile),
            compile.function_key or (compile.title,),
            compile.title,
            compile.seconds,
            compile.page,
            compile.is_recompile,
            compile.nested,
            compile.graph.path if compile.graph else None,
            setbacks_of(compile),
            compile.caches if for_diff else [replace(lookup, shared={}, own={}) for lookup in compile.caches],
            compile.graphs,
            compile.spans[0].start if compile.spans else None,
            _graph_hash(store.text(compile.graph)) if for_diff else None,
        )
        for compile in recording.compiles
    ]
    positions = {compile: position for position, compile in enumerate(recording.compiles)}
    order = recording.execution_order
    return Digest(
        recording.rank,
        home,
        recording.inputs,
        recording.versions,
        briefs,
        find_all(recording, store, home),
        timing_of(recording),
        {site_of(owner, found) for owner in recording.owners() for found in owner.breaks},
        sum(bool(compile.failures) and not compile.hit_limit for compile in recording.compiles)
        + sum(len(process.loose.failures) for process in recording.processes),
        recording.gaps,
        None if order is None else [positions[compile] for compile in order if compile in positions],
        {name: list(values) for name, values in config_values(recording).items()} if for_diff else {},
        brief_of(recording.xla) if recording.xla else None,
        (recording.dispatch.events, recording.dispatch.calls) if recording.dispatch else None,
    )

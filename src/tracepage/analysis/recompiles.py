"""Why did it recompile?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.analysis.blame import Recompile, blame, history
from tracepage.analysis.common import function_identity, keys_of, name_of, place_of, total
from tracepage.analysis.recompile_advice import AUTOMATIC_DYNAMIC, TRAIN_AND_EVAL, advice_for, cause_in_words
from tracepage.model.causes import Change, GuardFailure
from tracepage.model.compile import Compile, Link, Status
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.noise import without_noise
from tracepage.model.pages import diff_page, function_page
from tracepage.model.recording import Recording
from tracepage.model.shapes import Specialization, Tensor, plain_source
from tracepage.model.words import clip, plural, times
from tracepage.store.artifacts import Store

_GUARD_LINE = re.compile(r"\+- ([A-Z_]+: .*)")
_SYMBOLIC_INPUT = re.compile(r'def forward\(.*"Sym\(s')
_MOST_GUARD_LINES = 12


def find(recording: Recording, store: Store) -> Iterator[Finding]:
    for compiles in recording.families():
        by_cause: dict[tuple[object, ...], list[Recompile]] = defaultdict(list)
        for recompile in blame(compiles):
            by_cause[_cause(recompile.guard)].append(recompile)
        findings = [_finding(cause, recompiles, store) for cause, recompiles in by_cause.items()]
        yield from findings
        if any(compile.hit_limit for compile in compiles):
            yield _limit(compiles, findings)


def _cause(guard: GuardFailure | None) -> tuple[object, ...]:
    if guard is None:
        return ()
    return (guard.change, re.sub(r"\d+", "", guard.text)) if guard.change is Change.UNKNOWN else guard.cause


def _links(recompile: Recompile) -> list[Link]:
    compile, previous = recompile.compile, recompile.previous
    links = [Link("Compiles side by side", function_page(compile.place))] if compile.place else []
    if previous and previous.guards and compile.guards:
        links.append(Link("Diff of the guards", diff_page(previous.guards.path, compile.guards.path)))
    return links


def _finding(cause: tuple[object, ...], recompiles: list[Recompile], store: Store) -> Finding:
    first = recompiles[0]
    guards = [recompile.guard for recompile in recompiles if recompile.guard]
    finding = Finding(
        Kind.RECOMPILE,
        Severity.WARNING,
        (*function_identity(first.compile), *cause),
        f"{name_of(first.compile)} recompiled {times(len(recompiles))}",
        "",
        "",
        place_of(first.compile, guards[0].stack if guards else ()),
        len(recompiles),
        total(recompile.compile.seconds for recompile in recompiles),
        keys_of(recompile.compile for recompile in recompiles),
        stacks=[("Called from", first.compile.stack)],
        links=_links(first),
    )
    if guards:
        _explain(finding, recompiles, guards, store)
    else:
        _show_guard_difference(finding, first, store)
    return finding


def _explain(finding: Finding, recompiles: list[Recompile], guards: list[GuardFailure], store: Store) -> None:
    guard = guards[0]
    finding.title += f" because {cause_in_words(guard)}"
    finding.detail = "\n".join(filter(None, (clip(history(guards), 400), f"Failed guard: `{clip(guard.text, 400)}`")))
    finding.advice = advice_for(guards[-1])
    failed = [f"[{recompile.compile.id}] {recompile.guard.text}" for recompile in recompiles if recompile.guard]
    finding.listings = [("The guard that explains each recompile", "\n".join(failed))]
    if guard.stack:
        finding.stacks.insert(0, ("Guard added at", guard.stack))
    once_each = len({recompile.generation for recompile in recompiles}) == len(recompiles)
    if pinned := _specialization(recompiles[0].compile, guard):
        where = place_of(recompiles[0].compile, pinned.user_stack)
        finding.advice = (
            f"It cannot stay dynamic, because the code{f' at {where.where}' if where else ''} needs its exact value. "
            "Rewrite that with tensor operations, or keep the value fixed."
        )
    elif once_each and guard.subject.endswith(".training"):
        finding.severity, finding.advice = Severity.INFO, TRAIN_AND_EVAL
    elif once_each and _went_dynamic(recompiles[0].compile, guard, store):
        finding.severity = Severity.INFO
        finding.advice = AUTOMATIC_DYNAMIC + (
            f"To save the first compile, call `torch._dynamo.mark_dynamic(tensor, {guard.dimension})` beforehand."
            if guard.change is Change.SIZE
            else "To save the first compile, pass `dynamic=True`."
        )


def _source_of(guard: GuardFailure) -> str:
    return guard.subject if guard.dimension is None else f"{guard.subject}.{guard.change}()[{guard.dimension}]"


def _specialization(compile: Compile, guard: GuardFailure) -> Specialization | None:
    wanted = _source_of(guard)
    return next((found for found in compile.specializations if wanted in map(plain_source, found.sources)), None)


def _went_dynamic(compile: Compile, guard: GuardFailure, store: Store) -> bool:
    if (
        compile.hit_limit
        or guard.new in ("0", "1")
        or guard.change not in (Change.SIZE, Change.STRIDE, Change.CONSTANT)
    ):
        return False
    if any(plain_source(symbol.source or "") == _source_of(guard) for symbol in compile.symbols):
        return True
    if guard.change is Change.CONSTANT or any(tensor.is_parameter for tensor in _inputs_named(compile, guard)):
        return False
    # A size may share the symbol of another, and old versions show symbols only in the graph.
    return bool(compile.symbols) or bool(_SYMBOLIC_INPUT.search(store.text(compile.graph)))


def _inputs_named(compile: Compile, guard: GuardFailure) -> list[Tensor]:
    return [tensor for tensor in compile.inputs if plain_source(tensor.source) == guard.subject]


def _guard_lines(text: str) -> dict[str, None]:
    return dict.fromkeys(line.partition("  #")[0].strip() for line in _GUARD_LINE.findall(without_noise(text)))


def _show_guard_difference(finding: Finding, recompile: Recompile, store: Store) -> None:
    finding.title += ", and torch logged no reason"
    finding.advice = "Keep whatever differs the same from call to call. `TORCH_LOGS=recompiles` prints torch's reason."
    previous, compile = recompile.previous, recompile.compile
    before = _guard_lines(store.text(previous.guards if previous else None))
    after = _guard_lines(store.text(compile.guards))
    if not (previous and before and after):
        finding.detail = "The log lacks the guards of this compile or the one before, so they cannot be compared."
        if previous and previous.status is Status.FAILED:
            finding.detail = f"[{previous.id}] failed, so the next call compiled it again."
        return
    gone = [f"- {plain_source(line)}" for line in before if line not in after]
    new = [f"+ {plain_source(line)}" for line in after if line not in before]
    if not gone and not new:
        finding.detail = "The guards differ only in the identity of objects, as when each instance is compiled apart."
        return
    shown = [f"`{clip(re.sub(r'Tensor, DispatchKeySet[(].*?[)], ', '', line), 240)}`" for line in gone[:1] + new[:1]]
    finding.detail = "\n".join([f"The guards of [{previous.id}] and [{compile.id}] differ:", *shown])
    finding.listings = [("How the guards differ", "\n".join(gone[:_MOST_GUARD_LINES] + new[:_MOST_GUARD_LINES]))]


def _limit(compiles: list[Compile], causes: list[Finding]) -> Finding:
    stopped = [compile for compile in compiles if compile.hit_limit]
    main = max(causes, key=lambda finding: finding.count, default=None)
    raised = stopped[0].status is Status.FAILED
    effect = "torch raised an error" if raised else "a call that fits none of them runs without `torch.compile`"
    return Finding(
        Kind.RECOMPILE_LIMIT,
        Severity.ERROR if raised else Severity.WARNING,
        function_identity(stopped[0]),
        f"{name_of(stopped[0])} hit the recompile limit" + ("" if raised else " and now runs uncompiled"),
        f"After {plural(stopped[0].id.number or 0, 'compile')} torch stopped, and {effect}."
        + (f"\n{main.title}." if main else ""),
        "Remove the cause of the recompiles. If you do need this many variants, raise "
        "`torch._dynamo.config.recompile_limit` (`cache_size_limit` in older versions).",
        place_of(compiles[0]),
        len(stopped),
        total(compile.seconds for compile in compiles),
        keys_of(stopped),
        stacks=[("Called from", compiles[0].stack)],
        links=main.links[:1] if main else [],
    )

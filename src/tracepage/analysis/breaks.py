"""Where are my graph breaks?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.analysis.common import first_match, identity_of, keys_of, name_of, place_of, total
from tracepage.model.causes import GraphBreak
from tracepage.model.compile import Compile, Link, Records, Status
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.noise import without_noise
from tracepage.model.recording import Recording
from tracepage.model.stack import UNKNOWN_FILE, Origin
from tracepage.model.words import clip, some
from tracepage.store.artifacts import Store

Site = tuple[str, int | None]

# A pattern in torch's report, the cause in plain words, and what to do.
_KNOWN = (
    (
        r"builtin(?: operator|:)? `?print\b",
        "a call to `print`",
        "Move the `print` out of the compiled code, or add it to `torch._dynamo.config.reorderable_logging_functions`.",
    ),
    (
        r"logging\.Logger|Logger not supported",
        "a logging call",
        "Move the logging call out of the compiled code, or skip it while `torch.compiler.is_compiling()`.",
    ),
    (
        r"tolist\(\) with non-integer",
        "reading a tensor's values in Python",
        "Keep the values as a tensor, or call `tolist()` outside the compiled function.",
    ),
    (
        r"does not know how to trace the builtin",
        "",
        "Call it outside the compiled function and pass its result in, or wrap it with `torch.library.custom_op`.",
    ),
    (
        r"torch\.(?:compiler|_dynamo)\.disable",
        "a call to a function that is excluded with `torch.compiler.disable`",
        "",
    ),
    (
        r"Tensor\.item|\.item\(\)|Tensor\.tolist",
        "reading a tensor's value in Python",
        "Keep the value as a tensor, or set `torch._dynamo.config.capture_scalar_outputs = True`.",
    ),
    (
        r"Data-dependent branching|data.dependent (?:jump|control flow)|generic_jump",
        "a branch on a tensor's value",
        "Compute both sides and choose with `torch.where`, or use `torch.cond`.",
    ),
    (
        r"graph_break\(\)|function graph_break",
        "a call to `torch._dynamo.graph_break()`",
        "Remove the call if the break is no longer needed.",
    ),
    (
        r"Tensor\.backward",
        "a call to `backward()`",
        "Compile the forward pass alone and call `backward()` outside it: its backward is compiled all the same.",
    ),
    (
        r"[Dd]ynamic shape operator",
        "an operator whose output size depends on the data",
        "Use a mask of fixed size, or set `torch._dynamo.config.capture_dynamic_output_shape_ops = True`.",
    ),
    (
        r"PT2.compliant",
        "a custom operator that is not marked PT2-compliant",
        "Define it with `torch.library.custom_op`, or check it with `torch.library.opcheck` and tag it.",
    ),
)
_NORMAL = (
    (r"compiler\.disable\(\)`d|_dynamo\.disable", "This is normal: the function was excluded on purpose."),
    (
        r"force-skipped \S*torch.optim.lr_scheduler",
        "This is normal: it comes from the scheduler's wrapper around `step`.",
    ),
)
_CALLED = re.compile(r"module: ([\w.]+), qualname: ([\w.<>]+)")
_GENERAL_ADVICE = "Move this code out of the compiled function, or rewrite it with tensor operations."
_USELESS_HINT = re.compile(r"report an issue|file an issue|Dynamo bug|is fundamental|may be possible to write Dynamo")


def site_of(owner: Records, found: GraphBreak) -> Site:
    frame = found.site or (owner.place if isinstance(owner, Compile) else None)
    return (frame.file, frame.line) if frame else (UNKNOWN_FILE, None)


def find(recording: Recording, store: Store) -> Iterator[Finding]:
    grouped: dict[tuple[Site, str], list[tuple[Records, GraphBreak]]] = defaultdict(list)
    for owner in recording.owners():
        for found in owner.breaks:
            grouped[site_of(owner, found), without_noise(found.reason)].append((owner, found))
    resumed: dict[Site, list[Compile]] = defaultdict(list)
    for compile in recording.compiles:
        if compile.place and (resumes := compile.place.resumes):
            resumed[compile.place.file, resumes[1]].append(compile)
    for (_, reason), hits in grouped.items():
        # Taking them out keeps a resume function from being charged to two breaks.
        lines = {(frame.file, frame.line): None for stack in {found.stack: 0 for _, found in hits} for frame in stack}
        yield _finding(reason, hits, [compile for line in lines for compile in resumed.pop(line, [])])


def _finding(reason: str, hits: list[tuple[Records, GraphBreak]], resumed: list[Compile]) -> Finding:
    owner, found = hits[0]
    compiles = list(dict.fromkeys(owner for owner, _ in hits if isinstance(owner, Compile)))
    eager = [compile for compile in compiles if compile.status is Status.FALLBACK]
    place = place_of(owner, found.stack)
    report = f"{found.reason} {found.explanation} {found.context}"
    cause = first_match([(pattern, words) for pattern, words, _ in _KNOWN], report)
    if not cause and (called := _CALLED.search(found.context or "")):
        cause = f"a call to `{called[1]}.{called[2]}`, which Dynamo does not trace"
    foreign = found.site if found.site and found.site.origin is not Origin.USER else None
    where = f" inside {foreign.where}" if foreign else f" in `{place.plain_function}`" if place else ""
    what = f"{name_of(eager[0])} runs uncompiled after a graph break" if eager else f"Graph break{where}"
    is_torchs_own = all(
        frame and frame.origin is Origin.FRAMEWORK for frame in (found.site, *(compile.place for compile in compiles))
    )
    normal = "This break is in torch's own code, and is normal." if is_torchs_own else first_match(_NORMAL, report)
    normal = "" if eager else normal
    stacks = list(dict.fromkeys(found.stack for _, found in hits if found.stack))
    return Finding(
        Kind.GRAPH_BREAK,
        Severity.INFO if normal else Severity.WARNING,
        (*identity_of(found.site or place), re.sub(r"(?<!\S)\S*[/\\]", "", reason), bool(eager)),
        f"{what}: {cause or clip(found.reason, 110)}",
        _detail(found, compiles, resumed, is_eager=bool(eager)),
        normal or _advice(found, report, bool(eager)),
        place,
        len(hits),
        total(
            [compile.metrics.before_restart for compile in compiles if compile.metrics and compile not in eager]
            + [compile.seconds for compile in eager + resumed]
        ),
        keys_of([*compiles, *resumed]),
        stacks=[("Reached from", stack) for stack in stacks[:10]],
        listings=[("Hints from torch", "\n".join(found.hints)), ("Debug context", found.context or "")],
        links=[Link("Torch's page on this break", found.url)] if found.url else [],
    )


def _detail(found: GraphBreak, compiles: list[Compile], resumed: list[Compile], *, is_eager: bool) -> str:
    explanation = (found.explanation or "").partition("\n\n")[0]
    lines = [f"{found.reason}: {clip(explanation, 500)}" if explanation else clip(found.reason, 500)]
    if is_eager:
        lines.append(f"Torch could not resume after it{f' ({found.effect})' if found.effect else ''}.")
    if found.inferred:
        place = (
            "the break is at this line or in a function that it calls" if found.site else "nor can one be worked out"
        )
        lines.append(f"This torch logs no line for a break; {place}.")
    if len(callers := list(dict.fromkeys(compile.title for compile in compiles))) > 1:
        lines.append(f"Hit while compiling {some([f'`{name}`' for name in callers])}.")
    if resumed:
        names = list(dict.fromkeys(compile.title for compile in resumed))
        more = f"; and {len(names) - 4} more" if len(names) > 4 else ""
        lines.append(f"Compiled separately: {'; '.join(names[:4])}{more}.")
    return "\n".join(lines)


def _advice(found: GraphBreak, report: str, is_eager: bool) -> str:
    hints = [hint for hint in found.hints if not _USELESS_HINT.search(hint)]
    advice = first_match([(pattern, advice) for pattern, _, advice in _KNOWN if advice], report)
    if found.site and found.site.origin is Origin.LIBRARY:
        own = f"The break is in a library: try a newer version, or a setting that avoids {found.site.where}."
        return f"{own} If you can edit it: {advice or ' '.join(hints[:1]) or _GENERAL_ADVICE}"
    advice = advice or " ".join(hints[:2]) or _GENERAL_ADVICE
    return advice + (" Or move the loop or block around it out of the compiled function." if is_eager else "")

"""One finding for each check on which ranks differ."""

from collections.abc import Iterator

from tracepage.analysis.common import identity_of, total
from tracepage.analysis.ranks import checks
from tracepage.analysis.ranks.checks import Slot
from tracepage.analysis.ranks.comparison import Comparison, Parting, Rank, Verdict
from tracepage.model.compile import Link, Status
from tracepage.model.digest import Brief
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.pages import diff_page
from tracepage.model.words import clip, ranges

_MOST_GROUPS = 5


def named(ranks: list[Rank]) -> str:
    return f"rank{'s' * (len(ranks) > 1)} {clip(ranges(rank.number for rank in ranks), 80)}"


def _label(brief: Brief) -> str:
    return f"[{brief.id}] `{brief.title}`"


def graph_diff(norm: Rank, odd: Rank, slot: Slot) -> str | None:
    """Against the same compile on the norm, or else the norm's last compile of that function."""
    own = odd.slots.get(slot)
    usual = next((norm.slots[slot[0], nth] for nth in range(slot[1], -1, -1) if (slot[0], nth) in norm.slots), None)
    if own and own.graph and usual and usual.graph:
        return diff_page(norm.digest.home + usual.graph, odd.digest.home + own.graph)
    return None


def find(comparison: Comparison) -> Iterator[Finding]:
    sequence, *others = comparison.verdicts
    follows = [verdict for verdict in others if verdict.partings and not _own_partings(verdict)]
    if sequence.partings:
        yield _sequence(sequence, [verdict.check.name.lower() for verdict in follows])
    yield from (_other(verdict) for verdict in others if _own_partings(verdict))


def _own_partings(verdict: Verdict) -> list[Parting]:
    """Those that are more than the result of a compile that one side lacks."""
    return [
        parting
        for parting in verdict.partings
        if parting.slot is None or (parting.slot in parting.ranks[0].slots and parting.slot in verdict.norm[0].slots)
    ]


def _finding(verdict: Verdict, odd: list[Rank], title: str, lines: list[str], slots: list[Slot]) -> Finding:
    """`slots` are where the first odd rank parts."""
    first, norm = odd[0], verdict.norm[0]
    briefs = [first.slots.get(slot) or norm.slots[slot] for slot in slots]
    shown = min(briefs, key=lambda brief: brief.place != brief.user_place, default=None)
    place = shown.user_place if shown else None
    diff = next(filter(None, (graph_diff(norm, first, slot) for slot in slots)), None)
    return Finding(
        Kind.RANK_DIVERGENCE,
        Severity.WARNING,
        (verdict.check.name, *identity_of(place)[:2]),
        f"{named(odd).capitalize()} {title}",
        "\n".join(lines),
        verdict.check.advice,
        place,
        len(odd),
        compiles=[brief.key for brief in briefs],
        source_home=(first if shown in first.digest.compiles else norm).digest.home,
        ranks=sorted(rank.number for rank in odd),
        links=[Link(f"Report of rank {first.number}", first.digest.home + "index.html")]
        + ([Link("Diff of the two graphs", diff)] if diff else []),
    )


def _causes(rank: Rank, briefs: list[Brief]) -> list[Finding]:
    """The rank's own findings on these compiles, those in the user's functions first."""
    ordered = sorted(briefs, key=lambda brief: brief.place != brief.user_place)
    kinds = (Kind.FAILURE, Kind.UNFINISHED, Kind.RECOMPILE_LIMIT, Kind.RECOMPILE, Kind.GRAPH_BREAK)
    findings = sorted(
        (found for found in rank.digest.findings if found.kind in kinds), key=lambda found: kinds.index(found.kind)
    )
    return [found for brief in ordered for found in findings if brief.key in found.compiles]


def _sequence(verdict: Verdict, follows: list[str]) -> Finding:
    norm = verdict.norm[0]
    told = [_sequence_parting(parting, norm, named(verdict.norm)) for parting in verdict.partings[:_MOST_GROUPS]]
    title, _, slots, cause = told[0]
    lines = [line for _, part, _, _ in told for line in part]
    if len(verdict.partings) > _MOST_GROUPS:
        lines.append(f"{len(verdict.partings) - _MOST_GROUPS} more groups differ.")
    if follows:
        lines.append(f"As a result, these differ too: {', '.join(follows)}.")
    odd = [rank for parting in verdict.partings for rank in parting.ranks]
    finding = _finding(verdict, odd, title if len(told) == 1 else "compiled other things than the rest", lines, slots)
    finding.seconds = total(brief.seconds for slot, brief in odd[0].slots.items() if slot not in norm.slots)
    if cause:
        finding.place, finding.source_home = cause.place, cause.home
        finding.links.append(Link("That rank's own finding", cause.home + cause.page))
    if (verdict.partings[0].own is None and not cause) or (cause and cause.kind is Kind.UNFINISHED):
        finding.advice = "That rank died, hung or took another path. Look at its own output and at how it exited."
    return finding


def _in_own_words(rank: Rank, cause: Finding) -> str:
    return f"On rank {rank.number}: {cause.title}. " + clip(cause.detail.partition("\n")[0], 240)


def _sequence_parting(parting: Parting, norm: Rank, rest: str) -> tuple[str, list[str], list[Slot], Finding | None]:
    rank, who = parting.ranks[0], named(parting.ranks).capitalize()
    own, usual = (list(one.slots.items())[parting.position :] for one in (rank, norm))
    if not own:
        slot, missed = usual[0]
        line = f"{who} never compiled {_label(missed)}, which {rest} compiled next."
        if missed.is_recompile and (causes := _causes(norm, [brief for _, brief in usual[:20]])):
            title = f"did not follow at [{missed.id}]: on {rest}, {causes[0].title}"
            return title, [line, _in_own_words(norm, causes[0])], [slot], causes[0]
        return f"stopped before {_label(missed)}", [line], [slot], None
    slots = [slot for at, (slot, _) in enumerate(own[:20]) if at == 0 or slot not in norm.slots]
    first = own[0][1]
    state = "" if first.status in (Status.OK, Status.GRAPH_BREAK, Status.EMPTY) else f" ({first.status})"
    instead = f"compiled {_label(usual[0][1])} ({usual[0][1].status})" if usual else "compiled nothing more"
    lines = [f"{who} parted at compile {parting.position + 1}, {_label(first)}{state}, where {rest} {instead}."]
    # If the others compiled something that this rank never did, the cause is theirs.
    theirs = bool(usual) and usual[0][0] not in rank.slots and own[0][0] in norm.slots
    causes = _causes(norm, [usual[0][1]]) if theirs else _causes(rank, [rank.slots[slot] for slot in slots])
    if not causes or not (theirs or _causes(rank, [first])):
        return f"diverged at {_label(first)}", lines, slots, None
    lines.append(_in_own_words(norm if theirs else rank, causes[0]))
    return f"diverged at [{first.id}]: {'on the others, ' * theirs}{causes[0].title}", lines, slots, causes[0]


def _other(verdict: Verdict) -> Finding:
    norm, check, partings = verdict.norm[0], verdict.check, _own_partings(verdict)
    lines, slots = [], []
    for parting in partings[:_MOST_GROUPS]:
        rank = parting.ranks[0]
        steps: list[object] = [parting.own, parting.usual]
        if parting.slot:
            where = f"in {_label(rank.slots[parting.slot])}, "
            slots.append(parting.slot)
        else:
            where = ""
            found = [
                [slot for slot in one.slots if slot == step] for one, step in zip((rank, norm), steps, strict=True)
            ]
            steps = [
                f"[{one.slots[at[0]].id}] {one.slots[at[0]].title}" if at else None
                for one, at in zip((rank, norm), found, strict=True)
            ]
            slots += found[0] or found[1]
        own, usual = ("none" if step is None else f"`{clip(str(step), 200)}`" for step in steps)
        which = (
            "the " + check.step
            if check in (checks.ESTIMATES, checks.PARITY)
            else f"{check.step} {parting.position + 1}"
        )
        lines.append(
            f"{named(parting.ranks).capitalize()}: {where}{which} is {own}; on {named(verdict.norm)} it is {usual}."
        )
    ordered = partings + [parting for parting in verdict.partings if parting not in partings]
    odd = [rank for parting in ordered for rank in parting.ranks]
    return _finding(verdict, odd, f"differ{'s' * (len(odd) == 1)} in {check.name.lower()}", lines, slots[:1])

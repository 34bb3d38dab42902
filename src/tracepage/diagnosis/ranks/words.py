"""The words for ranks that differ."""

from collections.abc import Callable

from tracepage.compiles.titles import label_of, title_of
from tracepage.diagnosis.phrases import Wording, advice_of, lines
from tracepage.diagnosis.ranks.evidence import Diverged, SequenceDifference, StepDifference
from tracepage.model.compile import Collectives, CompileSummary, InputShapes, Lookup, Operations, Status
from tracepage.model.divergence import Check, Collective, Estimate, Faults, GraphPair, Outputs, Step
from tracepage.model.finding import AnyFinding, Finding
from tracepage.spelling import clip, first_line, which_ranks
from tracepage.urls import INDEX, Folders, Link, diff_page, rank_folder

_DETAILED = (
    "From torch 2.9 on, set `LOG_TLPARSE=1` and compile with Inductor on a cold cache, or use "
    "`tracepage run --detailed`."
)
_SCHEDULED = "Inductor logs it for a graph that holds collectives, when its cache misses."

HOW_TO_LOG = {
    Check.SEQUENCE: "Every TORCH_TRACE log has it.",
    Check.GRAPHS: "Every compile that gives a graph has it.",
    Check.CACHES: "Compile with Inductor, with its caches on.",
    Check.SCHEDULES: _SCHEDULED,
    Check.PARITY: _SCHEDULED,
    Check.TENSORS: _DETAILED,
    Check.ESTIMATES: _DETAILED + " Inductor estimates only on a GPU.",
    Check.ORDER: "Run the steps inside `with torch._inductor.debug.record_and_log_graph_execution_order():`.",
}
_PARTS_OF_A_SKETCH: dict[type, str] = {
    Collectives: "its collectives",
    InputShapes: "its input shapes",
    Operations: "its operations",
}
_STEP_NAMES = {
    Check.GRAPHS: "what the graph holds",
    Check.CACHES: "lookup {number}",
    Check.SCHEDULES: "operation {number}",
    Check.PARITY: "the fault",
    Check.TENSORS: "operation {number}",
    Check.ESTIMATES: "the estimate",
    Check.ORDER: "graph run {number}",
}


def graph_diff(graphs: GraphPair | None) -> str | None:
    """The address of the diff page, relative to the top folder of the job's report."""
    if not (graphs and graphs.usual and graphs.odd):
        return None
    return diff_page(graphs.usual, graphs.odd, rank_folder(graphs.usual_rank), rank_folder(graphs.odd_rank))


def divergence(finding: Finding[Diverged], wording_of: Callable[[AnyFinding], Wording]) -> Wording:
    """`wording_of` words a rank's own finding, where one is the reason."""
    evidence = finding.evidence
    links = [Link(f"Report of rank {evidence.odd_rank}", rank_folder(evidence.odd_rank) + INDEX)]
    if diff := graph_diff(evidence.graphs):
        links.append(Link("Diff of the two graphs", diff))
    if evidence.sequences:
        reasons = [wording_of(difference.reason) if difference.reason else None for difference in evidence.sequences]
        what, detail = _in_sequence(evidence, reasons)
        if reason := evidence.sequences[0].reason:
            links.append(Link("That rank's own finding", Folders(is_job=True).finding_page(reason)))
    else:
        what = f"{'differs' if finding.count == 1 else 'differ'} in {_what_differs(evidence)}"
        detail = lines(*(_in_steps(evidence, difference) for difference in evidence.steps))
    title = f"{which_ranks(finding.ranks).capitalize()} {what}"
    if evidence.is_a_tie:
        title += f" (or {which_ranks(evidence.norm)} may be at fault)"
        detail += (
            "\nBoth groups have the same number of ranks, and neither had more failures or recompiles, so the log "
            "cannot tell which is at fault."
        )
    return Wording(title=title, detail=detail, advice=advice_of(finding), links=links)


def _what_differs(evidence: Diverged) -> str:
    return _PARTS_OF_A_SKETCH.get(type(evidence.steps[0].own), evidence.check.lower())


def _label(compile: CompileSummary) -> str:
    return f"[{compile.id}] `{title_of(compile.function)}`"


def _in_sequence(evidence: Diverged, reasons: list[Wording | None]) -> tuple[str, str]:
    norm, told = which_ranks(evidence.norm), []
    for difference, reason in zip(evidence.sequences, reasons, strict=True):
        told.append(_where_it_parted(difference, norm))
        if difference.reason and reason:
            told.append(f"On rank {difference.reason.ranks[0]}: {reason.title}. {clip(first_line(reason.detail), 240)}")
    if evidence.more_groups:
        told.append(f"{evidence.more_groups} more groups differ.")
    if evidence.consequences:
        told.append(f"As a result, these differ too: {', '.join(check.lower() for check in evidence.consequences)}.")
    if len(evidence.sequences) > 1:
        return "compiled different code from the other ranks", lines(*told)
    return _what_it_did(evidence.sequences[0], reasons[0], norm), lines(*told)


def _what_it_did(difference: SequenceDifference, reason: Wording | None, norm: str) -> str:
    own, usual = difference.own, difference.usual
    if own and reason:
        whose = "on the others, " if difference.reason_is_the_norms else ""
        return f"diverged at [{own.id}]: {whose}{reason.title}"
    if own:
        return f"diverged at {_label(own)}"
    assert usual, "where two sequences differ, one of them has a compile"
    return f"did not follow at [{usual.id}]: on {norm}, {reason.title}" if reason else f"stopped before {_label(usual)}"


def _where_it_parted(difference: SequenceDifference, norm: str) -> str:
    who, own, usual = which_ranks(difference.ranks).capitalize(), difference.own, difference.usual
    instead = f"compiled {_label(usual)} ({usual.status})" if usual else "compiled nothing more"
    if own:
        status = "" if own.status in (Status.OK, Status.GRAPH_BREAK, Status.EMPTY) else f" ({own.status})"
        return f"{who} diverged at compile {difference.position + 1}, {_label(own)}{status}, where {norm} {instead}."
    assert usual, "where two sequences differ, one of them has a compile"
    return f"{who} never compiled {_label(usual)}, which {norm} compiled next."


def _in_steps(evidence: Diverged, difference: StepDifference) -> str:
    where = f"in {_label(difference.compile)}, " if difference.compile else ""
    which = _STEP_NAMES[evidence.check].format(number=difference.position + 1)
    own, usual = (
        f"`{clip(step_in_words(step), 200)}`" if step else "none" for step in (difference.own, difference.usual)
    )
    who = which_ranks(difference.ranks).capitalize()
    return f"{who}: {where}{which} is {own}; on {which_ranks(evidence.norm)} it is {usual}."


def _short(operator: str) -> str:
    return operator.removeprefix("torch.ops.").removeprefix("_c10d_functional.").removesuffix(".default")


def step_in_words(step: Step) -> str:
    match step:
        case Collectives(names):
            return ", ".join(names) or "no collective"
        case InputShapes(tensors):
            return ", ".join(tensors) or "no input"
        case Operations(number, hash):
            return f"{number} operations, with the hash {hash[:6]}"
        case Lookup(cache, outcome):
            return f"{cache} {outcome}"
        case Collective(name):
            return _short(name)
        case Outputs(operation, tensors):
            return f"{_short(operation)}: {tensors}"
        case Faults(fault, number):
            return f"{fault}: {number}"
        case Estimate(times_the_median):
            return f"{times_the_median:.1f} times the median"
        case _:
            return label_of(step)

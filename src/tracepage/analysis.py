"""Gathers the facts of each rank and has them diagnosed, and then compares the ranks."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from tracepage.compiles.amount import amount_of
from tracepage.compiles.blame import Recompile, blame
from tracepage.compiles.breaks import sites_in
from tracepage.compiles.common import frames_in, stacks_of
from tracepage.compiles.configs import config_of
from tracepage.compiles.counts import unlogged_in
from tracepage.compiles.errors import count_of
from tracepage.compiles.functions import assign_functions, assign_keys, families
from tracepage.compiles.kernels.tunings import tunings_in
from tracepage.compiles.lowerings import read_lowerings
from tracepage.compiles.pieces import entries_of
from tracepage.compiles.run_time import join_profiles
from tracepage.compiles.summaries import summary_of
from tracepage.compiles.timing import phases_of, timing_of
from tracepage.compiles.vllm import compile_calls
from tracepage.compiles.without_id import assign_work
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.fingerprints import identify
from tracepage.diagnosis.marked_sources import Sources
from tracepage.diagnosis.ordering import Merger, by_importance
from tracepage.diagnosis.passes import findings_of
from tracepage.diagnosis.ranks.comparison import compare_ranks
from tracepage.diagnosis.ranks.findings import is_only_a_lag
from tracepage.diagnosis.ranks.sketches import reason_of, sketch_of
from tracepage.diagnosis.slow_runs.shares import share_among_ranks
from tracepage.diagnosis.tried import fix_in
from tracepage.formats.dispatch.model import DispatchTrace
from tracepage.formats.dispatch.section import section_of as dispatch_section
from tracepage.formats.xla.facts import take_xla_facts
from tracepage.formats.xla.section import section_of as xla_section
from tracepage.inputs.payloads import read
from tracepage.inputs.source_files import FindSource, SourceAccess
from tracepage.measurements import measurement_of
from tracepage.model.analysis import Analysis, Details, Family, Rank, Summaries
from tracepage.model.compile import Compile, text_of
from tracepage.model.finding import AnyFinding
from tracepage.model.journals import Runs
from tracepage.model.kernels import Kernel
from tracepage.model.mapping import Map
from tracepage.model.measurement import Measurement
from tracepage.model.pickled import Pickled
from tracepage.model.profile import RunTime
from tracepage.model.recording import Gap, Input, Recording
from tracepage.model.sections import Section
from tracepage.model.sources import SourceFile
from tracepage.source_code.files import SourceCode


class Analysed(NamedTuple):
    rank: Rank
    findings: list[AnyFinding]


def analyse_rank(recording: Recording, map: Map, *, is_one_of_many: bool, sources: SourceAccess) -> Analysed:
    assign_functions(recording.compiles)
    assign_keys(recording, is_one_of_many=is_one_of_many)
    assign_work(recording)
    for compile in (*recording.compiles, *recording.without_id):
        compile.phases = phases_of(compile)
    programs, provenance = read_lowerings(recording, read, map)
    profiled = join_profiles(recording, programs)  # before the summaries, which take the compiles' run times from it
    tunings = tunings_in(recording)
    kernels = [kernel for program in programs for kernel in program.kernels]
    kernels += profiled.unlogged_kernels if profiled else ()
    summaries = {compile: summary_of(compile) for compile in recording.compiles}
    blamed = [(compiles, list(blame(compiles))) for compiles in families(recording.compiles)]
    if is_one_of_many:
        for summary in summaries.values():
            summary.sketch = sketch_of(text_of(summary.graph, read))
        for recompile in (recompile for _, recompiles in blamed for recompile in recompiles):
            summaries[recompile.compile].reason = reason_of(recompile, read)

    runs = recording.take_extra(Runs)
    facts = Facts(
        recording=recording,
        read=read,
        code=SourceCode(sources.to_diagnose, lambda: chain(frames_in(recording), runs.frames() if runs else ())),
        families=blamed,
        # Console text tells of too few compiles to put them together.
        entries=[] if Gap.CONSOLE_ONLY in recording.gaps else entries_of(summaries),
        programs=programs,
        kernels=kernels,
        tunings=tunings,
        profiled=profiled,
        measurement=_measurement(runs, recording) if runs else None,
        fix=fix_in(runs) if runs else None,
        xla=take_xla_facts(recording),
    )
    findings, sections = findings_of(facts), _sections(facts)
    details = Details(
        recording=recording,
        findings=findings,
        families=[_family(compiles, recompiles) for compiles, recompiles in facts.families],
        sections=sections,
        sources=_sources(recording, summaries, findings, kernels, sections, sources.to_show),
        provenance=provenance,
        entries=facts.entries,
        vllm=compile_calls(recording, summaries, read),
        tunings=tunings,
        calls=profiled.calls if profiled else [],
        config=config_of(recording, summaries),
    )
    _let_go_of_what_is_summed_up(recording)
    run_time = profiled.run_time if profiled else None
    return Analysed(_rank(details, summaries, facts, run_time, sealed=is_one_of_many), findings)


def _let_go_of_what_is_summed_up(recording: Recording) -> None:
    """No page needs these, and a job would hold them once for each rank."""
    recording.profiles = []
    for owner in recording.owners():
        owner.configs = {}


def _measurement(runs: Runs, recording: Recording) -> Measurement:
    has_failed = any(source.command and source.command.exit_code for source in recording.inputs)
    return measurement_of(runs, recording.compiles, timing_of(recording).total, has_failed=has_failed)


def _family(compiles: list[Compile], recompiles: list[Recompile]) -> Family:
    return Family(compiles, {one.compile.key: one.guard for one in recompiles if one.guard})


def _sections(facts: Facts) -> list[Section]:
    sections: list[Section] = [xla_section(facts.xla)] if facts.xla else []
    if trace := facts.recording.take_extra(DispatchTrace):
        sections.append(dispatch_section(trace))
    return sections


def _sources(
    recording: Recording,
    summaries: Summaries,
    findings: list[AnyFinding],
    kernels: list[Kernel],
    sections: list[Section],
    find: FindSource | None,
) -> list[SourceFile]:
    sources = Sources()
    sources.add_stacks(stack for owner in (*recording.owners(), *recording.without_id) for stack in stacks_of(owner))
    sources.add_graphs(recording, summaries)
    sources.add_kernels(kernels)
    for section in sections:
        sources.add_section(section)
    sources.add_findings(findings)
    if find:
        sources.read_from_disk(find)
        if sources.files and not any(file.is_from_disk or file.is_stale for file in sources.files.values()):
            recording.gaps.append(Gap.NO_SOURCES)
    sources.quote_in(findings)
    return list(sources.files.values())


def _rank(details: Details, summaries: Summaries, facts: Facts, run_time: RunTime | None, *, sealed: bool) -> Rank:
    recording = details.recording
    positions = {compile: position for position, compile in enumerate(recording.compiles)}
    order = recording.execution_order
    return Rank(
        number=recording.rank,
        inputs=recording.inputs,
        versions=recording.versions,
        release=recording.release,
        gaps=recording.gaps,
        compiles=list(summaries.values()),
        timing=timing_of(recording),
        break_sites=sites_in(recording),
        failures=sum(map(count_of, (*recording.owners(), *recording.without_id))),
        execution_order=None if order is None else [positions[compile] for compile in order if compile in positions],
        outlines=[section.outline() for section in details.sections],
        was_traced=bool(recording.compiles or recording.without_id)
        or any(process.loose.has_traced for process in recording.processes),
        unlogged=unlogged_in(recording),
        amount=amount_of(recording.compiles),
        kernels=facts.kernels,
        run_time=run_time,
        measurement=facts.measurement,
        fix=facts.fix,
        details=Pickled(details, sealed=sealed),
    )


def analyse_job(outcomes: Iterable[Analysed | list[Input]], *, is_live: bool) -> Analysis:
    """A rank that could not be read comes as its inputs. Each rank's own findings are let go as they are merged."""
    ranks, unreadable, merger = list[Rank](), list[Input](), Merger()
    for outcome in outcomes:
        if isinstance(outcome, Analysed):
            ranks.append(outcome.rank)
            merger.add(outcome.findings)
        else:
            unreadable += outcome
    comparison, divergences = compare_ranks(ranks)
    divergences = [finding for finding in divergences if not (is_live and is_only_a_lag(finding))]
    identify([*divergences], [])
    findings = by_importance([*divergences, *merger.findings])
    share_among_ranks(findings, ranks)
    return Analysis(ranks=ranks, findings=findings, comparison=comparison, unreadable=unreadable)

"""Gives the time that a profile measured to the log's compiles and kernels."""

import re
from collections import defaultdict

from msgspec import Struct

from tracepage.compiles.kernels.names import (
    called_by,
    communicates,
    kernels_by_occurrence,
    measured_kind,
    own_triton_kernel,
)
from tracepage.compiles.profiled_work import work_in
from tracepage.model.compile import Compile
from tracepage.model.kernels import Kernel, KernelKind, Program, bare_name, is_tuned, kind_of
from tracepage.model.profile import (
    Activity,
    Body,
    GraphName,
    Occurrence,
    Profile,
    Region,
    RunTime,
    Scope,
    Tally,
    Timed,
    TimedCall,
    summed,
)
from tracepage.model.recording import Recording
from tracepage.model.text import Public

_PARTS = {
    KernelKind.TRITON: Activity.GENERATED,
    KernelKind.CPP: Activity.GENERATED,
    KernelKind.EXTERN: Activity.EXTERN,
    KernelKind.FALLBACK: Activity.FALLBACK,
    KernelKind.COLLECTIVE: Activity.COLLECTIVE,
}
_ALLOCATES = re.compile(r"aten::(?:empty|as_strided|resize_|set_|view|reshape|_reinterpret)|inductor::")
_COPIES = re.compile(r"aten::(?:_foreach_)?copy_")
_ROUNDING = 1e-12
_REPLAYED = Public("CUDA graphs")


class Cost(Struct):
    """What all the calls of one compile cost."""

    label: Public | None
    compile: Compile | None
    calls: int = 0
    work: float = 0
    wrappers: float = 0
    guards: float = 0
    launching: float = 0
    """The time that the CPU took to launch work on a device."""
    copying: float = 0
    """What its wrappers ran on the device, such as the copy of a CUDA graph's inputs."""
    is_replayed: bool = False
    uncompiled: float = 0
    """What ran at its graph break."""
    at_its_break: list[Timed] = []


class Profiled(Struct):
    run_time: RunTime
    costs: list[Cost]
    outside: list[tuple[Scope, Timed]]
    """The operators that ran in no compile's call, but for collectives. Time that overlapped is in one of them only."""
    in_the_backend: list[Timed]
    """ATen operators that a backend ran one by one, but for tuned ones."""
    unlogged_kernels: list[Kernel]
    calls: list[TimedCall]


def join_profiles(recording: Recording, programs: list[Program]) -> Profiled | None:
    """Sets the calls and the run time of the compiles and their kernels."""
    if not recording.profiles:
        return None
    join = _Join(recording, programs)
    for profile in recording.profiles:
        join.add(profile)
    return join.finish()


class _Join:
    def __init__(self, recording: Recording, programs: list[Program]) -> None:
        self._recording = recording
        self._pids = {compile: process.pid for process in recording.processes for compile in process.compiles}
        self._with_graphs = [compile for compile in recording.compiles if compile.graph]
        self._in_the_backend: list[Timed] = []
        self._calls: list[TimedCall] = []
        self._is_on_a_device = any(profile.device_busy for profile in recording.profiles)
        self._by_key = recording.compiles_by_key()
        self._by_label: dict[str | None, list[Compile]] = defaultdict(list)
        for compile in recording.compiles:
            self._by_label[str(compile.id)].append(compile)
        self._by_cache_key = {program.cache_key: program for program in reversed(programs) if program.cache_key}
        self._own: dict[tuple[str | None, bool], list[Program]] = defaultdict(list)
        for program in programs:
            self._own[program.compile, program.backward].append(program)
        self._has_graphs = any(
            name.is_inductors
            for profile in recording.profiles
            for one in profile.regions.values()
            for name in one.graphs
        )
        self._programs = programs
        self._parts: dict[Activity, float] = defaultdict(float)
        self._beside_the_device: dict[Activity, float] = defaultdict(float)
        self._host_share = 1.0
        self._tuned = self._hidden = 0.0
        self._costs: dict[Compile | Public | None, Cost] = {}
        self._outside: list[tuple[Scope, Timed]] = []
        self._uncompiled: list[Timed] = []
        self._unlogged: dict[tuple[str, bool], Kernel] = {}

    def _own_seconds(self, tally: Tally) -> float:
        return tally.device if self._is_on_a_device else max(tally.host, 0)

    def _seconds(self, tally: Tally) -> float:
        """The wall time that this work adds."""
        return max(tally.device - tally.hidden, 0) if self._is_on_a_device else max(tally.host, 0) * self._host_share

    def _spend(self, part: Activity, tally: Tally) -> float:
        self._parts[part] += self._seconds(tally)
        self._hidden += tally.hidden
        return self._seconds(tally)

    def _spend_on_the_host(self, part: Activity, tally: Tally) -> None:
        self._spend(part, tally)
        self._beside_the_device[part] += max(tally.host, 0)

    def add(self, profile: Profile) -> None:
        self._host_share = profile.host_share
        self._spend_on_the_host(Activity.LOADING, profile.loading)
        self._spend_on_the_host(Activity.OVERHEAD, profile.guards)
        if not self._is_on_a_device:
            self._parts[Activity.COLLECTIVE] += max(profile.communication.host - profile.communication.hidden, 0)
        for (scope, name), tally in profile.eager.items():
            self._outside += ((scope, timed) for timed in self._eager(name, tally))
        self._add_replays_outside(profile.outside)
        keys = {}
        for region in profile.regions.values():
            compile = self._compile_of(region, profile)
            keys[region.label] = compile.key if compile else None
            self._add_region(region, compile)
        self._calls += (call._replace(compile=keys[call.label]) for call in profile.calls)

    def _eager(self, name: str, tally: Tally) -> list[Timed]:
        """Empty for a collective, which compiling would not shorten."""
        self._uncompiled.append(Timed(name, tally.calls, self._own_seconds(tally)))
        kind = measured_kind(name, tally)
        seconds = self._spend(Activity.COLLECTIVE if kind is KernelKind.COLLECTIVE else Activity.EAGER, tally)
        self._tuned += seconds if kind is KernelKind.EXTERN else 0
        return [] if kind is KernelKind.COLLECTIVE else [Timed(name, tally.calls, seconds)]

    def _add_replays_outside(self, body: Body) -> None:
        """A program may capture compiled code in a CUDA graph of its own, as vLLM does. Its kernels show that."""
        generated = {name for name in body.replayed if kind_of(name).is_generated}
        if not generated:
            for name, tally in body.replayed.items():
                self._outside += ((Scope(), timed) for timed in self._eager(name, tally))
            return
        fitting = [one for one in self._programs if generated <= {kernel.name for kernel in one.sequence}]
        program = fitting[0] if len(fitting) == 1 else None
        cost = self._cost(self._by_key.get(program.compile) if program else None, _REPLAYED)
        cost.calls += min(body.replayed[name].calls for name in generated)
        self._add_replays(cost, body, program, backward=False)

    def _compile_of(self, region: Region, profile: Profile) -> Compile | None:
        """An id comes again after `reset()`, and in another process."""
        if region.label is None:
            return self._with_graphs[0] if len(self._with_graphs) == 1 else None
        alike = self._by_label[region.label]
        alike = [compile for compile in alike if self._pids.get(compile) in profile.pids] or alike
        earlier = [compile for compile in alike if compile.spans and compile.spans[0].start <= region.first_call]
        return (earlier or alike)[-1] if alike else None

    def _cost(self, compile: Compile | None, label: Public | None) -> Cost:
        return self._costs.setdefault(compile or label, Cost(label, compile))

    def _program_of(self, name: GraphName, compile: Compile | None) -> Program | None:
        """A graph that bypassed the cache has no key."""
        own = self._own[compile.key, name.backward] if compile else []
        in_its_place = own[name.position] if name.position < len(own) else None
        if in_its_place and (not name.key or in_its_place.cache_key == name.key):
            return in_its_place
        by_key = next((program for program in own if name.key and program.cache_key == name.key), None)
        return by_key or in_its_place or self._by_cache_key.get(name.key or "")

    def _add_region(self, region: Region, compile: Compile | None) -> None:
        cost = self._cost(compile, region.label)
        cost.calls += region.body.own.calls
        cost.guards += region.guards
        self._add_wrappers(cost, region.wrappers)
        announced = {name.backward for name in region.graphs if name.is_inductors}
        for name, body in region.graphs.items():
            if not name.is_inductors and name.backward in announced:
                self._add_around_a_graph(cost, body, backward=name.backward)
            else:
                program = self._program_of(name, compile)
                owner = compile or (self._by_key.get(program.compile) if program else None)
                self._add_graph(self._cost(owner, region.label), name, body, program)
        # Other backends and older versions run an inference graph's operators straight in the region.
        has_a_graph = compile.graph if compile else not self._has_graphs
        if has_a_graph and not region.graphs:
            name = GraphName(is_inductors=False, key=None, backward=False, position=0)
            self._add_graph(cost, name, region.body, self._program_of(name, compile))
            return
        self._add_replays(cost, region.body, None, backward=False)
        at_its_break = [
            timed for operator, tally in region.body.operators.items() for timed in self._eager(operator.name, tally)
        ]
        cost.at_its_break += at_its_break
        cost.uncompiled += sum(timed.seconds for timed in at_its_break)
        if compile and compile.breaks:
            cost.uncompiled += max(region.body.own.host, 0)
        else:
            self._add_wrappers(cost, region.body.own)

    def _add_around_a_graph(self, cost: Cost, body: Body, *, backward: bool) -> None:
        self._add_wrappers(cost, body.own)
        self._add_replays(cost, body, None, backward=backward)
        for operator, tally in body.operators.items():
            if measured_kind(operator.name, tally) is KernelKind.COLLECTIVE:
                self._add_work(cost, Activity.COLLECTIVE, tally)
            else:
                self._add_wrappers(cost, tally)

    def _add_wrappers(self, cost: Cost, tally: Tally) -> None:
        cost.wrappers += max(tally.host, 0) * self._host_share
        cost.copying += tally.device - tally.hidden
        self._spend_on_the_host(Activity.OVERHEAD, tally)

    def _add_work(self, cost: Cost, part: Activity, tally: Tally) -> None:
        cost.work += self._spend(part, tally)
        cost.launching += max(tally.host, 0) if self._is_on_a_device else 0
        self._tuned += self._seconds(tally) if part is Activity.EXTERN else 0

    def _add_graph(self, cost: Cost, name: GraphName, body: Body, program: Program | None) -> None:
        called = kernels_by_occurrence(program) if program else {}
        names = (*body.replayed, *(operator.name for operator in body.operators))
        has_generated = any(kind_of(one).is_generated for one in names)
        is_inductors = bool(name.is_inductors or program or has_generated)
        for operator, tally in body.operators.items():
            logged = called.get(Occurrence(bare_name(operator.name), operator.number))
            kernel = logged or own_triton_kernel(operator.name, program)
            kind = measured_kind(operator.name, tally)
            copies_an_input = body.replayed and _COPIES.fullmatch(operator.name)
            if not kernel and (_ALLOCATES.match(operator.name) or copies_an_input):
                self._add_wrappers(cost, tally)
            elif kernel or is_inductors:
                self._add_kernel(cost, kernel or self._unlogged_kernel(operator.name, tally, name.backward), tally)
            elif kind in (KernelKind.FALLBACK, KernelKind.TRITON):
                self._add_work(cost, Activity.BACKEND, tally)
                if operator.name.startswith("aten::"):
                    self._in_the_backend.append(Timed(operator.name, tally.calls, self._seconds(tally)))
            else:
                self._add_work(cost, _PARTS[kind], tally)
        self._add_replays(cost, body, program, backward=name.backward)
        self._add_the_rest(cost, body, program, is_inductors=is_inductors)

    def _add_replays(self, cost: Cost, body: Body, program: Program | None, *, backward: bool) -> None:
        """A replay shows kernels by their names on the device, and in no order."""
        for name, tally in body.replayed.items():
            cost.is_replayed = True
            shown = called_by(name)[0]
            logged = [one for one in program.kernels if bare_name(one.name) == bare_name(shown)] if program else []
            kernel = logged[0] if len(logged) == 1 else own_triton_kernel(name, program)
            if not kernel and name.startswith(("Memcpy", "Memset")):
                self._add_wrappers(cost, tally)
            else:
                self._add_kernel(cost, kernel or self._unlogged_kernel(name, tally, backward), tally)

    def _unlogged_kernel(self, name: str, tally: Tally, backward: bool) -> Kernel:
        shown = called_by(name)[0]
        return self._unlogged.setdefault((shown, backward), Kernel(shown, measured_kind(name, tally), backward))

    def _add_kernel(self, cost: Cost, kernel: Kernel, tally: Tally) -> None:
        if kernel.kind is KernelKind.FALLBACK and communicates(tally):
            kernel.kind = KernelKind.COLLECTIVE
        is_a_librarys = kernel.kind is KernelKind.FALLBACK and is_tuned(kernel.name)
        self._add_work(cost, Activity.EXTERN if is_a_librarys else _PARTS[kernel.kind], tally)
        kernel.calls = (kernel.calls or 0) + tally.calls
        kernel.seconds = (kernel.seconds or 0) + self._own_seconds(tally)
        kernel.hidden_seconds += self._own_seconds(tally) - self._seconds(tally)

    def _add_the_rest(self, cost: Cost, body: Body, program: Program | None, *, is_inductors: bool) -> None:
        """C++ kernels have events only on request. Without them, they are the graph's own time."""
        has_events = any(kind_of(operator.name) is KernelKind.CPP for operator in body.operators)
        untimed = [one for one in program.sequence if one.kind is KernelKind.CPP and not has_events] if program else []
        for kernel in untimed:
            kernel.calls = (kernel.calls or 0) + body.own.calls
        may_hide_cpp = is_inductors and not (program or has_events)
        if (untimed or may_hide_cpp) and not self._is_on_a_device:
            self._add_work(cost, Activity.GENERATED, body.own)
        else:
            self._add_wrappers(cost, body.own)

    def finish(self) -> Profiled:
        profiles = self._recording.profiles
        if None not in self._costs or not self._costs[None].calls:
            for compile in self._recording.compiles:
                compile.calls, compile.run_seconds = 0, 0
        costs = list(self._costs.values())
        timed = [(cost, self._run_seconds(cost)) for cost in costs]
        for cost, seconds in timed:
            if cost.compile:
                cost.compile.calls, cost.compile.run_seconds = cost.calls, round(seconds, 9)
        run_time = RunTime(
            parts=self._with_the_rest(sum(profile.seconds for profile in profiles)),
            compiled_seconds=sum(seconds for _, seconds in timed),
            tuned_seconds=self._tuned,
            compiling_seconds=sum(profile.compiling.host for profile in profiles),
            steps=sum(profile.steps for profile in profiles),
            step_seconds=[seconds for profile in profiles for seconds in profile.step_seconds],
            work=work_in(profiles),
            hidden_seconds=self._hidden,
            is_on_a_device=self._is_on_a_device,
            eager=summed(self._uncompiled),
            regions=summed(
                [
                    Timed(cost.label or Public("no id"), cost.calls, seconds)
                    for cost, seconds in timed
                    if not cost.compile and (cost.calls or seconds)
                ]
            ),
        )
        return Profiled(
            run_time=run_time,
            costs=costs,
            outside=self._outside,
            in_the_backend=self._in_the_backend,
            unlogged_kernels=list(self._unlogged.values()),
            calls=self._calls,
        )

    def _run_seconds(self, cost: Cost) -> float:
        return cost.work + (cost.copying if self._is_on_a_device else cost.wrappers)

    def _with_the_rest(self, seconds: float) -> dict[Activity, float]:
        parts = self._parts
        if self._is_on_a_device:
            # What the host does costs time only as far as the device waits for it.
            idle = max(seconds - sum(profile.device_busy or 0 for profile in self._recording.profiles), 0)
            for part in (Activity.LOADING, Activity.OVERHEAD):
                waited = min(self._beside_the_device[part], idle)
                parts[part] += waited
                idle -= waited
            parts[Activity.IDLE] = idle
        else:
            parts[Activity.PYTHON] = seconds - sum(parts.values())
        return {part: parts[part] for part in Activity if parts[part] > _ROUNDING}

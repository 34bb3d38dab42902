"""`--redact-code`: a new recording, built from a list of what may stay. What is not listed here is not copied."""

import hashlib
import re
from array import array
from dataclasses import replace

from tracepage.model.causes import CacheLookup, Change, Component, Failure, GraphBreak, GuardFailure
from tracepage.model.compile import Compile, InductorGraph, Metrics, Operation, Records, Span
from tracepage.model.dispatch import DispatchTrace, Step
from tracepage.model.recording import Input, Process, Recording
from tracepage.model.shapes import ExportIssue, ShapeGuard, Specialization, Symbol, Tensor, plain_source
from tracepage.model.stack import Frame, Origin, Stack, classify
from tracepage.model.xla import Cut, Graph, XlaRun
from tracepage.redaction import vocabulary as known

HIDDEN = "(redacted)"

_ACCESSOR = re.compile(r"(\.(?:size|stride)\(\)\[\d+\])$")


class CodeRedactor:
    """Stand-ins are salted hashes, so that ranks agree on them and a reader cannot try out guesses."""

    def __init__(self, salt: bytes) -> None:
        self._salt = salt
        self._stacks: dict[Stack, Stack] = {}
        self._components: dict[int, dict[str, Component | None]] = {}

    def name(self, kind: str, text: str) -> str:
        return f"{kind}_{hashlib.sha256(self._salt + text.encode(errors='replace')).hexdigest()[:6]}"

    def _if(self, allowed: re.Pattern[str], text: str, kind: str) -> str:
        return text if allowed.fullmatch(text) else self.name(kind, text)

    def _maybe(self, allowed: re.Pattern[str], text: str | None, kind: str = "value") -> str | None:
        return text and self._if(allowed, text, kind)

    def frame(self, frame: Frame) -> Frame:
        origin, short = classify(frame.file)
        # Only a file that is installed as part of torch is sure not to be the user's.
        if known.INSTALLED.search(frame.file) and origin is Origin.FRAMEWORK and not frame.resumes:
            return Frame(f"/site-packages/{short}", frame.line, frame.function)
        file = self.name("file", short if origin is Origin.LIBRARY else frame.file) + ".py"
        file = {Origin.USER: file, Origin.LIBRARY: f"/site-packages/{file}"}.get(origin, f"<{file}>")
        function = self._if(known.FUNCTION, frame.plain_function, "function")
        resumes = frame.resumes
        return Frame(file, frame.line, f"torch_dynamo_resume_in_{function}_at_{resumes[1]}" if resumes else function)

    def stack(self, stack: Stack) -> Stack:
        if stack not in self._stacks:
            self._stacks[stack] = tuple(map(self.frame, stack))
        return self._stacks[stack]

    def variable(self, source: str) -> str:
        name, *accessor = _ACCESSOR.split(plain_source(source))
        return "self." * name.startswith("self.") + self.name("var", name) + "".join(accessor) if name else ""

    def _expression(self, text: str) -> str:
        return self._if(known.EXPRESSION, text, "expression")

    def _sizes(self, sizes: tuple[int | str, ...] | None) -> tuple[int | str, ...] | None:
        return sizes and tuple(size if isinstance(size, int) else self._expression(size) for size in sizes)

    def _guard(self, guard: GuardFailure) -> GuardFailure:
        is_state = guard.change is Change.GLOBAL_STATE
        subject = self._if(known.GLOBAL_STATE, guard.subject, "state") if is_state else self.variable(guard.subject)
        allowed = known.CONSTANT if guard.change in (Change.CONSTANT, Change.GLOBAL, Change.KEYS) else known.PROPERTY
        old, new = self._maybe(allowed, guard.old), self._maybe(allowed, guard.new)
        entry, text = self._if(known.PROPERTY, guard.entry, "id"), HIDDEN
        return GuardFailure(entry, text, guard.change, subject, guard.dimension, old, new, self.stack(guard.stack))

    def _break(self, found: GraphBreak) -> GraphBreak:
        report = f"{found.reason} {found.context}"
        reason = next((kind for kind in known.BREAKS if kind in report), None) or self.name("reason", found.reason)
        site, stack = found.site and self.frame(found.site), self.stack(found.stack)
        url = found.url if found.url and known.REGISTRY.fullmatch(found.url) else None
        return GraphBreak(reason, site, stack, url=url, attempt=found.attempt, inferred=found.inferred)

    def _failure(self, failure: Failure) -> Failure:
        kind = self._maybe(known.ERROR, failure.type, "Error")
        return Failure(
            kind,
            "its message is left out",
            self.stack(failure.stack),
            self.stack(failure.traceback),
            failure.suppressed,
            failure.backward,
        )

    def _key(self, components: dict[str, Component | None]) -> dict[str, Component | None]:
        if id(components) not in self._components:
            self._components[id(components)] = {
                self._if(known.COMPONENT, name, "component"): part
                and Component(self.name("hash", part.hash), self._if(known.SETTING, part.value, "value"))
                for name, part in components.items()
            }
        return self._components[id(components)]

    def _lookup(self, lookup: CacheLookup) -> CacheLookup:
        key, reason = lookup.key and self.name("key", lookup.key), self._maybe(known.BYPASS, lookup.reason, "reason")
        copy = CacheLookup(
            lookup.cache, lookup.outcome, lookup.backward, key, lookup.guard_miss, reason, lookup.seconds
        )
        copy.shared, copy.own = self._key(lookup.shared), self._key(lookup.own)  # type: ignore[assignment, arg-type]
        return copy

    def _metrics(self, metrics: Metrics) -> Metrics:
        times = (metrics.seconds, metrics.backend, metrics.inductor, metrics.codegen, metrics.before_restart)
        copy = Metrics(*times, metrics.cuda_graphs, metrics.start, metrics.ops, metrics.shape_guards)
        copy.compliant_ops = metrics.compliant_ops and tuple(self.name("op", op) for op in metrics.compliant_ops)
        copy.non_compliant_ops = metrics.non_compliant_ops and tuple(
            self.name("op", op) for op in metrics.non_compliant_ops
        )
        copy.fields = {
            name: value for name, value in metrics.fields.items() if name in known.COUNTS and type(value) is int
        }
        return copy

    def _operators(self, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return names and tuple(self._if(known.OPERATOR, name, "op") for name in names)

    def _graph(self, graph: InductorGraph) -> InductorGraph:
        operations = graph.operations and tuple(
            Operation(
                self._if(known.OPERATOR, op.name, "op"), op.nanoseconds, self._if(known.OUTPUTS, op.outputs, "outputs")
            )
            for op in graph.operations
        )
        return InductorGraph(
            graph.folder, graph.backward, self._operators(graph.schedule), self._operators(graph.emitted), operations
        )

    def _fill(self, copy: Records, owner: Records) -> None:
        stack, variable, expression = self.stack, self.variable, self._expression
        copy.spans = [
            Span(
                self._if(known.EVENT, span.name, "step"),
                span.start,
                span.end,
                span.phase,
                None,
                span.cut_off,
                span.backward,
            )
            for span in owner.spans
        ]
        copy.inputs = [
            Tensor(
                variable(tensor.source),
                self._sizes(tensor.shape),
                self._sizes(tensor.stride),
                self._maybe(known.PROPERTY, tensor.dtype),
                self._maybe(known.PROPERTY, tensor.device),
                tensor.requires_grad,
                tensor.is_parameter,
                tensor.storage_bytes if isinstance(tensor.storage_bytes, int) else None,
            )
            for tensor in owner.inputs
        ]
        copy.symbols = [
            Symbol(
                expression(one.name),
                self._maybe(known.CONSTANT, one.value),
                None,
                one.source and variable(one.source),
                stack(one.user_stack),
            )
            for one in owner.symbols
        ]
        copy.specializations = [
            Specialization(
                expression(one.symbol),
                tuple(map(variable, one.sources)),
                self._if(known.CONSTANT, one.value, "value"),
                None,
                stack(one.user_stack),
                stack(one.stack),
            )
            for one in owner.specializations
        ]
        copy.shape_guards = [
            ShapeGuard(expression(one.expression), stack(one.user_stack), stack(one.stack))
            for one in owner.shape_guards
        ]
        copy.export_issues = [
            ExportIssue(
                one.obstacle, one.subject and expression(one.subject), None, stack(one.user_stack), stack(one.stack)
            )
            for one in owner.export_issues
        ]
        copy.guard_failures = list(map(self._guard, owner.guard_failures))
        copy.breaks = list(map(self._break, owner.breaks))
        copy.failures = list(map(self._failure, owner.failures))
        copy.caches = list(map(self._lookup, owner.caches))
        copy.graphs = list(map(self._graph, owner.graphs))
        copy.forward, copy.backward, copy.runtime = (
            list(map(self._metrics, part)) for part in (owner.forward, owner.backward, owner.runtime)
        )

    def _compile(self, compile: Compile) -> Compile:
        copy = Compile(id=compile.id, status=compile.status, attempt=compile.attempt, nested=compile.nested)
        copy.place, copy.stack = compile.place and self.frame(compile.place), self.stack(compile.stack)
        copy.seconds, copy.forward_seconds, copy.hit_limit = compile.seconds, compile.forward_seconds, compile.hit_limit
        self._fill(copy, compile)
        return copy

    def _xla(self, run: XlaRun) -> XlaRun:
        def cuts(logged: list[Cut]) -> list[Cut]:
            return [Cut(cut.event, cut.cause, cut.hash, self.stack(cut.stack), cut.stack_is_cut) for cut in logged]

        copy = XlaRun(cuts(run.blocks), cuts(run.dumps), unlowered=list(self._operators(tuple(run.unlowered)) or ()))
        copy.fallbacks = {self.stack(stack): count for stack, count in run.fallbacks.items()}
        copy.counters = {name: count for name, count in run.counters.items() if known.OPERATOR.fullmatch(name)}
        for graph in run.graphs.values():
            kept = copy.graphs[graph.hash] = Graph(graph.hash, None, graph.inputs, graph.outputs, graph.memory)
            kept.opcodes = None if graph.instructions is None else {"of any kind": graph.instructions}
            kept.input_shapes = tuple(self._if(known.OUTPUTS, shape, "shape") for shape in graph.input_shapes)
            kept.output_shapes = tuple(self._if(known.OUTPUTS, shape, "shape") for shape in graph.output_shapes)
        return copy

    def _dispatch(self, trace: DispatchTrace) -> DispatchTrace:
        steps = [
            Step(step.kind, self._if(known.OPERATOR, step.op, "op"), self._if(known.DISPATCH_KEY, step.key, "key"))
            for step in trace.steps
        ]
        return DispatchTrace(
            steps, trace.counts, trace.nodes, array("i", trace.roots), [HIDDEN] * len(trace.output), trace.flat
        )

    def recording(self, recording: Recording) -> Recording:
        copies = {compile: self._compile(compile) for compile in recording.compiles}
        copy = Recording(recording.rank, compiles=list(copies.values()))
        copy.inputs = [self._input(source) for source in recording.inputs]
        for process in recording.processes:
            copy.processes.append(Process(process.pid, [copies[compile] for compile in process.compiles]))
            self._fill(copy.processes[-1].loose, process.loose)
        copy.versions = {
            product: found[0] for product, text in recording.versions.items() if (found := known.VERSION.match(text))
        }
        if recording.execution_order is not None:
            copy.execution_order = [copies[compile] for compile in recording.execution_order if compile in copies]
        copy.xla = recording.xla and self._xla(recording.xla)
        copy.dispatch = recording.dispatch and self._dispatch(recording.dispatch)
        copy.gaps = [
            *recording.gaps,
            "Made with `--redact-code`: names are stand-ins, and source, graphs and code are left out.",
        ]
        return copy

    def _input(self, source: Input) -> Input:
        return replace(source, path=self.name("log", source.path))

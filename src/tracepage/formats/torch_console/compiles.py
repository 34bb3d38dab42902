"""Builds the compiles of one process from its messages."""

import re
from collections import defaultdict

from tracepage.formats.torch_console import exports, lone_errors, reports
from tracepage.formats.torch_console.cudagraphs import skips_in
from tracepage.formats.torch_console.messages import FRAME, Message
from tracepage.formats.torch_console.openings import Topic
from tracepage.formats.torch_console.stages import is_compiling
from tracepage.formats.torch_console.symbols import add_symbol, infer_symbols
from tracepage.model.compile import NO_ID, Compile, CompileId, Limit, Occasion, Status
from tracepage.model.reasons import Failure, GraphBreak, Notice
from tracepage.model.recording import Process
from tracepage.model.stack import Frame, Origin, user_frame
from tracepage.model.tracebacks import frames_in

_NOT_RESUMED = re.compile(r"^Graph break: skip:|Failed to handle graph break gracefully|[Ss]kipping the function", re.M)
_TORCHS_WRAPPER = Frame("torch/_dynamo/eval_frame.py", None, "compile_wrapper")


def process_of(messages: list[Message]) -> Process:
    builder = _Builder(messages)
    for message in [message for message in messages if not _is_the_end_of_a_break(message)] or messages:
        builder.add(message)
    return builder.finish()


def _is_the_end_of_a_break(message: Message) -> bool:
    """Whether the pasted text begins among the frames of a graph break, so that the break's reason is cut off."""
    return message.topic is Topic.BREAK and bool(FRAME.match(message.lines[0])) and "exc." not in message.text


class _Builder:
    def __init__(self, messages: list[Message]) -> None:
        self._process = Process(next((message.head.pid for message in messages if message.head.pid), None))
        texts = [message.text for message in messages]
        functions = list(filter(None, map(reports.function_in, texts)))
        frames = (frame for text in texts for frame in frames_in(text))
        self._files = list(dict.fromkeys(frame.file for frame in (*functions, *frames)))
        self._last_refused: Compile | None = None
        self._symbol_sources: dict[Compile, dict[str, list[str]]] = {}
        self._with_its_line = {place._replace(line=None): place for place in functions if place.line}
        self._by_id: dict[CompileId, Compile] = {}
        self._by_place: dict[Frame | None, Compile] = {}
        self._guards: dict[Compile, list[reports.Guard]] = {}
        self._breaks: dict[tuple[object, ...], GraphBreak] = {}
        self._builtins: list[GraphBreak] = []
        self._on_cuda_graphs: dict[Compile, list[str]] = defaultdict(list)
        self._said_by_tools: list[str] = []

    def _new(self, id: CompileId = NO_ID, place: Frame | None = None) -> Compile:
        compile = self._by_id[id] = Compile(id=id, place=place, status=Status.OK)
        self._process.compiles.append(compile)
        return compile

    def _compile(self, message: Message) -> Compile:
        id = message.head.id
        return self._by_id[id] if id and id in self._by_id else self._new(id or NO_ID)

    def _owner_of_cuda_graphs(self, message: Message) -> Compile:
        """The compile that a message on CUDA graphs belongs to.

        Messages without an id share one compile, which keeps the number of pieces with the reasons for the cuts.
        """
        unnamed = (compile for compile in self._on_cuda_graphs if compile.id == NO_ID and not message.head.id)
        return next(unnamed, None) or self._compile(message)

    def add(self, message: Message) -> None:
        match message.topic:
            case Topic.RECOMPILE:
                self._recompile(message, message.lines)
            case Topic.LIMIT:
                self._limit(message)
            case Topic.BREAK:
                self._break(message)
            case Topic.BUILTIN:
                self._builtins.append(reports.builtin_in(message))
            case Topic.CUDA_GRAPHS:
                self._on_cuda_graphs[self._owner_of_cuda_graphs(message)].append(message.text)
            case Topic.NOTICE | Topic.REMARK:
                self._process.loose.notices.append(Notice(message.lines[0]))
            case Topic.SYMBOL if message.head.id:
                compile = self._compile(message)
                add_symbol(compile, message.lines[0], self._files, self._symbol_sources.setdefault(compile, {}))
            case Topic.SUPPRESSED if message.head.level != "I":
                self._suppressed(message)
            case Topic.TRACEBACK if lone_errors.is_of_a_tool(message.lines[0]):
                self._said_by_tools.append(message.lines[0])
            case Topic.TRACEBACK:
                self._raised(message)

    def _recompile(self, message: Message, lines: list[str]) -> Compile:
        place, guards = reports.function_in("\n".join(lines)), reports.guards_in(message, lines, self._files)
        place = place and self._with_its_line.get(place, place)
        id = message.head.id or self._next_id(place, guards)
        if id.number == 1 and id._replace(number=0) not in self._by_id and place not in self._by_place:
            self._new(id._replace(number=0), place)
        compile = self._by_place[place] = self._new(id, place)
        compile.occasion = Occasion.RECOMPILE
        compile.guard_failures = [guard.failure for guard in guards]
        self._guards[compile] = guards
        return compile

    def _next_id(self, place: Frame | None, guards: list[reports.Guard]) -> CompileId:
        """The id of a recompile whose message has none, worked out from the earlier compiles that its guards name."""
        entries = (re.fullmatch(r"(\d{1,9})/(\d{1,9})", guard.failure.entry) for guard in guards)
        if earlier := [(int(entry[1]), int(entry[2])) for entry in entries if entry]:
            frame, number = max(earlier)
            return CompileId(None, frame, number + 1)
        previous = self._by_place.get(place)
        return CompileId(None, None, ((previous and previous.id.number) or 0) + 1)

    def _limit(self, message: Message) -> None:
        compile = self._by_place.get(reports.function_in(message.text))
        size = re.search(r"hit config\.\w+ \((\d{1,9})\)", message.lines[0])
        if compile is None or compile.hit_limit or message.head.id not in (None, compile.id):
            compile = self._recompile(message, message.lines)
            if compile.id.frame is None and size:
                compile.id = CompileId(None, None, int(size[1]))
        compile.limit = Limit.ACCUMULATED if "accumulated" in message.lines[0] else Limit.OWN
        compile.occasion, compile.status = Occasion.REFUSED, Status.FALLBACK
        self._last_refused = compile

    def _break(self, message: Message) -> None:
        graph_break = reports.break_in(message)
        if "recompile limit" in graph_break.reason.lower():
            return
        if graph_break.site:
            # A repeat has no stack of its own.
            first = self._breaks.setdefault((*graph_break.site.file_and_line, graph_break.reason), graph_break)
            graph_break = graph_break._replace(site=first.site, stack=first.stack)
        compile = self._compile(message)
        compile.breaks.append(graph_break)
        gave_up = graph_break.effect or _NOT_RESUMED.search(message.text) or compile.status is Status.FALLBACK
        compile.status = Status.FALLBACK if gave_up else Status.GRAPH_BREAK

    def _suppressed(self, message: Message) -> None:
        failure = reports.failure_in(message) or Failure()
        failure.suppressed = True
        self._add_what_tools_said(failure)
        traced = failure.stack[0].without_source if failure.stack else None
        compile = self._new(place=reports.function_in(message.lines[0]) or traced)
        compile.failures.append(failure)
        compile.status = Status.FALLBACK

    def _raised(self, message: Message) -> None:
        if not (failure := reports.failure_in(message)):
            return
        self._add_what_tools_said(failure)
        if message.is_of_run_time:
            if failure.type != "KeyboardInterrupt" and not message.was_caught:
                failure.at_run_time = True
                self._process.loose.failures.append(failure)
        elif failure.type == "FailOnRecompileLimitHit":
            compile = self._last_refused = self._last_refused or self._failed(failure)
            compile.limit, compile.status = compile.limit or Limit.OWN, Status.FAILED
        elif failure.type == "RecompileError":
            compile = self._recompile(message, failure.message.split("\n"))
            compile.occasion, compile.status, compile.failures = Occasion.REFUSED, Status.FAILED, [failure]
        elif failure.type == "KeyboardInterrupt":
            self._interrupted(failure)
        elif exports.is_of_export(failure):
            failure.stack = failure.stack or exports.traced_in(failure.traceback)
            self._process.loose.failures.append(failure)
        else:
            self._failed(failure)

    def _add_what_tools_said(self, failure: Failure) -> None:
        """Adds the output of a tool that failed, since the error has only its command line and its exit status."""
        if re.search(r"non-zero exit status|ptxas", failure.message):
            failure.message = "\n".join(dict.fromkeys([failure.message, *self._said_by_tools]))
            self._said_by_tools = []

    def _interrupted(self, failure: Failure) -> None:
        """Ctrl-C may also come while torch's compiler is only being imported."""
        if is_compiling(failure.traceback):
            compile = self._failed(failure)
            compile.failures, compile.status, compile.was_interrupted = [], Status.UNFINISHED, True
            compile.stack = failure.traceback

    def _failed(self, failure: Failure) -> Compile:
        # The text has the function's name, and of its lines only the one that was being traced.
        compile = self._new(place=failure.stack[0].without_source if failure.stack else None)
        compile.stack = tuple(frame for frame in failure.traceback if frame.origin is not Origin.FRAMEWORK)
        compile.failures.append(failure)
        compile.status = Status.FAILED
        return compile

    def finish(self) -> Process:
        compiles = self._process.compiles
        for compile, texts in self._on_cuda_graphs.items():
            compile.cudagraph_skips = skips_in(texts)
        if self._said_by_tools and not any(compile.failures for compile in compiles):
            self._failed(Failure(message="\n".join(dict.fromkeys(self._said_by_tools))))
        if self._builtins and not any(compile.breaks for compile in compiles):
            self._process.loose.breaks += self._builtins
        families: dict[object, list[Compile]] = defaultdict(list)
        for compile in compiles:
            families[compile.place if compile.id.frame is None else compile.id.frame].append(compile)
        for frame, family in families.items():
            place = next((compile.place for compile in family if compile.place), None) if frame is not None else None
            for compile in family:
                compile.place = compile.place or place
            infer_symbols(family, self._guards)
        _place_under_breaks(compiles)
        return self._process


def _place_under_breaks(compiles: list[Compile]) -> None:
    """Gives each compile a stack, since no message says who called a function.

    A library's function that is compiled after a graph break is taken to be called from the line of that break.
    """
    call = None
    for compile in compiles:
        if compile.place and not compile.stack:
            is_a_fragment = call and compile.place.origin is not Origin.USER
            compile.stack = (call, _TORCHS_WRAPPER, compile.place) if call and is_a_fragment else (compile.place,)
        for graph_break in compile.breaks:
            call = user_frame(graph_break.stack) or call

"""Which compiled code calls which, and what goes on after each break.

The log gives no parent for a compile. But torch compiles a frame just before it first runs, and logs the stack at that
moment, less the same few frames each time. So a compile lies inside an earlier one whose stack begins its own.
"""

from collections import Counter, defaultdict

from msgspec import Struct

from tracepage.compiles.breaks import breaks_of
from tracepage.compiles.common import call_above
from tracepage.compiles.names import Methods, Name, is_a_wrapper
from tracepage.model.compile import Compile, Status
from tracepage.model.reasons import GraphBreak
from tracepage.model.stack import Frame, Origin, Stack

_MOST_LEFT_OUT = 2
"""How many of the nearest callers torch may leave out of a compile's stack."""


class CallSite(Struct):
    part: "FunctionPart"
    line: int | None
    """The line of the call in the caller, if a stack shows it."""
    is_first: bool
    """The callee was first compiled for this call."""
    is_placed: bool = True


class Exit(Struct, eq=False):
    """One way in which a part hands over to Python: at a break, or by running uncompiled."""

    compile: Compile
    graph_break: GraphBreak | None
    line: int | None
    """The line in the part's own function at which it hands over."""
    inlined: Stack
    """The callees on the way to the break. Of neighbours with one name, torch keeps only the innermost."""
    calls: dict["FunctionPart", CallSite] = {}

    @property
    def site(self) -> object:
        return self.graph_break and site_key(self.graph_break.site, self.graph_break.reason)

    @property
    def runs_uncompiled(self) -> bool:
        return self.compile.status is not Status.GRAPH_BREAK


class FunctionPart(Struct, eq=False):
    """The start of a function, or its rest after a break, with all the compiles of it."""

    name: Name | None
    place: Frame | None
    compiles: list[Compile] = []
    exits: list[Exit] = []
    changes_course: bool = False
    """A later call from the same place ended differently from the first, as when some state is set up only once."""

    @property
    def may_run_whole(self) -> bool:
        return any(compile.status in (Status.OK, Status.EMPTY) for compile in self.compiles)

    def breaks_at(self, site: object) -> bool:
        return site is not None and any(exit.site == site for exit in self.exits)


class _Running(Struct):
    part: FunctionPart
    exit: Exit
    compile: Compile


def site_key(place: Frame | None, reason: str) -> object:
    return place.file_and_line if place else reason


class CallGraph:
    def __init__(self, compiles: list[Compile]) -> None:
        self.name_of = Methods(compiles).name_of
        self.roots: list[FunctionPart] = []
        self.parts: dict[object, FunctionPart] = {}
        self.by_name: dict[Name | None, list[FunctionPart]] = defaultdict(list)
        self._by_site: dict[object, list[tuple[FunctionPart, Exit]]] = defaultdict(list)
        self._rests: dict[object, list[FunctionPart]] = defaultdict(list)
        self._last_at: dict[Frame, FunctionPart] = {}
        self._frame_ids: dict[object, list[int | None]] = defaultdict(list)
        self._fresh_starts: Counter[Name | None] = Counter()
        self._running: list[_Running] = []
        for compile in compiles:
            self._add(compile)
        for part in self.parts.values():
            for exit in part.exits:
                if exit.line is None and len(lines := self.possible_lines(part, exit)) == 1:
                    [exit.line] = lines

    def possible_lines(self, part: FunctionPart, exit: Exit) -> set[int]:
        """The lines on which a break of unknown line may be.

        If nothing was compiled after the break, another path through the function has met it on the same line.
        """
        first = (part.place.line or 0) if part.place else 0
        alike = (other.line for owner, other in self._by_site[exit.site] if owner.name == part.name)
        return set() if exit.runs_uncompiled else {line for line in alike if line and line > first}

    def rests_after(self, part: FunctionPart, exit: Exit) -> list[FunctionPart]:
        """The parts that the function goes on with after this exit. A break at a branch has two."""
        return [] if exit.runs_uncompiled else self._rests.get(_resumption(part, exit.line), [])

    def callers_through(self, site: object) -> list[tuple[FunctionPart, Exit]]:
        """All the parts that met the break at this site, each with its exit there."""
        return self._by_site[site]

    def _add(self, compile: Compile) -> None:
        while self._running and not _may_lie_inside(compile, self._running[-1].compile):
            self._running.pop()
        place = compile.place
        caller = self._running[-1].exit if self._running else None
        callees_before = len(caller.calls) if caller else 0
        part = self._add_rest(compile, place) if place and place.resumes else self._add_start(compile)
        endings = _endings_of(part)
        part.compiles.append(compile)
        if place:
            self._last_at[place] = part
        if exit := self._exit_of(compile, part):
            self._running.append(_Running(part, exit, compile))
        is_an_earlier_callee = caller is None or (part in caller.calls and len(caller.calls) == callees_before)
        is_called_again = len(part.compiles) > 1 and is_an_earlier_callee
        part.changes_course |= is_called_again and _endings_of(part) > endings

    def _part(self, key: object, place: Frame | None) -> FunctionPart:
        if key not in self.parts:
            part = self.parts[key] = FunctionPart(self.name_of(place) if place else None, place)
            self.by_name[part.name].append(part)
        return self.parts[key]

    def _add_start(self, compile: Compile) -> FunctionPart:
        place = compile.place
        if place and compile.hit_limit and place in self._last_at:
            # A refused compile has no guards, so nothing tells which of a wrapper's functions it was for.
            served = [part for part in self.by_name[self.name_of(place)] if part.place == place]
            part = self._part((place, compile.limit), place) if served[1:] else self._last_at[place]
        else:
            part = self._part(_identity(compile), place)
        is_first = not part.compiles
        if not is_first and not compile.id.number:
            self._fresh_starts[part.name] += 1
        caller = self._running[-1] if self._running else None
        if caller and caller.part is not part and _is_called_by(compile, caller.compile):
            line = self._line_of_call(compile, caller.part)
            caller.exit.calls.setdefault(part, CallSite(part, line, is_first))
        elif is_first and (exit := self._earlier_caller(compile)):
            exit.calls[part] = CallSite(part, None, is_first, is_placed=False)
        elif is_first:
            self.roots.append(part)
        return part

    def _add_rest(self, compile: Compile, place: Frame) -> FunctionPart:
        name, line = self.name_of(place), place.resumes.line if place.resumes else None
        before = self._broke_before(compile, name, line)
        resumption = _resumption(before, line) if before else (name, line, None)
        # The sides of a branch have one name and two frame ids. After `reset()` the same code gets a new id.
        ids = self._frame_ids[resumption, self._fresh_starts[name]]
        if compile.id.frame not in ids:
            ids.append(compile.id.frame)
        part = self._part((resumption, ids.index(compile.id.frame)), place)
        if not part.compiles:
            self._rests[resumption].append(part)
            if before is None:
                self.roots.append(part)
        return part

    def _broke_before(self, compile: Compile, name: Name, line: int | None) -> FunctionPart | None:
        """Finds the part that this compile resumes. That part has then ended, and so has everything that it called."""
        known = self._last_at.get(compile.place) if compile.place and compile.id.number else None
        for position in reversed(range(len(self._running))):
            running = self._running[position]
            is_the_caller = len(compile.stack) <= len(running.compile.stack) + 1
            if running.part.name == name and not running.exit.runs_uncompiled and is_the_caller:
                if running.part is known or (running.exit.line not in (None, line) and _was_seen(running.exit)):
                    continue
                if running.exit.line is None or not self.rests_after(running.part, running.exit):
                    running.exit.line = line
                if running.exit.line == line:
                    del self._running[position:]
                    return running.part
        parts = [part for part in reversed(self.by_name[name]) if part is not known]
        at_the_line = [part for part in parts if any(exit.line == line for exit in part.exits)]
        if known:
            return next((part for part in at_the_line if known in self._rests[_resumption(part, line)]), None)
        return next(iter(at_the_line), None) or self._give_line(parts, line)

    def _give_line(self, parts: list[FunctionPart], line: int | None) -> FunctionPart | None:
        """Gives the line to the latest break whose line was not logged, and returns the part that has that break."""
        for part in parts:
            for exit in part.exits:
                if exit.line is None and not exit.runs_uncompiled:
                    exit.line = line
                    return part
        return None

    def _earlier_caller(self, compile: Compile) -> Exit | None:
        """The caller of a function that was first reached in a later call, through code that was compiled already."""
        callers = self._split(compile)[0] or (compile.stack[:-1] if call_above(compile) else ())
        for frame in reversed(callers):
            exits = [exit for part in self.by_name.get(self.name_of(frame), ()) for exit in part.exits]
            at_the_line = [exit for exit in exits if exit.line == frame.line]
            if fitting := at_the_line or [exit for exit in exits if exit.runs_uncompiled]:
                return fitting[-1]
        return None

    def _line_of_call(self, compile: Compile, caller: FunctionPart) -> int | None:
        frames = (*compile.stack[:-1], *self._split(compile)[0])
        return next((frame.line for frame in reversed(frames) if self.name_of(frame) == caller.name), None)

    def _exit_of(self, compile: Compile, part: FunctionPart) -> Exit | None:
        graph_break = next(iter(breaks_of(compile)), None)
        if compile.hit_limit or (graph_break is None and compile.status is not Status.FALLBACK):
            return Exit(compile, None, None, ()) if compile.hit_limit and not part.exits else None
        _, line, inlined = self._split(compile)
        exit = Exit(compile, graph_break, line, inlined)
        for known in part.exits:
            is_alike = (known.site, known.runs_uncompiled) == (exit.site, exit.runs_uncompiled)
            if is_alike and line in (None, known.line):
                return known
        part.exits.append(exit)
        self._by_site[exit.site].append((part, exit))
        return exit

    def _split(self, compile: Compile) -> tuple[Stack, int | None, Stack]:
        """Splits the stack of the compile's break into the callers, the function's own line, and the callees."""
        graph_break, place = next(iter(breaks_of(compile)), None), compile.place
        if not graph_break or not place:
            return (), None, ()
        stack, name = graph_break.stack, self.name_of(place)
        if graph_break.inferred:
            site = graph_break.site
            is_own = site is None or self.name_of(site) == name
            return (), site.line if site and is_own else None, (site,) if site and not is_own else ()
        # Where torch's stack lost the function itself, a callee of the same name stands in its place.
        outer = {frame.file_and_line for frame in compile.stack[:-1]}
        namesakes = [at for at, frame in enumerate(stack) if frame.plain_function == place.plain_function]
        own = [at for at in namesakes if self.name_of(stack[at]) == name]
        called = max((at for at, frame in enumerate(stack) if frame.function == "_call_impl"), default=-1)
        inner = [at for at in own if stack[at].file_and_line not in outer] or own[-1:]
        if inner:
            return stack[: inner[0]], stack[inner[0]].line, stack[inner[0] + 1 :]
        first = next((at for at in namesakes if at > called), len(stack) - 1)
        return stack[:first], None, stack[first:]


def _endings_of(part: FunctionPart) -> int:
    return len(part.exits) + part.may_run_whole


def _identity(compile: Compile) -> object:
    """What makes two compiles the same part.

    One wrapper's code serves many functions, and torch's own wrapper serves every module whose `forward` is torch's, so
    what a wrapper is around counts too.
    """
    function, place = compile.function, compile.place
    if place is None:
        return compile
    if not is_a_wrapper(place):
        return function.id
    module = compile.parameter_address if place.origin is Origin.FRAMEWORK and compile.wrapped_class else None
    return function.id, function.class_name or (function.wraps and function.wraps.function), module


def _resumption(part: FunctionPart, line: int | None) -> object:
    """The key of the code that runs after a break.

    Paths that meet at a line go on in the same code, but a second break on one line is followed by code of its own.
    """
    resumes = part.place.resumes if part.place else None
    return part.name, line, part if resumes and resumes.line == line else None


def _was_seen(exit: Exit) -> bool:
    return exit.graph_break is not None and not exit.graph_break.inferred and bool(exit.inlined)


def _may_lie_inside(compile: Compile, outer: Compile) -> bool:
    callers, own = _lines(outer.stack[:-1]), _lines(compile.stack[:-1])
    if compile.pid != outer.pid or outer.place is None:
        return False
    if compile.place and compile.place.resumes and not own and not callers:
        return True  # the log has no stacks
    # Torch 2.4 ends each stack in a frame of its own.
    shared = len(callers) - any(frame.short_file == "torch/_dynamo/convert_frame.py" for frame in outer.stack[-2:-1])
    if len(own) <= len(callers) or own[:shared] != callers[:shared]:
        return False
    further = compile.stack[shared:-1]
    return len(further) <= _MOST_LEFT_OUT or any(frame.function == outer.place.function for frame in further)


def _lines(stack: Stack) -> list[tuple[str, int | None]]:
    return [frame.file_and_line for frame in stack]


def _is_called_by(compile: Compile, outer: Compile) -> bool:
    """A stack that is longer by one may also be that of another entry point, called from further down."""
    on_the_way = {frame.file_and_line for one in outer.breaks if not one.inferred for frame in one.stack}
    if call := call_above(compile):
        is_known = call.file_and_line in on_the_way or call.file_and_line in _lines(outer.stack)
        return is_known or not on_the_way or call.origin is Origin.FRAMEWORK
    is_one_deeper = len(compile.stack) == len(outer.stack) + 1
    return is_one_deeper and compile.stack[-2].file_and_line in on_the_way

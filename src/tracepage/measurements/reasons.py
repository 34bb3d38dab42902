"""Why some operators ran uncompiled, from where they ran and from what the log says of those functions."""

from collections import defaultdict

from tracepage.model.compile import Compile, Status
from tracepage.model.journals import Journal
from tracepage.model.measurement import Reason, Uncompiled
from tracepage.model.probe import Circumstance, Entry, Manner, Row
from tracepage.model.stack import Frame, Origin, user_frame

_OF_AN_ENTRY = {Circumstance.UNDER_A_MODE: Reason.SKIPPED_FOR_GOOD, Circumstance.STANCE: Reason.STANCE}


def _key(function: Frame) -> tuple[str, str, int | None]:
    """Tells functions apart. A resume function has its line in its name."""
    return function.short_file, function.function, None if function.resumes else function.line


class Reasons:
    def __init__(self, journal: Journal, compiles: list[Compile]) -> None:
        self._entries, self._modules = journal.entries(), journal.modules()
        self._were = {what: journal.entries_that_were(what) for what in Circumstance}
        self._compiles: dict[object, list[Compile]] = defaultdict(list)
        for compile in compiles:
            # Torch puts a function of its own around one of its own modules, which no row shows.
            if place := compile.place:
                self._compiles[None if place.origin is Origin.FRAMEWORK else _key(place)].append(compile)

    def part(self, row: Row, name: str) -> Uncompiled:
        entry = self._entries.get(row.entry) if row.entry is not None else self._entry_that_was_missed(row)
        reason, place, compiles = self._why(row, entry)
        compiled_at = user_frame(entry.stack) if entry else None
        module = self._modules.get(name)
        definition = user_frame((module.forward,) if module and module.forward else ()) or user_frame(row.functions)
        return Uncompiled(
            name=name,
            reason=reason,
            share=0,
            place=place or (definition if reason in (Reason.NOT_ASKED, Reason.EXCLUDED) else compiled_at),
            compiled_at=compiled_at,
            compiled_name=entry.name if entry else None,
            reaches_forward=bool(entry and entry.is_a_module and entry.owner in row.modules),
            compiles=[compile.key for compile in compiles],
        )

    def never_called(self) -> list[Uncompiled]:
        """The uncompiled parts of a run in which the probe saw no call at all."""
        entries = [] if self._were[Circumstance.CALLED] else list(self._entries.values())
        turned_off = self._were[Circumstance.TURNED_OFF]
        return [
            Uncompiled(
                name=entry.name,
                reason=Reason.TURNED_OFF if entry.number in turned_off else Reason.AROUND_THE_WRAPPER,
                share=1 / len(entries),
                place=user_frame(entry.stack),
            )
            for entry in entries
        ]

    def _entry_that_was_missed(self, row: Row) -> Entry | None:
        """An entry that compiles a module that these operators are in, or a module around that one."""
        holders = set(row.modules)
        for name in row.modules:
            while (module := self._modules.get(name)) and module.parent and module.parent not in holders:
                holders.add(name := module.parent)
        targets = {_key(function) for function in row.functions}
        for entry in self._entries.values():
            # If the program does call the wrapper, then a part that it calls separately was never meant to be compiled.
            missed = row.modules if entry.number in self._were[Circumstance.CALLED] else holders
            if entry.is_a_module and entry.owner in missed:
                return entry
            if not entry.is_a_module and entry.target and _key(entry.target) in targets:
                return entry
        return None

    def _why(self, row: Row, entry: Entry | None) -> tuple[Reason, Frame | None, list[Compile]]:
        if entry is None:
            return Reason.NOT_ASKED, None, []
        if entry.number in self._were[Circumstance.TURNED_OFF]:
            return Reason.TURNED_OFF, None, []
        if row.entry is None:
            return Reason.AROUND_THE_WRAPPER, None, []
        if row.manner is Manner.EXCLUDED:
            return Reason.EXCLUDED, None, []
        is_torchs_own = entry.target is None or entry.target.origin is Origin.FRAMEWORK
        if entry.is_in_place and is_torchs_own and not row.functions:
            return Reason.TORCHS_OWN_MODULE, None, []
        if logged := self._in_the_log(row, is_torchs_own):
            return logged
        reasons = (reason for what, reason in _OF_AN_ENTRY.items() if entry.number in self._were[what])
        return next(reasons, Reason.UNKNOWN), None, []

    def _in_the_log(self, row: Row, is_torchs_own: bool) -> tuple[Reason, Frame | None, list[Compile]] | None:
        """The reason that the log gives for the innermost function that has one.

        A recompile limit also holds for all that its function calls.
        """
        keys = [*map(_key, reversed(row.functions)), *([None] if is_torchs_own or not row.functions else [])]
        compiles = [compile for key in keys for compile in self._compiles.get(key, ())]
        if refused := next((compile for compile in compiles if compile.hit_limit), None):
            return Reason.LIMIT, refused.function.shown_place, [refused]
        for compile in compiles:
            if compile.breaks:
                graph_break = compile.breaks[0]
                return Reason.BREAK, user_frame(graph_break.stack) or graph_break.site, [compile]
            if compile.status in (Status.FAILED, Status.FALLBACK):
                return Reason.FAILURE if compile.failures else Reason.BREAK, compile.function.shown_place, [compile]
        return None

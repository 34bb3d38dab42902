"""What `fix` tried and what came of it. Its records stand among the probe's, so a report carries them."""

from typing import Annotated

from msgspec import Meta, Struct

from tracepage.model.text import Private, Term

Count = Annotated[int, Meta(ge=0, le=10**9)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Judgement(Term):
    BETTER = "better"
    CONFIRMED = "confirmed"
    UNCOVERED = "uncovered"
    """The trial was no gain by itself, but it brought a problem to light that the next trial took up."""
    NOT_NEEDED = "not needed"
    """The trial left a cure out, and was as good without it."""
    NEEDED = "needed"
    NO_GAIN = "no gain"
    LESS_COMPILED = "less compiled"
    OTHER_RESULTS = "other results"
    NOT_COMPARED = "not compared"
    WRAPPER_NEEDED = "wrapper needed"
    STILL_FAILS = "still fails"
    FAILED = "failed"
    HUNG = "hung"
    NOT_IN_FORCE = "not in force"
    INTERRUPTED = "interrupted"


class Ending(Term):
    HEALTHY = "healthy"
    CURED = "cured"
    NOTHING_LEFT_TO_TRY = "nothing left to try"
    OUT_OF_TRIALS = "out of trials"
    OUT_OF_TIME = "out of time"
    INTERRUPTED = "interrupted"
    FAILS_UNCOMPILED = "fails uncompiled"
    NOT_MEASURED = "not measured"


class Caveat(Term):
    NOT_CONFIRMED = "not confirmed"
    RESULTS_NOT_COMPARED = "results not compared"
    CACHE_IS_STALE = "cache is stale"
    KEYS_LOSE_A_PREFIX = "keys lose a prefix"
    KEYS_GAIN_A_PREFIX = "keys gain a prefix"


class _Record(Struct, tag_field="record", tag=str.lower, frozen=True, kw_only=True):
    pass


class Trial(_Record, frozen=True, kw_only=True):
    cures: tuple[str, ...]
    """The names of all the cures that were applied."""
    targets: tuple[tuple[str, str], ...] = ()
    """Each cure that was new in this trial, with the fingerprint of a finding that it was for."""
    left_out: tuple[str, ...] = ()
    judgement: Judgement
    is_kept: bool = False
    is_cheap: bool = False
    """Whether it ran with a backend that generates no code."""
    compiles: Count = 0
    problems: Count = 0
    work: Share | None = None
    """The share of the uncompiled run's time that is compiled."""


class Fix(_Record, frozen=True, kw_only=True):
    trials: tuple[Trial, ...]
    ending: Ending
    patch: Private[str | None] = None
    cures: tuple[str, ...] = ()
    """The names of the cures in the patch."""
    work: tuple[Share | None, Share | None] = (None, None)
    """The share of the work that is compiled, without the patch and with it."""
    caveats: tuple[Caveat, ...] = ()

    @property
    def is_proven(self) -> bool:
        return bool(self.cures) and {Caveat.NOT_CONFIRMED, Caveat.RESULTS_NOT_COMPARED}.isdisjoint(self.caveats)

"""What one side of a comparison could not have shown, even if it happened there too."""

from tracepage.comparison.sightings import Side, Sighting
from tracepage.model.changes import BlindSpot
from tracepage.model.finding import Kind
from tracepage.model.recording import Release

_LOGGED_SINCE: dict[Kind | None, Release] = {
    Kind.CACHE_MISS: (2, 5),
    Kind.CACHE_BYPASS: (2, 5),
    Kind.SPECIALIZATION: (2, 6),
    Kind.EXPORT: (2, 6),
}
_EVERY_BREAK_SINCE = (2, 6)
_ALWAYS_PRINTED = (Kind.FAILURE, Kind.UNFINISHED, Kind.RECOMPILE_LIMIT, Kind.CUDAGRAPH_SKIP)
_PRINTED_ON_REQUEST = (Kind.GRAPH_BREAK, Kind.RECOMPILE)
_OF_XLA = (Kind.XLA_RECOMPILE, Kind.XLA_HOST_SYNC, Kind.XLA_FALLBACK)


def blind_spot(sighting: Sighting, *, seen_by: Side, missed_by: Side) -> BlindSpot | None:
    kind, witness = sighting.kind, missed_by.witness
    if kind is Kind.SLOW_RUN and seen_by.has_a_profile and not missed_by.has_a_profile:
        return BlindSpot.NO_PROFILE
    if kind is Kind.WRONG_RESULT and not missed_by.knows_its_results:
        return BlindSpot.NOT_MEASURED
    if kind is Kind.UNCOMPILED and not missed_by.knows_its_compiled_share:
        return BlindSpot.NOT_MEASURED
    if witness.is_console and not seen_by.witness.is_console and kind not in (*_ALWAYS_PRINTED, *_OF_XLA):
        was_requested = kind in _PRINTED_ON_REQUEST and any(other.kind is kind for other in missed_by.sightings)
        # An old torch prints no break for a branch in the compiled function itself.
        is_too_old = kind is Kind.GRAPH_BREAK and witness.torch and witness.torch < _EVERY_BREAK_SINCE
        return None if was_requested and not is_too_old else BlindSpot.CONSOLE
    if kind is Kind.GRAPH_BREAK and witness.torch and witness.torch < _EVERY_BREAK_SINCE and not witness.is_console:
        # An old torch logs a break only if the function resumes after it, and console text does not say if it did.
        may_be_hidden = sighting.is_given_up or seen_by.witness.is_console
        return BlindSpot.OLD_TORCH if may_be_hidden and seen_by.witness != witness else None
    since = _LOGGED_SINCE.get(kind, (0, 0))
    return BlindSpot.OLD_TORCH if witness.torch and witness.torch < since <= (seen_by.witness.torch or since) else None

"""Takes the profiles that are of the log's own run."""

from tracepage.formats.interface import Reading
from tracepage.model.payload import Read
from tracepage.model.profile import Profile
from tracepage.model.reasons import Cache
from tracepage.model.recording import PROFILE, Gap, Problem, Recording
from tracepage.model.text import Public

_CLOCKS_MAY_DIFFER = 2e6
"""In microseconds."""


def assemble(recording: Recording, readings: list[Reading], read: Read) -> None:
    is_alone = all(source.format == PROFILE for source in recording.inputs)
    for reading in readings:
        # A bad profile that merely lies in the folder does not count as a loss of the log.
        problems = reading.input.problems
        problems[:] = [problem._replace(line=None, is_a_loss=reading.was_asked_for) for problem in problems]
        for profile in filter(None, (scan.content.open() for scan in reading.scans)):
            if why := None if is_alone else _why_of_another_run(profile, recording):
                problems.append(Problem(None, Public(f"the profile is of another run, and is not used: {why}"), False))
            else:
                recording.profiles.append(profile)
    if is_alone:
        recording.gaps.append(Gap.PROFILE_ONLY)


def _why_of_another_run(profile: Profile, recording: Recording) -> str | None:
    """Why the profile cannot be of the log's run, or None. Process ids alone do not tell, as containers reuse them."""
    logged = {process.pid for process in recording.processes if process.pid}
    if logged and profile.pids and logged.isdisjoint(profile.pids):
        return f"it is of process {min(profile.pids)}, and the log of process {min(logged)}"
    if Gap.CONSOLE_ONLY in recording.gaps:
        return None
    first_starts = {str(one.id): one.spans[0].start if one.spans else 0 for one in reversed(recording.compiles)}
    known = [region for region in profile.regions.values() if region.label in first_starts]
    if not known and (label := next(filter(None, profile.regions), None)):
        return f"it calls compile [{label}], which the log lacks"
    for region in known:
        if profile.has_a_clock and region.first_call < first_starts[region.label or ""] - _CLOCKS_MAY_DIFFER:
            return f"it calls [{region.label}] before the log compiles it"
    keys = {one.key for owner in recording.owners() for one in owner.caches if one.cache is Cache.INDUCTOR and one.key}
    called = {graph.key for region in known for graph in region.graphs if graph.key}
    return "it calls other graphs than those that the log compiled" if keys and called and not keys & called else None

"""A hash of what ran in a profile, without the times, which shows whether two profiles did the same work."""

from collections import Counter

from tracepage.model.profile import Profile
from tracepage.model.text import Public, joined, short_hash


def work_in(profiles: list[Profile]) -> Public:
    calls: Counter[str] = Counter()
    for profile in profiles:
        bodies = [profile.outside]
        for region in profile.regions.values():
            bodies += (region.body, *region.graphs.values())
            calls.update({f"graph {name.key}": body.own.calls for name, body in region.graphs.items()})
        named = [(name, tally) for (_, name), tally in profile.eager.items()]
        named += ((one.name, tally) for body in bodies for one, tally in body.operators.items())
        named += (item for body in bodies for item in body.replayed.items())
        for name, tally in named:
            calls[name] += tally.calls
    rarest = min(filter(None, calls.values()), default=1)
    return short_hash(joined(*(f"{name} {count / rarest:.1f}" for name, count in sorted(calls.items()))))

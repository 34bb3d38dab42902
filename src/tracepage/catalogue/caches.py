"""Why a cache was missed, or not used at all. The evidence of a bypass is torch's reason."""

from tracepage.catalogue.entry import AnyCause, Cause, says
from tracepage.model.evidence import MissedCache
from tracepage.model.text import Own

MISSES: list[Cause[MissedCache]] = [
    Cause(
        name=Own("cache-settings-changed"),
        shows=lambda evidence: evidence.settings,
        phrase="{settings} changed",
        cure="Keep these settings the same for every compile and every run.",
    ),
    Cause(
        name=Own("cache-new-graph"),
        shows=lambda evidence: evidence.consequences,
        phrase="its graph or inputs changed",
        normal="This is normal: a new graph or shape needs a new entry.",
    ),
    Cause(
        name=Own("cache-guards-failed"),
        shows=lambda evidence: evidence.guard_miss,
        phrase="the entry's shape guards failed",
        normal="This is normal when sizes leave the range of the entry.",
    ),
    Cause(
        name=Own("cache-entry-gone"),
        shows=lambda evidence: True,
        phrase="the entry for the same key was gone",
        cure="Check that `TORCHINDUCTOR_CACHE_DIR` is writable, and that nothing clears or changes it.",
    ),
]

BYPASSES: list[Cause[str]] = [
    Cause(
        name=Own("cache-turned-off"),
        shows=says(r"disabled|not enabled"),
        normal="Turn the cache on, unless you turned it off on purpose.",
    ),
    Cause(
        name=Own("custom-pass"),
        shows=says(r"custom.*pass"),
        cure="Make the pass a `torch._inductor.custom_graph_pass.CustomGraphPass` with a `uuid()`.",
    ),
    Cause(
        name=Own("freezing"),
        shows=says(r"[Ff]reezing"),
        cure="Turn `torch._inductor.config.freezing` off, if compile time matters more than what it gains.",
    ),
]

CAUSES: list[AnyCause] = [*MISSES, *BYPASSES]

"""Why a cache was missed, or not used at all. The clue of a bypass is torch's reason."""

import re

from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.caches.evidence import MissedCache
from tracepage.diagnosis.cause import AnyCure, Cause, Cure
from tracepage.diagnosis.message import Message, says

DETAILED_LOGGING = re.compile(r"provenance_tracking|log_tlparse")

MISSES: list[Cause[MissedCache]] = [
    Cause(
        name="cache-detailed-logging",
        refines=("cache-settings-changed",),
        shows=lambda miss: miss.settings and all(DETAILED_LOGGING.search(one.component) for one in miss.settings),
        phrase="detailed logging was turned on or off",
        normal="This is normal: the settings of `tracepage run --detailed` are part of the cache's key.",
    ),
    Cause(
        name="cache-settings-changed",
        refines=("cache-new-graph",),
        shows=lambda miss: miss.settings,
        cures=(Cure("keep-the-settings", "Keep these settings the same for every compile and every run.", safe=True),),
    ),
    Cause(
        name="cache-new-graph",
        refines=("cache-guards-failed",),
        shows=lambda miss: miss.consequences,
        phrase="its graph or inputs changed",
        normal="This is normal: a new graph or shape needs a new entry.",
    ),
    Cause(
        name="cache-guards-failed",
        shows=lambda miss: miss.guard_miss,
        phrase="the entry's shape guards failed",
        normal="This is normal when sizes leave the range of the entry.",
    ),
    Cause(
        name="cache-entry-gone",
        shows=lambda miss: not (miss.settings or miss.consequences or miss.guard_miss),
        phrase="the entry for the same key was gone",
        cures=(
            Cure(
                "keep-the-cache-folder",
                "Check that `TORCHINDUCTOR_CACHE_DIR` is writable, and that nothing clears or changes it.",
                safe=True,
            ),
        ),
    ),
]

BYPASSES: list[Cause[Message]] = [
    Cause(
        name="cache-turned-off",
        refines=("custom-pass", "freezing"),
        shows=says(r"disabled|not enabled"),
        normal="Turn the cache on, unless you turned it off on purpose.",
    ),
    Cause(
        name="custom-pass",
        shows=says(r"custom.*pass"),
        cures=(
            Cure(
                "give-the-pass-a-uuid",
                "Make the pass a `torch._inductor.custom_graph_pass.CustomGraphPass` with a `uuid()`.",
                gives_up="The `uuid` must change whenever the pass does, or stale code is loaded.",
                since=(2, 6),
                safe=True,
            ),
        ),
    ),
    Cause(
        name="freezing",
        shows=says(r"[Ff]reezing"),
        cures=(
            Cure(
                "turn-off-freezing",
                "Set `{code}`.",
                "Weights are no longer folded into the code.",
                safe=True,
                action=Setting(("torch._inductor.config.freezing = False",), imports=("torch._inductor.config",)),
            ),
        ),
    ),
    Cause(
        name="uncacheable-function",
        shows=says(r"(?s)Unsupported call_function target.*Function module: (?!torch\b).*Function name: (?P<what>\S+)"),
        explanation="The graph calls `{what}` without having traced it, so the cache could not tell if it changed.",
        cures=(
            Cure("drop-allow-in-graph", "Remove `allow_in_graph` from `{what}`, if torch can trace it.", safe=True),
        ),
    ),
    Cause(
        name="uncached-autocast",
        shows=says(r"Unsupported call_function target <function _(?:enter|exit)_autocast"),
        phrase="the graph enters `torch.autocast`",
        normal="You need not do anything. Inductor's own cache still keeps the kernels, which take most of the "
        "compile time.",
        cures=(
            Cure(
                "enter-autocast-outside",
                "To cache the rest of the compile too, enter `torch.autocast` around the compiled call, and not "
                "inside it.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="uncached-autograd-function",
        shows=says(r"Unsupported call_function target autograd_function_apply"),
        phrase="the graph has a custom `autograd.Function`",
        cures=(
            Cure(
                "cache-autograd-functions",
                "Before compiling, set `{code}`.",
                gives_up="Torch leaves this off by default. Clear the cache when you change such a function.",
                since=(2, 8),
                action=Setting(
                    ("torch._functorch.config.autograd_cache_allow_custom_autograd_functions = True",),
                    imports=("torch._functorch.config",),
                ),
            ),
        ),
    ),
    Cause(
        name="uncached-checkpoint-policy",
        shows=says(r"context_fn does not have a cache_hash"),
        phrase="the policy of selective checkpointing has no `cache_hash`",
        explanation="The cache cannot tell one policy from another.",
        cures=(
            Cure(
                "give-the-policy-a-hash",
                "Give the policy a name, by setting an attribute on the function that you pass as `context_fn`: "
                '`context_fn.cache_hash = "my policy 1"`. If you pass a `functools.partial`, set the attribute on '
                "the partial.",
                gives_up="The name must change whenever the policy does, or stale code is loaded.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="unpicklable-cache-key",
        shows=says(r"Failed to pickle cache key|cache key for unpicklable type"),
        phrase="something in its key cannot be pickled",
        explanation="The key is made of the graph, its inputs and the compiler's settings.",
        cures=(
            Cure(
                "make-the-key-picklable",
                "Look for a lambda, a local function or class, or a lock among the settings and options that you "
                "give the compiler. Replace it with something that is defined at the top level of a module. If "
                "selective checkpointing is given a list of operators, give it a policy function instead.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="unpicklable-cache-entry",
        shows=says(r"^The compiled graph could not be pickled"),
        phrase="the compiled graph could not be pickled",
        cures=(
            Cure(
                "make-the-entry-picklable",
                "If the error names a class or function of your own, such as a tensor subclass, define it at the top "
                "of a module, and keep nothing on it that `pickle` refuses.",
                safe=True,
            ),
        ),
    ),
]

FALLBACK: AnyCure = Cure(
    "remove-what-bypasses", "Remove whatever torch's reason above names, or try a newer torch, which caches more."
)

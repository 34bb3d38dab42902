"""Classes, functions and other objects that torch knows by their identity."""

import re

from tracepage.diagnosis.actions.hoisting import CLASS_ONCE
from tracepage.diagnosis.actions.settings import ModelSetting
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.recompiles.changed import Changed, changed
from tracepage.model.finding import Trait
from tracepage.model.reasons import Change


def _reads_its_cache_slot(clue: Changed) -> object:
    is_for_each_layer = clue.subjects > 1 or clue.guard.subject.endswith("layer_idx")
    return (
        clue.library == "transformers" and is_for_each_layer and re.search("cache|past|layer_idx", clue.guard.subject)
    )


def _has_a_growing_cache(clue: Changed) -> object:
    is_of_the_cache = re.search(r"\.layers\[\d+\]\.(?:keys|values)$|(?:key|value)_cache\[\d+\]$", clue.guard.subject)
    has_settled = clue.became_dynamic or clue.is_zero_or_one
    return clue.is_generating and is_of_the_cache and clue.guard.change is Change.SIZE and not has_settled


def _switches_adapters(clue: Changed) -> bool:
    is_made_trainable = clue.guard.change is Change.REQUIRES_GRAD and "lora_" in clue.guard.subject
    return "active_adapter" in clue.guard.subject or is_made_trainable


def _is_a_new_class(clue: Changed) -> bool:
    name = clue.guard.old or ""
    if clue.guard.change is not Change.TYPE or name.startswith("torch.") or "." not in name or clue.serves_several:
        return False
    # Classes that differ and have one name were made by running one definition again.
    return len(clue.values) == 1 and (clue.times > 1 or "<locals>" in name)


def _serves_several_modules(clue: Changed) -> object:
    guard = clue.guard
    if _is_a_new_class(clue) or "NoneType" in guard.text:
        return False
    if guard.change is Change.TYPE and (guard.subject == "self" or (guard.old or "").startswith("torch.nn.")):
        return True
    kinds = (Change.TYPE, Change.IDENTITY, Change.LENGTH, Change.KEYS)
    is_a_librarys_wrapper = clue.is_printed and clue.library and re.match(r"(?:kw)?args\b|func$", guard.subject)
    return (clue.serves_several or is_a_librarys_wrapper) and guard.change in kinds


CAUSES: list[Cause[Changed]] = [
    Cause(
        name="adapter-switch",
        refines=("requires-grad", "python-index"),
        shows=_switches_adapters,
        phrase="another adapter was made active",
        explanation="The name of the active adapter picks the weights, so each adapter needs a compile of its own.",
        cures=(
            Cure(
                "copy-the-adapter-weights",
                "Leave one adapter active. Instead of calling `set_adapter`, copy the weights of the adapter that "
                "you want into the active one: `peft.set_peft_model_state_dict(model, weights, adapter_name=active)`.",
                gives_up="The adapters must have the same rank, scale and target modules.",
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="cache-slot-per-layer",
        refines=("shared-code", "static-parameters"),
        shows=_reads_its_cache_slot,
        phrase="each layer reads its own slot of the KV cache",
        explanation="The blocks share their code, but each block picks its slot of the cache by its `layer_idx`. So "
        "torch compiles each block separately.",
        cures=(
            Cure(
                "turn-off-the-kv-cache",
                "If you are not generating, turn the cache off: set `{code}`, and do not pass `use_cache=True`. "
                "Models such as T5 copy their config, so pass `use_cache=False` when you call them.",
                gives_up="`generate` is much slower without the cache.",
                when=lambda clue: not clue.is_generating,
                safe=True,
                action=ModelSetting("$model.config.use_cache = False"),
            ),
            Cure(
                "compile-the-whole-model",
                "Compile the whole model instead of each block.",
                gives_up="One large compile takes longer.",
                safe=True,
            ),
        ),
        traits=(Trait.FROM_SHARING, Trait.ONE_CURE_FOR_ALL),
    ),
    Cause(
        name="growing-kv-cache",
        refines=("int-in-schema", "size-stays-fixed", "static-module-tensor"),
        shows=_has_a_growing_cache,
        phrase="the KV cache grew",
        explanation="`generate` adds to the cache with each token, and torch compiles for several states of the cache.",
        cures=(
            Cure(
                "use-a-static-cache",
                "Give `generate` a cache of a fixed size: set `{code}`.",
                gives_up="The cache takes the memory for the longest output from the start.",
                safe=True,
                action=ModelSetting('$model.generation_config.cache_implementation = "static"'),
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="shared-code",
        refines=("python-index", "argument-type"),
        shows=_serves_several_modules,
        explanation="Different modules or functions run through this code, and they all count towards its recompile "
        "limit. A parametrization such as `weight_norm` gives each layer a class of its own.",
        normal="This is normal: each module or function needs a compile of its own.",
        cures=(
            Cure(
                "compile-around-the-shared-code",
                "If they exceed the limit, compile the whole model that contains these modules: `model = "
                "torch.compile(model)`. For functions that share a decorator, put `@torch.compile` below that "
                "decorator.",
                safe=True,
            ),
        ),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="new-class",
        refines=("argument-type",),
        shows=lambda clue: _is_a_new_class(clue) and {"what": str(clue.guard.old).rpartition(".")[2]},
        phrase="the class of `{of}` was a new one",
        explanation="A class or `namedtuple` that is defined inside a function is a new type each time that function "
        "runs.",
        cures=(
            Cure(
                "define-the-class-once",
                "Define `{code}`, the class of `{of}`, once, at module level.",
                safe=True,
                action=CLASS_ONCE,
            ),
        ),
        traits=(Trait.ENDLESS,),
    ),
    Cause(
        name="argument-type",
        shows=changed(Change.TYPE),
        explanation="Each type needs a compile of its own. A class that is defined inside a function is a new type "
        "each time.",
        cures=(
            Cure(
                "pass-one-type",
                "Convert `{of}` to the same type before each call. For a number, use `torch.as_tensor({of}, "
                "dtype=...)`.",
            ),
        ),
        traits=(Trait.BOUNDED, Trait.FROM_SHARING),
    ),
    Cause(
        name="different-functions",
        refines=("new-object",),
        shows=changed(Change.IDENTITY, text=r"__code__|function|method"),
        phrase="`{of}` was a different function",
        explanation="Torch traces each called function into the graph, so a different function needs a new compile.",
        cures=(
            Cure(
                "call-the-function-outside",
                "Call `{of}` outside the compiled function, and pass in its result.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="new-object",
        shows=changed(Change.IDENTITY),
        explanation="Torch checks that it gets the very same object each time, so each new object needs a compile of "
        "its own.",
        cures=(
            Cure(
                "reuse-the-object",
                "If `{of}` is made anew for each call or for each block, make it once and reuse that same object.",
                safe=True,
            ),
        ),
        traits=(Trait.FROM_SHARING,),
    ),
]

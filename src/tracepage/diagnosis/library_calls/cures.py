"""The cure that names what to compile in place of the code that calls a library."""

from msgspec.structs import replace

from tracepage.diagnosis.cause import AnyCure, Cure
from tracepage.diagnosis.library_calls.modules import Module, is_within
from tracepage.diagnosis.library_calls.troubles import LibraryTrouble
from tracepage.model.finding import AnyFinding
from tracepage.model.text import Public

COMPILE_THE_MODULES: AnyCure = Cure(
    "compile-only-the-modules",
    "Leave the calls into the library uncompiled, and compile only the modules that do the heavy work.",
    gives_up="The code outside those modules runs uncompiled.",
    safe=True,
)
COMPILE_EACH_LAYER: AnyCure = Cure(
    "compile-each-layer",
    "Compile each layer instead of the whole model: `for layer in layers: layer.forward = "
    "torch.compile(layer.forward)`.",
    gives_up="The code outside the layers runs uncompiled.",
    safe=True,
)


def offer_the_parts(root: AnyFinding, trouble: LibraryTrouble) -> None:
    """The names are blanks, so that redaction reaches them."""
    cure = _for_modules(trouble.modules) if trouble.modules else _for_layers(trouble.layers)
    names = [module.name for module in trouble.modules] or trouble.layers
    blanks = {Public(f"part{number}"): name for number, name in enumerate(names)} | {Public("callee"): trouble.library}
    others = [other for other in root.diagnosis.cures if other.name != cure.name]
    others.insert(len(others) if trouble.has_cures_in_place else 0, cure.offer(None))
    root.diagnosis = replace(root.diagnosis, cures=tuple(others), blanks=root.diagnosis.blanks | blanks)


def _for_modules(modules: list[Module]) -> AnyCure:
    statements = [_statement(f"{{part{number}}}", module) for number, module in enumerate(modules)]
    where = "At the end of `__init__`" if all(is_within(one.name, "self") for one in modules) else "In its place"
    text = (
        "Leave the calls into `{callee}` uncompiled, and remove the `torch.compile` that is around them. "
        f"{where}, use {' and '.join(statements)}, with the same options."
    )
    return replace(COMPILE_THE_MODULES, text=text)


def _statement(name: str, module: Module) -> str:
    """Both forms keep the keys of `state_dict`."""
    if module.is_named_by_its_class:
        return f"`.compile()` on your `{name}`"
    one = "block" if module.is_a_list else name
    statement = f"{one}.compile()" if module.compiles_in_place else f"{one}.forward = torch.compile({one}.forward)"
    return f"`for block in {name}: {statement}`" if module.is_a_list else f"`{statement}`"


def _for_layers(layers: list[str]) -> AnyCure:
    classes = [f"`{{part{number}}}`" for number in range(len(layers))]
    text = (
        "The layers trace cleanly, so compile them instead of the whole model: go through the model's `modules()`, "
        f"and call `.compile()` on each {' and '.join(classes)}, with the same options."
    )
    return replace(COMPILE_EACH_LAYER, text=text)

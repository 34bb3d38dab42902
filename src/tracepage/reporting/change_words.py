"""The words for what a comparison cannot call new or fixed."""

from tracepage.model.analysis import Amount
from tracepage.model.changes import BlindSpot, Changes

_CANNOT_SHOW = {
    BlindSpot.CONSOLE: "{side} is console text, which does not show this",
    BlindSpot.OLD_TORCH: "{side} has an older torch, which does not log this",
    BlindSpot.NO_PROFILE: "{side} has no profile",
    BlindSpot.NOT_MEASURED: "this takes `tracepage measure`, and was not measured in {side}",
}


def cannot_show(why: BlindSpot, side: str) -> str:
    return _CANNOT_SHOW[why].format(side=side)


def blind_side(is_in_after: bool) -> str:
    return "the earlier run" if is_in_after else "the later run"


def much_less(amount: Amount | None, *, than: Amount | None) -> str:
    now, before = (one.operations if one else 0 for one in (amount, than))
    return f"much less is compiled: {now:,} operations, where there were {before:,}"


def caveats(changes: Changes) -> list[str]:
    """What a reader must know before they trust the counts of findings."""
    before, after = changes.before, changes.after
    told = []
    if changes.compiles_less:
        drop = much_less(after.amount, than=before.amount)
        told.append(f"Warning: {drop}. If the program still runs the rest, it does so uncompiled.")
    if changes.fixed and after.amount is None:
        told.append("The later run does not show how much is compiled, so what is fixed may only be uncompiled now.")
    if changes.torch_differs:
        versions = (side.versions.get("torch") or "one that does not log its version" for side in (before, after))
        told.append("The runs used different versions of torch: {}, and then {}.".format(*versions))
    return told

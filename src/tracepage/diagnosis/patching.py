"""Applies a cure's action to the user's own files. The files themselves are never written here."""

from functools import cache

from msgspec.structs import replace

from tracepage.diagnosis.actions.action import Action, Site
from tracepage.diagnosis.cause import AnyCure
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.topics import CURES
from tracepage.model.finding import AnyFinding, Offer
from tracepage.source_code.files import SourceCode
from tracepage.source_code.patches import Change, Patch, import_of, patch_of


def patch_for(finding: AnyFinding, cure: Offer | AnyCure, code: SourceCode) -> Patch | None:
    """None if the cure is only words, or its action does not fit the program."""
    action = CURES[cure.name].action
    return patch_at(_site_of(finding, code), action) if action else None


def patch_at(site: Site, action: Action) -> Patch | None:
    return patch_of(_changes(site, action))


def _changes(site: Site, action: Action) -> list[Change]:
    return with_torch_imported(action.changes(site))


def with_torch_imported(changes: list[Change]) -> list[Change]:
    needing_torch = dict.fromkeys(change.file for change in changes if "torch." in change.text)
    return [*(change for file in needing_torch for change in import_of(file, "torch")), *changes]


def withdraw_actions(findings: list[AnyFinding], facts: Facts) -> None:
    """Removes the action from each cure that gives no patch for the source at hand. The cure's text stays."""
    if not facts.code.own_files:
        return
    # Many findings have the very same changes, and checking those means parsing whole files.
    gives_a_patch = cache(lambda changes: patch_of(changes) is not None)

    def checked(cure: Offer, finding: AnyFinding) -> Offer:
        action = CURES[cure.name].action
        fits = action and gives_a_patch(tuple(_changes(_site_of(finding, facts.code), action)))
        return cure if fits else replace(cure, action=None)

    for finding in findings:
        cures = tuple(checked(cure, finding) for cure in finding.diagnosis.cures)
        finding.diagnosis = replace(finding.diagnosis, cures=cures)


def _site_of(finding: AnyFinding, code: SourceCode) -> Site:
    blanks = {str(name): value for name, value in finding.diagnosis.blanks.items()}
    return Site(code, finding.place, finding.function, blanks)

"""Lookups that the catalogue plainly allows. They need no past request."""

from collections.abc import Iterator

from reach_router.catalog.lookups import proposed_lookups
from reach_router.curation.evidence import Observations
from reach_router.curation.suggestion import Suggestion
from reach_router.curation.workspace import Workspace


def missing_lookups(workspace: Workspace, _evidence: Observations | None = None) -> Iterator[Suggestion]:
    catalog = workspace.catalog
    for entry in proposed_lookups(list(catalog), catalog.lookups):
        yield Suggestion(
            kind="lookup",
            tool=entry.get("tool"),
            parameter=entry["parameter"],
            message=f"{entry['from']} lists the names that {entry['parameter']} could be given by",
            remedy="add the lookup to rules/",
            lookup=entry,
        )

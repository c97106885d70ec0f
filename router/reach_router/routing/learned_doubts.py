"""Learned examples make the binder bolder than the catalogue's author did. These doubts hold it back."""

from collections.abc import Iterator

from reach_router.core.decision import Issue
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.hedges import hedge_findings, swallows_a_demand
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.guards.reading import Finding
from reach_router.routing.snapshot import Snapshot

# Each value may be likely while the whole call is not.
_LEAST_ODDS = 0.9


def with_learned_doubts(issues: list[Issue], binding: Binding, snapshot: Snapshot) -> list[Issue]:
    taught = binding.scene.profile.tool.id in snapshot.taught_by
    if not taught or any(issue.code in REFUSALS for issue in issues):
        return issues
    hedges = list(_hedges(binding, snapshot))
    if refusals := [finding for finding in hedges if finding.code in REFUSALS]:
        return [binding.issue(refusals[0])]
    return issues or [binding.issue(finding) for finding in hedges or _unsure(binding)]


def _hedges(binding: Binding, snapshot: Snapshot) -> Iterator[Finding]:
    """A template's words with "don't" added, where the guards know no verb for it to negate."""
    request = binding.scene.request
    near = snapshot.templates.within(request, binding.scene.profile.tool.id) if snapshot.templates else []
    if not near:
        return
    for finding in hedge_findings(binding.reading):
        if not any(finding.trigger in template.sentence for template in near):
            yield finding
    for offer in binding.best.offers:
        if swallows_a_demand(request, offer):
            yield Finding("uncertain_value", offer.start, offer.end, "", offer.slot.name)


def _unsure(binding: Binding) -> list[Finding]:
    tagged = [offer for offer in binding.best.offers if offer.source == "tagger"]
    if not tagged or binding.odds_of(binding.values) >= _LEAST_ODDS:
        return []
    weakest = min(tagged, key=lambda offer: offer.score)
    value = weakest.values[weakest.slot]
    return [Finding("uncertain_value", weakest.start, weakest.end, "", weakest.slot.name, (value,))]

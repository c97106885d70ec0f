"""Learned examples make the binder bolder than the catalogue's author did. These doubts hold it back."""

from collections.abc import Iterator

from reach_router.arguments.binding import Binding
from reach_router.arguments.guards.hedges import hedge_findings
from reach_router.arguments.guards.intent import REFUSALS
from reach_router.arguments.guards.reading import Finding
from reach_router.decision import Issue
from reach_router.routing.snapshot import Snapshot

# Each value may be likely while the whole call is not.
_LEAST_ODDS = 0.7


def with_learned_doubts(issues: list[Issue], binding: Binding, snapshot: Snapshot) -> list[Issue]:
    if any(issue.code in REFUSALS for issue in issues):
        return issues
    hedges = list(_hedges(binding, snapshot))
    if refusals := [finding for finding in hedges if finding.code in REFUSALS]:
        return [binding.issue(refusals[0])]
    return issues or [binding.issue(finding) for finding in hedges or _unsure(binding, snapshot)]


def _hedges(binding: Binding, snapshot: Snapshot) -> Iterator[Finding]:
    """A template's words with "don't" added, where the guards know no verb for it to negate."""
    scene = binding.scene
    near = snapshot.templates.within(scene.request, scene.profile.tool.id) if snapshot.templates else []
    if taught := [one.sentence for one in near if scene.profile.tool.id in snapshot.taught_by]:
        for finding in hedge_findings(binding.reading):
            if not any(finding.trigger in sentence for sentence in taught):
                yield finding


def _unsure(binding: Binding, snapshot: Snapshot) -> list[Finding]:
    if binding.scene.profile.tool.id not in snapshot.taught_by:
        return []
    tagged = [offer for offer in binding.best.offers if offer.source == "tagger"]
    if not tagged or binding.odds_of(binding.values) >= _LEAST_ODDS:
        return []
    weakest = min(tagged, key=lambda offer: offer.score)
    value = weakest.values[weakest.slot]
    return [Finding("uncertain_value", weakest.start, weakest.end, "", weakest.slot.name, (value,))]

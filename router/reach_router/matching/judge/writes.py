"""Sentences that have every word of an order for a write, and are none. Their form alone decides."""

from collections.abc import Iterator
from itertools import pairwise

from reach_router.language.lexicon import words
from reach_router.language.spans import mask
from reach_router.language.text import Token
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.hedges import unknown_words
from reach_router.matching.arguments.guards.reading import GuardHit
from reach_router.matching.arguments.guards.verbs import Verb


def is_no_order(finding: GuardHit, binding: Binding) -> bool:
    reading, clause = binding.reading, binding.view.request.clause_at(finding.start)
    if not reading.strict:
        return False
    if finding.code == "question":  # "was order 7 cancelled?"
        # A tool with no declared effect and no known verb may well be a read, which people put as a question.
        is_declared = "effect" in reading.view.profile.tool.model_fields_set
        is_named = bool(reading.action.kinds - {"read"} and reading.own_verbs)
        return is_declared or is_named or finding.trigger == "past"
    if finding.code == "reported_action":  # "order 7 cancelled", with no call in another clause
        return finding.trigger in ("past", "ongoing") and not reading.bound & ~mask(clause.start, clause.end)
    if finding.code == "doubtful_order":  # "oh sure, cancel order 7"
        return bool(reading.cues_in(finding.start, finding.end, "mockery"))
    if finding.code == "other_action":  # "remind me to cancel order 7"
        own = next((verb for verb in reading.own_verbs if not verb.noun), None)
        return own is not None and finding.end <= own.start < clause.end
    return False


def strange_words(binding: Binding) -> Iterator[GuardHit]:
    """For an action that destroys: words that the tool has nowhere, where they may turn the order."""
    reading = binding.reading
    verbs = [verb for verb in reading.own_verbs if not verb.noun and not verb.past]
    if not (reading.strict and reading.action.destroys and verbs and binding.best.offers):
        return
    verb = next((verb for verb in verbs if verb.commands), verbs[0])
    for token in (*_around_the_order(binding, verb), *_owned_things(binding, verb)):
        if unknown_words(reading, token.start, token.end):
            yield GuardHit("unexplained_words", token.start, token.end)


def _around_the_order(binding: Binding, verb: Verb) -> list[Token]:
    """The rest of its clause ("student 7's brother"), and the word before a verb that is no order."""
    request, last = binding.view.request, binding.best.offers[-1].end
    clause = request.clause_at(verb.start)
    before = [] if verb.commands else request.tokens_in(clause.start, verb.start)[-1:]
    after = request.tokens_in(last, clause.end) if verb.end <= last else []
    return [*before, *(token for token in after if not binding.reading.segment_at(token.start).talk)]


def _owned_things(binding: Binding, verb: Verb) -> list[Token]:
    """To cancel "the exam of course 7" is not to cancel the course."""
    request = binding.view.request
    ids = (one for one in binding.best.offers if one.slot.kind == "id" or one.slot.sort == "identifier")
    if (owner := next(ids, None)) is None:
        return []
    before = request.tokens_in(max(verb.end, request.clause_at(owner.start).start), owner.start)
    return [thing for thing, link in pairwise(before) if link.word in words("belonging")]

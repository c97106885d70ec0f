"""Whether the request negates, takes back or only supposes the tool's own action."""

from itertools import pairwise

from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_light, words
from reach_router.matching.arguments.guards.reading import NEAR, GuardHit, Reading
from reach_router.matching.arguments.guards.verbs import Verb

_ENDING = frozenset({"cancel", "undo", "disable"})


def refusal(reading: Reading) -> GuardHit | None:
    if reading.strict and (undone := _undone(reading)):
        return undone
    verbs = [verb for verb in reading.own_verbs if not verb.noun]
    if reading.strict and not verbs:
        verbs = reading.own_verbs or [verb for verb in reading.verbs if _stands_in(reading, verb)]
    # A verb as light as "get" may be the tool's, but does not outweigh the one that is negated.
    verbs = [verb for verb in verbs if not is_light(reading.phrase(verb))] or verbs
    scopes = [_negated(reading, verb) or _supposed(reading, verb) for verb in verbs]
    live = [verb for verb, scope in zip(verbs, scopes, strict=True) if scope is None and not verb.past]
    if not live:
        return next(filter(None, reversed(scopes)), None)
    if not reading.strict:
        return None
    last = scopes[-1]
    return last if last and last.code == "negated_action" else _retraction(reading, live[0])


def _stands_in(reading: Reading, verb: Verb) -> bool:
    """In "do not put M3 into C9", a neutral verb with the arguments does the work of the tool's own."""
    segment = reading.segment_at(verb.start)
    return verb.key in words("neutral_verb") and reading.is_bound(verb.end, segment.end) and not segment.talk


def _undone(reading: Reading) -> GuardHit | None:
    """The action as the object of a verb that ends things: "stop cancelling", "undo the refund"."""
    for first, second in pairwise(reading.verbs):
        if first.kinds.isdisjoint(_ENDING) or not first.commands or not second.own:
            continue
        between = list(reading.request.words_in(first.end, min(second.start, first.end + NEAR)))
        if (
            len(between) > 1
            or set(between) - words("determiner")
            or reading.is_bound(first.end, second.start)
        ):
            continue
        # Two Chinese verbs of one kind in a row (冻结挂失) only stress each other.
        if not first.own or (not grammar_of(first.key).chains_verbs and second.key in reading.action.keys):
            return GuardHit("negated_action", first.start, second.end, reading.phrase(first))
    return None


def _negated(reading: Reading, verb: Verb) -> GuardHit | None:
    segment = reading.segment_at(verb.start)
    roles = ("prohibition", "negation", "retraction") if reading.strict else ("prohibition", "retraction")
    cues = reading.cues_in(max(segment.start, verb.start - 80), verb.start, *roles)
    if not cues:
        return None
    cue = cues[-1]
    between = set(reading.request.words_in(cue.end, verb.start))
    reach = 3 if "prohibition" in cue.value and reading.strict else 0
    if len(reading.weighty_words(cue.end, verb.start)) > reach:
        return None
    only_retracts = cue.value.isdisjoint(roles[:-1])
    if only_retracts and (between or not reading.strict):
        return None
    if reading.cues_in(segment.start, cue.start, "condition"):
        return None
    before = list(reading.request.words_in(max(segment.start, cue.start - 20), cue.start))
    # "I don't see my orders" asks for them.
    if not reading.strict and before and before[-1] in words("subject") and not between & words("wanting"):
        return None
    return GuardHit("negated_action", cue.start, verb.end, reading.phrase(cue))


def _supposed(reading: Reading, verb: Verb) -> GuardHit | None:
    clause = reading.request.clause_at(verb.start)
    for cue in reading.cues_in(max(clause.start, verb.start - 120), verb.start, "supposition"):
        weighty = reading.weighty_words(cue.end, verb.start)
        follows = not words("consequence").isdisjoint(reading.request.words_in(cue.end, verb.start))
        if "condition" in cue.value and (len(weighty) > 1 or follows):
            continue
        if reading.strict or not (weighty or is_light(reading.phrase(verb))):
            return GuardHit("hypothetical_action", cue.start, verb.end, reading.phrase(cue))
    if reading.strict:  # in Chinese the cue may follow: 取消了会怎样
        for cue in reading.cues_in(verb.end, min(clause.end, verb.end + 60), "supposition"):
            if "condition" not in cue.value and grammar_of(reading.phrase(cue)).cues_trail:
                return GuardHit("hypothetical_action", verb.start, cue.end, reading.phrase(cue))
    return None


def _retraction(reading: Reading, verb: Verb) -> GuardHit | None:
    """A clause after the order that takes it back and says nothing more: "actually, don't"."""
    length = len(reading.view.text.lower)
    for cue in reading.cues_in(verb.end, length, "retraction", "prohibition", "withdrawal"):
        if "withdrawal" in cue.value and (
            reading.bound >> cue.end or reading.request.values_in(cue.end, length)
        ):
            continue  # a value follows, so this only corrects one
        clause = reading.request.clause_at(cue.start)
        left, right = max(clause.start, cue.start - 60), min(clause.end, cue.end + 60)
        others = set(reading.request.words_in(left, cue.start)) & words("subject") - words("speaker")
        if others or reading.weighty_words(left, cue.start) or reading.is_bound(cue.end, right):
            continue
        if "retraction" in cue.value or not reading.weighty_words(cue.end, right):
            return GuardHit("negated_action", cue.start, right, reading.phrase(cue))
    return None

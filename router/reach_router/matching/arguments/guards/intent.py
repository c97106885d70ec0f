"""Whether the request orders the tool's action: now, outright, and nothing else."""

from collections.abc import Iterator

from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_light, words
from reach_router.language.request import Cue
from reach_router.matching.arguments.guards.reading import NEAR, GuardHit, Reading
from reach_router.matching.arguments.guards.refusals import refusal
from reach_router.matching.arguments.guards.verbs import Verb

# These end the request: no later answer can turn it into a call.
REFUSALS = frozenset({"negated_action", "hypothetical_action", "opposite_action"})


def intent_findings(reading: Reading) -> Iterator[GuardHit]:
    if refused := refusal(reading):
        yield refused
        return
    yield from _conditions(reading)
    yield from _other_actions(reading)
    if reading.strict:
        yield from _not_an_order(reading)
        yield from _doubtful_order(reading)


def _conditions(reading: Reading) -> Iterator[GuardHit]:
    for cue in reading.cues_in(0, len(reading.view.text.lower), "condition"):
        if _is_condition(reading, cue):
            clause = reading.request.clause_at(cue.start)
            # 的话 closes its condition.
            closes = cue.end == clause.end or reading.phrase(cue) in words("closing_condition")
            start, end = (clause.start, cue.end) if closes else (cue.start, clause.end)
            yield GuardHit("condition", start, end, reading.phrase(cue))
            return


def _is_condition(reading: Reading, cue: Cue) -> bool:
    segment = reading.segment_at(cue.start)
    if reading.strict:
        opens = (
            not reading.weighty_words(max(segment.start, cue.start - 60), cue.start)
            and cue.start - segment.start < 6
        )
        return (
            "narrative" not in cue.value
            or not segment.talk
            or (opens and not grammar_of(reading.phrase(cue)).cues_trail)
        )
    if "strict_condition" in cue.value:
        return True
    # For a read, "if I go to Peru" is a circumstance and "check if" a question.
    follows_value = reading.is_bound(max(0, cue.start - 3), cue.start)
    leaves_words = not reading.is_bound(cue.end, segment.end)
    return follows_value and leaves_words and cue.value.isdisjoint({"supposition", "narrative"})


def _other_actions(reading: Reading) -> Iterator[GuardHit]:
    ordered = [verb for verb in reading.own_verbs if not verb.past and (verb.commands or not verb.noun)]
    for verb in reading.verbs:
        if not _orders_something_else(reading, verb):
            continue
        segment = reading.segment_at(verb.start)
        opposed = reading.action.opposes(verb)
        alongside = any(segment.start <= own.start < segment.end for own in ordered)
        leads = not reading.weighty_words(max(segment.start, verb.start - 60), verb.start)
        should_lead = grammar_of(verb.key).verb_leads
        if _may_be_a_noun(reading, verb, bool(ordered)) and (not opposed or (alongside and not should_lead)):
            continue
        if not reading.strict and (is_light(reading.phrase(verb)) or not leads):
            continue
        # "Issue a refund" is one action.
        if alongside and should_lead and not opposed and ("create" in verb.kinds or not leads):
            continue
        if ordered and not alongside:
            yield GuardHit("second_action", verb.start, segment.end, verb.key)
        elif opposed and not ordered and reading.strict:
            yield GuardHit("opposite_action", verb.start, verb.end, verb.key)
        else:
            yield GuardHit("other_action", verb.start, verb.end, verb.key)


def _orders_something_else(reading: Reading, verb: Verb) -> bool:
    if verb.own or not verb.commands or not verb.kinds or verb.key in words("neutral_verb"):
        return False
    near = verb.start - NEAR, verb.end + NEAR
    # The verb in 付款账户 only names an end of the movement.
    phrases = [cue for cue in reading.cues_in(*near, "from", "to") if cue.end > verb.end + 1]
    phrases += reading.cues_in(*near, "courtesy", "correction")
    if reading.segment_at(verb.start).talk or any(cue.start <= verb.start < cue.end for cue in phrases):
        return False
    neutral_but_for_particle = verb.key.partition(" ")[0] in words("neutral_verb")
    return not neutral_but_for_particle or "read" in verb.kinds or reading.action.opposes(verb)


def _may_be_a_noun(reading: Reading, verb: Verb, order_elsewhere: bool) -> bool:
    profile = reading.view.profile
    following = next(reading.request.words_in(verb.end, reading.segment_at(verb.start).end), "")
    if verb.key not in profile.vocabulary or following in words("determiner") | words("object"):
        return False
    return order_elsewhere or verb.key in profile.links or not grammar_of(verb.key).has_articles


def _not_an_order(reading: Reading) -> Iterator[GuardHit]:
    live = [verb for verb in reading.own_verbs if not verb.past]
    if not live or (all(verb.noun for verb in live) and len(live) < len(reading.own_verbs)):
        if past := [verb for verb in reading.own_verbs if verb.past]:
            reported = GuardHit("reported_action", past[0].start, past[0].end, "past")
            yield _question_about(reading, past[0]) or reported
        elif question := _question(reading, 0, len(reading.view.text.lower)):
            yield question
        elif reading.action.kinds and not _values_give_the_order(reading):
            yield GuardHit("no_action", 0, len(reading.view.text.lower), "none")
        return
    if all(reading.phrase(verb).endswith("ing") and not verb.commands and not verb.noun for verb in live):
        yield GuardHit("reported_action", live[0].start, live[0].end, "ongoing")
    questions = [_question(reading, verb.start, verb.end) for verb in live]
    if all(questions):
        yield from filter(None, questions[:1])
    for cue in reading.cues_in(0, len(reading.view.text.lower), "report"):
        if all(reading.segment_at(verb.start) == reading.segment_at(cue.start) for verb in live):
            yield GuardHit("reported_action", cue.start, cue.end, reading.phrase(cue))
            return


def _doubtful_order(reading: Reading) -> Iterator[GuardHit]:
    """Signs outside the verb's own phrase that the order is mocked, quoted, supposed or changed."""
    text = reading.view.text
    for cue in reading.cues_in(0, len(text.lower), "mockery", "supposition", "correction"):
        segment = reading.segment_at(cue.start)
        supposes = "supposition" in cue.value and "condition" not in cue.value and not segment.talk
        # In "turn it on, I mean off" only the particle is corrected.
        following = list(reading.request.words_in(cue.end, reading.request.clause_at(cue.start).end))
        turns = "correction" in cue.value and following[:1] and following[0] in words("particle")
        if "mockery" in cue.value or supposes or (turns and not reading.is_bound(cue.end, segment.end)):
            yield GuardHit("doubtful_order", cue.start, cue.end, reading.phrase(cue))
    for verb in reading.own_verbs:
        start = reading.request.clause_at(verb.start).start
        opener = list(reading.request.words_in(max(0, start - NEAR), start))[-2:]
        if verb.commands and opener[1:] == [":"] and opener[0] in words("quoting"):
            yield GuardHit("doubtful_order", max(0, start - len(opener[0]) - 1), verb.end, opener[0])
    for segment in reading.segments:
        follows_order = segment.talk and reading.bound and not reading.bound >> segment.start
        if follows_order and (question := _question(reading, segment.start, segment.end)):
            yield question._replace(code="doubtful_order")


def _question_about(reading: Reading, verb: Verb) -> GuardHit | None:
    """What is told of the past orders nothing, so here a question mark is enough: "order 7 cancelled?"."""
    clause = reading.request.clause_at(verb.start)
    asks = "?" in clause.closing or _question(reading, verb.start, verb.end)
    return GuardHit("question", clause.start, clause.end, "past") if asks else None


def _question(reading: Reading, start: int, end: int) -> GuardHit | None:
    clause = reading.request.clause_at(start)
    left, right = max(clause.start, start - 120), min(clause.end, end + 120)
    for cue in reading.cues_in(left, right, "inquiry"):
        if (
            grammar_of(reading.phrase(cue)).cues_trail
            or cue.start < start
            or not reading.weighty_words(left, cue.start)
        ):
            return GuardHit("question", cue.start, right, reading.phrase(cue))
    opening = reading.request.tokens_in(left, right)[:1]
    polite = any(cue.start <= left + 1 for cue in reading.cues_in(left, right, "courtesy"))
    if (
        opening
        and opening[0].word in words("asking")
        and not polite
        and (opening[0].word not in words("wanting") or "?" in clause.closing)
    ):
        return GuardHit("question", opening[0].start, right, opening[0].word)
    return None


def _values_give_the_order(reading: Reading) -> bool:
    """Several values that only this call can use need no verb: "two towels to room 12"."""
    text = reading.view.text
    polite = reading.cues_in(0, len(text.lower), "courtesy")
    states = any(
        token.word in words("stating") and not reading.is_bound(token.start, token.end)
        for segment in reading.segments
        if reading.is_bound(segment.start, segment.end)
        for token in reading.request.tokens_in(segment.start, segment.end)
    )
    asks = not polite and any(mark in text.lower for mark in words("question_mark"))
    return reading.arguments > 1 and not (reading.action.destroys or states or asks)

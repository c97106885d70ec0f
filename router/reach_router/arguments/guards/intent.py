"""Whether the request orders the tool's action: now, outright, and nothing else."""

from collections.abc import Iterator
from itertools import pairwise

from reach_router.arguments.guards.reading import Finding, Reading
from reach_router.arguments.guards.verbs import Verb
from reach_router.language.lexicon import is_light, words
from reach_router.preparse.request import Cue

# These end the request: no later answer can turn it into a call.
REFUSALS = frozenset({"negated_action", "hypothetical_action", "opposite_action"})


def intent_findings(reading: Reading) -> Iterator[Finding]:
    if refusal := _refusal(reading):
        yield refusal
        return
    yield from _conditions(reading)
    yield from _other_actions(reading)
    if reading.strict:
        yield from _not_an_order(reading)


def _refusal(reading: Reading) -> Finding | None:
    verbs = [verb for verb in reading.own_verbs if not verb.noun] or reading.own_verbs * reading.strict
    # A verb as light as "get" may be the tool's, but does not outweigh the one that is negated.
    verbs = [verb for verb in verbs if not is_light(reading.phrase(verb))] or verbs
    if reading.strict and (undone := _undone(reading)):
        return undone
    scopes = [_negated(reading, verb) or _supposed(reading, verb) for verb in verbs]
    live = [verb for verb, scope in zip(verbs, scopes, strict=True) if scope is None and not verb.past]
    if any(scopes) and (not live or (scopes[-1] and scopes[-1].code == "negated_action" and reading.strict)):
        return next(scope for scope in reversed(scopes) if scope)
    if live and reading.strict:
        return _retraction(reading, live[0])
    return None


def _undone(reading: Reading) -> Finding | None:
    """The action as the object of a verb that ends things: "stop cancelling", "undo the refund"."""
    for first, second in pairwise(reading.verbs):
        between = list(reading.request.words_in(first.end, min(second.start, first.end + 30)))
        ends = not first.kinds.isdisjoint({"cancel", "undo", "disable"}) and first.commands
        if (
            ends
            and second.own
            and set(between) <= words("determiner")
            and len(between) < 2
            and not reading.is_bound(first.end, second.start)
        ):
            # Two Chinese verbs of one kind in a row (冻结挂失) only stress each other.
            if not first.own or (first.key.isascii() and second.key in reading.action.keys):
                return Finding("negated_action", first.start, second.end, reading.phrase(first))
    return None


def _negated(reading: Reading, verb: Verb) -> Finding | None:
    segment = reading.segment_at(verb.start)
    roles = ("prohibition", "negation") if reading.strict else ("prohibition",)
    for cue in reversed(
        reading.cues_in(max(segment.start, verb.start - 80), verb.start, *roles, "retraction")
    ):
        between = reading.weighty_words(cue.end, verb.start)
        if len(between) > (3 if "prohibition" in cue.value and reading.strict else 0):
            return None
        if cue.value.isdisjoint(roles) and (
            not reading.strict or list(reading.request.words_in(cue.end, verb.start))
        ):
            return None
        if reading.cues_in(segment.start, cue.start, "condition"):
            return None
        before = list(reading.request.words_in(max(segment.start, cue.start - 20), cue.start))
        wishes = set(reading.request.words_in(cue.end, verb.start)) & words("wanting")
        # "I don't see my orders" asks for them.
        if not reading.strict and before and before[-1] in words("subject") and not wishes:
            return None
        return Finding("negated_action", cue.start, verb.end, reading.phrase(cue))
    return None


def _supposed(reading: Reading, verb: Verb) -> Finding | None:
    clause = reading.request.clause_at(verb.start)
    for cue in reading.cues_in(max(clause.start, verb.start - 120), verb.start, "supposition"):
        between = list(reading.request.words_in(cue.end, verb.start))
        if "condition" in cue.value and (
            len(reading.weighty_words(cue.end, verb.start)) > 1 or set(between) & words("consequence")
        ):
            continue
        if reading.strict or not (
            is_light(reading.phrase(verb)) or reading.weighty_words(cue.end, verb.start)
        ):
            return Finding("hypothetical_action", cue.start, verb.end, reading.phrase(cue))
    if reading.strict:
        for cue in reading.cues_in(verb.end, min(clause.end, verb.end + 60), "supposition"):
            if "condition" not in cue.value and not reading.phrase(cue).isascii():
                return Finding("hypothetical_action", verb.start, cue.end, reading.phrase(cue))
    return None


def _retraction(reading: Reading, verb: Verb) -> Finding | None:
    """A clause after the order that takes it back and says nothing more: "actually, don't"."""
    for cue in reading.cues_in(
        verb.end, len(reading.scene.text.lower), "retraction", "prohibition", "withdrawal"
    ):
        clause = reading.request.clause_at(cue.start)
        left, right = max(clause.start, cue.start - 60), min(clause.end, cue.end + 60)
        if "withdrawal" in cue.value and reading.bound >> cue.end:
            continue
        subjects = set(reading.request.words_in(left, cue.start)) & words("subject") - words("speaker")
        said = reading.weighty_words(left, cue.start) + reading.weighty_words(cue.end, right)
        if not subjects and (
            not said or ("retraction" in cue.value and not reading.weighty_words(left, cue.start))
        ):
            return Finding("negated_action", cue.start, right, reading.phrase(cue))
    return None


def _conditions(reading: Reading) -> Iterator[Finding]:
    for cue in reading.cues_in(0, len(reading.scene.text.lower), "condition"):
        if _is_condition(reading, cue):
            clause = reading.request.clause_at(cue.start)
            # 的话 closes its condition.
            closes = cue.end == clause.end or reading.phrase(cue) in words("closing_condition")
            start, end = (clause.start, cue.end) if closes else (cue.start, clause.end)
            yield Finding("condition", start, end, reading.phrase(cue))
            return


def _is_condition(reading: Reading, cue: Cue) -> bool:
    segment = reading.segment_at(cue.start)
    if reading.strict:
        opens = (
            not reading.weighty_words(max(segment.start, cue.start - 60), cue.start)
            and cue.start - segment.start < 6
        )
        return "narrative" not in cue.value or not segment.talk or (opens and reading.phrase(cue).isascii())
    if "strict_condition" in cue.value:
        return True
    # For a read, "if I go to Peru" is a circumstance and "check if" a question.
    follows_value = reading.is_bound(max(0, cue.start - 3), cue.start)
    leaves_words = not reading.is_bound(cue.end, segment.end)
    return follows_value and leaves_words and cue.value.isdisjoint({"supposition", "narrative"})


def _other_actions(reading: Reading) -> Iterator[Finding]:
    ordered = [verb for verb in reading.own_verbs if not verb.past and (verb.commands or not verb.noun)]
    vocabulary = reading.scene.profile.vocabulary
    for verb in reading.verbs:
        if verb.own or not verb.commands or not verb.kinds or verb.key in words("neutral_verb"):
            continue
        opposed = reading.action.opposes(verb)
        if any(
            cue.start <= verb.start < cue.end
            for cue in reading.cues_in(verb.start - 30, verb.end + 30, "courtesy", "correction")
        ):
            continue
        segment = reading.segment_at(verb.start)
        leads = not reading.weighty_words(max(segment.start, verb.start - 60), verb.start)
        takes_object = next(reading.request.words_in(verb.end, segment.end), "") in words(
            "determiner"
        ) | words("object")
        is_noun = (
            verb.key in vocabulary
            and not takes_object
            and (verb.key in reading.scene.profile.links or not verb.key.isascii() or ordered)
        )
        alongside = [own for own in ordered if segment.start <= own.start < segment.end]
        if segment.talk or (is_noun and (not opposed or (alongside and not verb.key.isascii()))):
            continue
        if not opposed and verb.key.partition(" ")[0] in words("neutral_verb") and "read" not in verb.kinds:
            continue
        if not reading.strict and (is_light(reading.phrase(verb)) or not leads):
            continue
        if alongside and (verb.kinds & {"create"} or not leads) and not opposed and verb.key.isascii():
            continue
        if ordered and not alongside:
            yield Finding("second_action", verb.start, segment.end, verb.key)
        elif opposed and not ordered and reading.strict:
            yield Finding("opposite_action", verb.start, verb.end, verb.key)
        else:
            yield Finding("other_action", verb.start, verb.end, verb.key)


def _not_an_order(reading: Reading) -> Iterator[Finding]:
    live = [verb for verb in reading.own_verbs if not verb.past]
    if not live or (all(verb.noun for verb in live) and len(live) < len(reading.own_verbs)):
        if past := [verb for verb in reading.own_verbs if verb.past]:
            yield Finding("reported_action", past[0].start, past[0].end, "past")
        elif question := _question(reading, 0, len(reading.scene.text.lower)):
            yield question
        elif reading.action.kinds and not _values_give_the_order(reading):
            yield Finding("no_action", 0, len(reading.scene.text.lower), "none")
        return
    questions = [_question(reading, verb.start, verb.end) for verb in live]
    if all(questions):
        yield from filter(None, questions[:1])
    for cue in reading.cues_in(0, len(reading.scene.text.lower), "report"):
        if all(reading.segment_at(verb.start) == reading.segment_at(cue.start) for verb in live):
            yield Finding("reported_action", cue.start, cue.end, reading.phrase(cue))
            return


def _question(reading: Reading, start: int, end: int) -> Finding | None:
    clause = reading.request.clause_at(start)
    left, right = max(clause.start, start - 120), min(clause.end, end + 120)
    for cue in reading.cues_in(left, right, "inquiry"):
        if (
            not reading.phrase(cue).isascii()
            or cue.start < start
            or not reading.weighty_words(left, cue.start)
        ):
            return Finding("question", cue.start, right, reading.phrase(cue))
    opening = reading.request.tokens_in(left, right)[:1]
    polite = any(cue.start <= left + 1 for cue in reading.cues_in(left, right, "courtesy"))
    if (
        opening
        and opening[0].word in words("asking")
        and not polite
        and (opening[0].word not in words("wanting") or "?" in clause.closing)
    ):
        return Finding("question", opening[0].start, right, opening[0].word)
    return None


def _values_give_the_order(reading: Reading) -> bool:
    """Several values that only this call can use need no verb: "two towels to room 12"."""
    text = reading.scene.text
    polite = reading.cues_in(0, len(text.lower), "courtesy")
    states = any(
        token.word in words("stating") and not reading.is_bound(token.start, token.end)
        for segment in reading.segments
        if reading.is_bound(segment.start, segment.end)
        for token in reading.request.tokens_in(segment.start, segment.end)
    )
    asks = not polite and any(mark in text.lower for mark in words("question_mark"))
    return reading.arguments > 1 and not (reading.action.destroys or states or asks)

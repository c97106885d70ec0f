"""The few rules that stand above the judge: whatever its chance, a call that breaks one is not ready."""

from collections.abc import Iterator

import numpy as np

from reach_router.language.lexicon import is_function, is_light, words
from reach_router.language.words import stem
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.coverage import cut_literals
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.guards.reading import GuardHit
from reach_router.matching.arguments.slots import CHOICES
from reach_router.matching.judge.asides import asides
from reach_router.matching.judge.leftovers import Leftovers
from reach_router.matching.judge.writes import is_no_order
from reach_router.matching.network.network import ToolScore
from reach_router.matching.network.roles import Role
from reach_router.matching.network.schemas import covered

_VALUES = (Role.VALUE, Role.CHOICE, Role.CONDITION, Role.SECOND_ACTION)
# A guard's finding of these codes is a rule, unless the network sees none of these roles in its words.
_ROLES_BEHIND = {
    "negated_action": (Role.NEGATION, Role.RETRACTION),
    "hypothetical_action": (Role.SUPPOSITION, Role.QUESTION, Role.CONDITION),
    "condition": (Role.CONDITION, Role.SUPPOSITION, Role.RETRACTION),
    "second_action": (Role.SECOND_ACTION, Role.RETRACTION),
    "other_action": (Role.SECOND_ACTION,),
    "question": (Role.QUESTION, Role.SUPPOSITION),
    "reported_action": (Role.REPORT,),
    "doubtful_order": (Role.RETRACTION, Role.QUESTION, Role.SUPPOSITION, Role.REPORT),
    **dict.fromkeys(("unbound_value", "unsupported_filter", "negated_value", "alternative"), _VALUES),
    **dict.fromkeys(("approximate_value", "relative_value"), _VALUES),
}
_SEEN = (0.15, 0.03)  # in a read and in a write
_SEEN_AS_A_VALUE = 0.4
# With no guard to agree, a role needs this probability in a read and in a write. A write fails closed.
_LEARNED = {
    Role.NEGATION: ("negated_action", 0.8, 0.7),
    Role.SUPPOSITION: ("hypothetical_action", 0.9, 0.7),
    Role.QUESTION: ("question", 0.9, 0.6),
    Role.REPORT: ("reported_action", 0.9, 0.5),
    Role.CONDITION: ("condition", 0.8, 0.5),
    Role.SECOND_ACTION: ("second_action", 0.8, 0.5),
    Role.RETRACTION: ("doubtful_order", 0.8, 0.7),
}
CLAUSE_ROLES = (Role.CONDITION, Role.SECOND_ACTION, Role.RETRACTION)
_HARMLESS = -2.0  # the log odds up to which a clause beside a write is let pass
_SURE = 0.8
_HARMFUL = 0.1  # the probability from which a stray negation or qualifier is asked about
_CONCEIVABLE = -4.0  # the log odds from which an unknown word may be a member of an enum
# A near miss: a tool fits no better than this, and a word asks for something else with that probability.
_MISFITS, _ELSEWHERE = 1.0, 0.9
_SUITS = 3.0  # the fit, in log odds, from which the network knows better than a list of verbs
_NARROWING = 0.5  # the probability from which a word that no parameter takes is taken for a filter


def is_rule(finding: GuardHit, binding: Binding, leftovers: Leftovers, score: ToolScore | None) -> bool:
    if finding.code == "opposite_action":
        return score is None or score.fit < _SUITS
    if finding.code == "no_action":
        return _only_names_slots(binding) and not _chooses_its_action(binding, score)
    if (
        finding.code in ("other_action", "second_action")
        and score
        and _is_unserved(finding, leftovers, score)
    ):
        return True
    if (
        finding.code == "second_action"
        and binding.reading.strict
        and _is_a_demand(finding, binding, leftovers)
    ):
        return True
    if is_no_order(finding, binding):
        return True
    roles = _ROLES_BEHIND.get(finding.code)
    if roles is None or not leftovers.words:
        return roles is not None and finding.code != "other_action"
    if roles is not _VALUES:
        request = binding.view.request
        clause = request.clause_at(finding.start).start, request.clause_at(finding.end - 1).end
        return leftovers.within(*clause, roles) >= _SEEN[binding.reading.strict]
    # The 3 of "we had 3 outages this week" is a value, and no part of the call.
    is_background = leftovers.around(finding.start, finding.end, Role.ASIDE) > 0.5
    return leftovers.within(finding.start, finding.end, roles) >= _SEEN_AS_A_VALUE and not is_background


def _chooses_its_action(binding: Binding, score: ToolScore | None) -> bool:
    """In "pause monitor 7", the verb may be a member of the enum that says what the tool is to do."""
    choices = (one.slot for one in binding.best.offers if one.slot.kind in CHOICES)
    is_chosen = any(slot.parameter.required and not slot.states_a_reason for slot in choices)
    return is_chosen and score is not None and score.fit >= _SUITS


def _is_a_demand(finding: GuardHit, binding: Binding, leftovers: Leftovers) -> bool:
    """Half of a compound write must not run: other words are excused only as talk, or by an argument."""
    if not leftovers.words or binding.reading.is_bound(finding.start, finding.end):
        return False
    own = covered(leftovers.words, finding.start, finding.end)
    return bool(leftovers.roles[own, Role.ASIDE].mean() < 0.5)


def _further_demands(binding: Binding, leftovers: Leftovers) -> Iterator[GuardHit]:
    """A later clause in words that the tool has nowhere: "…, then frobnicate it"."""
    reading, profile = binding.reading, binding.view.profile
    for start, end, talk in reading.segments[1:]:
        verbs = [verb for verb in reading.verbs_in(start, end) if verb.kinds and not verb.noun]
        is_joined = any(cue.start <= start + 1 for cue in reading.cues_in(start, end, "conjunction"))
        if reading.strict or profile.tool.examples:
            orders = (is_joined or bool(verbs)) and reading.is_bound(0, start)
        else:  # a description has few words, so only a verb that changes something stands out
            orders = is_joined and any(
                verb.commands and not verb.own and "read" not in verb.kinds for verb in verbs
            )
        is_new = any(stem(word) not in profile.vocabulary for word in reading.weighty_words(start, end))
        finding = GuardHit("second_action", start, end)
        if (
            orders
            and is_new
            and (not talk or _acts_on_it(binding, start, end))
            and _is_a_demand(finding, binding, leftovers)
            and not _is_the_only_order(binding, finding)
        ):
            yield finding


def _acts_on_it(binding: Binding, start: int, end: int) -> bool:
    """A clause that ends in an unknown word and its object is an order, though no list has the verb."""
    said = [word for word in binding.view.request.words_in(start, end) if word.isalpha()]
    return (
        len(said) > 1 and said[-1] in words("object") and all(word in words("leading") for word in said[:-2])
    )


def _is_unserved(finding: GuardHit, leftovers: Leftovers, score: ToolScore) -> bool:
    """The network agrees that the words of another verb ask for what this tool does not give."""
    own = covered(leftovers.words, finding.start, finding.end)
    unserved = (score.other + score.extra) * leftovers.free + leftovers.chances(Role.CHOICE)
    doubts_the_tool = finding.code == "second_action" or score.fit < 0
    return doubts_the_tool and bool(unserved[own].max(initial=0) >= _NARROWING)


def learned_findings(binding: Binding, leftovers: Leftovers, score: ToolScore) -> Iterator[GuardHit]:
    """What the network finds by itself, where no list of cues could."""
    strict = binding.reading.strict
    for role, (code, *cuts) in _LEARNED.items():
        chances = leftovers.in_phrases(role) if role in CLAUSE_ROLES else leftovers.chances(role)
        if chances.max(initial=0) >= cuts[strict]:
            finding = GuardHit(code, *leftovers.phrase(chances))
            yield from [] if _is_ordinary(finding, binding) else [finding]
    for aside in asides(leftovers, binding.view.text.lower) if strict else ():
        if aside.odds > _HARMLESS:
            yield GuardHit("doubtful_order", aside.start, aside.end)
    empty = words("article") | words("linking")
    verbs = {verb.start for verb in binding.reading.own_verbs}  # a misspelt one is strange to the network
    may_narrow = [word.english not in empty and word.start not in verbs for word in leftovers.words]
    narrowing = score.extra * leftovers.free * may_narrow
    if binding.view.profile.slots and narrowing.max(initial=0) >= _NARROWING:
        with_its_phrase = np.maximum(narrowing, narrowing.max() * leftovers.chances(Role.CHOICE) / 2)
        yield narrowing_finding(binding, *leftovers.phrase(with_its_phrase))
    unserved = score.other * leftovers.free
    if (
        not binding.view.profile.tool.examples
        and score.fit < _MISFITS
        and unserved.max(initial=0) >= _ELSEWHERE
    ):
        yield GuardHit("uncertain_tool", *leftovers.phrase(unserved))
    for word, is_bound in zip(leftovers.words, leftovers.bound, strict=True):
        if word.skipped and not is_bound:
            yield GuardHit("unexplained_words", word.start, word.end)
    yield from _unknown_filters(binding, leftovers, score)
    yield from _negated_names(binding, leftovers, score)
    yield from _stray_negations(binding, leftovers)
    yield from _further_demands(binding, leftovers)
    yield from _demand_on_a_read(binding, score)


def _unknown_filters(binding: Binding, leftovers: Leftovers, score: ToolScore) -> Iterator[GuardHit]:
    """A word that the tool has nowhere, and that may be a member of an open enum: "returned orders"."""
    profile = binding.view.profile
    unfilled = [slot for slot in profile.slots if slot.kind == "enum" and slot not in binding.values]
    offers = [offer for offer in binding.offers if offer.slot in unfilled and offer.score > _CONCEIVABLE]
    subject = binding.knowledge.text.name_stems
    for index, word in enumerate(leftovers.words) if unfilled else ():
        if not leftovers.free[index] or is_function(word.english) or word.stems & profile.own_stems:
            continue
        is_choice = leftovers.roles[index, Role.CHOICE] >= _SURE
        is_new = word.stems.isdisjoint(profile.vocabulary) and not is_light(word.english)
        qualifies = any(following.stems & subject for following in leftovers.words[index + 1 : index + 2])
        own = [offer for offer in offers if offer.start <= word.start < offer.end]
        is_talk = binding.reading.segment_at(word.start).talk
        # Examples show a tool's words, so beside them a new word is suspect wherever it stands.
        is_hinted = bool(own) or (
            qualifies and score.extra[index] + leftovers.roles[index, Role.CHOICE] >= _HARMFUL
        )
        is_suspect = is_new and not is_talk and (is_choice or (is_hinted and bool(profile.tool.examples)))
        if is_suspect or (qualifies and own and (is_choice or is_new)):
            best = max(own, key=lambda offer: offer.score, default=None)
            place = (best.start, best.end) if best else (word.start, word.end)
            is_phrase = is_choice and not best
            yield narrowing_finding(
                binding, *leftovers.phrase(leftovers.chances(Role.CHOICE)) if is_phrase else place
            )


def _negated_names(binding: Binding, leftovers: Leftovers, score: ToolScore) -> Iterator[GuardHit]:
    """The "not" of "orders, but not of user 7", unless the parameter is for what to leave out."""
    for offer in binding.best.offers:
        cue = offer.slot.kind in ("text", "id") and binding.view.negation_before(offer.start, reach=0)
        if cue:
            unserved = score.extra * leftovers.free + leftovers.chances(Role.NEGATION, Role.CHOICE)
            if unserved[covered(leftovers.words, cue.start, cue.end)].max(initial=0) >= _HARMFUL:
                yield GuardHit("negated_value", cue.start, offer.end)


def _stray_negations(binding: Binding, leftovers: Leftovers) -> Iterator[GuardHit]:
    """A "not" that no argument accounts for must be plainly harmless, in a write or at a read's end."""
    reading, request = binding.reading, binding.view.request
    for cue in reading.cues_in(0, len(request.text.lower), "negation"):
        is_free = leftovers.free[covered(leftovers.words, cue.start, cue.end)].any()
        if not reading.strict and any(map(str.isalnum, request.text.lower[cue.end :])):
            continue
        if is_free and leftovers.within(cue.start, cue.end, (Role.NEGATION, Role.RETRACTION)) >= _HARMFUL:
            clause = request.clause_at(cue.start)
            following = [stem(word) for word in request.words_in(cue.end, clause.end)][:1]
            if cue.start == clause.start and binding.knowledge.text.name_stems.intersection(following):
                yield GuardHit("negated_action", clause.start, clause.end)
            elif not _order_follows(binding, cue.end):
                yield GuardHit("doubtful_order", clause.start, clause.end)


def _is_ordinary(finding: GuardHit, binding: Binding) -> bool:
    reading = binding.reading
    if finding.code == "question":  # as most reads are; only one that gives none of the values may be idle
        return not reading.strict and bool(binding.values or not binding.lacking)
    if finding.code == "second_action":
        return _is_the_only_order(binding, finding)
    return finding.code in REFUSALS and _order_follows(binding, finding.end)


def _is_the_only_order(binding: Binding, finding: GuardHit) -> bool:
    """As in "FLASH40 has leaked, switch it off"."""
    reading = binding.reading
    orders = [verb for verb in reading.verbs if verb.commands]
    is_own = len(orders) == 1 and orders[0].own and finding.start <= orders[0].start < finding.end
    return is_own and not reading.cues_in(0, finding.end, "conjunction", "addition")


def _order_follows(binding: Binding, end: int) -> bool:
    """As in "I don't need it any more, so cancel it"."""
    later = binding.view.request.clause_at(end - 1).end
    return any(verb.commands and verb.start > later for verb in binding.reading.own_verbs)


def _demand_on_a_read(binding: Binding, score: ToolScore) -> Iterator[GuardHit]:
    """ "Refund order 7" has every word of a tool that lists refunds."""
    reading = binding.reading
    for verb in reading.verbs[:1] if not reading.strict else ():
        opens = verb.commands and not reading.weighty_words(0, verb.start)
        is_shown = ("other_action", verb.key) in binding.knowledge.habits
        # An example such as "refund status" makes the word the tool's own, but not before a bare object.
        is_foreign = verb.kinds and verb.kinds.isdisjoint({"read", *reading.action.kinds})
        is_an_order = (not verb.own and score.fit < _SUITS) or (
            is_foreign and _only_names_slots(binding, verb.end)
        )
        is_its_subject = verb.key in binding.knowledge.text.name_stems and is_an_order
        if opens and is_its_subject and not is_shown and not reading.is_bound(verb.end, verb.end + 2):
            yield GuardHit("other_action", verb.start, verb.end)


def lacking_its_start(binding: Binding) -> Iterator[GuardHit]:
    """ "And for user 9?" goes on from an earlier request, and without one it does not say what to do."""
    reading, length = binding.reading, len(binding.view.text.lower)
    opens = any(cue.start == 0 for cue in reading.cues_in(0, length, "follow_up"))
    is_unnamed = opens and binding.knowledge.text.name_stems.isdisjoint(reading.request.stems)
    if is_unnamed and binding.values and not reading.verbs and _only_names_slots(binding):
        yield GuardHit("no_action", 0, length)


def unread_words(binding: Binding) -> Iterator[GuardHit]:
    """The middle of a long request may say anything, unless it is inside a text or can change no call."""
    unread, profile = binding.view.request.unread, binding.view.profile
    if unread and (profile.tool.writes or profile.slots):
        start, end = unread
        texts = (offer for offer in binding.best.offers if offer.source not in ("number", "date"))
        if not any(offer.start <= start and end <= offer.end for offer in texts):
            yield GuardHit("unexplained_words", start, end)


def _only_names_slots(binding: Binding, start: int = 0) -> bool:
    said = binding.reading.weighty_words(start, len(binding.view.text.lower))
    return all(stem(word) in binding.view.profile.links for word in said)


def narrowing_finding(binding: Binding, start: int, end: int) -> GuardHit:
    """A word that narrows a read may be another name for a member of its one open enum."""
    slots = binding.view.profile.slots
    unfilled = [slot for slot in slots if slot.kind == "enum" and not binding.best.filled & slot.bit]
    if len(unfilled) == 1 and not binding.reading.strict and not binding.view.request.values_in(start, end):
        return GuardHit(
            "unexplained_words", start, end, "", unfilled[0].name, tuple(unfilled[0].parameter.enum)
        )
    return GuardHit("unexplained_words", start, end)


def doubts_of_values(binding: Binding) -> Iterator[GuardHit]:
    for offer in binding.best.offers:
        if offer.doubt:
            yield GuardHit(offer.doubt.code, offer.start, offer.end, "", offer.slot.name, offer.doubt.options)


def cut_findings(binding: Binding) -> Iterator[GuardHit]:
    for literal, slot in cut_literals(
        binding.best, binding.parse.words if binding.parse else [], binding.view.text
    ):
        is_whole = not literal.open_ended and slot.parameter.accepts(literal.value)
        yield GuardHit(
            "uncertain_value", literal.start, literal.end, "", slot.name, (literal.value,) * is_whole
        )

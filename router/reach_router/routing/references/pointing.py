"""Which pronouns of a request point out of it, or to one of its earlier steps."""

from bisect import bisect_right
from collections.abc import Sequence

from reach_router.catalog.kinds import Kind, kind_of, noun_of, verbs_of
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision
from reach_router.language.grammar import grammar_of
from reach_router.language.spans import mask
from reach_router.routing.references.attempt import FirstDecision, overlap
from reach_router.routing.references.mention import Referent, Selection, ThingMention, calls_of
from reach_router.routing.references.pronouns import UNCLEAR, Pronoun, outputs_of, pointed_to, pronouns_in
from reach_router.routing.references.wording import RequestWords, united

_CANDIDATES = 3


def pointers_of(attempt: FirstDecision) -> list[ThingMention]:
    if attempt.decision.stage == "rule":
        return []
    found: list[ThingMention] = []
    has_plain = False
    starts = list(map(attempt.in_normal_form, attempt.part_starts))
    for pronoun in pronouns_in(attempt.wording, attempt.nouns):
        said = attempt.text.words(pronoun.start, pronoun.end)
        is_plain = pronoun.noun is None and pronoun.position is None
        if steps := attempt.parts[: max(0, bisect_right(starts, pronoun.start) - 1)]:
            found += _to_a_step(attempt, pronoun, said, steps)
        elif attempt.earlier and not (is_plain and has_plain) and _is_wanted(attempt, pronoun):
            mention = pointed_to(pronoun, said, attempt.antecedents)
            is_unsure = is_plain and _may_point_inward(attempt, pronoun)
            found.append(_doubted(mention) if is_unsure else mention)
            has_plain |= is_plain
    return found


def narrows(attempt: FirstDecision, pointer: ThingMention) -> bool:
    """Whether it asks for a filter, as "their" does. An "it" may mean nothing: "make it quick"."""
    said = attempt.text.lower[pointer.start : pointer.end]
    return not grammar_of(said).spaced or pointer.owns or " " in said or said == "they"


def owned_by_another(
    attempt: FirstDecision, decision: Decision, used: list[ThingMention]
) -> ThingMention | None:
    """The words that turn a write from Maria to "Maria's brother". An update may name a field that way."""
    calls = calls_of(decision, attempt.catalog)
    writes = [call for call in calls if call.tool.writes]
    if not writes or any("update" in verbs_of(one.tool) and len(one.arguments) > 1 for one in writes):
        return None
    profiles = (attempt.pipeline.snapshot.binder.knowledge(call.tool.id).profile for call in calls)
    taken = united(one[:2] for one in attempt.bound_in(decision)) | united(one[:2] for one in used)
    wording = RequestWords(
        attempt.pipeline.match.request, profiles, [noun_of(call.tool) for call in calls], taken
    )
    for mention in used:
        word = wording.owned_after(mention.end, mention.referents[0].kind.noun, owns=mention.owns)
        if word and not taken & mask(word.start, word.end):
            return mention._replace(end=word.end)
    return None


def _is_wanted(attempt: FirstDecision, pronoun: Pronoun) -> bool:
    """Not the "it" of "order 7 is broken, cancel it", nor the "them" of "list the deals, I need them"."""
    if any(overlap(pronoun, one) and not one.is_text for one in attempt.bound):
        return True
    if attempt.is_ready:
        is_later = attempt.pipeline.match.request.clause_at(pronoun.start).start > 0
        before = attempt.wording.pieces(0, pronoun.start) if is_later else []
        if attempt.in_text(pronoun) or any(attempt.wording.is_noun(one.word) for one in before):
            return False
    has_an_id = any(attempt.is_identifying(call, leaf) for call in attempt.calls for leaf, _ in call.given())
    is_whole = has_an_id or (attempt.is_ready and any(call.arguments for call in attempt.calls))
    return not is_whole or any(attempt.is_identifying(*one) for one in attempt.open)


def _may_point_inward(attempt: FirstDecision, pronoun: Pronoun) -> bool:
    """As in "Hooli has closed, archive it", and "I have a new client, archive it"."""
    request, wording = attempt.pipeline.match.request, attempt.wording
    clause = request.clause_at(pronoun.start).start
    things: list[tuple[int, int]] = [
        *((one.start, one.end) for one in request.values_in(0, pronoun.start) if one.kind != "when"),
        *(one[:2] for one in wording.guesses if one.end <= (pronoun.start if one.marked else clause)),
        *(one[1:] for one in wording.pieces(0, clause) if wording.is_noun(one.word)),
    ]
    return any(not any(overlap(thing, one) for one in attempt.bound) for thing in things)


def _doubted(mention: ThingMention) -> ThingMention:
    referents = (
        one._replace(targets=tuple(target._replace(doubt_of_a_write=UNCLEAR) for target in one.targets))
        for one in mention.referents
    )
    return mention._replace(referents=tuple(referents))


def _to_a_step(
    attempt: FirstDecision, pronoun: Pronoun, said: str, steps: Sequence[Decision]
) -> list[ThingMention]:
    """A bare "it" is what the last step is about. "Them" may be the customer of an earlier one."""
    if pronoun.position is not None or pronoun.number == "several":
        return []
    kinds: list[Kind] = []
    for step in reversed(steps[-1:] if pronoun.number == "one" and not pronoun.noun else steps):
        if not step.candidates or step.candidates[0].tool not in attempt.catalog:
            return []
        # Until its name is an id, "show Acme" looks more like the list than like the one customer.
        likely = (one.tool for one in step.candidates[: 1 if step.status == "ready" else _CANDIDATES])
        tools = [attempt.catalog[name] for name in likely if name in attempt.catalog]
        tool = next(filter(_ids_of, tools), tools[0])
        own = _ids_of(tool)
        kinds += [kind for kind in own if kind.noun == (pronoun.noun or noun_of(tool))]
        kinds += own if pronoun.number == "any" else []
    referents = tuple(Referent(kind, (Selection(said),), "step") for kind in dict.fromkeys(kinds))
    return [ThingMention(pronoun.start, pronoun.end, referents, pronoun.owns)] if referents else []


def _ids_of(tool: Tool) -> list[Kind]:
    taken = (kind_of(name, tool) for name, leaf in tool.leaves.items() if leaf.required)
    return [kind for kind in (*outputs_of(tool), *taken) if kind.key]

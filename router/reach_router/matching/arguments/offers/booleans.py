"""Yes/no parameters, from a mention of what they switch: "with history", "without notifying"."""

from collections.abc import Iterator

from reach_router.language.actions import action_kinds
from reach_router.language.lexicon import concepts_of, is_light, section
from reach_router.language.words import stem
from reach_router.matching.arguments.offers.offer import Doubt, Offer, flags
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.slots import Slot, truth_values

_MOST_WORDS_AFTER_NEGATION = 3


def boolean_offers(scene: Scene) -> Iterator[Offer]:
    for slot in scene.profile.slots:
        if slot.kind == "boolean":
            yield from _mentions(scene, slot)


def _mentions(scene: Scene, slot: Slot) -> Iterator[Offer]:
    truth = truth_values(slot.parameter)
    assert truth is not None
    marks = section("concepts", "flags")
    reversing = {stem(word) for word in marks["reversing"]}
    keys = [word for word in slot.name_stems if word not in {*reversing, *map(stem, marks["marking"])}]
    reversed_sense = bool(reversing.intersection(slot.name_stems))
    # `notifyCustomer` is switched by "notify", and not by every mention of a customer.
    verb = keys[0] if keys and action_kinds(keys[0]) else None
    for start, end, links in scene.mentions:
        written = scene.text.lower[start:end]
        how = links.get(slot, set()) & {"name", "concept", "description"}
        word = stem(written)
        if (
            not how
            or (is_light(written) and not verb)
            or scene.request.value_at(start)
            or scene.terms_in(start, end)
            or (word in slot.name_stems and word not in keys)
        ):
            continue
        if (
            verb
            and word != verb
            and not concepts_of(word) & concepts_of(verb)
            and not action_kinds(word) & action_kinds(verb)
        ):
            continue
        before = scene.negation_before(start, _MOST_WORDS_AFTER_NEGATION)
        after = scene.negation_after(end)
        negation = before or after
        nearby = set(map(stem, scene.request.words_in(max(0, start - 30), end + 30)))
        features = flags(
            *(f"by_{link}" for link in how),
            bool(keys) and word == keys[0] and "first_key",
            set(keys) <= nearby and "all_keys",
            word in scene.profile.own_stems and "tool_word",
            word in scene.profile.example_stems and "example_word",
            len(links) > 1 and "shared",
            negation is not None and "negated",
        )
        first, last = (before.start if before else start), (after.end if after else end)
        offer = Offer({slot: truth[(negation is None) != reversed_sense]}, start, end, "flag", features)
        offer.start, offer.end = first, last
        # 没缴 says what `unpaid` says, and does not deny it.
        restates = negation and "name" not in how and _is_negative(slot)
        if restates or (before and (after or scene.negation_before(before.start, 1))):
            offer.values[slot], offer.doubt = None, Doubt("uncertain_value", tuple(truth.values()))
        elif scene.profile.tool.writes and how == {"description"}:
            offer.doubt = Doubt("uncertain_value", (offer.values[slot],))
        yield offer


def _is_negative(slot: Slot) -> bool:
    return any(word.startswith(("un", "non")) for word in slot.name_stems)

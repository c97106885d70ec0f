"""The words that take a mention's place: its kind, and an id that the parameter accepts."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from reach_router.catalog.kinds import ID, Kind, reference_words
from reach_router.catalog.schema import Parameter
from reach_router.language.glossary import gloss_of, segment
from reach_router.language.text import is_han
from reach_router.routing.references.attempt import FirstDecision
from reach_router.routing.references.mention import Referent, ThingMention, kinds_taken
from reach_router.routing.references.rewriting import Substitution
from reach_router.routing.references.wording import RequestWords

Choice = tuple[tuple[ThingMention, Referent], ...]

_NUMBERS = ("417", "528", "639", "741", "852", "963", "374", "285", "196", "708", "819", "920")
_UUID = "3a{}f1e-5b7d-4e2a-9c3f-6d8b1a0e7f52"
_LONGEST_ID = 32
_MOST_TOOLS = 100  # in which a parameter of a kind is looked for


def replacements_for(choice: Choice, attempt: FirstDecision) -> list[Substitution] | None:
    """A stand-in is known again by its value, so nothing else in the decision may have that."""
    text, earlier = attempt.text, attempt.earlier
    real = {str(thing.value) for _, one in choice for target in one.targets for thing in target.things}
    used = f"{text.lower} {attempt.pipeline.situation.context} {earlier and earlier.arguments}"
    used += str([call.arguments for call in attempt.calls])
    found: list[Substitution] = []
    for mention, referent in choice:
        start, end = text.source(mention.start, mention.end)
        if (own := _bound_as_it_is(attempt, mention, referent.kind)) is not None:
            found.append(Substitution(mention, referent, own, start, end, text.original[start:end]))
            continue
        values = _accepted(referent, _parameter(attempt, referent.kind))
        free = (one for one in values if not (one.isdigit() and (one in used or one in real)))
        stand_in = next((one for one in free if all(one != other.stand_in for other in found)), None)
        if stand_in is None:
            return None
        if referent.source == "lookup":
            start, end = text.source(*_with_its_noun(attempt.wording, mention, referent))
        is_bare = len(choice) == 1 and _fits_a_template(attempt, start, end, stand_in)
        phrase = (stand_in if is_bare else _phrase(attempt, referent.kind, stand_in)) + "'s" * mention.owns
        found.append(
            Substitution(mention, referent, stand_in, max([start, *(one.end for one in found)]), end, phrase)
        )
    return found


def _bound_as_it_is(attempt: FirstDecision, mention: ThingMention, kind: Kind) -> str | None:
    """The name itself, where a ready call has it in place of an id of its kind."""
    own = (one for one in attempt.bound if attempt.is_ready and one.is_misread and one[:2] == mention[:2])
    return next(
        (str(one.value) for one in own if kind in kinds_taken(one.call.tool, one.leaf.name, attempt.catalog)),
        None,
    )


def _fits_a_template(attempt: FirstDecision, start: int, end: int, stand_in: str) -> bool:
    """A wording may have been learned with no noun before its id: "the lowdown on 12"."""
    templates, text = attempt.pipeline.snapshot.templates, attempt.text.original
    if not (templates and attempt.learned):
        return False
    return templates.match(attempt.pipeline.about(text[:start] + stand_in + text[end:])) is not None


def _parameter(attempt: FirstDecision, kind: Kind) -> Parameter | None:
    catalog = attempt.catalog
    tools = (*attempt.tools, *(catalog[name] for name in islice(catalog.lookups, _MOST_TOOLS)))
    leaves = ((tool, leaf) for tool in tools for leaf in tool.leaves.values())
    return next((leaf for tool, leaf in leaves if kind in kinds_taken(tool, leaf.name, catalog)), None)


def _accepted(referent: Referent, parameter: Parameter | None) -> Iterator[str]:
    """The plainest first. A path or a code says by its looks what it is, and so stands for itself."""
    real = [str(thing.value) for target in referent.targets for thing in target.things[:1]]
    own = [*_NUMBERS, *real] if referent.kind.key == ID else [*real, *_NUMBERS]
    prefix = re.findall(r"^\^?([\w-]*)", (parameter and parameter.pattern) or "")[0]
    longer = (
        prefix + (one * _LONGEST_ID)[:size]
        for size in (*range(4, _LONGEST_ID + 1), 3, 2, 1)
        for one in _NUMBERS
    )
    for value in chain(own, map(_UUID.format, _NUMBERS), longer):
        if (
            parameter is None
            or parameter.accepts(value)
            or (value.isdecimal() and parameter.accepts(int(value)))
        ):
            yield value


def _phrase(attempt: FirstDecision, kind: Kind, stand_in: str) -> str:
    value = f'"{stand_in}"' if " " in stand_in else stand_in
    if not kind.key:
        return value
    if attempt.text.language == "zh":
        described = segment("".join(tool.description for tool in attempt.tools))
        if word := next((one for one in described if is_han(one[0]) and gloss_of(one) == kind.noun), None):
            return word + value
    return f"{kind.noun} {value}"


def _with_its_noun(wording: RequestWords, mention: ThingMention, referent: Referent) -> tuple[int, int]:
    """Over "the", "customer" and "called", since the words that replace a name say its kind themselves."""
    (start, end), noun = mention[:2], referent.kind.noun
    before = wording.word_before(start)
    if (
        before
        and before.word in reference_words("naming")
        and wording.noun_before(before.start, noun) is not None
    ):
        start = before.start
    if (first := wording.noun_before(start, noun)) is not None:
        start = first
    else:
        at = wording.past(end, reference_words("appositive"))
        last = wording.noun_after(at, noun) or wording.noun_after(at, "company")
        if last and (len(referent.targets) > 1 or wording.is_singular(at, last)):
            end = last
    before = wording.word_before(start)
    return before.start if before and before.word == "the" else start, end

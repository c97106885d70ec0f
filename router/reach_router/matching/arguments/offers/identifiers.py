"""Ids, codes, addresses and literal structures: values that one token or a pair of brackets holds."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from reach_router.language.lexicon import is_light
from reach_router.language.spans import Span
from reach_router.language.text import is_han
from reach_router.language.words import stem
from reach_router.matching.arguments.lessons import shape_of
from reach_router.matching.arguments.offers.offer import Doubt, Offer, flags
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.slots import Slot

_IN_GROUPS = re.compile(r"(?:[A-Z]{2,3}|\+?\(?[0-9]{2,5}\)?)(?:[ -][0-9]{3,6})+")  # UA 482, 07700 900312
_MOST_PARTS = 4  # of a pattern that holds spaces or marks, such as a phone number


class _Piece(NamedTuple):
    start: int
    end: int
    value: str
    form: str


def identifier_offers(scene: Scene, slots: list[Slot]) -> Iterator[Offer]:
    pieces = [*_pieces(scene), *_joined_pieces(scene, slots)] if slots else []
    for slot in slots:
        for piece in pieces:
            if offer := _offer(scene, slot, piece):
                yield offer
    for span in scene.request.spans:
        if span.kind == "json":
            yield from _structures(scene, span.start, span.end, span.value)


def in_accepted_case(slot: Slot, value: str) -> str | None:
    """People type codes in any case, and a pattern says which is meant."""
    return next(filter(slot.parameter.accepts, (value, value.upper(), value.lower())), None)


def spelled_digits(span: Span) -> str | None:
    """The digits of a whole number that is written in words."""
    if span.kind != "number" or span.digits or span.units or span.weak or span.value is None:
        return None
    return str(int(span.value)) if span.value >= 0 and span.value == int(span.value) else None


def _pieces(scene: Scene) -> Iterator[_Piece]:
    request, plain = scene.request, scene.text.plain
    for span in request.spans:
        outer = request.value_at(span.start)
        in_date = outer is not None and outer.kind == "when"
        if span.kind in ("email", "url", "quoted"):
            yield _Piece(span.start, span.end, span.value, span.kind)
        elif span.kind == "code":
            measured = outer is not None and outer.kind == "number"
            form = "date" if in_date else "quantity" if measured else "compound" if span.weak else "code"
            yield _Piece(span.start, span.end, span.value, form)
        elif span.kind == "number" and span.digits and not (outer and outer.kind == "code"):
            form = "date" if in_date else "digits" if len(span.digits) > 2 else "few_digits"
            yield _Piece(span.start, span.end, span.digits, form)
        elif not in_date and (digits := spelled_digits(span)) and plain[span.start : span.end].isalpha():
            yield _Piece(span.start, span.end, digits, "spelled")
    for token in request.tokens:
        written = plain[token.start : token.end]
        if written.isalpha() and not is_han(written[0]) and not request.value_at(token.start):
            if written.isupper() and len(written) > 1:
                yield _Piece(token.start, token.end, written, "capitals")
            elif not is_light(token.word) and stem(token.word) not in scene.profile.vocabulary:
                yield _Piece(token.start, token.end, written, "word")


def _joined_pieces(scene: Scene, slots: list[Slot]) -> Iterator[_Piece]:
    tokens, plain = scene.request.tokens, scene.text.plain
    if not any(slot.parameter.pattern for slot in slots) and not _IN_GROUPS.search(plain):
        return
    for index, token in enumerate(tokens):
        for last in tokens[index + 1 : index + 2 * _MOST_PARTS]:
            joined = plain[token.start : last.end]
            fits = len(joined) <= 40 and any(_takes_parts(slot, joined) for slot in slots)
            if fits and any(map(str.isdigit, joined)) and last.word[-1].isalnum():
                yield _Piece(token.start, last.end, joined, "joined")


def _offer(scene: Scene, slot: Slot, piece: _Piece) -> Offer | None:
    parameter = slot.parameter
    constrained = bool(parameter.pattern or parameter.format)
    if piece.form == "joined" and not (_takes_parts(slot, piece.value) and _joins_parts(scene, piece)):
        return None
    other_sort = piece.form != slot.sort and not {"email", "url"}.isdisjoint((slot.sort, piece.form))
    if other_sort and slot.sort != "identifier" and not (constrained and parameter.accepts(piece.value)):
        return None
    value = in_accepted_case(slot, piece.value)
    if value is None and piece.form not in ("code", "digits", "few_digits"):
        return None
    shapes = scene.profile.lessons.shapes.get(slot)
    features = flags(
        f"{piece.form}|{'constrained' if constrained else 'free'}",
        value is None and "invalid",
        value is not None and value != piece.value and "recased",
        bool(shapes) and ("known_shape" if shape_of(value or piece.value) in (shapes or ()) else "new_shape"),
        piece.form == "capitals"
        and (is_light(piece.value.lower()) or stem(piece.value.lower()) in scene.profile.vocabulary)
        and "known_word",
        piece.form == "capitals" and scene.text.plain.isupper() and "all_capitals",
    )
    source = piece.form if piece.form in ("email", "url", "quoted") else "pattern" if constrained else "id"
    return Offer(
        {slot: value}, piece.start, piece.end, source, features, None if value else Doubt("invalid_value")
    )


def _takes_parts(slot: Slot, joined: str) -> bool:
    """Several tokens are one id only where a pattern or their grouping calls for it."""
    if pattern := slot.parameter.pattern:
        return pattern[0] == "^" and pattern[-1] == "$" and slot.parameter.accepts(joined)
    return bool(_IN_GROUPS.fullmatch(joined))


def _joins_parts(scene: Scene, piece: _Piece) -> bool:
    """Whether a piece cuts no value, and is more than one."""
    return all(
        piece.start <= span.start and span.end <= piece.end and span.end - span.start < len(piece.value)
        for span in scene.request.values_in(piece.start, piece.end)
    )


def _structures(scene: Scene, start: int, end: int, value: Any) -> Iterator[Offer]:
    for slot in scene.profile.slots:
        items = value if slot.parameter.many and isinstance(value, list) else [value]
        fits = (slot.parameter.many and isinstance(value, list)) or slot.kind == "structure"
        if fits and all(map(slot.parameter.accepts, items)):
            yield Offer({slot: value}, start, end, "json")

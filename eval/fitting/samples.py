"""Training requests as the arrays that the network takes, with what it should say of them."""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitting.corpus import Group, Row
from reach_router.catalog.project import project_in_memory
from reach_router.catalog.schema import value_at
from reach_router.language.clock import Clock
from reach_router.language.request import Request
from reach_router.language.text import Text, fold
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.offers.typed import typed_offers
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import CHOICES, TEMPORAL, Slot
from reach_router.matching.arguments.tool_view import ToolView
from reach_router.matching.network import pieces
from reach_router.matching.network.roles import Role
from reach_router.matching.network.schemas import SlotTexts, ToolText, covered
from reach_router.matching.network.words import Word, edges_of, features_of, words_of

_ROLES = {
    "~": [Role.ASIDE], "!not": [Role.NEGATION], "!suppose": [Role.SUPPOSITION], "!ask": [Role.QUESTION],
    "!told": [Role.REPORT], "!back": [Role.RETRACTION], "!if": [Role.CONDITION],
    "!also": [Role.SECOND_ACTION],
    "!extra": [Role.VALUE, Role.CHOICE], "!other": [Role.CALL],
}  # fmt: skip
_ANY_PART_OF_A_CALL = [Role.CALL, Role.VALUE, Role.CHOICE]
NO_TOOL, UNKNOWN = -1, -2

Pieces = tuple[list[int], list[int]]


@dataclass
class ToolArrays:
    """A tool, its slots and their enum members, as the network takes them."""

    text: Pieces
    slots: list[Pieces]
    features: NDArray[np.int64]
    many: list[bool]
    members: list[tuple[int, Pieces]]  # with the row of its slot


@dataclass
class RequestArrays:
    """A request as the network takes it, with its labels."""

    pieces: Pieces
    features: NDArray[np.int64]
    edges: NDArray[np.bool_]
    roles: NDArray[np.bool_]  # for each word, those that it may have
    tool: int = UNKNOWN  # the right one
    nearest: int | None = None  # the one whose slots and unserved words are labelled
    tool_matches: Any = None
    shares: Any = None
    unserved: Any = None
    slot_matches: Any = None
    member_matches: Any = None
    # By a slot's row: the first and last word of each value, and its member if any. `None` where not known.
    places: dict[int, list[tuple[int, int, int | None]] | None] = field(default_factory=dict)


@dataclass
class Samples:
    """The tools and requests of one catalogue, as arrays."""

    tools: list[ToolArrays]
    samples: list[RequestArrays]


def samples_of(group: Group) -> Samples:
    catalog = project_in_memory(group.tools, group.synonyms, (), None).draft.finish()
    texts = []
    for tool in catalog:
        profile = Profile(tool, catalog.meanings.get(tool.id, ()))
        profile.example_stats.study(tool.examples, profile.slots, profile.terms)
        texts.append(ToolText(profile))
    slots = list(map(SlotTexts, texts))
    ids = list(catalog.by_id)
    rows = [row for row in group.rows if row.tool or not group.tools]
    samples = [_sample(row, texts, slots, ids.index(row.tool) if row.tool else None) for row in rows]
    return Samples(list(map(_arrays, texts, slots)), samples)


def _arrays(tool: ToolText, slots: SlotTexts) -> ToolArrays:
    members = zip(slots.members, slots.member_texts, strict=True)
    return ToolArrays(
        pieces.schema_pieces(tool.text, pieces.TOOL_PIECES),
        [pieces.schema_pieces(text, pieces.SLOT_PIECES) for text in slots.texts],
        slots.features,
        [slot.parameter.many or slot.kind == "structure" for slot in slots.slots],
        [(row, pieces.schema_pieces(text, pieces.MEMBER_PIECES)) for (row, _), text in members],
    )


def _sample(row: Row, tools: list[ToolText], slots: list[SlotTexts], nearest: int | None) -> RequestArrays:
    request = Request(Text(row.text), Clock(row.now))
    words = words_of(request)
    roles = np.zeros((len(words), len(Role)), dtype=bool)
    is_marked = row.arguments is None and nearest is not None
    roles[
        :, [Role.CALL] if is_marked and row.roles.isdisjoint({"!other", "!ask"}) else _ANY_PART_OF_A_CALL
    ] = True
    roles[:, Role.ASIDE] = row.arguments is not None
    unserved = np.zeros((len(words), 2), dtype=np.float32)
    marks: list[tuple[str, Any, int, int]] = []
    starts = [request.text.source(at, at + 1)[0] for at in range(len(request.text.plain))]
    at = 0
    for piece in row.pieces:
        start, end = bisect_left(starts, at), bisect_left(starts, at + len(piece.text))
        at += len(piece.text)
        marks += [(path, value, start, end) for path, value in piece.values]
        if piece.role:
            own = covered(words, start, end)
            roles[own] = np.isin(range(len(Role)), _ROLES[piece.role])
            unserved[own] = piece.role == "!extra", piece.role == "!other"
    sample = RequestArrays(pieces.request_pieces(words), features_of(request, words), edges_of(words), roles)
    if nearest is None:
        return sample
    sample.nearest, sample.unserved = nearest, unserved
    sample.tool = NO_TOOL if "!other" in row.roles else UNKNOWN if "!ask" in row.roles else nearest
    sample.tool_matches = np.array([tool.matches(words) for tool in tools], dtype=np.uint8)
    sample.shares = np.array([tool.named_share(words) for tool in tools])
    if sample.tool == nearest and slots[nearest].slots:
        _label_slots(sample, row, request, words, slots[nearest], marks)
    return sample


def _label_slots(
    sample: RequestArrays,
    row: Row,
    request: Request,
    words: list[Word],
    texts: SlotTexts,
    marks: list[tuple[str, Any, int, int]],
) -> None:
    offers = typed_offers(ToolView(request, texts.profile))
    sample.slot_matches = texts.matches(request.text.plain, words, offers).astype(np.uint8)
    sample.member_matches = texts.member_matches(words, offers).astype(np.float16)
    named = [
        (".".join(step for step in path.split(".") if not step.isdigit()), *rest) for path, *rest in marks
    ]
    for index, slot in enumerate(texts.slots):
        if row.arguments is None:
            found = [mark[1:] for mark in named if mark[0] == slot.name]
            # Its parent is given whole, or it is a list whose items are given part by part.
            related = any(
                f"{slot.name}.".startswith(f"{name}.") or name.startswith(f"{slot.name}.")
                for name, *_ in named
            )
            is_known = bool(found) or not related or (slot.kind == "structure" and slot.parameter.many)
        else:
            located = _located(slot, row.arguments, request, offers)
            found, is_known = located or [], located is not None
        sample.places[index] = [] if is_known else None
        for value, start, end in found:
            own = covered(words, *_snapped(slot, request, start, end))
            if own.start >= own.stop or not (sample.edges[own.start, 0] and sample.edges[own.stop - 1, 1]):
                sample.places[index] = None
                break
            member = texts.members.index((index, value)) if (index, value) in texts.members else None
            sample.places[index].append((own.start, own.stop - 1, member))
            is_verb = slot.kind in CHOICES and slot.parameter.required
            meant = (
                [Role.CHOICE, Role.CALL] if is_verb else [Role.CHOICE if slot.kind in CHOICES else Role.VALUE]
            )
            sample.roles[own] = np.isin(range(len(Role)), meant)


def _snapped(slot: Slot, request: Request, start: int, end: int) -> tuple[int, int]:
    """Marks differ on whether a unit or a preposition is part of a value, so the parser's extent counts."""
    kind = "when" if slot.kind in TEMPORAL else "number" if slot.kind == "number" else None
    spans = [span for span in request.spans if span.kind == kind and span.overlaps(start, end)]
    return (spans[0].start, spans[0].end) if len(spans) == 1 else (start, end)


def _located(
    slot: Slot, arguments: dict[str, Any], request: Request, offers: list[Offer]
) -> list[Any] | None:
    """Where the values of a row without marks stand. `None` if that is not certain."""
    labelled = value_at(arguments, slot.parameter)
    if labelled is None:
        return None if slot.parameter.path[0] in arguments and len(slot.parameter.path) > 1 else []
    found = []
    lower = request.text.lower
    literal = [span for span in request.spans if span.kind == "json" and span.value == labelled]
    for value in labelled if isinstance(labelled, list) and not literal else [labelled]:
        places = [(span.start, span.end) for span in literal] or [
            (offer.start, offer.end)
            for offer in offers
            if slot in offer.values and offer.values[slot] == value
        ]
        if isinstance(value, str) and slot.kind in ("text", "id") and lower.count(fold(value)) == 1:
            places = [(lower.index(fold(value)), lower.index(fold(value)) + len(fold(value)))]
        places = sorted(set(places) - {place[1:] for place in found})
        if not places or (len(places) > 1 and not isinstance(labelled, list)):
            return None
        found.append((value, *places[0]))
    return found

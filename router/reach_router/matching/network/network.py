"""Running the network. It has an encoder of its own, so it works whichever one retrieval uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reach_router.language.request import Request
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.network import graphs, pieces
from reach_router.matching.network.schema_cache import SchemaCache, SchemaText
from reach_router.matching.network.schemas import SlotTexts, ToolText
from reach_router.matching.network.words import Word, edges_of, features_of, words_of
from reach_router.matching.retrieval.encoding import Vectors

_NEVER = -1e4


@dataclass(frozen=True)
class Parse:
    """What the network makes of a request before it sees any tool."""

    request: Request
    words: list[Word]
    meanings: Vectors
    states: Vectors
    roles: Vectors  # for each word, the probability of each `Role`


class ToolScore(NamedTuple):
    """How well a request suits one tool."""

    fit: float  # log odds against no tool at all
    cosine: float
    shares: Vectors  # of its name and of its first sentence, that the request has
    extra: Vectors  # for each word, the probability that it is a value or filter which no parameter takes
    other: Vectors  # and that it asks for something that the tool does not do


class SlotScores(NamedTuple):
    """Where a request states each of a tool's slots."""

    places: Vectors  # by slot, first word and last word: log odds against the slot not being stated
    members: Vectors  # by member of an enum, and word
    no_member: Vectors  # by slot and word


def parse(request: Request) -> Parse:
    words = words_of(request)
    ids, owners = pieces.request_pieces(words)
    pooling = (np.arange(len(words))[:, None] == owners).astype(np.float32)
    pooling /= pooling.sum(axis=1, keepdims=True)
    (encoded,) = graphs.run("encoder", np.array([ids]))
    meanings, states, logits = graphs.run(
        "request", encoded, pooling[None], features_of(request, words)[None]
    )
    odds = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
    return Parse(request, words, meanings, states, odds / odds.sum(axis=1, keepdims=True))


def texts_of(tool: ToolText, slots: SlotTexts) -> list[SchemaText]:
    sizes = (pieces.TOOL_PIECES, pieces.SLOT_PIECES, pieces.MEMBER_PIECES)
    groups = zip(([tool.text], slots.texts, slots.member_texts), sizes, strict=True)
    return [(text, most) for texts, most in groups for text in texts]


def _for_each(parsed: Parse, count: int) -> tuple[Vectors, Vectors, Vectors]:
    mask = np.ones((count, len(parsed.words)), dtype=np.float32)
    return parsed.meanings.repeat(count, 0), parsed.states.repeat(count, 0), mask


def score_tools(parsed: Parse, tools: Sequence[ToolText], cache: SchemaCache) -> list[ToolScore]:
    matches = np.array([tool.matches(parsed.words) for tool in tools])
    shares = np.array([tool.named_share(parsed.words) for tool in tools])
    texts = cache.encoded([tool.text for tool in tools], pieces.TOOL_PIECES)
    fits, cosines, unserved = graphs.run("tool", *_for_each(parsed, len(tools)), *texts, matches, shares)
    chances = 1 / (1 + np.exp(-unserved.clip(-30, 30)))
    rows = zip(fits.tolist(), cosines.tolist(), shares, chances[..., 0], chances[..., 1], strict=True)
    return [ToolScore(*row) for row in rows]


def score_slots(
    parsed: Parse, tool: ToolText, slots: SlotTexts, typed: Sequence[Offer], cache: SchemaCache
) -> SlotScores:
    words, count = parsed.words, len(slots.slots)
    own = slots.matches(parsed.request.text.plain, words, typed)
    matches = np.concatenate([tool.matches(words)[None].repeat(count, 0), own], axis=2)
    texts = cache.encoded(slots.texts, pieces.SLOT_PIECES)
    others = 1 - np.eye(count, dtype=np.float32)
    states, logits = graphs.run("slot", *_for_each(parsed, count), *texts, slots.features, matches, others)
    members = np.zeros((0, len(words)), dtype=np.float32)
    if rows := [row for row, _ in slots.members]:
        texts = cache.encoded(slots.member_texts, pieces.MEMBER_PIECES)
        meanings = parsed.meanings.repeat(len(rows), 0)
        (members,) = graphs.run("member", meanings, states[rows], *texts, slots.member_matches(words, typed))
    return SlotScores(_places(logits, edges_of(words)), members, logits[..., 3])


def _places(logits: Vectors, edges: NDArray[np.bool_]) -> Vectors:
    """Evidence inside a value counts for less as it grows, or long ones would be too sure."""
    at = np.arange(len(edges))
    lengths = at - at[:, None] + 1
    sums = logits[..., 1].cumsum(axis=1)
    inside = (sums[:, None] - (sums - logits[..., 1])[:, :, None]) * lengths.clip(1).astype(
        np.float32
    ) ** -0.5
    allowed = edges[:, None, 0] & edges[:, 1] & (lengths > 0)
    return np.where(allowed, logits[:, :, None, 0] + logits[:, None, :, 2] + inside, np.float32(_NEVER))

"""Where the demands of a request begin and end, by its words alone."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from reach_router.language.actions import action_kinds, chinese_verbs
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import invert, is_light, section, words
from reach_router.language.phrases import Hit, Phrases
from reach_router.language.request import Request
from reach_router.language.text import is_han
from reach_router.language.words import stem

_CONNECTIVES = ("joining", "adding", "sequencing")
_ADDING = frozenset({"adding", "sequencing", "counting"})
_ASIDES = frozenset("():")  # what these set off belongs to the words around it
_RANGE_END = 3  # words between "between" and its "and"
_VERB_REACH = 12  # characters; a Chinese verb may follow its object


class Piece(NamedTuple):
    """`start` is past the words that join it to the piece before, and `head` past its courtesies too."""

    start: int
    head: int
    end: int
    connectives: frozenset[str]  # the lists that those words are in
    demands: bool  # it opens as an order or a question does
    wishes: bool  # or with "I need", which may be only the background of what follows
    new_sentence: bool

    @property
    def adds(self) -> bool:
        """Whether its words say outright that there is more: "also", "then", "secondly"."""
        return not self.connectives.isdisjoint(_ADDING)

    def until(self, end: int) -> "Piece":
        return self._replace(end=end)


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(section("plans")[name])


@cache
def _markers() -> Phrases[frozenset[str]]:
    return Phrases(invert({name: listed(name) for name in (*_CONNECTIVES, "counting", "wishing", "plain")}))


def pieces_of(request: Request) -> list[Piece]:
    """The text, cut at each mark and joining word. Nothing, where there is no place to cut."""
    markers = [hit for hit in _markers().find(request.text.lower) if _stands_free(request, hit)]
    cuts = {hit.start: False for hit in markers if not hit.value.isdisjoint(_CONNECTIVES)}
    for clause, following in pairwise(request.clauses):
        if following.start < len(request.text.lower) and _ASIDES.isdisjoint(clause.closing):
            cuts[following.start] = clause.ends_sentence
    return list(_pieces(request, cuts | {0: True}, markers)) if cuts else []


def demands_of(request: Request, pieces: list[Piece]) -> list[Piece]:
    """The pieces, joined so that each holds one demand and the talk around it."""
    demands: list[Piece] = []
    asked = ordered = False  # in the last of them: for anything, and outright
    for piece in pieces:
        says_something = has_substance(request, piece.head, piece.end)
        if piece.connectives:
            further = asked and (piece.demands or piece.wishes or piece.adds)
        else:
            further = ordered and piece.demands
        if not demands or (further and says_something):
            demands.append(piece)
            asked = ordered = False
        demands[-1] = demands[-1]._replace(end=piece.end, demands=demands[-1].demands or piece.demands)
        asked |= says_something and not is_statement(request, piece)
        ordered |= says_something and piece.demands
    return demands


def has_substance(request: Request, start: int, end: int) -> bool:
    idle = listed("announcing")
    weighty = (word for word in request.words_in(start, end) if not is_light(word) and word not in idle)
    return any(weighty)


def is_statement(request: Request, piece: Piece) -> bool:
    said = list(request.words_in(piece.head, piece.end))
    if piece.demands or piece.wishes or not said:
        return False
    opens = said[0] in words("subject") - words("determiner") and grammar_of(said[0]).verb_leads
    return opens or not words("stating").isdisjoint(said[1:])


def _stands_free(request: Request, hit: Hit[frozenset[str]]) -> bool:
    """Not within a value, a courtesy ("go ahead and") or a Chinese word (合并, 再次)."""
    if "plain" in hit.value or request.values_in(hit.start, hit.end):
        return False
    for cue in request.cues_near(hit.start):
        closes_a_range = "between" in cue.value and len(request.tokens_in(cue.end, hit.start)) <= _RANGE_END
        if closes_a_range or (hit.start < cue.end and "courtesy" in cue.value):
            return False
    if not is_han(request.text.lower[hit.start]):
        return not request.text.lower[hit.start - 1 : hit.start].isalpha()  # R&D
    tokens = request.tokens_in(hit.start, hit.end)
    rest = request.text.lower[hit.end : tokens[-1].end]
    return tokens[0].start == hit.start and (not rest or is_light(rest) or bool(action_kinds(rest)))


def _pieces(request: Request, cuts: dict[int, bool], markers: list[Hit[frozenset[str]]]) -> Iterator[Piece]:
    lower = request.text.lower
    marker_at = {hit.start: hit for hit in markers}
    courtesy_at = {cue.start: cue for cue in request.cues if "courtesy" in cue.value}
    connectives: frozenset[str] = frozenset()
    opened: int | None = None  # where the courtesies of a piece with no words of its own began
    new_sentence = wishes = polite = False
    for cut, end in pairwise([*sorted(cuts), len(lower)]):
        new_sentence |= cuts[cut]
        at = cut
        while at < end:
            marker, courtesy = marker_at.get(at), courtesy_at.get(at)
            if marker and "wishing" not in marker.value:
                connectives, at = connectives | marker.value, marker.end
            elif skipped := courtesy or marker:
                opened = at if opened is None else opened
                wishes |= bool(marker)
                polite = not marker and _asks_for_what_follows(lower, skipped)
                at = skipped.end
            elif lower[at].isalnum() or (request.value_at(at) and at):
                break
            else:
                at += 1
        if at < end:
            demands = not wishes and (
                polite or _opens_a_demand(request, at, end) or _orders_if(request, cut, end)
            )
            yield Piece(at if opened is None else opened, at, end, connectives, demands, wishes, new_sentence)
            connectives, opened = frozenset(), None
            new_sentence = wishes = polite = False


def _asks_for_what_follows(lower: str, courtesy: Hit[frozenset[str]]) -> bool:
    """As "can you" and 帮我 do, but not "hey", nor "thank you" before a comma."""
    is_phrase = " " in lower[courtesy.start : courtesy.end] or is_han(lower[courtesy.start])
    return is_phrase and lower[courtesy.end : courtesy.end + 2].lstrip()[:1].isalnum()


def _orders_if(request: Request, start: int, end: int) -> bool:
    """A condition with its order and no comma: "if there are some open a ticket", 如果有就建工单."""
    for cue in request.cues:
        if start <= cue.start < end and "condition" in cue.value and "narrative" not in cue.value:
            said = list(request.words_in(cue.end, end))
            if grammar_of(request.text.lower[cue.start]).cues_trail:
                return not words("consequence").isdisjoint(said)
            objects = words("article") | words("object")
            ordered = (action_kinds(stem(verb)) and then in objects for verb, then in pairwise(said[1:]))
            return "supposition" not in cue.value and any(ordered)
    return False


def _opens_a_demand(request: Request, head: int, end: int) -> bool:
    lower = request.text.lower
    if not grammar_of(lower[head:end]).verb_leads and request.text.language == "zh":
        verbs = chinese_verbs().find(lower[head : min(end, head + _VERB_REACH)])
        fronted = lower[head] in words("commanding")
        asks = any("inquiry" in cue.value for cue in request.cues if head <= cue.start < end)
        asks |= not words("question_mark").isdisjoint(lower[head:end])
        word = request.tokens_in(head, head + 1)[0]
        rest = lower[head + 1 : word.end]  # the 订 of 订单 is no verb
        leads = any(
            verb.start == 0 and (verb.end > 1 or not rest or rest in words("verb_tail")) for verb in verbs
        )
        return asks or fronted or leads
    first, second, *_ = [*request.words_in(head, end), "", ""]
    if first in listed("asking") or first in words("asking"):
        return bool(second)
    inflected = stem(first) != first and first.endswith(("ed", "ing", "s"))
    has_an_object = second in words("article") and first.isalpha() and not is_light(first)
    is_verb = has_an_object or action_kinds(stem(first)) or action_kinds(stem(first), second)
    return bool(is_verb) and not inflected and bool(second) and second not in words("stating") | {"of"}

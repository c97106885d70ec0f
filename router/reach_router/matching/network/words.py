"""A request as the network reads it: English words, with literals as their types and Chinese glossed."""

import re
from collections.abc import Iterator
from typing import NamedTuple, get_args
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from reach_router.language.glossary import gloss_of, segment
from reach_router.language.request import Request
from reach_router.language.spans import Form, Span, SpanKind
from reach_router.language.text import HAN, is_han
from reach_router.language.words import split_name, stem

# The middle of a longer request, or of a longer quotation, is read as one word.
MOST_WORDS = 160
_MOST_QUOTED = 9

_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+(?:'(?:t|ll|re|ve|d|m)\b|(?<=\d)(?:[.,]\d+)+)?|\S")
# The parts of these may be the values of several parameters: owner/repo#12, Sheet!A1, image:tag.
_SEPARATORS = {
    "url": "/#?&=", "pair": "/#@:!", "key": ":#", "range": "!", "dotted": ".", "address": ":", "channel": "#",
    "handle": "@", "id": "#@", "path": "/",
}  # fmt: skip
_MOST_PARTS = 21
_MOST_PARTS_OF_A_PATH = 7
# These read well enough as they are written.
_SPELLED_OUT = frozenset({"id", "compound", "channel", "handle", "pair", "key", "dotted", "zone"})
_ENGLISH_MARKS = {"，": ",", "。": ".", "、": ","} | dict.fromkeys("“”「」『』《》‘’`", '"')

_TYPES = ("", "weak", "measure", "money", "time of day", "period", *get_args(SpanKind), *get_args(Form))
_HAN_BUCKETS = 4096
# How many values each of a word's features can take.
FEATURE_SIZES = (12, len(_TYPES), len(_TYPES), 5, 4, 4, 7, _HAN_BUCKETS, _HAN_BUCKETS, _HAN_BUCKETS)


class Word(NamedTuple):
    """What the network gives one vector: a word, a mark, a literal or a part of one."""

    start: int
    end: int
    english: str
    stems: frozenset[str]
    literal: Span | None = None  # that it is, or is a part of
    quotation: Span | None = None
    skipped: bool = False  # it stands for words that are not read


def words_of(request: Request) -> list[Word]:
    words = list(_words(request))
    if len(words) <= MOST_WORDS:
        return words
    head, tail = words[: MOST_WORDS * 2 // 3], words[-(MOST_WORDS // 3) :]
    middle = Word(words[len(head)].start, words[-len(tail) - 1].end, "text", frozenset(), skipped=True)
    return [*head, middle, *tail]


def features_of(request: Request, words: list[Word]) -> NDArray[np.int64]:
    """A row for each word, of the features that `FEATURE_SIZES` counts."""
    plain = request.text.plain
    measures = [span for span in request.spans if span.kind in ("number", "when")]
    measure_at = {at: span for span in reversed(measures) for at in range(span.start, span.end)}
    numbers = [span.start for span in measures if span.kind == "number" and not span.weak][:5]
    rows = []
    for word in words:
        written, measure = plain[word.start : word.end], measure_at.get(word.start)
        holder = word.literal or measure
        spaced = (plain[word.start - 1 : word.start] in " \n") + 2 * (plain[word.end : word.end + 1] in " \n")
        chinese = (written, written[0], written[-1]) if is_han(written[0]) else ("", "", "")
        rows.append((
            _shape(written),
            _TYPES.index(word.literal.form or word.literal.kind) if word.literal else 0,
            _TYPES.index(_measure_type(measure)) if measure else 0,
            1 + (holder.start == word.start) + 2 * (holder.end == word.end) if holder else 0,
            _place_in_quotation(word),
            spaced,
            1 + numbers.index(measure.start) if measure and measure.start in numbers else 0,
            *(1 + crc32(part.encode()) % (_HAN_BUCKETS - 1) if part else 0 for part in chinese),
        ))  # fmt: skip
    return np.array(rows, dtype=np.int64).reshape(len(words), len(FEATURE_SIZES))


def edges_of(words: list[Word]) -> NDArray[np.bool_]:
    """For each word, whether a value may start there, and end there. A quotation is never cut."""
    edges = np.ones((len(words), 2), dtype=bool)
    for index, word in enumerate(words):
        if (quoted := word.quotation) and quoted.figure and not word.literal:
            edges[index] = word.start <= quoted.figure[0], word.end >= quoted.figure[1]
    return edges


def _words(request: Request) -> Iterator[Word]:
    text, at = request.text, 0
    cuts = {edge for span in request.spans if span.kind != "code" for edge in (span.start, span.end)}
    cuts |= {edge for span in request.spans if span.figure for edge in span.figure}
    measured = {(span.start, span.end) for span in request.spans if span.kind == "number"}
    literals = request.literals
    for index, literal in enumerate(literals):
        if literal.start < at:
            continue
        yield from _prose(text.lower, at, literal.start, cuts)
        at = literal.end
        if literal.kind == "quoted":
            inner = [span for span in literals[index + 1 : index + 2] if span.start < literal.end]
            yield from (word._replace(quotation=literal) for word in _quotation(text.lower, literal, inner))
        elif literal.form == "id" and (
            (literal.start, literal.end) in measured or _holds_numbers(literal, cuts)
        ):
            yield from _prose(text.lower, literal.start, literal.end, cuts)
        else:
            yield from _literal(text.lower, literal)
    yield from _prose(text.lower, at, len(text.lower), cuts)


def _holds_numbers(literal: Span, cuts: set[int]) -> bool:
    return any(at in cuts for at in range(literal.start + 1, literal.end))


def _prose(lower: str, start: int, end: int, cuts: set[int]) -> Iterator[Word]:
    """A word ends where a number or a date does."""
    for match in _WORD.finditer(lower, start, end):
        at = match.start()
        for stop in [*(cut for cut in range(at + 1, match.end()) if cut in cuts), match.end()]:
            for piece in segment(lower[at:stop]) if is_han(lower[at]) else [lower[at:stop]]:
                yield _word(piece, at)
                at += len(piece)


def _word(written: str, start: int) -> Word:
    english = (gloss_of(written) if is_han(written[0]) else _ENGLISH_MARKS.get(written)) or written
    return Word(start, start + len(written), english, frozenset((written, *map(stem, english.split()))))


def _quotation(lower: str, quoted: Span, inner: list[Span]) -> list[Word]:
    assert quoted.figure
    start, end = quoted.figure
    words = _literal(lower, inner[0]) if inner else list(_prose(lower, start, end, set()))
    if len(words) > _MOST_QUOTED and not inner:
        words[_MOST_QUOTED - 1 :] = [Word(words[_MOST_QUOTED - 1].start, end, "text", frozenset())]
    if not inner:  # spaces inside the marks are no part of the value, and no reason to miss it
        words[0] = words[0]._replace(start=start)
        words[-1] = words[-1]._replace(end=end)
    return [Word(quoted.start, start, '"', frozenset()), *words, Word(end, quoted.end, '"', frozenset())]


def _literal(lower: str, literal: Span) -> list[Word]:
    written, form = lower[literal.start : literal.end], literal.form or literal.kind
    marks = re.escape(_SEPARATORS.get(form, " "))
    parts = list(re.finditer(f"^[a-z0-9+]+://|[^{marks}]+|.", written)) if form in _SEPARATORS else []
    is_rooted = form == "path" and not re.match(r"[\w-]+/", written)
    if is_rooted or not 1 < len(parts) <= (_MOST_PARTS_OF_A_PATH if form == "path" else _MOST_PARTS):
        english = _spelled(written) if form in _SPELLED_OUT else f"{form} {_hint(written, form)}"
        return [Word(literal.start, literal.end, english, frozenset((written, stem(written))), literal)]
    return [
        Word(
            literal.start + part.start(),
            literal.start + part.end(),
            _spelled(part[0]),
            frozenset([stem(part[0])]),
            literal,
        )
        for part in parts
    ]


def _spelled(written: str) -> str:
    if written.endswith("://"):
        return "url"
    if len(written) > 5 and re.search(r"\d[a-z]+\d", written):
        return "id"
    return split_name(written) or written


def _hint(written: str, form: str) -> str:
    """The one word of a literal that says most about its use."""
    found = re.search(r"(?<=\.)[a-z]\w{0,4}$" if form in ("path", "file", "glob") else r"^\w+(?= )", written)
    return found[0] if found and form != "json" else ""


def _shape(written: str) -> int:
    if is_han(written[0]):
        return 0 if gloss_of(written) is None else 1
    if written.isdigit():
        return 2 + (len(written) > 1) + (len(written) > 3) + (len(written) > 4)
    if written.isalpha():
        return 6 if written.islower() else 7 if written.istitle() else 8 if written.isupper() else 9
    return 10 if any(map(str.isalnum, written)) else 11


def _measure_type(span: Span) -> str:
    if span.kind == "when":
        period = span.value.readings[0] if span.value.readings else None
        return (
            "when"
            if not period
            else "period"
            if period.first != period.last
            else "when"
            if period.first
            else "time of day"
        )
    if span.units:
        return "money" if span.units[0].currency else "measure"
    return "weak" if span.weak else "number"


def _place_in_quotation(word: Word) -> int:
    if word.quotation is None:
        return 0
    return 1 if word.start == word.quotation.start else 2 if word.end == word.quotation.end else 3

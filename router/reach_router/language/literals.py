"""Values that their form gives away: quotations, addresses, codes and JSON."""

import json
import re
from collections.abc import Iterator

from reach_router.language.spans import Span
from reach_router.language.text import HAN, Text

# Every repetition is bounded or anchored at the start of a word, which keeps the scans linear.
_QUOTE_PAIRS = ('""', "“”", "「」", "『』", "《》", "``")
_QUOTED = re.compile(
    "|".join(f"{pair[0]}([^{pair}]+){pair[1]}" for pair in _QUOTE_PAIRS)
    + r"|(?<![A-Za-z0-9])['‘]((?:[^'‘\n]|(?<=[A-Za-z])'(?=[A-Za-z])){1,500}?)'(?![A-Za-z0-9])"
)
_URL = re.compile(rf"(?<![a-z0-9])(?:[a-z][a-z0-9+]{{1,15}}://|www\.)[^\s<>\"'“”，。、{HAN}]+")
_EMAIL = re.compile(r"(?<![a-z0-9._%+-])[a-z0-9][a-z0-9._%+'-]{0,63}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63})+")
_CODE = re.compile(r"(?<![a-z0-9])(?:[~.]{0,2}/|\+)?[a-z0-9]+(?:(?:[-_./:]|__)[a-z0-9]+)*")
_ABBREVIATION = re.compile(r"(?:[a-z]\.)+[a-z]|w/o|and/or")
_TERM = r"\(?(?:[0-9.]{0,12}(?:[a-z]{2,4}\([^()]{1,20}\)|[a-z])|[0-9]{1,12}(?:\.[0-9]{1,6})?)\)?"
_FORMULA = re.compile(rf"(?<![a-z0-9.^*/]){_TERM}(?: ?(?:\*\*|[-+*/^]) ?{_TERM}){{1,40}}(?![a-z0-9])")
_PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]{0,15})(?:\.[0-9]{1,15})?"
_TUPLE = re.compile(rf"\({_PLAIN_NUMBER}(?:, ?{_PLAIN_NUMBER}){{1,20}}\)")
_BRACKET = re.compile(r"[\[\]{}]")
_MOST_JSON_DEPTH = 32
# Every literal has one of these: a mark that prose does without, or one that is glued to a word.
_SIGN_OF_LITERAL = re.compile(
    r"""["“「『《`‘\[{(@^*/+]|[-_.:][a-z0-9_]|www\.|[a-z][0-9]|[0-9][a-z]|(?<![a-z0-9])'"""
)


def may_hold_literals(text: Text) -> bool:
    return _SIGN_OF_LITERAL.search(text.lower) is not None


def find_quoted(text: Text) -> list[Span]:
    """The span covers the quotation marks, and `figure` what is between them."""
    spans = []
    for match in _QUOTED.finditer(text.plain):
        inner = match.span(match.lastindex or 0)
        if value := text.words(*inner).strip():
            spans.append(Span("quoted", *match.span(), value, figure=inner))
    return spans


def find_addresses(text: Text) -> Iterator[Span]:
    if "://" in text.lower or "www." in text.lower:
        for match in _URL.finditer(text.lower):
            url = match[0].rstrip(".,;:!?")
            end = match.start() + len(url if "(" in url else url.rstrip(")].,"))
            yield Span("url", match.start(), end, text.plain[match.start() : end])
    if "@" in text.lower:
        for match in _EMAIL.finditer(text.lower):
            yield Span("email", *match.span(), text.plain[match.start() : match.end()])


def find_codes(text: Text) -> Iterator[Span]:
    """Ids, paths and slugs. One with no digit may be an ordinary word, such as "follow-up"."""
    for match in _CODE.finditer(text.lower):
        word = match[0]
        if not word.isalpha() and not word.isdigit() and not _ABBREVIATION.fullmatch(word):
            weak = not any(char.isdigit() or char == "_" for char in word)
            yield Span("code", *match.span(), text.plain[match.start() : match.end()], weak=weak)


def find_formulas(text: Text) -> Iterator[Span]:
    if "^" in text.lower or "*" in text.lower:
        for match in _FORMULA.finditer(text.lower):
            if ("^" in match[0] or "*" in match[0]) and re.search("[a-z]", match[0]):
                yield Span("code", *match.span(), text.plain[match.start() : match.end()])


def find_tuples(text: Text) -> Iterator[Span]:
    """(2, -3) may be one list, or a number for each of two parameters."""
    for match in _TUPLE.finditer(text.lower):
        yield Span("json", *match.span(), json.loads(f"[{match[0][1:-1]}]"))


def find_json(text: Text) -> Iterator[Span]:
    depth = deepest = start = 0
    for match in _BRACKET.finditer(text.plain):
        if match[0] in "[{":
            if depth == 0:
                start, deepest = match.start(), 0
            depth += 1
            deepest = max(deepest, depth)
        elif depth:
            depth -= 1
            if depth == 0 and deepest <= _MOST_JSON_DEPTH:
                try:
                    value = json.loads(text.plain[start : match.end()].replace("'", '"'))
                    json.dumps(value, allow_nan=False)
                except ValueError:
                    continue
                yield Span("json", start, match.end(), value)

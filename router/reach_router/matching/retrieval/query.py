"""A text as ranking reads it: literals by their types, and Chinese with its English gloss."""

from typing import NamedTuple

from reach_router.language.glossary import glossed
from reach_router.language.grammar import grammar_of
from reach_router.language.spans import Span
from reach_router.language.tables import Language
from reach_router.language.text import Text, is_han

_NAMED_BY_FORM = (
    "url", "email", "json", "path", "file", "key", "cursor", "version", "range", "timestamp", "channel",
    "variable", "address", "formula", "schedule",
)  # fmt: skip
_NAMED_OTHERWISE = {"pair": "name", "hash": "id", "glob": "pattern", "zone": "timezone", "handle": "user"}
_TYPE_WORDS = {form: form for form in _NAMED_BY_FORM} | _NAMED_OTHERWISE
_LONGEST_KEPT_QUOTATION = 30  # characters; a short one is often the subject, and a long one a message
_RANKED_AT_AN_END = 2_000  # characters


class Query(NamedTuple):
    """`words` is in lower case, and begins with `encoded`, so that offsets in one hold in the other."""

    encoded: str
    words: str
    language: Language


def query_of(text: Text, literals: list[Span], *, glosses: bool) -> Query:
    """The letters of a path or a message would drown the few words that say what to do with it."""
    pieces, at = [], 0
    for span in literals:
        if span.start >= at and (word := _type_word(span)):
            pieces += [text.plain[at : span.start], word]
            at = span.end
    plain = "".join([*pieces, text.plain[at:]])
    if len(plain) > 2 * _RANKED_AT_AN_END:
        plain = f"{plain[:_RANKED_AT_AN_END]} {plain[-_RANKED_AT_AN_END:]}"
    english = glossed(plain)
    if not grammar_of(plain).needs_gloss or not any(map(is_han, plain)) or not english:
        return Query(plain, _lower(plain), "en")
    first, second = (english, plain) if glosses else (plain, english)
    return Query(first, _lower(f"{first}\n{second}"), text.language)


def _type_word(span: Span) -> str | None:
    if span.kind == "quoted":
        return '"text"' if len(span.value) > _LONGEST_KEPT_QUOTATION else None
    if span.form == "sql":
        return f"sql {span.value.split()[0].lower()} query"
    return _TYPE_WORDS.get(span.form or span.kind)


def _lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(char.lower()[0] for char in text)

"""The one reader of literals: values that their form gives away, each read whole."""

import re

from reach_router.language.literals.enclosed import find_json, find_quoted, find_tuples
from reach_router.language.literals.programs import find_programs
from reach_router.language.literals.words import find_words
from reach_router.language.spans import Span
from reach_router.language.text import Text

__all__ = ["find_literals", "find_tuples", "hides_values", "unwrapped"]

# Every literal has one of these: a mark that prose does without, or one that is glued to a word.
_SIGN = re.compile(
    r"""["“「『《`‘\[{(@^*/\\+$#=~%]|[-_.:!][a-z0-9_]|[a-z][0-9]|[0-9][a-z]|(?<![a-z0-9])'"""
    r"|\b(?:select|insert|update|delete|create|drop|alter) "
)


def find_literals(text: Text) -> list[Span]:
    """In order. They do not overlap, except that a quotation may hold one other as its whole content."""
    if not _SIGN.search(text.lower):
        return []
    enclosed = [*find_json(text), *find_quoted(text), *find_programs(text)]
    found: list[Span] = []
    at = 0
    for span in sorted(enclosed, key=lambda span: (span.start, -span.end)):
        if span.start < at:
            continue
        before = list(find_words(text, at, len(text.plain), span.start))
        found += before
        # The [3] of a URL is the URL's.
        if before and before[-1].end > span.start:
            at = before[-1].end
            continue
        found.append(span)
        if span.figure:
            inner = next(find_words(text, *span.figure, span.figure[0] + 1), None)
            found += [inner] if inner and (inner.start, inner.end) == span.figure else []
        at = span.end
    return found + list(find_words(text, at, len(text.plain), len(text.plain)))


def unwrapped(written: str) -> str:
    """With spaces for the marks around a whole request. As one quotation, it could be taken for a value."""
    inner = written.strip()
    if inner[:1] not in "\"'“「":
        return written
    first = next(find_quoted(text := Text(inner)), None)
    is_all = first and (first.start, first.end) == (0, len(text.plain))
    return written.replace(inner, f" {inner[1:-1]} ") if is_all else written


def hides_values(literal: Span) -> bool:
    """Whether no date or number may be read in it. 10-20, 5kg and 3/25 look like ids, and hold some."""
    return literal.kind != "code" or literal.form not in ("id", "compound")

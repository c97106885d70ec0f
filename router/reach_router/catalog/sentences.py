"""A rule's sentences and regex, compiled for RE2.

hassil parses the sentences. Its own matcher backtracks over every split between wildcards, while RE2
is linear in the length of a request.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from typing import Any

import re2

from reach_router.catalog.tables import Rule
from reach_router.language.text import Text, is_han

_MOST_PERMUTED = 5
_PATTERNS_KEPT = 20_000  # every change to a catalogue checks all of its rules again
_MARKS = "[.,!?;:，。、]"
# Beside an optional part that is left out, two spaces meet: the second then takes nothing.
_SPACE = rf"(?:{_MARKS}?\s+|\b|^|$)"


@dataclass(frozen=True)
class Pattern:
    """A rule's sentence or regex, compiled."""

    regex: Any
    slots: dict[int, str]  # the parameter that each group fills
    source: str


def regex_options() -> Any:
    options = re2.Options()
    options.log_errors = False
    return options


@lru_cache(maxsize=_PATTERNS_KEPT)
def compile_sentence(sentence: str, /) -> Pattern:
    from hassil import parse_sentence
    from hassil.parser import ParseError

    try:
        if any(sentence.count(left) != sentence.count(right) for left, right in ("()", "[]", "{}")):
            raise ParseError
        expression = parse_sentence(Text(sentence).plain.strip()).expression
    except (ParseError, AssertionError):
        raise ValueError("a bracket is not closed, or holds nothing") from None
    slots: list[str] = []
    source = _translate(expression, slots)
    if any(map(is_han, sentence)):  # Chinese is written with or without spaces
        source = source.replace(_SPACE, rf"{_MARKS}?\s*")
    return Pattern(_compile(f"(?i){source}"), dict(enumerate(slots, start=1)), sentence)


@lru_cache(maxsize=_PATTERNS_KEPT)
def compile_regex(source: str, /) -> Pattern:
    regex = _compile(f"(?i){source}")
    return Pattern(regex, {group: name for name, group in regex.groupindex.items()}, source)


def patterns_of(rule: Rule) -> Iterator[Pattern]:
    yield from map(compile_sentence, rule.sentences)
    if rule.regex:
        yield compile_regex(rule.regex)


def _compile(source: str) -> Any:
    try:
        return re2.compile(source, regex_options())
    except re2.error as error:
        raise ValueError(f"{error.args[0].decode()} (RE2 has no lookaround or back-references)") from None


def _translate(expression: Any, slots: list[str]) -> str:
    from hassil import expression as tree

    if isinstance(expression, tree.TextChunk):
        return "".join(map(_literal, expression.text))
    if isinstance(expression, tree.ListReference):
        # Groups within each other give one phrase to both ends of `{start..end}`.
        names = expression.slot_name.split("..")
        slots += names
        return "(" * len(names) + r"\S.*?" + ")" * len(names)
    if isinstance(expression, tree.Alternative):
        return f"(?:{'|'.join(_translate(item, slots) for item in expression.items)})"
    if isinstance(expression, tree.Permutation):
        if len(expression.items) > _MOST_PERMUTED:
            raise ValueError(f"at most {_MOST_PERMUTED} parts can come in any order")
        orders = (
            "".join(_translate(item, slots) for item in order) for order in permutations(expression.items)
        )
        return f"(?:{'|'.join(orders)})"
    if isinstance(expression, tree.Sequence):
        return "".join(_translate(item, slots) for item in expression.items)
    raise ValueError(f"<{expression.rule_name}> is not defined; write the words out")


def _literal(char: str) -> str:
    if char.isspace():
        return _SPACE
    if re.fullmatch(_MARKS, char):
        return rf"\s*{_MARKS}?\s*"
    return rf"\s*{char}\s*" if is_han(char) else str(re2.escape(char))

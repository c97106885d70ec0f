"""The grammar of the tables, and a chart parser for it.

A table has three kinds of entry, each a list of patterns that make a SYMBOL:

- `[words]` `SYMBOL = [...]` mean nothing by themselves;
- `[values.SYMBOL]` `"VALUE" = [...]` mean that value, a whole number or a string;
- `[rules.SYMBOL]` `action = [...]` mean what the action makes of the meanings of their parts.

A pattern is a row of words and symbols. `a|b` is either, `a?` is optional, and `A^` hands its meaning to the
action first. At the end, `>A` must follow and `!A` must not. END is the end of the request,
CAPITALISED any word that was typed with a capital and then small letters, and CAPITALS one with no
small letter.

No symbol may contain itself, so that phrases are bounded and parsing takes linear time.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from reach_router.language.dates.tokens import scan
from reach_router.language.tables import Language, table

Value = int | str | None


@dataclass(frozen=True, slots=True)
class GrammarRule:
    """What a pattern of tokens yields, and what may or may not follow it."""

    symbol: str
    action: str | None
    value: Value
    lead: frozenset[str]
    required: frozenset[str]
    forbidden: frozenset[str]


class Constituent(NamedTuple):
    """Tokens read as one symbol. `end` is the index after the last of them."""

    symbol: str
    end: int
    value: Value = None
    rule: GrammarRule | None = None
    parts: tuple["Constituent", ...] = ()


class TrieNode:
    """Patterns share their beginnings in a trie."""

    __slots__ = ("following", "rules")

    def __init__(self) -> None:
        self.following: dict[str, TrieNode] = {}
        self.rules: list[GrammarRule] = []

    def extend(self, symbols: list[str]) -> "TrieNode":
        node = self
        for symbol in symbols:
            if symbol not in node.following:
                node.following[symbol] = TrieNode()
            node = node.following[symbol]
        return node


# For each token, the phrases that start at it, by symbol.
Chart = list[dict[str, list[Constituent]]]


@cache
def grammar(languages: tuple[Language, ...]) -> TrieNode:
    """Languages share their symbols, so one phrase may mix them."""
    root = TrieNode()
    for language in languages:
        for symbol, action, value, patterns in entries(language):
            for pattern in patterns:
                _add(root, pattern.split(), symbol, action, value)
    return root


def entries(language: Language) -> Iterator[tuple[str, str | None, Value, list[str]]]:
    """Each symbol with its action or its value, and the patterns for them."""
    dates = table("dates", language)
    for symbol, patterns in dates["words"].items():
        yield symbol, None, None, patterns
    for symbol, values in dates["values"].items():
        for value, patterns in values.items():
            yield symbol, None, int(value) if value.removeprefix("-").isdigit() else value, patterns
    for symbol, actions in dates["rules"].items():
        for action, patterns in actions.items():
            yield symbol, action, None, patterns


def parse(tokens: list[re.Match[str]], plain: str, root: TrieNode) -> Chart:
    """Works from the right, so all that can follow a phrase is known by the time it is found."""
    chart: Chart = [{}] * len(tokens) + [{"END": []}]
    for index in range(len(tokens) - 1, -1, -1):
        token = tokens[index]
        word, shape = token[0], token.lastgroup
        found = [Constituent(word, index + 1)]
        if shape:
            found.append(Constituent(shape, index + 1, word))
        elif len(word) > 1 and (typed := plain[token.start() : token.end()]) != word:
            if typed.isupper():
                found.append(Constituent("CAPITALS", index + 1, word))
            elif typed.istitle():
                found.append(Constituent("CAPITALISED", index + 1))
        cell: dict[str, list[Constituent]] = {}
        chart[index] = cell
        for phrase in found:  # grows as rules complete
            cell.setdefault(phrase.symbol, []).append(phrase)
            if node := root.following.get(phrase.symbol):
                _follow(node, (phrase,), chart, found)
    return chart


def _follow(node: TrieNode, parts: tuple[Constituent, ...], chart: Chart, found: list[Constituent]) -> None:
    end = parts[-1].end
    ahead = chart[end]
    for rule in node.rules:
        if rule.forbidden.isdisjoint(ahead) and not (rule.required and rule.required.isdisjoint(ahead)):
            found.append(Constituent(rule.symbol, end, rule.value, rule, parts))
    for symbol, phrases in ahead.items():
        if following := node.following.get(symbol):
            for phrase in phrases:
                _follow(following, (*parts, phrase), chart, found)


def _add(root: TrieNode, elements: list[str], symbol: str, action: str | None, value: Value) -> None:
    nodes = [root]
    marked: dict[str, frozenset[str]] = dict.fromkeys("^>!", frozenset())
    for element in elements:
        if element[0] in ">!":
            marked[element[0]] = frozenset(element[1:].split("|"))
            continue
        choices = element.rstrip("?^").split("|")
        if element[-1] == "^":
            marked["^"] |= frozenset(choices)
        reached = [node.extend(_symbols(choice)) for choice in choices for node in nodes]
        nodes = reached + nodes if element[-1] == "?" else reached
    rule = GrammarRule(symbol, action, value, *marked.values())
    for node in nodes:
        node.rules.append(rule)


def _symbols(choice: str) -> list[str]:
    return [choice] if choice.isupper() else [token[0] for token in scan(choice)]

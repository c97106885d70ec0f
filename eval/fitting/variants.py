"""Multiplying the catalogues: other values in the requests, and other names and parameters in the schemas."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from random import Random
from typing import Any

from fitting.corpus import Group, Row
from fitting.markup import MarkedWords
from reach_router.language.words import split_name

_ALIKE = [
    words.split()
    for words in (
        "name title label", "id identifier key", "text body content message", "query search q term",
        "limit count max", "path file filename", "source src from origin", "destination dest dst to target",
        "start begin since", "end until", "folder directory dir", "url link uri", "description summary note",
        "user member account", "type kind", "status state", "tags labels", "amount value", "cursor token",
    )
]  # fmt: skip
_TAKE_ANYTHING = ("text", "body", "content", "message", "value", "comment", "note", "payload")
_CORRECTIONS = (
    (", sorry, ", ", I mean ", ", no wait, ", " - oops, ", ", or rather ", ", make that ", "... actually "),
    ("，说错了，是", "，不对，是", "，哦不，", "，打错了，应该是"),
)
_OPENING, _CLOSING = "\"'`“「", "\"'`”」"


def is_chinese(text: str) -> bool:
    return re.search("[\u4e00-\u9fff]", text) is not None


def _sort_of(path: str, text: str) -> tuple[str, str, bool]:
    """Values of one sort can stand in for each other."""
    marks = "".join(sorted(set(re.findall(r"[/\\:@#=*{(]", text))))
    return split_name(path).split()[-1], marks, is_chinese(text)


def with_clause(pieces: list[MarkedWords], clause: MarkedWords, chance: Random) -> list[MarkedWords]:
    """A clause of its own before or after a request, with or without a mark between them."""
    chinese = is_chinese(clause.text)
    words = clause.text.strip(" ,.;，。；-—")
    mark = chance.choice(["，", "，", "，", "。", " "] if chinese else [". ", ". ", ", ", ", ", " - ", "; "])
    if (
        not clause.text[0].islower()
        and clause.role in ("~", "!back")
        and chance.random() < (0.4 if clause.role == "~" else 0.15)
    ):
        return [replace(clause, text=words), MarkedWords(mark if words[-1] not in "?!？！" else " "), *pieces]
    *rest, last = pieces
    last = last if last.values else replace(last, text=last.text.rstrip(".。") or " ")
    if not chinese and mark == ", " and chance.random() < 0.7 and not words.startswith("I"):
        words = words[0].lower() + words[1:]
    if clause.role in ("!if", "!also") and not chinese:
        mark = chance.choice([" ", ", "])
    closing = chance.choice(["", "。" if chinese else "."])
    return [*rest, last, MarkedWords(mark), replace(clause, text=words + closing)]


class Variants:
    """Varies a catalogue with the values and parameters of the others."""

    def __init__(
        self, groups: Iterable[Group], spare_parameters: Iterable[tuple[str, dict[str, Any]]]
    ) -> None:
        self._values: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
        self._spare: list[tuple[str, dict[str, Any]]] = []
        for group in groups:
            for piece in (piece for row in group.rows for piece in row.pieces if _is_verbatim(piece)):
                self._values[_sort_of(piece.values[0][0], piece.text)].append(piece.text)
            for schema in (tool["parameters"] for tool in group.tools):
                self._spare += (
                    pair for pair in schema["properties"].items() if pair[0] not in schema.get("required", ())
                )
        written = (text for pool in self._values.values() for text in pool)
        self._literals = [text for text in written if re.match(r"[{/=]|https?:|SELECT |\w+:\w+:", text)]
        others = list(spare_parameters)
        self._spare += Random(0).sample(others, min(len(others), len(self._spare) // 2))

    def of(self, group: Group, number: int) -> Group:
        """The same `number` gives the same variant."""
        chance = Random(f"{group.name} {number}")
        tools = {tool["tool"]: deepcopy(tool) for tool in group.tools}
        names: dict[str, str] = {}
        terse, crowded = chance.random() < 0.3, chance.random() < 0.5
        for tool in tools.values():
            self._vary_schema(tool["parameters"], names, chance, terse, crowded)
        asides = [piece for row in group.rows for piece in row.pieces if piece.role == "~"]
        rows = []
        for row in group.rows:
            pieces = [self._vary_piece(piece, tools[row.tool]["parameters"], chance) for piece in row.pieces]
            pieces = _vary_quotes(pieces, chance)
            fitting = [aside for aside in asides if is_chinese(aside.text) == is_chinese(row.text)]
            if fitting and chance.random() < 0.04 and not any(piece.role for piece in pieces):
                pieces = [replace(chance.choice(fitting)), MarkedWords(" "), *pieces]
            if chance.random() < 0.1:
                pieces = [
                    piece if piece.values else replace(piece, text=piece.text.lower()) for piece in pieces
                ]
            rows.append(Row(row.tool, _vary_capital(_with_correction(pieces, chance), chance)))
        return Group(group.name, list(tools.values()), rows)

    def _vary_schema(
        self, schema: dict[str, Any], names: dict[str, str], chance: Random, terse: bool, crowded: bool
    ) -> None:
        required, properties = schema.get("required", []), {}
        for name, own in schema["properties"].items():
            if name not in required and chance.random() < 0.06:
                continue  # so its values become words that nothing takes
            if len(own.get("enum", ())) > 2 and chance.random() < 0.15:
                own["enum"].remove(chance.choice(own["enum"]))
                own.pop("default", None)
            if terse or chance.random() < 0.05:
                own.pop("description", None)
            renamed = names.setdefault(name, _renamed(name, chance))
            properties[
                renamed if renamed not in schema["properties"] and renamed not in properties else name
            ] = own
        taken = {word for name in schema["properties"] for word in split_name(name).split()}
        taken |= {other for words in _ALIKE if taken.intersection(words) for other in words}
        for name, own in chance.sample(self._spare, chance.randint(0, 5) if crowded else 0):
            if taken.isdisjoint(split_name(name).split()):
                properties[name] = own
        schema["required"] = [name if name in properties else names[name] for name in required]
        schema["was"] = {
            name: name if name in properties else names.get(name) for name in schema["properties"]
        }
        schema["properties"] = _reordered(properties, chance)

    def _vary_piece(self, piece: MarkedWords, schema: dict[str, Any], chance: Random) -> MarkedWords:
        values = []
        for path, value in piece.values:
            head, dot, rest = path.partition(".")
            own = schema["properties"].get(schema["was"][head])
            if own is None:
                return MarkedWords(piece.text, role="!extra")
            if not rest and value not in own.get("enum", [value]):
                return MarkedWords(piece.text, ((schema["was"][head], None),), "!extra")
            values.append((schema["was"][head] + dot + rest, value))
        text = piece.text
        if _is_verbatim(piece) and not _is_listed(schema, values[0][0]):
            pool = self._values[_sort_of(piece.values[0][0], text)]
            text = (
                chance.choice(pool)
                if len(pool) > 4 and chance.random() < 0.5
                else _other_digits(text, chance)
            )
            if _sort_of(values[0][0], text)[0] in _TAKE_ANYTHING and chance.random() < 0.12:
                text = chance.choice(self._literals)
            values = [(values[0][0], text)]
        elif len(values) == 1 and text.isdigit() and values[0][1] == int(text) and len(text) > 1:
            text = _other_digits(text, chance)
            values = [(values[0][0], int(text))]
        return MarkedWords(text, tuple(values), piece.role)


def _is_verbatim(piece: MarkedWords) -> bool:
    return len(piece.values) == 1 and piece.values[0][1] == piece.text


def _is_listed(schema: dict[str, Any], path: str) -> bool:
    for step in path.split("."):
        schema = schema["items"] if step.isdigit() else schema["properties"][step]
    schema = schema.get("items", schema)
    return "enum" in schema or "format" in schema


def _other_digits(text: str, chance: Random) -> str:
    if re.search(r"\d[-:/.]\d", text):  # it may be a date
        return text
    return re.sub(r"(?<=\d)\d", lambda _: chance.choice(string.digits), text)


def _reordered(properties: dict[str, Any], chance: Random) -> dict[str, Any]:
    """Many servers sort their parameters. Only twins such as x1 and x2 are told apart by their order."""
    names = list(properties)
    if not any(re.search(r"\d$|(?:^|_)[a-z]$", name) for name in names):
        names = chance.choice([names, sorted(names), chance.sample(names, len(names))])
    return {name: properties[name] for name in names}


def _renamed(name: str, chance: Random) -> str:
    words = split_name(name).split()
    for at, word in enumerate(words):
        alike = next((alike for alike in _ALIKE if word in alike), None)
        if alike and chance.random() < 0.25:
            words[at] = chance.choice(alike)
            return "_".join(words)
    return name


def _vary_capital(pieces: list[MarkedWords], chance: Random) -> list[MarkedWords]:
    first = pieces[0]
    if first.values or chance.random() > 0.25 or first.text[1:2].isupper():
        return pieces
    return [replace(first, text=first.text[0].swapcase() + first.text[1:]), *pieces[1:]]


def _with_correction(pieces: list[MarkedWords], chance: Random) -> list[MarkedWords]:
    """Now and then a number is mistyped and corrected: "417, sorry, 471"."""
    places = [
        at for at, piece in enumerate(pieces) if piece.values and re.fullmatch(r"[A-Z]*-?\d{2,9}", piece.text)
    ]
    places = [at for at in places if at and pieces[at - 1].text[-1] not in "/#:=\"'"]
    if not places or chance.random() > 0.05:
        return pieces
    at = chance.choice(places)
    words = chance.choice(_CORRECTIONS[any(is_chinese(piece.text) for piece in pieces)])
    slip = pieces[at].text[:-1] + chance.choice(string.digits.replace(pieces[at].text[-1], ""))
    return [*pieces[:at], MarkedWords(slip + words, role="~"), *pieces[at:]]


def _vary_quotes(pieces: list[MarkedWords], chance: Random) -> list[MarkedWords]:
    """A short value gains or loses its quotation marks."""
    pieces = [MarkedWords(""), *pieces, MarkedWords("")]
    for at in range(1, len(pieces) - 1):
        before, piece, after = pieces[at - 1 : at + 2]
        if not _is_verbatim(piece) or before.values or after.values or re.search(r"[\"'`,，.?!]", piece.text):
            continue
        if before.text[-1:] in tuple(_OPENING) and after.text[:1] in tuple(_CLOSING):
            if chance.random() < 0.2 and len(piece.text.split()) < 5:
                pieces[at - 1], pieces[at + 1] = (
                    replace(before, text=before.text[:-1]),
                    replace(after, text=after.text[1:]),
                )
        elif before.text.endswith(" ") and after.text[:1] in ("", " ") and chance.random() < 0.04:
            mark = chance.choice("\"'`")
            pieces[at - 1], pieces[at + 1] = (
                replace(before, text=before.text + mark),
                replace(after, text=mark + after.text),
            )
    return [piece for piece in pieces if piece.text]

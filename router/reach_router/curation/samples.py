"""Requests that a rule is meant to take, made from its own patterns and its tool's schema."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from math import prod
from random import Random
from typing import Any

import re2
from hassil import expression as tree
from hassil import parse_sentence

from reach_router.catalog.schema import Parameter, value_at
from reach_router.catalog.sentences import compile_regex, regex_options
from reach_router.catalog.tool import Tool
from reach_router.language.text import Text

_MOST_SAMPLES = 60
_LONGEST_MADE_UP = 60
_BY_FORMAT = {
    "date": ["2026-03-11", "2026-01-05"],
    "date-time": ["2026-03-11T10:00:00+00:00"],
    "time": ["10:00:00+00:00"],
    "email": ["ann@example.com"],
    "uri": ["https://example.com/a"],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000"],
}
# Values of unlike shapes, so that a rule for digits is not taken to cover a rule for names.
_ANY_TYPE: list[Any] = [7, 48213, 0.5, True, False, "7", "48213", "Kestrel", "Blue Kestrel", "AB-1234"]


def sentence_samples(sentence: str, tool: Tool) -> list[str]:
    """Every form of a sentence, or a fixed choice of them. None that needs a value which cannot be made."""
    forms = _forms(parse_sentence(Text(sentence).plain.strip()).expression, tool)
    return list(dict.fromkeys(" ".join(form.split()) for form in forms if form.strip()))


def regex_samples(source: str, tool: Tool) -> list[str]:
    pattern = compile_regex(source)
    samples = list(_extremes(source))
    for sample in list(samples):
        match = pattern.regex.fullmatch(sample)
        spans = sorted(
            (match.span(group), name) for group, name in pattern.slots.items() if match.group(group)
        )
        pieces, done = [], 0
        for (start, end), name in spans:
            pieces += [[sample[done:start]], [sample[start:end], *_values(tool, tool.leaves[name])]]
            done = end
        samples += _joined([*pieces, [sample[done:]]])
    return [sample for sample in dict.fromkeys(samples) if sample.strip() and pattern.regex.fullmatch(sample)]


def _forms(expression: Any, tool: Tool) -> list[str]:
    if isinstance(expression, tree.TextChunk):
        return [expression.text]
    if isinstance(expression, tree.ListReference):
        return _values(tool, tool.leaves[expression.slot_name.partition("..")[0]])
    parts = [_forms(item, tool) for item in expression.items]
    if isinstance(expression, tree.Alternative):
        return [form for part in parts for form in part]
    if isinstance(expression, tree.Permutation):
        return _joined(parts) + _joined(parts[::-1])
    return _joined(parts)


def _joined(parts: list[list[str]]) -> list[str]:
    if prod(map(len, parts)) <= _MOST_SAMPLES:
        return ["".join(choice) for choice in product(*parts)]
    random = Random(0)
    # Each option of each part comes up at least once.
    shuffled = [random.sample(part, len(part)) for part in parts]
    turns = range(max(_MOST_SAMPLES, *map(len, parts)))
    return [
        "".join(part[turn] if turn < len(part) else random.choice(part) for part in shuffled)
        for turn in turns
    ]


def _values(tool: Tool, leaf: Parameter) -> list[str]:
    labelled = [value_at(example.arguments or {}, leaf) for example in tool.examples]
    known = [item for value in labelled for item in (value if isinstance(value, list) else [value])]
    bounds = [leaf.schema.get(key) for key in ("default", "minimum", "maximum")]
    made_up = _BY_FORMAT.get(leaf.format or "") or [*_ANY_TYPE, *_extremes(leaf.pattern or "")]
    candidates: list[Any] = leaf.enum or [*known[:5], *bounds, *made_up]
    values = [
        value if isinstance(value, str) else json.dumps(value)
        for value in candidates
        if isinstance(value, str | int | float) and value != "" and leaf.accepts(value)
    ]
    return list(dict.fromkeys(values))


def _extremes(source: str) -> Iterator[str]:
    """The first and last texts that a regex matches, as far as RE2 can tell."""
    with suppress(re2.error):
        regex = re2.compile(source, regex_options())
        for bound in regex.possiblematchrange(_LONGEST_MADE_UP):
            text = bound.decode(errors="ignore").replace("\t", " ").replace("\0", "A")  # `\s` and `.`
            prefixes = (text[:end] for end in range(1, len(text) + 1))
            sample = next((prefix for prefix in prefixes if regex.fullmatch(prefix)), "")
            if sample and sample.isprintable():
                yield sample

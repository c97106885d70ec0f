"""The texts that stand for a tool."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Example, Tool
from reach_router.language.text import Text, fold
from reach_router.language.words import split_name
from reach_router.matching.retrieval.encoding import Role

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])|\n")
_DOCSTRING_SECTION = re.compile(r"(?:^|(?<=[.\n]))\s*(?:Args|Arguments|Parameters|Returns|Raises):|:param ")
_LONGEST_DESCRIPTION = 2_000
_LONGEST_SCHEMA = 400


class Source(NamedTuple):
    """One text of a tool, and the part that it plays."""

    text: str
    role: Role
    values: tuple[str, ...] = ()  # the arguments that it is known to state


@dataclass(frozen=True)
class Sources:
    """All of a tool that its place in the index depends on."""

    name: Source
    descriptions: tuple[Source, ...]  # one for each language
    examples: tuple[Source, ...]
    negatives: tuple[Source, ...]
    schema: Source  # the parameters in brief, for the encoder
    vocabulary: str  # all their names, descriptions, values and synonyms
    writes: bool  # by its author's word, not by default

    @property
    def positives(self) -> tuple[Source, ...]:
        return (self.name, *self.descriptions, *self.examples)

    @property
    def texts(self) -> tuple[Source, ...]:
        return (*self.positives, *self.negatives, self.schema)


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def summary(description: str) -> str:
    """A description without the sections of a docstring, which say little of what the tool is for."""
    return " ".join((_DOCSTRING_SECTION.split(description)[0].strip() or description).split())


def gather(tool: Tool, meanings: Sequence[Meaning]) -> Sources:
    name = split_name(tool.id) or tool.id
    by_language: dict[str, list[str]] = {}
    for sentence in sentences(summary(tool.description[:_LONGEST_DESCRIPTION])) or [name]:
        by_language.setdefault(Text(sentence).language, []).append(sentence)
    leaves = tool.leaves.values()
    names = [split_name(leaf.name) for leaf in leaves]
    choices = [split_name(value) for leaf in leaves for value in leaf.enum if isinstance(value, str)]
    described = [leaf.description for leaf in leaves]
    brief = ", ".join(dict.fromkeys(filter(None, (*names, *choices, *described))))[:_LONGEST_SCHEMA]
    phrases = [meaning.phrase for meaning in meanings]
    return Sources(
        name=Source(name, "query"),
        descriptions=tuple(Source(" ".join(parts), "passage") for parts in by_language.values()),
        examples=tuple(dict.fromkeys(map(_example, tool.examples))),
        negatives=tuple(Source(text, "query") for text in tool.negative_examples),
        schema=Source(f"{name}: {brief}" if brief else name, "query"),
        vocabulary=" , ".join([tool.title or "", *tool.tags, *names, *choices, *described, *phrases]),
        writes=tool.writes and "effect" in tool.model_fields_set,
    )


def _example(example: Example) -> Source:
    return Source(example.text, "query", tuple(_strings(example.arguments)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif isinstance(value, str) and (folded := fold(value)):
        yield folded

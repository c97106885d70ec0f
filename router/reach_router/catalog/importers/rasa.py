"""Rasa's YAML training data: a tool for each intent, and a parameter for each entity that it annotates."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from reach_router.catalog.files import Place
from reach_router.catalog.importers.imported import (
    Imported,
    Json,
    UnusableError,
    as_words,
    filled,
    listed,
    mapping,
    read_document,
)
from reach_router.catalog.tool import as_id
from reach_router.core.errors import InputError
from reach_router.core.settings import Limits
from reach_router.language.text import fold

# [text](entity), [text](entity:value), [text]{"entity": …} and [text][{"entity": …}, …]
_ANNOTATION = re.compile(r"\[([^\[\]]+)\](?:\(([^():]+)(?::([^()]+))?\)|(\{[^{}]*\}|\[\s*\{[^\[\]]*\]))")
_NOT_TRAINING = ("tests", "venv", "node_modules", "models", "results")
_SECTIONS = re.compile(rb"^(?:\xef\xbb\xbf)?[\"']?(nlu|intents|entities|slots)[\"']?\s*:", re.MULTILINE)
# An entity that this share of its examples repeat is a list. Fewer are slips of annotation.
_LIST_SHARE = 0.25


class _Mention(NamedTuple):
    entity: str
    parameter: str
    words: str
    value: str | None


@dataclass
class _Data:
    intents: dict[str, dict[str, list[_Mention]]] = field(default_factory=lambda: defaultdict(dict))
    synonyms: dict[str, tuple[str, str]] = field(default_factory=dict)  # phrase and value, by folded phrase
    lookups: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    declared: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by the domain

    def value_of(self, words: str) -> str:
        return self.synonyms.get(fold(words), (words, words))[1]


def read_rasa(path: Path, limits: Limits, encoding: str | None = None) -> Imported:
    imported = Imported("rasa", path, path.resolve().name if path.is_dir() else path.stem)
    data = _Data()
    for file in _files(path):
        written, place = read_document(file, encoding)
        _read_domain(mapping(written), data)
        for index, item in enumerate(listed(mapping(written).get("nlu"))):
            _read_item(mapping(item), place.at("nlu", index), data, imported)
    if not data.intents and not imported.skipped:
        raise InputError(f"{path}: no intents with examples; Rasa's YAML has them under `nlu:`")
    for intent, examples in data.intents.items():
        try:
            tool_id = imported.add(_tool(intent, examples, data), limits)
        except UnusableError as error:
            imported.skipped.append(f"{intent}: {error}")
        else:
            imported.synonyms += _synonyms(tool_id, examples, data)
    imported.notes += _unused_parts(data, imported)
    return imported


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        if path.suffix.lower() in (".md", ".json"):
            raise InputError(f"{path}: only Rasa's YAML is read; `rasa data convert nlu` writes it")
        return [path]
    # A bot's folder holds other YAML too, such as deployment templates, which need not even parse.
    return [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (".yml", ".yaml") and file.is_file()
        if not any(part[0] == "." or part in _NOT_TRAINING for part in file.relative_to(path).parts)
        if _SECTIONS.search(file.read_bytes().replace(b"\0", b"").removeprefix(b"\xff\xfe"))
    ]


def _read_domain(document: Json, data: _Data) -> None:
    for section in ("intents", "entities"):
        for entry in listed(document.get(section)):
            data.declared[section] += list(mapping(entry)) or [str(entry)]
    for name, slot in mapping(document.get("slots")).items():
        entities = [mapping(way).get("entity") for way in listed(mapping(slot).get("mappings"))]
        if values := list(_examples(listed(mapping(slot).get("values")))):
            for entity in {str(entity) for entity in entities if entity} or [name]:
                data.lookups[entity] += values


def _read_item(item: Json, place: Place, data: _Data, imported: Imported) -> None:
    examples = list(_examples(item.get("examples")))
    if str(item.get("intent") or "").strip():
        for example in examples:
            try:
                mentions = [
                    mention for match in _ANNOTATION.finditer(example) for mention in _mentions(match)
                ]
            except (ValueError, KeyError, TypeError):
                imported.skipped.append(str(place.problem(f"cannot read the annotation in {example!r}")))
                continue
            data.intents[str(item["intent"])].setdefault(_ANNOTATION.sub(r"\1", example), mentions)
            data.synonyms |= {fold(words): (words, value) for _, _, words, value in mentions if value}
    elif item.get("synonym") is not None and str(item["synonym"]).strip():
        data.synonyms |= {fold(phrase): (phrase, str(item["synonym"])) for phrase in examples}
    elif "lookup" in item:
        data.lookups[str(item["lookup"])] += examples
    elif "regex" in item:
        imported.notes.append(f"the regex {item['regex']} is left out; a parameter's `pattern` can take it")
    else:
        imported.skipped.append(str(place.problem("neither an intent, a synonym, a lookup nor a regex")))


def _examples(written: Any) -> Iterator[str]:
    """A block of lines that start with a dash, or a list whose entries may have `text`."""
    if isinstance(written, str):
        lines = [line.strip().removeprefix("-") for line in written.split("\n") if line.strip()[:1] != "#"]
    else:
        lines = [str(mapping(entry).get("text", entry)) for entry in listed(written) if entry is not None]
    return (line.strip() for line in lines if line.strip())


def _mentions(match: re.Match[str]) -> Iterator[_Mention]:
    words, entity, value, details = match.groups()
    for entry in listed(json.loads(details)) if details else [{"entity": entity, "value": _unquoted(value)}]:
        name = str(entry["entity"]).strip().strip("\"'“”‘’")
        parameter = f"{entry['role']}_{name}" if entry.get("role") else name
        yield _Mention(name, parameter, words, None if entry.get("value") is None else str(entry["value"]))


def _unquoted(written: str | None) -> str | None:
    """People carry the quotes of the JSON form over to `[text]("entity")`."""
    return written and re.sub(r"""^["'“‘](.*)["'”’]$""", r"\1", written.strip()).strip()


def _tool(intent: str, examples: dict[str, list[_Mention]], data: _Data) -> Json:
    values: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))  # by parameter and text
    for text, mentions in examples.items():
        for mention in mentions:
            value = mention.value or data.value_of(mention.words)
            if value not in values[mention.parameter][text]:
                values[mention.parameter][text].append(value)
    lists = {
        name
        for name, by_text in values.items()
        if sum(len(found) > 1 for found in by_text.values()) >= _LIST_SHARE * len(by_text)
    }
    properties = {
        name: ({"type": "array", "items": {"type": "string"}} if name in lists else {"type": "string"})
        | {"description": as_words(name)}
        for name in values
    }

    def example(text: str) -> Json | str:
        found = {name: by_text[text] for name, by_text in values.items() if text in by_text}
        if not values or any(len(found[name]) > 1 for name in found.keys() - lists):
            return text
        return {
            "text": text,
            "arguments": {name: found[name] if name in lists else found[name][0] for name in found},
        }

    return filled(
        {
            "tool": as_id(intent),
            "description": as_words(intent),
            "parameters": {"type": "object", "properties": properties} if properties else None,
            "examples": [example(text) for text in examples],
        }
    )


def _synonyms(tool_id: str, examples: dict[str, list[_Mention]], data: _Data) -> Iterator[Json]:
    """Rasa's synonyms name no entity. Each goes to the entities that are known to take its value."""
    entities = {mention.parameter: mention.entity for mentions in examples.values() for mention in mentions}
    for parameter, entity in entities.items():
        phrases: dict[str, list[str]] = defaultdict(list)
        for entry in data.lookups.get(entity, ()):
            phrases[data.value_of(entry)].append(entry)
        known = {fold(value) for value in (*phrases, *_annotated_values(entity, data))}
        for phrase, value in data.synonyms.values():
            if fold(value) in known:
                phrases[value] += [value, phrase]
        for value, found in phrases.items():
            distinct = list({fold(phrase): phrase for phrase in found}.values())
            yield {"tool": tool_id, "parameter": parameter, "value": value, "phrases": distinct}


def _all_mentions(data: _Data) -> Iterator[_Mention]:
    return (mention for intent in data.intents.values() for found in intent.values() for mention in found)


def _annotated_values(entity: str, data: _Data) -> set[str]:
    return {
        found.value or data.value_of(found.words) for found in _all_mentions(data) if found.entity == entity
    }


def _unused_parts(data: _Data, imported: Imported) -> Iterator[str]:
    annotated = {mention.entity for mention in _all_mentions(data)}
    groups = {intent.partition("/")[0] for intent in data.intents}
    left_out = {
        "intents with no examples": set(data.declared["intents"]) - groups - data.intents.keys(),
        "entities that no example annotates (add them as parameters)": (
            {*data.declared["entities"], *data.lookups} - annotated
        ),
        "synonyms for values that no entity takes": (
            {value for _, value in data.synonyms.values()} - {entry["value"] for entry in imported.synonyms}
        ),
    }
    yield from (f"left out, {what}: {', '.join(sorted(names))}" for what, names in left_out.items() if names)

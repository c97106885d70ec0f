"""Phrases that stand for two values."""

from collections import defaultdict
from collections.abc import Iterator
from fnmatch import filter as glob_filter
from typing import Any, NamedTuple

from reach_router.catalog.draft import typed_value
from reach_router.catalog.files import Place
from reach_router.catalog.schema import Parameter
from reach_router.curation.findings import LintFinding, finding
from reach_router.curation.workspace import Workspace
from reach_router.language.text import fold
from reach_router.matching.arguments.terms import spellings

_CODE = "ambiguous_phrase"


class _Sense(NamedTuple):
    parameter: Parameter
    value: Any
    place: Place

    def __str__(self) -> str:
        return f"{self.parameter.name}={self.value!r}"


def ambiguous_phrases(workspace: Workspace) -> Iterator[LintFinding]:
    """Within one tool only: between tools, the choice of the tool settles it."""
    reported = set()
    for (tool_id, phrase), senses in _senses(workspace).items():
        for index, sense in enumerate(senses):
            found = _clash(tool_id, phrase, sense, senses[:index])
            if found and (sense.place, phrase) not in reported:  # a glob would repeat it for each tool
                reported.add((sense.place, phrase))
                yield found


def _senses(workspace: Workspace) -> dict[tuple[str, str], list[_Sense]]:
    senses = defaultdict(list)
    tools = workspace.catalog.by_id
    for synonym, place in workspace.draft.synonyms:
        for tool_id in [synonym.tool] if synonym.tool in tools else glob_filter(tools, synonym.tool):
            leaf = tools[tool_id].leaves.get(synonym.parameter)
            if leaf is None or (value := typed_value(synonym.value, leaf)) is None:
                continue
            for index, phrase in enumerate(synonym.phrases):
                senses[tool_id, _plain(phrase)].append(_Sense(leaf, value, place.at("phrases", index)))
    return senses


def _clash(tool_id: str, phrase: str, sense: _Sense, earlier: list[_Sense]) -> LintFinding | None:
    says = f"in {tool_id}, {phrase!r} means {sense}"
    # The same value for two parameters, as with the two ends of a transfer, is one meaning.
    rivals = [other for other in earlier if other.value != sense.value]
    for other in rivals:
        if other.parameter is sense.parameter:
            message = f"{says}, and also {other} at {other.place}"
            return finding(sense.place, "error", _CODE, message, "Remove one, or make it a longer phrase.")
    for member in sense.parameter.enum:
        if member != sense.value and phrase in map(_plain, spellings(str(member))):
            message = f"{says}, but is itself the value {member!r}"
            return finding(sense.place, "error", _CODE, message, "Remove the phrase, or make it longer.")
    if rivals:
        message = f"{says}, and also {rivals[0]} at {rivals[0].place}"
        remedy = "Only the words around it can tell which is meant. Remove one, or make it a longer phrase."
        return finding(sense.place, "warning", _CODE, message, remedy)
    return None


def _plain(phrase: str) -> str:
    return fold(phrase).replace("-", " ")

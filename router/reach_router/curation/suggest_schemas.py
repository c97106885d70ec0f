"""Changes to the schemas of the parameters that are most often misread or rejected."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from rapidfuzz.distance import DamerauLevenshtein

from reach_router.catalog.schema import compile_schema, value_at
from reach_router.catalog.tables import Meaning
from reach_router.core.errors import InputError
from reach_router.curation.evidence import Observations
from reach_router.curation.parameter_use import ParameterUse, effect_on_calls, parameter_uses
from reach_router.curation.schema_change import SchemaChange
from reach_router.curation.suggestion import Suggestion, requests
from reach_router.curation.workspace import Workspace
from reach_router.language.lexicon import is_light
from reach_router.language.text import Text, fold
from reach_router.language.words import split_name, stem, stems

_LEAST_TIMES = 2  # one may be a slip
_FORMATS = ("date", "date-time", "time", "email", "uuid", "ipv4", "uri")
_FEWEST_FOR_PATTERN = 3  # different values
_ENOUGH_FOR_PATTERN = 10
_MOST_SHOWN = 3
_MOST_TRIED = 20  # of a parameter's misread requests, to choose between changes
_QUOTABLE = re.compile(r"[^'\"`\x00-\x1f]{1,40}")
_PIECE = re.compile(r"(?P<digits>[0-9]+)|(?P<upper>[A-Z]+)|(?P<lower>[a-z]+)|(?P<mark>[-_./:#+])")
_CLASSES = {"digits": "[0-9]", "upper": "[A-Z]", "lower": "[a-z]"}
_UNCONFIRMED = "no label confirms it, so check that the downstream takes it"


class _Idea(NamedTuple):
    change: SchemaChange
    reason: str
    doubt: str | None = None


def schema_changes(workspace: Workspace, evidence: Observations) -> Iterator[Suggestion]:
    """For each parameter its missing enum members, or else the one change that binds most rightly."""
    for use in parameter_uses(workspace, evidence):
        if use.leaf.enum:
            found = list(_for_enum(workspace, use))
            yield from found
            if found:
                continue
        ideas = filter(None, (propose(use) for propose in (_format, _wider_pattern, _pattern, _description)))
        options = [_suggestion(workspace, use, idea) for idea in ideas if use.faults >= _LEAST_TIMES]
        if options:
            yield max(options, key=lambda one: _gain(workspace, use, one)) if options[1:] else options[0]


def _suggestion(workspace: Workspace, use: ParameterUse, idea: _Idea) -> Suggestion:
    tool, name, change = use.tool, use.leaf.name, idea.change
    faults = [f"misread in {requests(use.misread)}"] if use.misread else []
    if use.rejections:
        faults.append(f"rejected in {use.rejections:,} call{'s' * (use.rejections > 1)}")
    message = f"{name} is {' and '.join(faults)}; {idea.reason}"
    written = json.dumps(change.value, ensure_ascii=False)
    remedy = (
        f"Add {written} to its enum."
        if change.keyword == "enum"
        else f"Set its {change.keyword} to {written}."
    )
    manual = Suggestion("schema", tool.id, message, remedy, use.misread, name)
    if tool.id not in workspace.draft.tools:
        return replace(manual, remedy=f"{remedy} Then register the tool again.")
    try:
        changed = change.made_to(tool, name)
    except InputError:
        return manual
    calls, doubts = effect_on_calls(workspace, use, changed), [idea.doubt] if idea.doubt else []
    if calls.broken:
        doubts.append(f"it would refuse {calls.broken:,} of the past calls that succeeded")
    if shared := [key for key, leaf in tool.leaves.items() if changed.leaves[key].schema != leaf.schema][1:]:
        doubts.append(f"it changes a definition that {len(shared) + 1} parameters share")
    return replace(manual, schema=change, calls=calls._asdict(), doubts=doubts)


def _gain(workspace: Workspace, use: ParameterUse, suggestion: Suggestion) -> int:
    if not suggestion.has_fix:
        return 0
    gain = suggestion.calls["admitted"] + suggestion.calls["caught"] - suggestion.calls["broken"]
    if use.misread:
        router = workspace.with_catalog(suggestion.added_to(workspace.catalog)).router
        for case in (one.case for one in use.misread[:_MOST_TRIED]):
            bound = router.route(case.text, now=case.now, tool=case.tool).arguments
            gain += value_at(bound, use.leaf) == value_at(case.arguments or {}, use.leaf)
    return gain


def _unaccepted(use: ParameterUse) -> tuple[list[Any], list[Any]]:
    """The values that the schema refuses: those that a label gives, and those that callers keep sending."""
    labelled = [value for value, _ in use.labels(use.labelled).most_common() if not use.leaf.accepts(value)]
    sent = [value for value, _ in use.values(use.invalid).most_common() if not use.leaf.accepts(value)]
    return labelled, [value for value in sent if value not in labelled]


def _for_enum(workspace: Workspace, use: ParameterUse) -> Iterator[Suggestion]:
    leaf, (labelled, sent), counts = use.leaf, _unaccepted(use), use.values(use.invalid)
    for value in (*labelled, *(one for one in sent if counts[one] >= _LEAST_TIMES)):
        if type(value) not in map(type, leaf.enum) or not _QUOTABLE.fullmatch(str(value)):
            continue
        alike = next((member for member in leaf.enum if _is_misspelt(value, member)), None)
        if alike is None:
            doubt = None if value in labelled else _UNCONFIRMED
            yield _suggestion(
                workspace, use, _Idea(SchemaChange("enum", value), f"its enum lacks {value!r}", doubt)
            )
        elif value in sent:
            message = (
                f"{value!r} was rejected in {counts[value]:,} calls, and resembles {leaf.name}={alike!r}"
            )
            synonym, doubts = (
                Meaning(leaf.name, alike, value),
                ["no dataset row or feedback confirms the value"],
            )
            yield Suggestion(
                "synonym", use.tool.id, message, "Add the synonym.", (), leaf.name, synonym, (), doubts
            )


def _is_misspelt(value: Any, member: Any) -> bool:
    if not (isinstance(value, str) and isinstance(member, str)):
        return False
    # One edit turns a short word into another word.
    return DamerauLevenshtein.distance(fold(value), fold(member)) <= (len(member) > 5 and member.isalpha())


def _format(use: ParameterUse) -> _Idea | None:
    leaf, values = use.leaf, use.right_values
    if leaf.enum or leaf.pattern or len(values) < _LEAST_TIMES or not all(isinstance(v, str) for v in values):
        return None
    for name in _FORMATS:
        fits = compile_schema({"format": name, **({"pattern": "://"} if name == "uri" else {})}).is_valid
        if all(map(fits, values)):
            reason = f"its {len(values):,} known values all have the format {name}"
            return None if name == leaf.format else _Idea(SchemaChange("format", name), reason)
    return None


def _wider_pattern(use: ParameterUse) -> _Idea | None:
    labelled, sent = _unaccepted(use)
    old = use.leaf.pattern
    unmatched = [
        one for one in labelled or sent if old and not compile_schema({"pattern": old}).is_valid(one)
    ]
    counts = use.values(use.invalid) + use.labels(use.labelled)
    alike = (list(group) for _, group in groupby(sorted(unmatched, key=_shape), _shape))
    values = max(alike, key=lambda group: sum(counts[one] for one in group), default=[])
    if sum(counts[one] for one in values) < _LEAST_TIMES or not (pattern := _pattern_of(values)):
        return None
    reason = f"its pattern refuses values such as {values[0]!r}"
    return _Idea(SchemaChange("pattern", f"{old}|{pattern}"), reason, None if labelled else _UNCONFIRMED)


def _pattern(use: ParameterUse) -> _Idea | None:
    leaf, values = use.leaf, use.right_values
    if leaf.enum or leaf.pattern or leaf.format or len(values) < _FEWEST_FOR_PATTERN:
        return None
    if not (pattern := _pattern_of(values)):
        return None
    if not use.misread and all(re.search(pattern, str(one)) for one in use.values(use.refused)):
        return None
    doubt = "so few values may not show every form" if len(values) < _ENOUGH_FOR_PATTERN else None
    return _Idea(SchemaChange("pattern", pattern), f"its {len(values):,} known values have one form", doubt)


def _shape(value: str) -> list[str]:
    return [
        piece[0] if piece.lastgroup == "mark" else str(piece.lastgroup) for piece in _PIECE.finditer(value)
    ]


def _pattern_of(values: list[Any]) -> str | None:
    """Of ids that all have one shape: INV-2041 and INV-77310 give ^INV-[0-9]+$."""
    if not all(
        isinstance(one, str) and _QUOTABLE.fullmatch(one) and not _PIECE.sub("", one) for one in values
    ):
        return None
    shape = _shape(values[0])
    if "digits" not in shape or any(_shape(one) != shape for one in values):
        return None
    parts = []
    for kind, *pieces in zip(
        shape, *([piece[0] for piece in _PIECE.finditer(one)] for one in values), strict=True
    ):
        lengths = set(map(len, pieces))
        if kind != "digits" and len(set(pieces)) == 1:
            parts.append(re.sub(r"[.+]", r"\\\g<0>", pieces[0]))
        else:
            parts.append(_CLASSES[kind] + (f"{{{lengths.pop()}}}" if len(lengths) == 1 else "+"))
    return f"^{''.join(parts)}$"


def _description(use: ParameterUse) -> _Idea | None:
    """With the word by which requests introduce the value, and with values to show its form."""
    leaf, word = use.leaf, _introducing_word(use)
    right = [
        str(one) for one in use.right_values or leaf.enum if leaf.accepts(one) and not isinstance(one, bool)
    ]
    missed = [str(value) for value, count in use.labels(use.misread).items() if count >= _LEAST_TIMES]
    if leaf.description and not (word or use.rejections or (missed and not leaf.enum)):
        return None
    shown = [one for one in sorted(right, key=lambda one: one not in missed) if _QUOTABLE.fullmatch(one)]
    if leaf.description and (leaf.enum or any(f"'{one}'" in leaf.description for one in shown)):
        shown = []
    if not (word or shown):
        return None
    if leaf.description:
        text = leaf.description.rstrip(". 。") + (f" (the {word})" if word else "")
    else:
        text = f"The {word or split_name(leaf.path[-1])}"
    text += f", such as {', '.join(map(repr, shown[:_MOST_SHOWN]))}" if shown else ""
    reason = f"requests call it {word!r}" if word else "its description shows no value"
    doubt = "it is made of callers' words, and every agent will read it"
    return _Idea(
        SchemaChange("description", text), reason if leaf.description else "it has no description", doubt
    )


def _introducing_word(use: ParameterUse) -> str | None:
    """One that stands before the value in several misread requests, and that the schema does not have."""
    known = set(stems(f"{split_name(use.leaf.name)} {use.leaf.description}"))
    found: Counter[str] = Counter()
    for observation in use.misread:
        text = Text(observation.case.text)
        for value in use.labels([observation]):
            at = text.lower.find(str(value).lower())
            before = [token.word for token in text.tokens if token.end <= at and token.word.isalpha()]
            found.update(word for word in before[-1:] if not is_light(word) and stem(word) not in known)
    return next((word for word, count in found.most_common(1) if count >= _LEAST_TIMES), None)

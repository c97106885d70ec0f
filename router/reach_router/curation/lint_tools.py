"""Tools that retrieval and binding cannot tell apart, or know too little about."""

from collections.abc import Iterator

import numpy as np

from reach_router.catalog.files import Place
from reach_router.catalog.schema import Parameter
from reach_router.core.progress import track
from reach_router.curation.findings import LintFinding, finding
from reach_router.curation.workspace import Workspace
from reach_router.language.text import fold, is_han
from reach_router.matching.retrieval.encoders import load_encoder

_FEWEST_EXAMPLES = 3
_ALIKE = 0.9  # the cosine from which two descriptions are too close to choose between
_ROWS_AT_ONCE = 256


def shared_examples(workspace: Workspace) -> Iterator[LintFinding]:
    owners: dict[str, tuple[str, Place]] = {}
    for tool in workspace.catalog:
        negatives = set(map(_wording, tool.negative_examples))
        for index, example in enumerate(tool.examples):
            place = workspace.tool_place(tool.id).at("function", "examples", index)
            owner, first = owners.setdefault(_wording(example.text), (tool.id, place))
            if owner != tool.id:
                message = f"{example.text!r} is an example of {tool.id}, and of {owner} at {first}"
                remedy = "Keep it under one tool, or reword each so that it says which is meant."
                yield finding(place, "error", "shared_example", message, remedy)
            if _wording(example.text) in negatives:
                message = f"{example.text!r} is both an example and a negative example of {tool.id}"
                yield finding(place, "error", "shared_example", message, "Remove one of them.")


def look_alikes(workspace: Workspace) -> Iterator[LintFinding]:
    """Each tool against the nearest of those before it."""
    tools = list(workspace.catalog)
    encoder = load_encoder(workspace.project.settings.encoder, workspace.project.folder)
    vectors = np.array(
        [encoder.encode(tool.description, "passage").vector for tool in track(tools, "Comparing")]
    )
    for start in range(0, len(tools), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        for index, row in enumerate(np.tril(vectors[start:end] @ vectors[:end].T, start - 1), start):
            tool, other = tools[index], tools[int(row.argmax())]
            if row.max() >= _ALIKE and _shares_words(tool.description, other.description):
                message = f"{tool.id} is described much like {other.id} at {workspace.tool_place(other.id)}"
                remedy = "Say in each description what sets it apart, and give both examples; or merge them."
                place = workspace.tool_place(tool.id).at("function", "description")
                yield finding(place, "warning", "look_alike_tools", message, remedy)


def undescribed_parameters(workspace: Workspace) -> Iterator[LintFinding]:
    for tool in workspace.catalog:
        for leaf in tool.leaves.values():
            if not leaf.description.strip():
                place = _parameter_place(workspace.tool_place(tool.id), leaf)
                message = f"the parameter {leaf.name} of {tool.id} has no description"
                remedy = "Add a `description` in the words that requests use for it."
                yield finding(place, "warning", "undescribed_parameter", message, remedy)


def few_examples(workspace: Workspace) -> Iterator[LintFinding]:
    for tool in workspace.catalog:
        count = len({_wording(example.text) for example in tool.examples})
        if count < _FEWEST_EXAMPLES:
            message = f"{tool.id} has {('no examples', 'one example', 'two examples')[count]}"
            remedy = f"Give it {_FEWEST_EXAMPLES} or more `examples`, each worded differently."
            yield finding(workspace.tool_place(tool.id), "warning", "few_examples", message, remedy)


def _parameter_place(tool: Place, leaf: Parameter) -> Place:
    # A place passes over the keys that its file lacks, so one path serves every tool format.
    steps = [step for name in leaf.path for step in ("properties", name)]
    return tool.at("function", "parameters", "inputSchema", "input_schema", *steps)


def _shares_words(one: str, other: str) -> bool:
    """An English encoder finds any two Chinese texts alike, so these must share their characters too."""
    first, second = ({char for char in text if is_han(char)} for text in (one, other))
    return 2 * len(first & second) >= len(first | second)


def _wording(text: str) -> str:
    return fold(text).strip(" .,!?，。")

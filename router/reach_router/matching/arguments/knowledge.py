"""What binding knows of each tool. Its examples are studied once, and what they show is cached."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Tool
from reach_router.core.progress import track
from reach_router.matching.arguments.guards.intent import intent_findings
from reach_router.matching.arguments.guards.reading import Reading
from reach_router.matching.arguments.guards.verbs import Action
from reach_router.matching.arguments.offers.tagged import Tagged
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.tool_view import ToolView
from reach_router.matching.network.schemas import SlotTexts, ToolText
from reach_router.matching.retrieval.store import ArrayCache, digest, recipe

Habits = frozenset[tuple[str, str]]

# No example excuses a write from the other guards.
_HABITS_OF_WRITES = ("question", "no_action", "other_action")
_MOST_STUDIED_AHEAD = 2_000  # tools. Of more, few are ever asked for, and each is studied when it is.


class Knowledge:
    """One tool's profile, its texts for the network, and what its examples show."""

    def __init__(self, tool: Tool, meanings: Sequence[Meaning], notes: bytes | None = None) -> None:
        """`notes` are those of an earlier study of the same tool."""
        self.profile = profile = Profile(tool, meanings)
        # The findings that the tool's own examples raise, and that are therefore ordinary for it.
        self.habits: Habits
        if notes:
            example_stats, kinds, keys, habits = json.loads(notes)
            profile.example_stats.restore(example_stats, profile.slots)
            self.action = Action(profile, kinds, keys)
            self.habits = frozenset(map(tuple, habits))
            return
        examples = profile.example_stats.study(tool.examples, profile.slots, profile.terms)
        self.action = Action.learn(profile, examples)
        self.habits = frozenset(
            (finding.code, finding.trigger)
            for request, values in examples
            for finding in intent_findings(Reading(ToolView(request, profile), self.action, values))
            if not self.action.changes_things
            or (finding.code in _HABITS_OF_WRITES and finding.trigger != "past")
        )

    @cached_property
    def text(self) -> ToolText:
        return ToolText(self.profile)

    @cached_property
    def slot_texts(self) -> SlotTexts:
        return SlotTexts(self.text)

    @cached_property
    def is_all_tagged(self) -> bool:
        """Whether all its slots are optional, and of the kind that its tagger decides."""
        profile = self.profile
        return all(Tagged.can_decide(profile, slot) and not slot.parameter.required for slot in profile.slots)

    def notes(self) -> bytes:
        learned = map(list, (self.action.kinds, self.action.keys, self.habits))
        return json.dumps([self.profile.example_stats.to_json(), *learned]).encode()


def study(catalog: Catalog, cache_dir: Path | None, known: Mapping[str, bytes]) -> dict[str, bytes]:
    """By id, the notes on each tool that has examples. Those that are not `known` come from the cache."""
    notes = dict(known)
    tools = [tool for tool in catalog if tool.examples and tool.id not in known]
    if not tools or len(tools) > _MOST_STUDIED_AHEAD:
        return notes
    method = recipe("matching/arguments", "language")
    with closing(ArrayCache(cache_dir / "examples.sqlite" if cache_dir else None, {})) as store:
        for tool in track(tools, "Studying examples"):
            meanings = catalog.meanings.get(tool.id, ())
            examples = [(example.text, example.arguments) for example in tool.examples]
            source = digest(
                method, tool.title, tool.description, tool.writes, tool.parameters, examples, meanings
            )
            stored = store.get(digest(tool.id))
            if stored and stored["source"].tobytes() == source.encode():
                notes[tool.id] = stored["notes"].tobytes()
                continue
            notes[tool.id] = Knowledge(tool, meanings).notes()
            written = {"source": source.encode(), "notes": notes[tool.id]}
            store.put(
                digest(tool.id), {name: np.frombuffer(data, np.uint8) for name, data in written.items()}
            )
    return notes

"""What a short reply says, whatever the question was."""

from typing import Any

from reach_router.catalog.tool import Tool
from reach_router.language.actions import action_kinds, chinese_verbs
from reach_router.language.lexicon import is_light, words
from reach_router.language.request import Request
from reach_router.language.text import fold
from reach_router.language.words import split_name, stem

MARKS = " .,!?;:，。、#"
_HEDGES = frozenset(
    {
        "negation",
        "prohibition",
        "condition",
        "alternative",
        "supposition",
        "approximation",
        "approximation_after",
        "min",
        "max",
    }
)


class UserReply:
    """A reply to a question. `said` is its text without courtesies and outer marks."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.said = self._without_courtesies()

    def _without_courtesies(self) -> str:
        kept = list(self.request.text.lower)
        for cue in self.request.cues:
            if "courtesy" in cue.value:
                kept[cue.start : cue.end] = " " * (cue.end - cue.start)
        return " ".join("".join(kept).strip(MARKS).split())

    def says(self, answer: str) -> bool:
        parts = [part.strip(MARKS) for part in self.said.replace("，", ",").split(",")]
        return all(part in words(answer) for part in parts if part) and any(parts)

    def picked(self, options: list[Any]) -> int | None:
        """The option that the answer names, or else counts to: "2", "the second one", 第二个."""
        for index, option in enumerate(options):
            if self.said in (fold(str(option)), split_name(str(option))):
                return index
        numbers = [span for span in self.request.spans if span.kind == "number"][:1]
        numeric = any(str(option).replace(".", "").isdigit() for option in options)
        for span in numbers:
            rest = (token.word for token in self.request.tokens if not span.overlaps(token.start, token.end))
            if (
                (span.ordinal or not numeric)
                and span.value in range(1, len(options) + 1)
                and all(map(is_light, rest))
            ):
                return None if self.is_hedged else int(span.value) - 1
        return None

    @property
    def is_hedged(self) -> bool:
        return any(cue.value & _HEDGES and "courtesy" not in cue.value for cue in self.request.cues)

    def asks_to_see(self, tool: Tool) -> bool:
        """Asked which order to cancel, "show order 7" only wants a look at it."""
        kinds = [hit.value for hit in chinese_verbs().find(self.said)]
        kinds += [action_kinds(stem(word)) for word in self.said.split()[:-1][:1]]
        return tool.writes and frozenset({"read"}) in kinds

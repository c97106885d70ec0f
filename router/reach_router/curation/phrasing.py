"""Which words of a request stand for a value that the binder missed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from reach_router.catalog.schema import Parameter, value_at
from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Example, Tool
from reach_router.core.decision import Decision
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import Case
from reach_router.language.actions import action_kinds
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_function, is_light, section, words
from reach_router.language.phrases import Phrases
from reach_router.language.request import Request
from reach_router.language.text import Text, Token, fold, is_han
from reach_router.language.words import split_name, stem
from reach_router.matching.retrieval.encoders import load_encoder

_LONGEST = 4  # words; a longer phrase would seldom be said again
_NEARLY_AS_GOOD = 0.7

# What speaks for and against a phrase. The scores only rank the phrases of one request.
_HAS_TELLING_WORD = 1.0
_EACH_WORD = -0.1
_EACH_IDLE_WORD = -0.5
_IS_DOUBTED = 1.5
_WITHIN_DOUBTED = 0.5
_EACH_FURTHER_USE = 1.0
_MOST_FURTHER_USES = 2
_DECLARED_ELSEWHERE = 3.0
_LIKENESS = 6.0  # times the cosine to the value's own names


class Guess(NamedTuple):
    """A phrase of a request that may stand for a value, and how likely it does."""

    score: float
    phrase: str
    start: int
    end: int
    length: int  # in words
    is_set_phrase: bool  # its words recur together, and only for this value


def values_of(arguments: dict[str, Any] | None, leaf: Parameter) -> list[Any]:
    value = value_at(arguments or {}, leaf)
    return value if isinstance(value, list) else [] if value is None else [value]


def holds(text: str, phrase: str) -> bool:
    return bool(Phrases({phrase: True}).find_all(fold(text)))


class Phrasing:
    """Ranks the phrases that may stand for a missed value.

    For one value of one parameter. `labelled` are requests to its tool whose arguments are known.
    """

    def __init__(
        self, workspace: Workspace, tool: Tool, leaf: Parameter, value: Any, labelled: Sequence[Case]
    ) -> None:
        self._workspace, self._tool, self._leaf, self._value = workspace, tool, leaf, value
        self._profile = workspace.profile(tool.id)
        self._encoder = load_encoder(workspace.project.settings.encoder, workspace.project.folder)
        requests: list[Case | Example] = [*labelled, *tool.examples]
        known = [(one.text, one.arguments) for one in requests if one.arguments is not None]
        self._with = [fold(text) for text, arguments in known if value in values_of(arguments, leaf)]
        self._without = [fold(text) for text, arguments in known if value not in values_of(arguments, leaf)]

    def guesses(self, case: Case, decision: Decision) -> list[Guess]:
        """The likeliest first. `decision` is the binder's, with the tool given."""
        request = Request.undated(case.text)
        doubted = [fold(issue.words) for issue in decision.issues]
        if origin := decision.trace.arguments.get(self._leaf.name):
            doubted.append(fold(origin.words))
        guesses = []
        for tokens in _free_runs(request, self._spoken_for(request.text, case, decision)):
            start, end = tokens[0].start, tokens[-1].end
            phrase = fold(request.text.plain[start:end])
            if self._is_free(phrase):
                telling = [self._could_tell(request, token) for token in tokens if token.word != "-"]
                content = [token.word for token in tokens if not is_light(token.word)]
                is_set = self._uses(phrase) > 1 and not any(map(self._is_ordinary, content))
                score = self._score(phrase, telling, doubted)
                guesses.append(Guess(score, phrase, start, end, len(telling), is_set))
        return _safest_first(sorted(guesses, reverse=True))

    def _spoken_for(self, text: Text, case: Case, decision: Decision) -> list[tuple[int, int]]:
        """The spans that state the request's other values."""
        stated = set()
        for leaf in self._tool.leaves.values():
            wanted = values_of(case.arguments, leaf)
            stated |= {fold(value) for value in wanted if isinstance(value, str) and value != self._value}
            origin = decision.trace.arguments.get(leaf.name)
            is_right = wanted == values_of(decision.arguments, leaf)
            if origin and is_right and leaf is not self._leaf:
                stated.add(fold(origin.words))
            stated |= {
                meaning.phrase
                for meaning in self._workspace.catalog.meanings.get(self._tool.id, ())
                if meaning.parameter == leaf.name and meaning.value in wanted and meaning.value != self._value
            }
        return [hit[:2] for hit in Phrases(dict.fromkeys(stated - {""}, True)).find_all(text.lower)]

    def _is_free(self, phrase: str) -> bool:
        """Whether it means nothing yet, and no request says it without meaning the value."""
        finder = Phrases({phrase: True})
        taken = any(
            term.source in ("enum", "synonym") for term in self._profile.terms.by_phrase.get(phrase, ())
        )
        return not taken and not any(phrase in text and finder.find_all(text) for text in self._without)

    def _score(self, phrase: str, telling: list[bool], doubted: list[str]) -> float:
        """`telling` says for each of its words whether it could carry the value."""
        score = _HAS_TELLING_WORD * any(telling) + _EACH_WORD * len(telling)
        score += _EACH_IDLE_WORD * telling.count(False)
        score += (
            _IS_DOUBTED if phrase in doubted else _WITHIN_DOUBTED * any(phrase in words for words in doubted)
        )
        score += _EACH_FURTHER_USE * min(self._uses(phrase) - 1, _MOST_FURTHER_USES)
        score += _DECLARED_ELSEWHERE * (Meaning(self._leaf.name, self._value, phrase) in self._declared)
        return score + _LIKENESS * self._likeness(phrase)

    def _could_tell(self, request: Request, token: Token) -> bool:
        is_cue = any(cue.start <= token.start and token.end <= cue.end for cue in request.cues)
        has_a_role = is_cue or action_kinds(stem(token.word)) or request.value_at(token.start)
        return not has_a_role and not self._is_ordinary(token.word)

    def _is_ordinary(self, word: str) -> bool:
        return is_light(word) or stem(word) in self._profile.own_stems or word in self._words_without

    def _uses(self, phrase: str) -> int:
        return sum(phrase in text for text in self._with)

    @cached_property
    def _words_without(self) -> set[str]:
        return {token.word for text in self._without for token in Text(text).tokens}

    @cached_property
    def _declared(self) -> list[Meaning]:
        """For this value, in any tool."""
        every = (meaning for meanings in self._workspace.catalog.meanings.values() for meaning in meanings)
        return [meaning for meaning in every if meaning[:2] == (self._leaf.name, self._value)]

    @cached_property
    def _names(self) -> list[str]:
        is_flag = isinstance(self._value, bool)
        own = (
            [split_name(self._leaf.name), self._leaf.description]
            if is_flag
            else [split_name(str(self._value))]
        )
        return list(dict.fromkeys([*own, *(meaning.phrase for meaning in self._declared)]))

    @cached_property
    def _vectors(self) -> list[Any]:
        return [
            self._encoder.encode(name).vector
            for name in self._names
            if name and not grammar_of(name).needs_gloss
        ]

    def _likeness(self, phrase: str) -> float:
        """An English encoder finds all Chinese alike, so there shared characters stand in."""
        if chinese := set(filter(is_han, phrase)):
            return len(chinese & set("".join(self._names))) / len(chinese) / 3
        vector = self._encoder.encode(phrase).vector
        return max((float(vector @ other) for other in self._vectors), default=0.0)


def _safest_first(ranked: list[Guess]) -> list[Guess]:
    """Too long a phrase only helps less, while too short a one misleads: "powered" for "powered off"."""
    for guess in ranked[1:]:
        best = ranked[0]
        extends = guess.start <= best.start and best.end <= guess.end and guess.length == best.length + 1
        if extends and (guess.is_set_phrase or best.score - guess.score < _NEARLY_AS_GOOD):
            return [guess, *(other for other in ranked if other is not guess)]
    return ranked


def _free_runs(request: Request, taken: list[tuple[int, int]]) -> Iterator[list[Token]]:
    taken = taken + [(span.start, span.end) for span in request.values if span.kind != "number"]
    tokens = request.tokens
    usable = [
        (token.word.replace("'", "").isalpha() or token.word == "-")
        and not any(start < token.end and token.start < end for start, end in taken)
        for token in tokens
    ]
    for first in range(len(tokens)):
        for last in range(first, min(first + _LONGEST, len(tokens))):
            if not usable[last]:
                break
            around = (
                request.text.plain[: tokens[first].start][-1:] + request.text.plain[tokens[last].end :][:1]
            )
            if "-" not in around and _stands_alone([token.word for token in tokens[first : last + 1]]):
                yield tokens[first : last + 1]


def _stands_alone(phrase: list[str]) -> bool:
    opens = not is_function(phrase[0]) or phrase[0] in section("cues")["negation"]
    opens |= len("".join(phrase)) == 2  # a short Chinese word that the segmenter split, as 在途
    closes = not is_function(phrase[-1]) or phrase[-1] in words("particle") or "-" in phrase[-2:-1]
    return opens and closes and not all(map(is_light, phrase))

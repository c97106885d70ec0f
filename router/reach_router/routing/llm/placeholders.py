"""Keeping `sensitive` values from the LLM: it gets placeholders, and its reply gets the words back."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_light
from reach_router.language.request import Request
from reach_router.language.words import split_name, stem, stems
from reach_router.routing.learning.generalize import is_secret
from reach_router.routing.learning.splits import Binds
from reach_router.routing.llm.client import Reply

_STEM = "HIDDEN"
_EDGES = "\"'(),.;:?"  # around a word, these are the sentence's
_QUOTES = "\"'“”‘’「」"
_RUN = re.compile(r"[!-~]+")


class Placeholders:
    """Those of one request. Hiding too much loses no value, since all that is hidden is put back."""

    def __init__(self, binds: Binds, offered: Sequence[str]) -> None:
        """`offered` are the tools that the LLM is shown, the likeliest first."""
        text = binds.request.text.original
        self._stem = _STEM
        while self._stem in text:
            self._stem += "_"
        self._words = list(dict.fromkeys(filter(str.strip, _secret_words(binds, offered))))
        self._pattern = re.compile("|".join(map(_as_pattern, sorted(self._words, key=len, reverse=True))))

    def covered(self, messages: list[dict[str, str]]) -> list[dict[str, str]]:
        """Each message of the user is a JSON object."""
        if not self._words:
            return messages
        note = f"\n- A word such as [{self._stem}_1] stands for one that is withheld. Copy it as it is."
        return [
            one
            | {"content": one["content"] + note if one["role"] == "system" else self._data(one["content"])}
            for one in messages
        ]

    def restored(self, reply: Reply) -> Reply:
        if not self._words:
            return reply
        calls = [(name, self._put_back(arguments)) for name, arguments in reply.calls]
        return replace(reply, text=self._put_back(reply.text), calls=calls)

    def _data(self, content: str) -> str:
        data: dict[str, Any] = json.loads(content)
        if "spans" in data:  # one may be a part of a secret, or give away its reading
            data["spans"] = [span for span in data["spans"] if not self._touches(span["words"])]
        for key in data.keys() - {"now", "spans", "returns", "your_reply"}:
            data[key] = self._pattern.sub(self._placeholder, data[key])
        return json.dumps(data, ensure_ascii=False)

    def _touches(self, words: str) -> bool:
        return bool(self._pattern.search(words)) or any(words in secret for secret in self._words)

    def _placeholder(self, found: re.Match[str]) -> str:
        return f"[{self._stem}_{self._words.index(found[0]) + 1}]"

    def _put_back(self, written: str) -> str:
        """Into JSON text. Models often drop the brackets."""

        def words(found: re.Match[str]) -> str:
            number = int(found[2])
            return json.dumps(self._words[number - 1])[1:-1] if 0 < number <= len(self._words) else found[0]

        return re.sub(rf"(\[)?{self._stem}_(\d{{1,5}})(?(1)\])", words, written)


def _secret_words(binds: Binds, offered: Sequence[str]) -> Iterator[str]:
    """What the binder takes for a sensitive value and, where one is likely, all that could be one."""
    request, profiles = binds.request, [binds.tool_request(tool).profile for tool in dict.fromkeys(offered)]
    bound, is_likely = [], False
    for tool in (profile.tool for profile in profiles if profile.tool.sensitive):
        origins = binds.binding(tool.id).origins
        bound += [one.words.strip(_QUOTES) for name, one in origins.items() if is_secret(tool, name)]
        names = {one for name in tool.sensitive for one in stems(split_name(name))}
        is_likely |= tool.id == offered[0] or not names.isdisjoint(request.stems)
    yield from bound
    if is_likely:
        # The LLM is asked just where the binder is unsure, so the secret may be in any word it does not know.
        yield from _unknown_words(request, frozenset().union(*(one.vocabulary for one in profiles)), bound)


def _unknown_words(request: Request, known: frozenset[str], bound: list[str]) -> Iterator[str]:
    text = request.text
    rest = text.original
    for words in filter(None, bound):
        rest = rest.replace(words, " " * len(words))

    def is_known(word: str) -> bool:
        return word.replace("'", "").isalpha() and (is_light(word) or stem(word) in known)

    for run in _RUN.findall(rest):
        if (word := run.strip(_EDGES)) and not is_known(word.lower()):
            yield word
    for token in request.tokens:
        if not grammar_of(token.word).spaced and token.word.isalnum() and not is_known(token.word):
            yield rest[slice(*text.source(token.start, token.end))].strip()


def _as_pattern(words: str) -> str:
    """`7` is not hidden within `2027`, nor `an` within `plan`."""
    first, last = ("0-9" if char.isdigit() else "A-Za-z" for char in (words[0], words[-1]))
    before = f"(?<![{first}])" if re.match(f"[{first}]", words[0]) else ""
    after = f"(?![{last}])" if re.match(f"[{last}]", words[-1]) else ""
    return before + re.escape(words) + after

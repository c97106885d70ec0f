"""Names, titles and prose: any run of words may be one, and its features say how likely that is."""

import re
from collections.abc import Iterator

from propcache.api import cached_property

from reach_router.language.actions import action_kinds
from reach_router.language.lexicon import is_function, is_light, section, words
from reach_router.language.spans import Span
from reach_router.language.text import is_han
from reach_router.matching.arguments.offers.identifiers import spelled_digits
from reach_router.matching.arguments.offers.offer import Doubt, Features, Offer, flags
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.slots import Slot

_MOST_WORDS = 6
_MOST_PROSE_WORDS = 60
_JOINING_MARKS = frozenset("-&/'.+*^=#@_")
_CODE = re.compile(r"[A-Za-z-]{0,6}[0-9][A-Za-z0-9-]*")
_PLAIN = ("tool", "example", "slot", "verb", "light", "function", "mark", "edge")


def text_offers(scene: Scene, slots: list[Slot]) -> Iterator[Offer]:
    if not slots:
        return
    runs = _Runs(scene)
    quoted = [span for span in scene.request.spans if span.kind == "quoted"]
    stretches = [(span.start, span.end, span.value, flags("quoted"), "quoted") for span in quoted]
    for first, last in runs.candidates():
        start, end = scene.request.tokens[first].start, scene.request.tokens[last].end
        stretches.append((start, end, scene.text.words(start, end), runs.features(first, last), "text"))
        if scene.text.lower.endswith("'s", start, end):
            features = runs.features(first, last) | flags("possessor")
            stretches.append((start, end - 2, scene.text.words(start, end - 2), features, "text"))
        elif glued := runs.glued_verb(last):
            features = runs.features(first, last) | flags("sheds_verb")
            del features["ends_in_verb"]
            stretches.append((start, end - glued, scene.text.words(start, end - glued), features, "text"))
    for start, end, value, features, source in stretches:
        for slot in slots:
            if slot.parameter.accepts(value) and not (slot.sort == "prose" and _lacks_article(scene, start)):
                crossed = {f"{name}|{slot.sort}": 1.0 for name in features}
                own = _slot_features(scene, slot, start, end, value)
                offer = Offer({slot: value}, start, end, source, features | crossed | own)
                yield _in_digits(scene, offer) if "is_number" in features else offer


def _lacks_article(scene: Scene, start: int) -> bool:
    """What follows "because" or a colon is a sentence, and keeps its first word."""
    before = list(scene.request.words_in(max(0, start - 20), start))[-2:]
    opens = len(before) == 2 and (before[0] == ":" or before[0] in section("cues")["reason"])
    return opens and before[1] in words("article") and before[0] != "as"


def _in_digits(scene: Scene, offer: Offer) -> Offer:
    """Table eleven is "11" where the examples write numbers. Where they do not say, a write asks."""
    span, slot = scene.request.value_at(offer.start), offer.slot
    digits = spelled_digits(span) if span else None
    if digits and _takes_codes(scene, slot):
        offer.values[slot] = digits
    elif digits and scene.profile.tool.writes:
        offer.doubt = Doubt("uncertain_value", (digits, offer.values[slot]))
    return offer


def _takes_codes(scene: Scene, slot: Slot) -> bool:
    seen = scene.profile.lessons.values.get(slot, ())
    return bool(seen) and all(map(_CODE.fullmatch, seen))


def _slot_features(scene: Scene, slot: Slot, start: int, end: int, value: str) -> Features:
    touched = scene.text.token_range(start, end)
    inside = scene.request.stems[touched.start : touched.stop]
    seen = scene.profile.lessons.values.get(slot, ())
    return flags(
        inside[0] in slot.name_stems and "starts_with_own_name",
        inside[-1] in slot.name_stems and "ends_with_own_name",
        set(inside) <= {*slot.name_stems, *slot.description_stems} and "only_own_words",
        value in seen and "seen_in_examples",
        _takes_codes(scene, slot) and ("coded" if _is_coded(scene, start, end, value) else "not_coded"),
        bool(slot.listed)
        and value.isascii()
        and f"case_{'like' if value[0].isupper() == slot.listed[0][0].isupper() else 'unlike'}_listed",
        "," in value
        and any("," in example for example in (*seen, slot.parameter.description.partition("e.g")[2]))
        and "comma_expected",
    )


def _is_coded(scene: Scene, start: int, end: int, value: str) -> bool:
    span = scene.request.value_at(start)
    is_number = span is not None and (span.kind, span.start, span.end) == ("number", start, end)
    return is_number or _CODE.fullmatch(value) is not None


class _Runs:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._request = scene.request
        self._tokens = scene.request.tokens
        self._values = [scene.request.value_at(token.start) for token in self._tokens]
        self._capital = [
            scene.text.plain[token.start].isupper() and token.word[:2] not in ("i", "i'")
            for token in self._tokens
        ]
        self._classes = [self._class_of(index) for index in range(len(self._tokens))]

    def candidates(self) -> Iterator[tuple[int, int]]:
        for first in range(len(self._tokens)):
            if self._is_inside_value(first) or self._is_quoted(first):
                continue
            lasts = {*self._short_ends(first), *self._prose_ends(first)}
            yield from ((first, last) for last in sorted(lasts) if not self._is_inside_value(last + 1))

    def features(self, first: int, last: int) -> Features:
        classes = self._classes[first : last + 1]
        before, after = self._class_at(first - 1), self._class_at(last + 1)
        content = [kind for kind in classes if kind not in _PLAIN]
        language = "zh" if is_han(self._tokens[first].word[0]) else "en"
        value = self._values[first]
        whole_value = value is not None and (value.start, value.end) == (
            self._tokens[first].start,
            self._tokens[last].end,
        )
        count = last - first + 1
        cuts_date = any(
            0 < at < len(self._values) and self._values[at] and self._values[at] is self._values[at - 1]
            for at in (first, last + 1)
        )
        features = flags(
            cuts_date and "cuts_date",
            self.glued_verb(last) > 0 and "ends_in_verb",
            language == "en" and is_han(self._tokens[last].word[0]) and "turns_chinese",
            count > 2
            and self._tokens[last - 1].word == ","
            and f"ends_after_comma_{min(len(self._tokens[last].word), 3)}",
            last + 2 < len(self._tokens)
            and self._continues(last + 1)
            and self._tokens[last + 1].word == ","
            and f"stops_at_comma_{min(len(self._tokens[last + 2].word), 3)}",
            f"{language}_length_{count if count < 5 else 5 if count <= _MOST_WORDS else 'long'}",
            f"{language}_opens_{before}_{classes[0]}",
            f"{language}_closes_{classes[-1]}_{after}",
            not content and "no_content",
            before in _PLAIN and after in _PLAIN and len(content) == count and f"{language}_whole_run",
            all(kind == "name" for kind in classes) and "name" not in (before, after) and "whole_name",
            first > 0 and self._tokens[first - 1].word in words("article") and "after_article",
            self._ends_sentence(last) and f"{language}_ends_sentence",
            whole_value and value is not None and f"is_{value.kind}",
            language == "zh" and count == 1 and len(self._tokens[first].word) == 1 and "one_character",
            not any(self._capital[1:]) and "request_uncapitalized",
            *(f"holds_{kind}" for kind in set(classes[1:-1])),
            *(
                f"holds_word_{token.word}"
                for token in self._tokens[first + 1 : last]
                if is_function(token.word)
            ),
        )
        if language == "zh":
            tags = self._tags
            features |= flags(
                f"first_tag_{tags[first]}",
                f"last_tag_{tags[last]}",
                first > 0 and f"tag_before_{tags[first - 1]}",
            )
        return features

    def glued_verb(self, index: int) -> int:
        """Its length, where the segmenter took an unknown name and a verb for one word: 吴磊订."""
        word = self._tokens[index].word
        length = 2 if word[-1] in words("verb_tail") else 1
        if len(word) < 3 or not is_han(word[0]) or not action_kinds(word[-length]):
            return 0
        import rjieba

        return length if word not in rjieba.cut(word, hmm=False) else 0

    @cached_property
    def _tags(self) -> list[str]:
        """Parts of speech, for Chinese, which has no capitals to show a name."""
        import rjieba

        return [rjieba.tag(token.word)[0][1][:2] if is_han(token.word[0]) else "x" for token in self._tokens]

    def _class_of(self, index: int) -> str:
        token, word, profile = self._tokens[index], self._request.stems[index], self._scene.profile
        if (value := self._values[index]) is not None:
            return value.kind if value.kind in ("number", "when", "code") else "literal"
        if not token.word[0].isalnum():
            return "mark"
        opens_sentence = index == 0 or self._tokens[index - 1].word in ".!?:"
        if self._capital[index] and not opens_sentence:
            return "name"
        if is_function(token.word):
            return "function"
        if any(how & {"name", "concept"} for how in profile.links.get(word, {}).values()):
            return "slot"
        if word in profile.own_stems:
            return "tool"
        if is_light(token.word):
            return "light"
        if word in profile.example_stems:
            return "example"
        if action_kinds(word):
            return "verb"
        if token.word.endswith(("ed", "ing", "ly", "est")):
            return "inflected"
        return "opener" if self._capital[index] else "described" if word in profile.vocabulary else "word"

    def _class_at(self, index: int) -> str:
        return self._classes[index] if 0 <= index < len(self._classes) else "edge"

    def _is_quoted(self, index: int) -> bool:
        value = self._values[index]
        return value is not None and value.kind in ("quoted", "json")

    def _is_inside_value(self, index: int) -> bool:
        value: Span | None = self._values[index] if 0 < index < len(self._values) else None
        return value is not None and value.kind != "when" and value is self._values[index - 1]

    def _short_ends(self, first: int) -> Iterator[int]:
        if (
            self._classes[first] in ("function", "mark")
            and not self._capital[first]
            and not self._opens_path(first)
        ):
            return
        count = 0
        for last in range(first, min(len(self._tokens), first + 3 * _MOST_WORDS)):
            kind, word = self._classes[last], self._tokens[last].word
            if self._is_quoted(last) or (kind == "mark" and not self._continues(last)):
                return
            count += kind != "mark" and not self._is_inside_value(last)
            if count > _MOST_WORDS:
                return
            if kind not in ("mark", "function") or word == ")":
                yield last

    def _opens_path(self, index: int) -> bool:
        token = self._tokens[index]
        return token.word == "/" and self._scene.text.lower[token.start - 1 : token.start] in ("", " ")

    def _continues(self, index: int) -> bool:
        """Whether a mark can be part of a name: "Jean-Luc", "St. Ives", "Baltimore, MD"."""
        word = self._tokens[index].word
        if word in "()":  # as in sin(x)
            return self._tokens[index - 1].end == self._tokens[index].start
        if word == ",":
            return self._class_at(index - 1) == self._class_at(index + 1) == "name"
        return (
            word in _JOINING_MARKS
            and self._request.clause_at(self._tokens[index].start).end > self._tokens[index].start
        )

    def _prose_ends(self, first: int) -> Iterator[int]:
        """Prose follows a word that introduces it, and runs to the end of a clause."""
        if self._classes[first] == "mark" or not self._is_introduced(first):
            return
        for last in range(first, min(len(self._tokens), first + _MOST_PROSE_WORDS)):
            if self._is_quoted(last):
                return
            if (
                self._classes[last] != "mark"
                and self._request.clause_at(self._tokens[last].start).end <= self._tokens[last].end + 1
            ):
                if self._class_at(last + 1) in ("mark", "edge"):
                    yield last
                if self._ends_sentence(last):
                    return

    def _is_introduced(self, index: int) -> bool:
        recent = range(max(0, index - 2), index)
        return bool(recent) and (
            self._tokens[index - 1].word in words("introducing")
            or self._classes[index - 1] == "slot"
            or (self._classes[recent[0]] == "slot" and self._tokens[index - 1].word in words("linking"))
        )

    def _ends_sentence(self, index: int) -> bool:
        return index + 1 == len(self._tokens) or self._tokens[index + 1].word in ".!?。"

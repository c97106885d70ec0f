"""The numbers and strings of a plan that are no whole argument, and the words that state each."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from reach_router.language.phrases import Phrases
from reach_router.language.request import Request
from reach_router.language.spans import Span
from reach_router.language.text import fold
from reach_router.matching.arguments.guards.hedges import PROSE
from reach_router.matching.arguments.slots import Slot
from reach_router.plans.check import references
from reach_router.plans.check.expressions import STRING, expression
from reach_router.plans.check.rewriting import rewritten

Reading = Literal["integer", "number", "text", "first_day", "last_day"]

_LITERAL = re.compile(rf"{STRING}|(?<![\w.])\d+(?:\.\d+)?(?![\w.])")
# Compared or used as a key, a constant chooses among results and is sent to no tool.
_TESTED = re.compile(r"(?:[=!<>]=|[<>]|\.(?:contains|startsWith|endsWith)\(|\bin\s*\[[^\]]*|[\w\])]\[)\s*$")
_TESTING = re.compile(r"\s*(?:[=!<>]=|[<>]|in\b)")
_COUNTS = (0, 1)  # as in `size(rows) > 0`


class Constant(NamedTuple):
    """A literal in an expression, and the input that stands for it."""

    start: int
    end: int
    reading: Reading
    input: str


def read_span(request: Request, span: Span, reading: Reading) -> Any:
    """`None` if the span holds no such value."""
    if reading in ("first_day", "last_day"):
        if span.kind != "when" or len(span.value.readings) != 1:
            return None
        period = span.value.readings[0]
        return (period.first if reading == "first_day" else period.last).isoformat()[:10]
    if reading == "text":
        if span.kind in ("code", "email", "url"):
            return request.text.words(span.start, span.end)
        return span.value if span.kind == "quoted" else span.digits
    if span.kind != "number" or span.value is None:
        return None
    whole = reading == "integer" and span.value == int(span.value)
    return int(span.value) if whole else float(span.value)


class Constants:
    """Turns the literals of a plan into inputs.

    Each method gives what it was given, with a reference to an input for each value of the request.
    """

    def __init__(self, request: Request, add_input: Callable[[str, Any], str]) -> None:
        self._request = request
        self._add_input = add_input
        self.names: dict[str, str] = {}  # the inputs that hold an id or a name, by that
        self.stated: list[Constant] = []
        self.counts: list[Span] = []  # may be the plan's own 0 or 1, or the request's
        self.unstated: list[str] = []
        self.composes = False  # some wording is the plan's own
        self.is_dated = False  # it holds a value that could not be read again from another request

    def in_value(self, value: Any, slot: Slot | None) -> Any:
        if isinstance(value, dict):
            return {key: self.in_value(inner, slot) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.in_value(inner, slot) for inner in value]
        if isinstance(value, str) and references.within(value):
            return rewritten(
                value, lambda text: self._in_words(text, slot), lambda cel: self.in_cel(cel, slot)
            )
        plain = references.filled(value, {})
        if plain is None or isinstance(plain, bool):
            self.composes = True
            return value
        if name := self._input_for(plain):
            return f"${{inputs.{name}}}"
        if isinstance(plain, str):
            return self._in_words(plain, slot)
        self.unstated.append(str(plain))
        return value

    def in_cel(self, source: str, slot: Slot | None = None, *, tests: bool = False) -> str:
        def replaced(found: re.Match[str]) -> str:
            before, value = source[: found.start()], expression(found[0]).value({})
            tested = tests or bool(_TESTED.search(before) or _TESTING.match(source, found.end()))
            if re.search(r"[\w\])]\[\s*$", before):
                return found[0]
            if tested and not isinstance(value, str) and value in _COUNTS:
                self.counts += (
                    span for span in self._request.spans if span.kind == "number" and span.value == value
                )
                return found[0]
            if name := self._input_for(value):
                return f"inputs.{name}"
            own = isinstance(value, str) and not Request.undated(value).values
            chosen = slot is not None and (slot.sort in PROSE or value in slot.parameter.enum)
            if own and (tested or chosen or self._is_said(value)):
                self.composes = True
            else:
                self.unstated.append(str(value))
            return found[0]

        return _LITERAL.sub(replaced, source)

    def _in_words(self, text: str, slot: Slot | None) -> str:
        """A subject or message may be in the plan's own words, but not the values in it."""
        written = Request.undated(text)
        places: list[tuple[int, int, str]] = [(span.start, span.end, span.kind) for span in written.values]
        named = Phrases(self.names).find(written.text.lower) if self.names else ()
        places += [(hit.start, hit.end, "") for hit in named if not written.values_in(hit.start, hit.end)]
        parts, own, copied = [], [], 0
        for first, last, kind in sorted(places):
            start, end = written.text.source(first, last)
            if kind == "quoted":
                start, end = start + 1, end - 1
            value = text[start:end]
            if kind != "when" and (name := self._input_for(value) or self._number_for(value)):
                own.append(text[copied:start])
                parts += [references.literal(own[-1]), f"${{inputs.{name}}}"]
                copied = end
            elif self._is_said(value):
                self.is_dated = True
            else:
                self.unstated.append(value)
        own.append(text[copied:])
        is_prose = slot is not None and slot.sort in PROSE
        self.unstated += (words for words in own if not is_prose and not self._is_said(words))
        self.composes = True
        return "".join([*parts, references.literal(own[-1])])

    def _number_for(self, written: str) -> str | None:
        return self._input_for(float(written)) if re.fullmatch(r"\d+\.\d+", written) else None

    def _is_said(self, words: str) -> bool:
        bare = fold(re.sub(r"^\W+|\W+$", "", words))
        return not bare or bool(Phrases({bare: None}).find(self._request.text.lower))

    def _input_for(self, value: Any) -> str | None:
        readings: tuple[Reading, ...] = ("text", "first_day", "last_day")
        if not isinstance(value, str):
            readings = ("integer",) if isinstance(value, int) else ("number",)
        elif fold(value) in self.names:
            return self.names[fold(value)]
        for span in self._request.values:
            fitting = [reading for reading in readings if read_span(self._request, span, reading) == value]
            if fitting:
                # One day does not tell which end of a longer period was meant.
                self.is_dated |= len(fitting) > 1
                start, end = (
                    span.figure or (span.start, span.end) if span.kind == "number" else (span.start, span.end)
                )
                name = self._add_input("value", value)
                self.stated.append(Constant(start, end, fitting[0], name))
                return name
        return None

"""What a parameter's schema, name and description say about the values it takes."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, cast

from reach_router.catalog.schema import Parameter
from reach_router.language.codes import Register
from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import concepts_of, invert, is_light, section
from reach_router.language.numerals import any_of
from reach_router.language.text import fold
from reach_router.language.units import Unit, units_by_word
from reach_router.language.words import split_name, stem, stems

Kind = Literal["enum", "boolean", "number", "date", "date-time", "time", "id", "text", "structure"]

LOW_POLES = ("from", "min")
HIGH_POLES = ("to", "max")
TEMPORAL = ("date", "date-time", "time")
CHOICES = ("enum", "boolean")
# Layouts of a moment that only a description asks for.
UNIX_SECONDS, UNIX_MILLISECONDS, ISO_UTC = STAMPS = ("unix seconds", "unix milliseconds", "iso")

# In order of precedence where a name holds several.
SORTS = (
    "email", "url", "phone", "currency", "file", "identifier", "year", "month", "date", "time", "percent",
    "prose", "place", "category", "title", "organization", "person", "money", "limit", "people", "count",
    "duration", "language", "unit", "name",
)  # fmt: skip
_NUMERIC_SORTS = {"identifier", "year", "month", "percent", "money", "limit", "people", "count", "duration"}
_TEXT_SORTS = set(SORTS) - {"limit", "people", "count", "duration"}
_FORMAT_SORTS = {"email": "email", "idn-email": "email", "uri": "url", "url": "url", "iri": "url"}
_LAYOUT = re.compile(r"yyyy([-/.])mm\1dd|(?:dd([-/.])mm|mm([-/.])dd)[-/.]yyyy|yyyy-mm|hh:mm(?::ss)?")
_LAYOUT_CODES = (("hh:mm", "%H:%M"), (":ss", ":%S"), ("yyyy", "%Y"), ("mm", "%m"), ("dd", "%d"))
_SAMPLES = {"%Y-%m-%d": "2026-03-04", "%H:%M": "15:30", "%H:%M:%S": "15:30:00", "%Y-%m": "2026-03"}
_WITHOUT_MARKS = re.compile(
    r"\b(?:without|no|omit|excluding|not include) "
    r"(?:(?:the|a|any|leading|surrounding) ){0,2}['\"`]?([#@:]|colon)"
)
_LONGEST_DOCSTRING = 4_000
_QUOTED_VALUE = re.compile(r"(?<!\w)['\"`]([^'\"`]{1,40})['\"`](?!\w)")


@dataclass(frozen=True, eq=False)
class Slot:
    """A parameter, with what its schema and words say about its values."""

    parameter: Parameter
    index: int
    kind: Kind
    sort: str  # what the value is, as far as the words tell: a place, money, an id, or "other"
    pole: str | None  # from, to, min or max
    unit: Unit | None
    layout: str | None  # how a date or time is written, where no `format` says it
    name_stems: tuple[str, ...]
    description_stems: tuple[str, ...]
    listed: tuple[str, ...]  # values that the description gives as examples
    description: str  # its own, or else what the tool's says of it

    @cached_property
    def name(self) -> str:
        return self.parameter.name

    @cached_property
    def bit(self) -> int:
        return 1 << self.index

    @cached_property
    def states_a_reason(self) -> bool:
        return any("reason" in concepts_of(word) for word in self.name_stems[-1:])

    @cached_property
    def unwanted_marks(self) -> str:
        """Those that its description says to leave off: "without the leading #"."""
        said = "".join(_WITHOUT_MARKS.findall(self.description.lower()))
        return "".join(mark for mark in "#@:" if mark in said.replace("colon", ":"))

    @cached_property
    def wants_zone(self) -> bool:
        """Whether it takes the IANA name of a time zone."""
        named = split_name(self.name).replace(" ", "").removesuffix("s").endswith(("timezone", "tz"))
        return self.kind in ("text", "id") and (named or "iana" in self.description.lower())

    @cached_property
    def wants_code(self) -> Register | None:
        """Whether it takes the ISO code of a country or of a language, and not its name."""
        said = f"{split_name(self.name)} {self.description.lower()}"
        if self.kind not in ("text", "id") or not re.search(
            r"\biso\b|\bcode\b|(?:two|2)[- ]letter|bcp.?47", said
        ):
            return None
        if re.search(r"\blang(?:uage)?\b|locale|639", said) and "programming" not in said:
            return "languages"
        return "territories" if re.search(r"country|3166", said) and "name" not in said else None

    @cached_property
    def wants_fraction(self) -> bool | None:
        """Whether 5% is 0.05 here. `None` where the schema does not say."""
        if "maximum" in self.parameter.schema:
            return bool(self.parameter.schema["maximum"] <= 1)
        described = self.description.lower()
        hints = section("concepts", "hints")["fraction"]
        if any(re.search(rf"{re.escape(hint)}(?!0)", described) for hint in hints):
            return True
        says_percent = any(
            word in f"{self.name.lower()} {described}" for word in section("units", "units")["percent"]
        )
        return False if says_percent or "number" not in self.parameter.types else None


def slot_for(parameter: Parameter, index: int, tool_description: str = "") -> Slot:
    name_words = split_name(parameter.name).split()
    name_stems = tuple(stems(" ".join(name_words)))
    description = parameter.description or _documented(parameter.path[-1], tool_description)
    described = fold(description)
    head = re.split(r"[.,;:(]", described)[0]
    layout = _layout(parameter, described) or _stamp_layout(parameter, name_words, described)
    kind = _kind(parameter, layout)
    sort = _sort(parameter, kind, name_stems, stems(head))
    if kind == "text" and sort in ("identifier", "email", "url", "phone"):
        kind = "id"
    return Slot(
        parameter=parameter,
        index=index,
        kind=kind,
        sort=sort,
        pole=_pole(name_words, head, kind),
        unit=_unit(name_words, described) if kind in ("number", "text") else None,
        layout=layout,
        name_stems=name_stems,
        description_stems=tuple(stems(" ".join(word for word in described.split() if not is_light(word)))),
        listed=_listed(parameter, description),
        description=description,
    )


def pairs_of(slots: list[Slot]) -> list[tuple[Slot, Slot]]:
    """The slots that are the two ends of one range or movement."""
    pairs = []
    for low in (slot for slot in slots if slot.pole in LOW_POLES):
        highs = [slot for slot in slots if slot.pole in HIGH_POLES and slot.kind == low.kind]
        lows = [slot for slot in slots if slot.pole in LOW_POLES and slot.kind == low.kind]
        twins = [high for high in highs if _subject(high) == _subject(low)]
        if not twins and len(highs) == len(lows) == 1 and low.kind != "number":
            twins = highs
        if len(twins) == 1:
            pairs.append((low, twins[0]))
    return pairs


def truth_values(parameter: Parameter) -> dict[bool, Any] | None:
    """How a yes/no parameter spells its two values. Some schemas use strings."""
    if "boolean" in parameter.types:
        return {True: True, False: False}
    spelled = {str(value).lower(): value for value in parameter.enum}
    for yes, no in (("true", "false"), ("yes", "no")):
        if spelled.keys() == {yes, no}:
            return {True: spelled[yes], False: spelled[no]}
    return None


@cache
def poles_by_word() -> dict[str, frozenset[str]]:
    return invert(section("concepts", "poles"))


def _subject(slot: Slot) -> set[str]:
    return set(slot.name_stems) - {stem(word) for word in poles_by_word()}


def _kind(parameter: Parameter, layout: str | None) -> Kind:
    types = parameter.types
    if truth_values(parameter) and len(types) == 1:
        return "boolean"
    if parameter.enum:
        return (
            "number"
            if all(re.fullmatch(r"-?\d+(\.\d+)?", str(value)) for value in parameter.enum)
            else "enum"
        )
    if parameter.format in TEMPORAL:
        return cast(Kind, parameter.format)
    if layout in STAMPS:
        return "date-time"
    if types & {"integer", "number"} and "string" not in types:
        return "number"
    if types and "string" not in types:
        return "structure"
    if layout:
        return "time" if layout.startswith("%H") else "date"
    restrictive = parameter.pattern and not any(map(parameter.accepts, ("two words", "Two Words")))
    return "id" if restrictive or parameter.format else "text"


def _layout(parameter: Parameter, described: str) -> str | None:
    if parameter.format or parameter.enum:
        return None
    if parameter.pattern and not parameter.accepts("a1") and not parameter.accepts("1234-5678"):
        return next((layout for layout, sample in _SAMPLES.items() if parameter.accepts(sample)), None)
    found = list(_LAYOUT.finditer(described))
    if not found:
        return None
    if "ddthh" in described:
        return None
    layout = found[0][0]
    for written, code in _LAYOUT_CODES:
        layout = layout.replace(written, code)
    # A date and a time in one string, with no format to say how they join, keep the request's wording.
    return layout if len({match[0].startswith("hh") for match in found}) == 1 else None


def _stamp_layout(parameter: Parameter, name_words: list[str], described: str) -> str | None:
    said = f"{' '.join(name_words)} {described}"
    if parameter.format or parameter.enum or parameter.pattern or "duration" in said:
        return None
    if re.search(
        r"\b(?:unix|epoch|posix) (?:time|epoch|sec|milli|ms)|since (?:the )?(?:unix )?epoch|\(unix\)", said
    ):
        return UNIX_MILLISECONDS if re.search(r"\bms\b|milli", said) else UNIX_SECONDS
    if "string" not in parameter.types or not re.search(
        r"iso[ -]?8601|rfc[ -]?3339|\biso (?:date|time|format)|ddthh", said
    ):
        return None
    return ISO_UTC if re.search(r"time|hh:mm|3339", said) or "date" not in said else "%Y-%m-%d"


def _documented(name: str, tool_description: str) -> str:
    """A tool made from a function often describes its parameters in its docstring: `key (str): The key`."""
    if name not in tool_description:
        return ""
    label = rf"(?:^|[.;:,] )[ \t*`-]*(?::param )?{re.escape(name)}`?(?: \([^)\n]*\))?(?::| -) +"
    entry = label + r"(.+?)(?=[.;,] \w+(?: \([^)\n]*\))?: |$)"
    found = re.search(entry, tool_description[:_LONGEST_DOCSTRING], re.MULTILINE)
    return found[1] if found else ""


def _sort(parameter: Parameter, kind: Kind, name_stems: tuple[str, ...], head_stems: list[str]) -> str:
    if parameter.format in _FORMAT_SORTS:
        return _FORMAT_SORTS[parameter.format]
    allowed = _NUMERIC_SORTS if kind == "number" else _TEXT_SORTS
    if kind == "text" and _is_numbered(name_stems, head_stems):
        return "identifier"
    for position in reversed(range(len(name_stems))):
        found = concepts_of(name_stems[position]) & allowed
        # "order_number" is an id, and "number_of_rooms" a count. A "key" may be either, or musical.
        if position < len(name_stems) - 1 or (len(name_stems) == 1 and name_stems != ("id",)):
            found -= {"identifier"}
        found -= {"name"}  # says less than any other word
        if found == {"place"} and any(
            "email" in concepts_of(word) for word in (*name_stems, *head_stems[:4])
        ):
            return "email"
        if found:
            return min(found, key=SORTS.index)
    for word in head_stems[:6]:
        if word in map(stem, section("concepts", "hints")["identifier"]) and "or" not in head_stems:
            return "identifier"
        if found := concepts_of(word) & allowed - {"identifier", "prose", "phone", "url", "name"}:
            return min(found, key=SORTS.index)
    return (
        "name"
        if kind != "number" and any("name" in concepts_of(word) for word in (*name_stems, *head_stems))
        else "other"
    )


def _is_numbered(name_stems: tuple[str, ...], head_stems: list[str]) -> bool:
    """A string that is described as an "apartment number" is an id, whatever its name."""
    english = [word for word in head_stems if grammar_of(word).spaced]
    is_phone = any("phone" in concepts_of(word) for word in (*name_stems, *english))
    return english[1:][-1:] == ["number"] and "or" not in english and not is_phone


def _pole(name_words: list[str], head: str, kind: Kind) -> str | None:
    joined = ["".join(name_words[at : at + 2]) for at in range(len(name_words) - 1)]
    for word in (*joined, *reversed(name_words)):
        if word in poles_by_word():
            return min(poles_by_word()[word])
    found = {pole for pole, phrases in _described_poles().items() if phrases.search(head)}
    if kind != "number":
        found -= {"min", "max"}
    return found.pop() if len(found) == 1 else None


@cache
def _described_poles() -> dict[str, re.Pattern[str]]:
    hinted = section("concepts", "described_poles")
    return {pole: re.compile(rf"(?<![a-z]){any_of(phrases)}(?![a-z])") for pole, phrases in hinted.items()}


def _unit(name_words: list[str], described: str) -> Unit | None:
    known = units_by_word()
    if len(name_words) > 1 and name_words[-1] in ("m", "s", "g"):  # radius_m
        return known.get({"m": "meters", "s": "seconds", "g": "grams"}[name_words[-1]], (None,))[-1]
    for word in (" ".join(name_words[-2:]), *reversed(name_words)):  # square_feet is no length
        if (
            word in known
            and len(word) > 1
            and word not in poles_by_word()
            and word not in ("year", "month", "day")
        ):
            return known[word][-1]
    for match in _unit_in_description().finditer(described):
        return known[match["introduced"] or match["alone"]][-1]
    return None


@cache
def _unit_in_description() -> re.Pattern[str]:
    known = sorted(units_by_word(), key=len, reverse=True)
    plain = [word for word in known if not grammar_of(word).spaced and len(word) > 1]
    plain += [word for word in known if word.isalpha() and len(word) > 3 and word.endswith("s")]
    openers = "|".join(map(re.escape, section("concepts", "hints")["unit_opener"]))
    return re.compile(
        rf"(?:{openers})(?P<introduced>{'|'.join(map(re.escape, known))})(?![a-z/^])"
        rf"|(?<![a-z])(?P<alone>{'|'.join(map(re.escape, plain))})(?![a-z])"
    )


def _listed(parameter: Parameter, description: str) -> tuple[str, ...]:
    values = _QUOTED_VALUE.findall(description)
    if not values and (match := _listing().search(description)):
        values = re.split(r"\s*(?:[,，、/]|\bor\b|\band\b|\betc\b)\s*", match[1])
    examples = parameter.schema.get("examples")
    values += [*(examples if isinstance(examples, list) else ()), parameter.schema.get("default")]
    found = (value.strip() for value in values if isinstance(value, str))
    return tuple(dict.fromkeys(value for value in found if value and len(value.split()) <= 4))


@cache
def _listing() -> re.Pattern[str]:
    openers = any_of(section("concepts", "hints")["listing"])
    return re.compile(rf"(?:(?<![a-z]){openers}(?![a-z])|:)[,: ]*([^.;()]+)", re.I)

"""Literals without spaces: paths, URLs, addresses, keys, versions and ids."""

import re
from collections.abc import Iterator
from typing import cast

from reach_router.language.actions import action_kinds
from reach_router.language.lexicon import is_function, is_light, words
from reach_router.language.spans import Form, Span
from reach_router.language.text import HAN, Text, is_han
from reach_router.language.units import units_by_word

_CHAR = rf"""[^\s"“”‘`<>|，。、「」『』《》【】…—–{HAN}]"""
_RUN = re.compile(f"{_CHAR}+")
_HAN_RUN = re.compile(f"[{HAN}]+")
_URL = re.compile(r"[a-z][a-z0-9+.-]{1,20}://.|www\.\w|mailto:.")
_ROOT = r"(?:~[\w-]*|\.{1,2}|\$\w+|\$\{\w+\}|%\w+%|[a-z]:)?[/\\]"
_ROOTED = re.compile(rf"{_ROOT}(?![0-9]+$)\S")
_LIST_OF_ROOTED = re.compile(rf"[,;](?={_ROOT}|[a-z]+://)")
_EMAIL = re.compile(r"[\w][\w.%+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[a-z]{2,24}")
_ASSIGNMENT = re.compile(r"[a-z_][\w.-]{0,60}(?:=(?=[^=\s,.;?!])|:(?=[/~][^/]|[a-z]+://))", re.ASCII)
_TWO_DECIMALS = re.compile(r"-?\d+\.\d+(?=,\d+\.\d)")  # 40.71,74.00
_BRACKETS = {")": "(", "]": "[", "}": "{"}
# The rest of a Windows path, whose folders often have spaces: "Files\app\a.ini".
_MORE_OF_A_PATH = re.compile(rf"((?: {_CHAR}+){{0,2}}?) (?![a-z]:|[\\.%]){_CHAR}*\\{_CHAR}+")
_NOT_A_LITERAL = re.compile(
    r"[^\W\d_]+(?:'[a-z]{1,2})?'?|(?:[a-z]\.)+[a-z]|w/o|and/or|[^\w*]*|\*+"
    r"|[-+~#$€£¥]?\d*(?:[.,]\d+)?[%+°¢$€]?|[-+~$€£¥]?\d{1,3}(?:[.,]\d{3})+(?:[.,]\d{1,2})?[%+$€]?"
    r"|[a-z]{0,3}[$€£¥][\d.,]*[a-z]{0,2}|[-+]?[\d.]+°[cf]?"
)
_PHONE = re.compile(r"\+\d{7,15}")
_CELL = r"\$?[a-z]{1,3}\$?[0-9]{1,7}"
# The first that fits.
_FORMS = re.compile(
    r"(?P<timestamp>\d{10}\.\d{3,9})"
    r"|(?P<address>\+\d{7,15}|(?:\d{1,3}\.){3}\d{1,3}(?:[:/]\d+)?)"
    r"|(?P<version>[v^~]?\d+\.\d+\.[\dx]{1,3}(?:[-+.][\w.]+)*|v\d+(?:\.\d+)+)"
    r"|(?P<id>[-+]?\d[\d:/.~-]*(?:[a-z]{1,2}\b[\d:/.-]*)*|\d{4}-\d\d-\d\dt[\d:.]+(?:z|[-+][\d:]+)?|[\d.]*[a-z]/[a-z](?:\^\d)?|[\d.]+[a-z]+/[a-z]+)"
    r"|(?P<glob>.*\*.*)"
    rf"|(?P<range>(?:.+!)?{_CELL}:{_CELL}|.+!{_CELL}|(?:.+!)?[a-z]:[a-z])"
    r"|(?P<zone>(?:africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc)/[a-z_+-]+(?:/[a-z_]+)?)"
    r"|(?P<channel>#[\w.-]+)|(?P<handle>@[\w.-]+)|(?P<variable>\$(?![0-9])[\w.{}\[\]]+)"
    r"|(?P<cursor>[\w+/-]{6,}={1,2}|(?=.*\d)(?=.*[g-z])\w{24,})"
    r"|(?P<hash>(?=.*\d)(?=.*[a-f])[0-9a-f]{7,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"|(?P<key>[^/]*:.+)"
    r"|(?P<pair>[\w@][\w.-]*/[\w.-]+(?:[#@:!][\w./-]+)?)"
    r"|(?P<path>.*[/\\].*)"
    r"|(?P<file>.*\.[a-z][a-z0-9]{0,4}~?)"
    r"|(?P<dotted>[a-z_][\w-]*(?:\.[a-z_][\w-]*)+)"
    r"|(?P<compound>[a-z]+(?:-[a-z]+)+)"
)
_EXTENSION = re.compile(r"\.[a-z0-9]{1,5}\Z")
_QUALIFIED_NAME = re.compile(r"(?:[a-z_]\w*\.){1,3}([a-z]{4,5})")
_LONGEST_SYMBOL = 3  # of a unit
_LONGEST_TYPED = 200  # characters; some of the forms are quadratic


def find_words(text: Text, start: int, end: int, stop: int) -> Iterator[Span]:
    """Those within `start` and `end` that begin before `stop`."""
    lower, at = text.lower, start
    while (run := _RUN.search(lower, at, end)) and run.start() < stop:
        first = _opening(lower, *run.span())
        if first >= stop:
            return
        if first == run.end() or run[0].isalpha():
            at = run.end()
            continue
        if assignment := _ASSIGNMENT.match(lower, first, end):
            last, at = assignment.end() - 1, assignment.end()
        else:
            at = _extent(lower, first, run.end(), end, stop)
            last = _closing(lower, first, at)
        if span := _typed(text, first, last):
            yield span
        at = max(at, first + 1)


def _opening(lower: str, start: int, end: int) -> int:
    """Past the marks of the sentence."""
    while start < end and (
        lower[start] in "([{',;:!?)]}=" or (lower[start] == "." and lower[start - 1 : start] in (".", ")"))
    ):
        start += 1
    return start


def _extent(lower: str, start: int, run_end: int, end: int, stop: int) -> int:
    written = lower[start:run_end]
    is_url = _URL.match(written) is not None
    if not (is_url or _ROOTED.match(lower, start, end)):
        if decimals := _TWO_DECIMALS.match(written):
            return start + decimals.end()
        # A comma parts two values, unless it is a number's or stands in brackets.
        mark = re.search(r"(?<!\d),|,(?!\d)|;|(?<=\w)\((?![^()]*\)[\w.])|\.\.\.|[?!](?!\w)", written)
        if mark and not re.search(r"[{\[]", written[: mark.start()]):
            return start + mark.start()
        if "/" not in written and "\\" not in written:
            return stop if start < stop < run_end and lower[stop - 1] in ":=(" else run_end
    elif mark := _LIST_OF_ROOTED.search(written):
        return start + mark.start()
    at = _with_chinese(lower, run_end, end)
    while "\\" in written and lower[at - 1] not in ",;." and not _EXTENSION.search(lower, start, at):
        more = _MORE_OF_A_PATH.match(lower, at, end)
        if more is None or any(map(is_function, more[1].split())):
            break
        at = more.end()
    return at


def _with_chinese(lower: str, at: int, end: int) -> int:
    """Chinese belongs to a path or URL right after a separator, or where more of the path follows it."""
    while han := _HAN_RUN.match(lower, at, end):
        rest = _RUN.match(lower, han.end(), end)
        opens_part = lower[at - 1] in "/\\=_-#"
        goes_on = rest and re.match(r"[/\\.]\w|[/\\]$", rest[0]) and not _starts_prose(han[0])
        if not opens_part and not (goes_on and not _EXTENSION.search(lower, max(0, at - 6), at)):
            break
        at = rest.end() if rest else han.end()
    return at


def _starts_prose(chinese: str) -> bool:
    return any(chinese[:size] in words("function") or chinese[:size] in words("light") for size in (1, 2))


def _closing(lower: str, start: int, end: int) -> int:
    """Before the marks of the sentence. A bracket that the literal opened is its own."""
    while end > start:
        last = lower[end - 1]
        if last in _BRACKETS:
            if lower.count(_BRACKETS[last], start, end) >= lower.count(last, start, end):
                break
        elif last not in ".,;:!?'(" or lower.endswith(("/.", "/.."), start, end):
            break
        end -= 1
    possessive = lower.endswith("'s", start, end) and not _URL.match(lower, start, end)
    return end - 2 if possessive else end


def _typed(text: Text, start: int, end: int) -> Span | None:
    written = text.lower[start:end]
    if _NOT_A_LITERAL.fullmatch(written) and not _PHONE.fullmatch(written):
        return None
    value = _as_typed(text, start, end)
    if _EMAIL.fullmatch(written):
        return Span("email", start, end, value)
    if _URL.match(written):
        return Span("url", start, end, value, open_ended=_runs_on(text, start, end))
    typed = _FORMS.fullmatch(written[:_LONGEST_TYPED])
    form = cast(Form, typed.lastgroup if typed else "id")
    if (form != "glob" and _ROOTED.match(written)) or (form == "pair" and _is_relative_file(written)):
        form = "path"
    elif form == "file" and _is_qualified_name(written):
        form = "dotted"
    elif form == "pair" and _is_a_rate(text.lower, start, end):
        form = "id"
    open_ended = form == "path" and _runs_on(text, start, end)
    return Span("code", start, end, value, weak=form == "compound", form=form, open_ended=open_ended)


def _as_typed(text: Text, start: int, end: int) -> str:
    """Full-width letters are only a way of typing. In a Chinese name, each one counts."""
    plain = text.plain[start:end]
    return text.words(start, end) if _HAN_RUN.search(plain) else plain


def _is_relative_file(written: str) -> bool:
    return _EXTENSION.search(written) is not None and not re.search(r"\.\d+\Z|[#@:!]", written)


def _is_qualified_name(written: str) -> bool:
    """crm.leads is no file: few extensions have more than three letters."""
    name = _QUALIFIED_NAME.fullmatch(written)
    return name is not None and name[1] not in words("long_extension")


def _is_a_rate(lower: str, start: int, end: int) -> bool:
    """The km/h of 53 km/h."""
    above, _, below = lower[start:end].partition("/")
    follows_number = lower[max(0, start - 2) : start].removesuffix(" ").isdigit()
    return follows_number and above in units_by_word() and len(below) <= _LONGEST_SYMBOL


def _runs_on(text: Text, start: int, end: int) -> bool:
    """Whether nothing shows where the name starts or ends, and a Chinese sentence does."""
    lower = text.lower
    if lower[start] in "/\\" and (
        before := re.search(f"[{HAN}]{{1,4}}\\Z", lower[max(0, start - 4) : start])
    ):
        endings = (before[0][at:] for at in range(len(before[0])))
        if not any(
            is_light(word) or action_kinds(word) or word in words("before_a_path") for word in endings
        ):
            return True  # 草稿/a.md may be a relative path
    if is_han(lower[end - 1]):
        return text.language == "zh" and start > 0 and is_han(lower[start - 1])
    glued = _HAN_RUN.match(lower, end)
    spaced = start > 0 and lower[start - 1] == " "
    return bool(glued and spaced and not _starts_prose(glued[0]) and not _EXTENSION.search(lower, start, end))

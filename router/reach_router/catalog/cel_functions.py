"""The functions in which the CEL library departs from the specification, and Reach's own in their place.

The library counts a string's bytes, and reads a timestamp in the offset that it was written with, which
a caller chooses. Its own functions win over any of the same name, so calls are rewritten before compiling.
"""

import logging
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

logging.getLogger("cel").addHandler(logging.NullHandler())  # or it prints each failure that it raises

_PREFIX = "reach_"
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_OF_TIMESTAMP: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}
_OF_DURATION: dict[str, Callable[[timedelta], int]] = {
    "getHours": lambda length: length // timedelta(hours=1),
    "getMinutes": lambda length: length // timedelta(minutes=1),
    "getSeconds": lambda length: length // timedelta(seconds=1),
    "getMilliseconds": lambda length: length.microseconds // 1000,
}


def _part(name: str, value: Any, zone: str | None = None) -> int:
    if isinstance(value, datetime):
        return _OF_TIMESTAMP[name](value.astimezone(UTC if zone is None else _zone(zone)))
    if isinstance(value, timedelta) and name in _OF_DURATION and zone is None:
        return _OF_DURATION[name](abs(value)) * (-1 if value < timedelta() else 1)
    raise TypeError(f"{name} takes a timestamp")


def _zone(name: str) -> tzinfo:
    if offset := re.fullmatch(r"([+-]?)(\d\d?):([0-5]\d)", name):
        length = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(-length if offset[1] == "-" else length)
    return ZoneInfo(name)


_OWN: dict[str, Callable[..., int]] = {"size": len} | {name: partial(_part, name) for name in _OF_TIMESTAMP}
FUNCTIONS = {_PREFIX + name: function for name, function in _OWN.items()}

_RAW = r"""(?:[rR][bB]?|[bB][rR])(?P<raw>\"\"\"|'''|"|').*?(?P=raw)"""
_QUOTED = r"""[bB]?(?P<quote>\"\"\"|'''|"|')(?:\\.|[^\\])*?(?P=quote)"""
_TOKEN = re.compile(
    rf"//[^\n]*|{_RAW}|{_QUOTED}|`[^`]*`|\d*\.\d+(?:[eE][+-]\d)?\w*|\d+[eE][+-]\d+|\w+|[=!<>]=|&&|\|\||\S",
    re.DOTALL,
)
# Only a string goes to Python, since a list would be copied there at each call.
_SIZE = "(type({0}) == type('') ? reach_size({0}) : size({0}))"


def corrected(source: str) -> str:
    """A valid expression, calling Reach's functions."""
    if not any(name in source for name in _OWN):
        return source
    tokens = [token[0] for token in _TOKEN.finditer(source) if not token[0].startswith("//")]
    return _rewritten(iter(tokens))


def _rewritten(tokens: Iterator[str]) -> str:
    """Up to the bracket that closes."""
    done: list[str] = []
    chain: list[str] = []  # a value, and the fields, indexes and calls that follow it
    for token in tokens:
        if token in (")", "]", "}"):
            break
        if token in _CLOSING:
            chain = _extended(chain, token, _rewritten(tokens))
        elif token != "in" and (token[0].isalnum() or token[0] in "._'\"`"):
            chain.append(token)
        else:
            done, chain = [*done, *chain, token], []
    return " ".join([*done, *chain])


def _extended(chain: list[str], opening: str, inner: str) -> list[str]:
    name = chain[-1] if chain and opening == "(" else ""
    if name == "size":
        receiver = " ".join(chain[:-2])
        # One within another would triple the text at each level.
        if bool(receiver) != bool(inner) and "reach_size" not in receiver + inner:
            return [_SIZE.format(receiver or inner)]
    if name in _OWN:
        chain = [*chain[:-1], _PREFIX + name]
    return [*chain, f"{opening}{inner}{_CLOSING[opening]}"]


def as_written(message: str) -> str:
    return re.sub(rf"\b{_PREFIX}(?=size|get)", "", message)

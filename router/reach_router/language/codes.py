"""The ISO codes of countries and languages, by their names in Unicode's data."""

from functools import cache
from typing import Literal

from reach_router.language.tables import LANGUAGES
from reach_router.language.text import fold

Register = Literal["territories", "languages"]


@cache
def _codes_by_name(register: Register) -> dict[str, str]:
    from babel import Locale  # slow to import, and few tools take such a code

    names = (getattr(Locale(language), register).items() for language in LANGUAGES)
    return {fold(name): code for own in names for code, name in own if len(code) == 2}


def code_of(words: str, register: Register) -> str | None:
    """France is FR, and 法语 is fr. What already looks like a code stays as it is."""
    if words.isascii() and len(words.partition("-")[0]) <= 3:
        return words
    return _codes_by_name(register).get(fold(words))

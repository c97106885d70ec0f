"""Words are data: each language keeps its vocabulary in `LANGUAGE/NAME.toml`."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")


@cache
def table(name: str, language: Language) -> dict[str, Any]:
    return tomllib.loads((files(__name__) / language / f"{name}.toml").read_text(encoding="utf-8"))

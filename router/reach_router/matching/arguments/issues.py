"""Doubts put into words, in the request's language."""

from collections.abc import Sequence
from typing import Any

from reach_router.core.decision import Issue
from reach_router.language.tables import Language, table


def make_issue(
    code: str,
    language: Language,
    *,
    words: str = "",
    tool: str = "",
    parameter: str | None = None,
    options: Sequence[Any] = (),
    detail: str = "",
) -> Issue:
    template: str = table("messages", language)["issues"][code]
    shown = words if len(words) <= 80 else f"{words[:79]}…"
    message = template.format(words=shown, tool=tool, parameter=parameter, detail=detail)
    return Issue(code=code, words=words, message=message, parameter=parameter, options=list(options))

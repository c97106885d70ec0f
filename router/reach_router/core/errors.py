"""The exception tree. A call that fails is a `Result`, not an exception."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.util import find_spec

# How many characters of someone's input a message quotes, so that a huge input makes no huge error.
QUOTED_TEXT = 200
QUOTED_NAME = 80
QUOTED_ID = 64
_LEAST_LIKENESS = 0.6  # of a name worth suggesting; difflib's own default


class ReachError(Exception):
    """The base of every error that Reach raises on purpose."""


class InputError(ReachError, ValueError):
    """A request, argument or file that cannot be used as given."""


class ModelError(ReachError):
    """The encoder cannot be downloaded or loaded."""


class StorageError(ReachError):
    """The project's database cannot be opened or written."""


class ServerError(ReachError):
    """A server that cannot be reached, refuses the key, or cannot serve. `code` says which."""

    def __init__(self, message: str, code: str = "protocol", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a project, and where."""

    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.cause}"


class ProjectError(ReachError):
    """Everything that is wrong with a project, one problem a line."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def how_to_install(extra: str) -> str:
    """Reach is on no package index, where its name could be anyone's."""
    return f"in the folder of Reach's source, run pip install '.[{extra}]'"


def require_extra(what: str, extra: str, module: str) -> None:
    if not find_spec(module):
        raise InputError(f"{what} needs the {extra} extra: {how_to_install(extra)}")


def no_such_tool(name: object, known: Iterable[str]) -> str:
    shown = str(name)[:QUOTED_TEXT]
    return f"there is no tool {shown!r}{suggestion(shown, known)}"


def suggestion(wrong: object, known: Iterable[object]) -> str:
    """A "did you mean" clause to append to a message, or nothing."""
    by_spelling = {str(name).lower(): name for name in known}
    close = get_close_matches(str(wrong).lower(), by_spelling, n=1, cutoff=_LEAST_LIKENESS)
    return f"; did you mean {by_spelling[close[0]]!r}?" if close else ""

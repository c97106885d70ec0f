"""Why a query is not run. A hidden name and one that does not exist get the same words."""

from reach_router.execution.failure import CallFailed

_LONGEST_QUOTED = 60


def not_allowed(cause: str) -> CallFailed:
    return CallFailed("forbidden", f"query: {cause}", refused=True)


def quoted(words: str) -> str:
    return repr(words[:_LONGEST_QUOTED])

"""Refusals in the words of the page's forms, for people who have never seen its requests."""

from collections.abc import AsyncIterator

from fastapi.exceptions import RequestValidationError

from reach_router.core.errors import QUOTED_NAME, ProjectError
from reach_router.core.validation import plain_cause
from reach_router.curation.workspace import REGISTERED
from reach_router.interfaces.server.replies import Refusal, refusal_for


async def in_plain_words() -> AsyncIterator[None]:
    """A dependency, through which passes whatever a route raises."""
    try:
        yield
    except RequestValidationError as error:
        mistakes = (f"{_field(one['loc'])}: {plain_cause(one)}" for one in error.errors())
        raise Refusal("invalid_request", "\n".join(mistakes)) from None
    except ProjectError as error:
        raise Refusal(refusal_for(error).cause.code, causes(error)) from None


def causes(error: ProjectError) -> str:
    """A registered tool is in no file, so its problems name none."""
    nowhere = REGISTERED.document.name
    return "\n".join(one.cause if one.file == nowhere else str(one) for one in error.problems)


def _field(place: tuple[str | int, ...]) -> str:
    return next(key for key in reversed(place) if isinstance(key, str))[:QUOTED_NAME].replace("_", " ")

"""What a request comes with, beside its words."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from reach_router.core.decision import Decision

if TYPE_CHECKING:
    from reach_router.routing.references.listings import Directories


class Situation(NamedTuple):
    """The caller's context, the decision before this one, and in an `ask` the way to look names up."""

    context: Mapping[str, Any] = MappingProxyType({})
    earlier: Decision | None = None
    directories: "Directories | None" = None


ALONE = Situation()

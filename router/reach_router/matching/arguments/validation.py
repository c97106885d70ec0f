"""Arguments against their tool's schema."""

from typing import Any, NamedTuple

from reach_router.catalog.schema import value_at
from reach_router.core.errors import suggestion
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import Slot

_MOST_ERRORS = 20


class Validity(NamedTuple):
    """The required parameters that are missing, and the schema's other complaints."""

    missing: list[str]
    errors: list[tuple[str, str]]  # the parameter, and what is wrong


def check(profile: Profile, arguments: dict[str, Any], *, hidden: bool = False) -> Validity:
    """With `hidden`, no message quotes a value."""
    missing: list[str] = []
    errors: list[tuple[str, str]] = []
    for error in profile.tool.validator.iter_errors(arguments):
        path = [str(step) for step in error.instance_path]
        if error.kind.name == "required":
            name = ".".join([*path, error.kind.as_dict()["property"]])
            inner = [
                leaf
                for leaf in profile.tool.leaves.values()
                if leaf.required and leaf.name.startswith(f"{name}.")
            ]
            missing += [leaf.name for leaf in inner] or [name]
        elif len(errors) < _MOST_ERRORS:
            message = f"fails the schema's {error.kind.name!r}" if hidden else error.message[:200]
            if error.kind.name == "additionalProperties":
                message += suggestion(error.kind.as_dict()["unexpected"][0], profile.tool.leaves)
            errors.append((".".join(path), message))
    order = {name: index for index, name in enumerate(profile.tool.leaves)}
    return Validity(sorted(set(missing), key=lambda name: (order.get(name, len(order)), name)), errors)


def reversed_ranges(profile: Profile, arguments: dict[str, Any]) -> list[tuple[Slot, Slot]]:
    """Ranges that end before they start. From 9 to 5 may be a move, so only min and max count for numbers."""
    found = []
    for low, high in profile.pairs:
        first, last = value_at(arguments, low.parameter), value_at(arguments, high.parameter)
        if low.kind in ("date", "date-time") and not low.layout:
            ordered = isinstance(first, str) and isinstance(last, str)
        else:
            ordered = low.pole == "min" and isinstance(first, int | float) and isinstance(last, int | float)
        if ordered and first > last:
            found.append((low, high))
    return found

"""From the arguments that a caller gave to a permit: normalize, pin, validate, ask policy."""

import json
from collections.abc import Mapping
from itertools import islice
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from reach_router.catalog.provider_schema import with_own_names
from reach_router.catalog.tool import Tool
from reach_router.execution.audit.writing import AuditEntry
from reach_router.execution.failure import CallFailed
from reach_router.language.clock import Clock
from reach_router.matching.arguments.normalizer import normalize
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.validation import check, reversed_ranges
from reach_router.policy.access import Access
from reach_router.policy.permit import Permit
from reach_router.policy.undeclared import undeclared

_MOST_UNDECLARED = 10


def admit(profile: Profile, given: Any, access: Access, clock: Clock, entry: AuditEntry) -> Permit:
    """Raises `CallFailed` or `Denied`. A forbidden tool is refused first, as faults show its schema."""
    tool = profile.tool
    try:
        arguments = normalized(profile, given, clock)
        entry.note_call(tool.id, tool, arguments)
    finally:
        access.require(tool)
    arguments = access.pin(tool, arguments)
    entry.note_call(tool.id, tool, arguments)
    require_declared(tool, arguments, access)
    _validate(profile, arguments)
    return access.permit(tool, arguments)


def normalized(profile: Profile, given: Any, clock: Clock) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise CallFailed("invalid_arguments", "the arguments must be a JSON object")
    try:
        plain = json.loads(to_json(dict(given)), parse_constant=_refuse_constant)
    except (PydanticSerializationError, ValueError, RecursionError) as error:
        raise CallFailed("invalid_arguments", f"the arguments are not JSON values: {error}") from error
    return normalize(profile, with_own_names(plain, profile.tool.plain_names), clock)


def require_declared(tool: Tool, arguments: dict[str, Any], access: Access) -> None:
    found = undeclared(tool.parameters, arguments, restricted=access.restricts_arguments(tool))
    if faults := list(islice(found, _MOST_UNDECLARED)):
        raise CallFailed("invalid_arguments", "; ".join(faults))


def _validate(profile: Profile, arguments: dict[str, Any]) -> None:
    missing, errors = check(profile, arguments, hidden=bool(profile.tool.sensitive))
    faults = [f"{name} is required" for name in missing]
    faults += [f"{name}: {message}" if name else message for name, message in errors]
    faults += [f"{high.name} is less than {low.name}" for low, high in reversed_ranges(profile, arguments)]
    if faults:
        raise CallFailed("invalid_arguments", "; ".join(faults))


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no number")
